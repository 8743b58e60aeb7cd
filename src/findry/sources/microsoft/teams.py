"""Microsoft Teams: the posts in channels, each with its replies. Each key is the path of its item in Graph.

The manual's times are calculated from Microsoft's limits of four requests a second for a team and one for a channel.
Learning who may read takes two requests for each team, and one for each private or shared channel. Posts take one for
each channel, and one for each further 50.
"""

import re
import threading
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Annotated, NamedTuple
from urllib.parse import unquote

from msgspec import Meta, Struct

from findry.access.rules import Rule
from findry.errors import SourceError, UsageError
from findry.extract.chat import Conversation
from findry.sources.budget import Limit
from findry.sources.checks import attempt
from findry.sources.conversations import content_of, is_wanted, item_of
from findry.sources.history import History
from findry.sources.hosted.rest import Declined, is_missing, segment
from findry.sources.hosted.source import HostedSource
from findry.sources.labels import label
from findry.sources.microsoft import allowance
from findry.sources.microsoft.entra import Entra, account
from findry.sources.microsoft.graph import Entity, Graph
from findry.sources.microsoft.settings import AppSettings
from findry.sources.microsoft.teams_posts import Post, conversation_of
from findry.sources.microsoft.tokens import Tokens
from findry.sources.protocol import (
    Check,
    Complete,
    Container,
    Deleted,
    Failure,
    Gone,
    Guide,
    Item,
    Listed,
    Members,
    Opened,
)

_PER_TEAM, _PER_CHANNEL = 4, 1
"""The requests a second that Microsoft allows one app."""
_LARGEST_PAGE = 50
_CHANNEL = re.compile(r"/teams/[^/]+/channels/[^/]+")


class TeamsSettings(AppSettings, kw_only=True):
    teams: Annotated[list[str], Meta(description="The names or IDs of the only teams to read.")] = []
    bots: Annotated[bool, Meta(description="Whether to read apps' posts to which no person has replied.")] = False
    quota_share: Annotated[float, Meta(gt=0, description="How much of Microsoft's published rate limits to use.")] = 0.9


class _Named(Entity, kw_only=True):
    display_name: str | None = None
    membership_type: str | None = None


class _Member(Entity, kw_only=True):
    user_id: str | None = None


class _Answer(Struct):
    value: bool


class _Channel(NamedTuple):
    key: str
    name: str
    roster: str
    """The key of the channel whose members it has. All standard channels of a team have the same."""


class Teams(HostedSource[TeamsSettings]):
    settings_type = TeamsSettings
    guide = Guide(
        "Microsoft Teams",
        "Posts and replies in channels",
        "Tenant",
        "contoso.onmicrosoft.com",
        prefix="teams:",
        asks=("client_id", "client_secret", "teams"),
        pasted=("certificate",),
        steps=(
            "In Entra, register an application, and give it a secret or a certificate.",
            "Grant it the application permissions User.Read.All, Team.ReadBasic.All, Channel.ReadBasic.All, "
            "ChannelMember.Read.All and ChannelMessage.Read.All.",
        ),
    )
    agent = allowance.AGENT
    lists_changes = True

    def __init__(self, settings: TeamsSettings) -> None:
        super().__init__(settings)
        self._tokens = Tokens(settings, self.client)
        self._graph = Graph(settings.graph_url, self.client, self._tokens)
        self._entra = Entra(self._graph, self.answers)
        self._history = History(self.remarks)
        self._channels: dict[str, _Channel] = {}

    @classmethod
    def settings_for(cls, target: str) -> TeamsSettings | None:
        if re.fullmatch(r"teams:[\w.-]+", target):
            return TeamsSettings(target=target.lower())
        if target.startswith("teams:"):
            raise UsageError("Name the tenant after teams:, as in teams:contoso.onmicrosoft.com.")
        return None

    def list_root(self) -> Iterator[Listed]:
        yield from self._entra.accounts(guests_in_everyone=False)
        for team in self._teams:
            try:
                fetch = partial(self._channels_of, team)
                channels = self.answers.ask(team.id, fetch, list[_Channel], subject=team.display_name or team.id)
            except SourceError as error:
                # Its documents stay, but nobody reads them while their groups are not listed.
                yield Failure(_key(team), f"the channels of {team.display_name} cannot be listed: {error}")
                continue
            members = {each: self._members(each, channels) for each in {channel.roster for channel in channels}}
            for channel in channels:
                if not self.excludes(channel.name):
                    self._channels[channel.key] = channel
                    yield from (Members(_group(channel), members[channel.roster]), label(_group(channel), channel.name))
            yield Container(_key(team))
        yield Complete()

    def list_container(self, container: Container, cursor: str | None) -> Iterator[Listed]:
        if channel := self._channels.get(container.key):
            read = partial(self._entries, channel)
            yield from self._history.list_channel(container, channel.name, cursor, read, len(self._channels))
        elif "/channels/" in container.key:
            yield from self._history.list_month(container)
        else:
            own = (each for key, each in self._channels.items() if key.startswith(f"{container.key}/"))
            yield from (Container(each.key, _rule(each)) for each in own)
            yield Complete()

    def open(self, item: Item, validator: str | None) -> Opened:
        if not (channel := self._channels.get(item.key.partition("/messages/")[0])):
            raise SourceError("its channel cannot be listed")
        try:
            post = self._graph.get(self._graph.url(item.key), Post)
            post.replies = list(self._graph.each(f"{item.key}/replies", Post, {"$top": _LARGEST_PAGE}))
        except SourceError as error:
            if is_missing(error):
                return Gone(str(error))
            raise
        return content_of(found) if (found := self._conversation(channel, post)) else Gone("it was deleted")

    def may_read(self, item: Item, principal: str) -> bool | None:
        user_id = principal.removeprefix(account(""))
        path = f"{item.key.partition('/messages/')[0]}/doesUserHaveAccess(userId='{segment(user_id)}')"
        try:
            return self._graph.get(self._graph.url(path), _Answer).value
        except Declined as error:
            if error.status == 400:  # The reference promises an answer only for shared channels.
                return None
            raise

    def checks(self) -> Iterator[Check]:
        found: list[_Channel] = []

        def channels() -> str:
            found.extend(self._channels_of(self._teams[0]) if self._teams else ())
            if not found:
                raise SourceError("The app sees no channel")
            return f"{len(found):,} in {self._teams[0].display_name}"

        def reads(path: str, query: dict[str, int]) -> str:
            next(self._graph.each(path, Entity, query), None)
            return "can be listed"

        probes = (
            ("sign-in", "", lambda: self._tokens.header(self._graph.resource) and f"to {self.settings.tenant_name}"),
            ("users", "User.Read.All", lambda: reads("users", {"$top": 1})),
            ("teams", "Team.ReadBasic.All", lambda: f"{len(self._teams):,} found"),
            ("channels", "Channel.ReadBasic.All", channels),
            ("members", "ChannelMember.Read.All", lambda: reads(f"{found[0].key}/allMembers", {})),
            ("messages", "ChannelMessage.Read.All", lambda: reads(f"{found[0].key}/messages", {"$top": 1})),
        )
        for subject, right, probe in probes:
            advice = right and f"The app needs the application permission {right}, with an administrator's consent."
            yield (check := attempt(subject, probe, advice))
            if check.state != "ok":
                return

    def wait_for_budget(self, url: str, stopped: threading.Event) -> None:
        """Keep to one team's limit. Teams are read in turn, so that also keeps to the tenant's."""
        if "/v1.0/teams" in url:
            self.spend("teams", [Limit(1, _PER_TEAM * self.settings.quota_share)], 1, stopped)
            if channel := _CHANNEL.search(unquote(url)):
                self.spend(channel[0], [Limit(1, _PER_CHANNEL * self.settings.quota_share)], 1, stopped)

    @cached_property
    def _teams(self) -> list[_Named]:
        wanted = {each.lower() for each in self.settings.teams}
        teams = {each.id: each for each in self._graph.each("teams", _Named, {"$select": "id,displayName"})}
        names = {key: {key.lower(), (each.display_name or "").lower()} for key, each in teams.items()}
        for name in wanted.difference(*names.values()):
            self.remarks.add("Teams that do not exist", name)
        chosen = (each for key, each in teams.items() if not wanted or wanted & names[key])
        return [each for each in chosen if not self.excludes(each.display_name or each.id)]

    def _channels_of(self, team: _Named) -> list[_Channel]:
        listed = self._graph.each(f"{_key(team)}/channels", _Named, {"$select": "id,displayName,membershipType"})
        found = {f"{_key(team)}/channels/{segment(each.id)}": each for each in listed}
        standard = [key for key, each in found.items() if each.membership_type == "standard"]
        return [
            _Channel(key, f"{team.display_name}/{each.display_name}", standard[0] if key in standard else key)
            for key, each in found.items()
        ]

    def _members(self, roster: str, channels: list[_Channel]) -> tuple[str, ...]:
        def fetch() -> list[str]:
            return [each.user_id for each in self._graph.each(f"{roster}/allMembers", _Member) if each.user_id]

        name = next(each.name for each in channels if each.key == roster)
        return tuple(map(account, self.answers.members(roster, fetch, list[str], subject=name)))

    def _entries(self, channel: _Channel, since: int) -> Iterator[tuple[float, Listed]]:
        query: dict[str, str | int] = {"$top": _LARGEST_PAGE, "$expand": "replies"}
        for post in self._graph.each(f"{channel.key}/messages", Post, query):
            key, began = f"{channel.key}/messages/{segment(post.id)}", post.created_date_time.timestamp()
            if post.more_replies:
                post.replies = list(self._graph.each(f"{key}/replies", Post, {"$top": _LARGEST_PAGE}))
            found = self._conversation(channel, post)
            yield began, item_of(key, post.web_url or "", found, _rule(channel)) if found else Deleted(key)
            # Posts come by their latest change, says the reference, or by their age, say some tenants. Either way,
            # none that began since follows one that has not changed since.
            if post.changed < since:
                return

    def _conversation(self, channel: _Channel, post: Post) -> Conversation | None:
        found = conversation_of(channel.name, post, self._entra.users)
        return found if is_wanted(found.messages, bots=self.settings.bots) else None


def _key(team: _Named) -> str:
    return f"teams/{segment(team.id)}"


def _group(channel: _Channel) -> str:
    return f"m365:channel:{channel.key}"


def _rule(channel: _Channel) -> Rule:
    return Rule.allowing([_group(channel)])
