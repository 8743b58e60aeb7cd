"""A Slack workspace through its Web API. Keys are CHANNEL/TIMESTAMP for conversations, and CHANNEL/files/ID."""

import re
import threading
import time
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property, partial
from typing import Annotated
from urllib.parse import urlsplit

from msgspec import Meta

from findry.errors import Denied, SourceError, UsageError
from findry.index.arrays import fingerprint
from findry.sources.budget import DAY_SECONDS, Limit
from findry.sources.checks import attempt
from findry.sources.content import Content
from findry.sources.conversations import content_of
from findry.sources.exclusion import excluded_by
from findry.sources.history import History
from findry.sources.hosted.rest import Api, gone_or_withheld
from findry.sources.hosted.source import HostedSource
from findry.sources.http import HttpSettings, origin_of
from findry.sources.protocol import Check, Complete, Container, Excluded, Gone, Guide, Item, Listed, Opened
from findry.sources.secrets import Secret, reveal
from findry.sources.slack.api import PER_MINUTE, TIERS, Refused, WebApi
from findry.sources.slack.objects import Channel, Post, User
from findry.sources.slack.team import Team, account, rule_of

_TARGET = re.compile(r"slack:([\w.-]+)|https://([\w.-]+)\.slack\.com(?:/.*)?")
_THREAD = "thread"
_AGES = (3600, DAY_SECONDS, 7 * DAY_SECONDS, 30 * DAY_SECONDS)
_OLD_THREADS_EVERY = 90 * DAY_SECONDS
_PAGE_OF_LIMITED_APPS = 15
_LIMITED = (
    "Slack gives this app 15 messages a minute, as it is distributed outside the Marketplace. Make an app of your own "
    "in the workspace, and leave its distribution off. Seen in"
)
_ARCHIVED = "Archived channels, which only a user token can read"
_NOT_JOINED = "Channels that are not read until the app is added to them (see `join`)"
# Canvases, lists and linked files have permissions of their own.
_UPLOADS = ("hosted", "snippet")


class SlackSettings(HttpSettings, kw_only=True):
    token: Annotated[Secret, Meta(description="The app's user token (xoxp-) or bot token (xoxb-).")] = ""
    join: Annotated[bool, Meta(title="Join open channels", description="A bot reads only channels that it is in.")] = (
        False
    )
    direct_messages: Annotated[bool, Meta(description="Whether to read those that the token's account is in.")] = False
    files: Annotated[bool, Meta(description="Whether to read uploaded files.")] = True
    bots: Annotated[bool, Meta(description="Whether to read bots' messages to which no person has replied.")] = False
    quota_share: Annotated[float, Meta(gt=0, description="How much of Slack's published rate limits to use.")] = 0.9
    api_url: Annotated[str, Meta(description="The Web API, for GovSlack.")] = "https://slack.com/api"
    files_url: Annotated[str, Meta(description="The server of files, for GovSlack.")] = "https://files.slack.com"


class Slack(HostedSource[SlackSettings]):
    settings_type = SlackSettings
    guide = Guide(
        "Slack",
        "Channels, threads and files",
        "Workspace",
        "acme",
        prefix="slack:",
        asks=("token", "join"),
        steps=(
            "Make an app in your own workspace, and leave its distribution off.",
            "Give it the scopes channels:read, channels:history, groups:read, groups:history, users:read, "
            "users:read.email and files:read, and install it.",
            "Add it to each private channel that its members should be able to search.",
        ),
    )
    lists_changes = True

    def __init__(self, settings: SlackSettings) -> None:
        super().__init__(settings)
        self._api = WebApi("Slack", settings.api_url, self.client, self._authorisation)
        self._downloads = Api("Slack", settings.files_url, self.client, self._authorisation)
        self._history = History(self.remarks)
        self._joined: dict[str, set[str]] = {}

    @classmethod
    def settings_for(cls, target: str) -> SlackSettings | None:
        if (found := _TARGET.fullmatch(target)) and found[2] not in ("app", "api", "www", "files"):
            return SlackSettings(target=f"slack:{(found[1] or found[2]).lower().removesuffix('.slack.com')}")
        if target.startswith("slack:"):
            raise UsageError("Name the workspace after slack:, as in slack:acme for acme.slack.com.")
        return None

    def list_root(self) -> Iterator[Listed]:
        team = self._team
        yield from team.accounts(self.remarks)
        # Every full member reads an open channel, so only the others are asked about.
        outsiders = defaultdict(list)
        for user in team.active.values():
            if not team.is_staff(user):
                fetch = partial(self._channels_of, user.id, "public_channel")
                for channel_id in self.answers.members(user.id, fetch, list[str], subject=user.shown_name):
                    outsiders[channel_id].append(user.id)
        for channel in self._read.values():
            if channel.is_open:
                members = outsiders[channel.id]
            else:
                fetch = partial(self._api.members, "conversations.members", str, channel=channel.id)
                members = self.answers.members(channel.id, fetch, list[str], subject=channel.shown_name)
            yield from team.readers(channel, members)
            yield Container(channel.id, rule_of(channel))
        yield Complete()

    def list_container(self, container: Container, cursor: str | None) -> Iterator[Listed]:
        if not (channel := self._read.get(container.key)):
            yield from self._history.list_month(container)
            return
        read = partial(self._entries, channel)
        try:
            yield from self._history.list_channel(container, channel.shown_name, cursor, read, len(self._read))
        except Refused as error:
            if error.code != "not_in_channel":
                raise
            # Archiving a channel puts its bots out, but nobody can change its messages any more.
            self.remarks.add(_ARCHIVED if channel.is_archived else _NOT_JOINED, channel.shown_name)
            yield Complete(exhaustive=not channel.is_archived)

    def open(self, item: Item, validator: str | None) -> Opened:
        channel_id, _, rest = item.key.partition("/")
        try:
            if rest.startswith("files/"):
                return self._open_file(rest.removeprefix("files/"))
            if not (channel := self._read.get(channel_id)):
                return Gone("its channel is no longer read")
            if not (item.version or _THREAD).startswith(_THREAD):
                entries = (each for _, each in self._conversations(channel, int(float(rest))))
                return next((each.content for each in entries if each.key == item.key), None) or Gone()
            thread = self._team.thread(channel, self._posts("conversations.replies", channel, ts=rest))
            return content_of(thread) if thread else Excluded(item.key, "only bots have written in it", item.url)
        except Refused as error:
            if error.code in ("thread_not_found", "file_not_found", "file_deleted"):
                return Gone(str(error))
            raise

    def may_read(self, item: Item, principal: str) -> bool | None:
        user = self._team.active.get(principal.removeprefix(account("")))
        if not user or not (channel := self._channels.get(item.key.partition("/")[0])):
            return False
        if channel.is_open and self._team.is_staff(user):
            return True
        if user.id not in self._joined:
            self._joined[user.id] = set(self._channels_of(user.id, self._types))
        return channel.id in self._joined[user.id]

    def checks(self) -> Iterator[Check]:
        def accounts() -> str:
            if not (known := sum(bool(each.profile.email) for each in self._team.active.values())):
                raise SourceError("Slack tells nobody's address. The app needs the scope users:read.email")
            return f"{known:,} with an address; channels: {len(self._read):,}"

        def messages() -> str:
            for channel in sorted(self._read.values(), key=lambda each: (each.is_member is not True, each.id))[:1]:
                if self.settings.join and not channel.is_member:
                    return "the app will join the open channels"
                next(self._posts("conversations.history", channel), None)
                if self.settings.files:
                    next(self._api.files(channel, int(time.time())), None)
                return f"{channel.shown_name} can be read"
            raise SourceError("The app sees no channel")

        probes = {"sign-in": lambda: f"to {self._identity[1]}", "accounts": accounts, "messages": messages}
        for subject, probe in probes.items():
            yield (check := attempt(subject, probe))
            if check.state != "ok":
                return
        yield from (Check("limits", "warning", note) for note in self.notes())

    def wait_for_budget(self, url: str, stopped: threading.Event) -> None:
        if url.startswith(f"{self._api.base}/"):
            method = urlsplit(url).path.rpartition("/")[2]
            allowed = self.settings.quota_share * PER_MINUTE[TIERS.get(method, 3)]
            limit = Limit(burst=max(1, allowed / 10), per_second=allowed / 60)
            self.spend(method, [limit], 1, stopped)

    def _authorisation(self, refused: str) -> str:
        if not self.settings.token:
            raise SourceError("Give the app's token: --set token=env:NAME")
        return f"Bearer {reveal(self.settings.token).strip()}"

    @cached_property
    def _identity(self) -> tuple[str, str]:
        """The workspace's id and URL."""
        found, wanted = self._api.call("auth.test"), self.settings.target.removeprefix("slack:")
        if wanted != found.team_id.lower() and not (urlsplit(found.url).hostname or "").startswith(f"{wanted}."):
            raise Denied(f"The token is for {found.url}, and not for the workspace {wanted}")
        return found.team_id, found.url

    @property
    def _types(self) -> str:
        return "public_channel,private_channel" + ",mpim,im" * self.settings.direct_messages

    @cached_property
    def _channels(self) -> dict[str, Channel]:
        return {each.id: each for each in self._api.channels("conversations.list", types=self._types)}

    @cached_property
    def _read(self) -> dict[str, Channel]:
        return {key: each for key, each in self._channels.items() if not self.excludes(each.name or key)}

    @cached_property
    def _team(self) -> Team:
        (team_id, url), users = self._identity, self._api.members("users.list", User)
        return Team(team_id, url, users, self._channels.values(), bots=self.settings.bots)

    def excludes(self, path: str) -> str:
        return excluded_by([each.removeprefix("#") for each in self.settings.exclude], path, ignore_case=True)

    def _channels_of(self, user_id: str, types: str) -> list[str]:
        return [each.id for each in self._api.channels("users.conversations", user=user_id, types=types)]

    def _posts(self, method: str, channel: Channel, **query: str) -> Iterator[Post]:
        for posts, has_more in self._api.messages(method, channel=channel.id, **query):
            if has_more and len(posts) == _PAGE_OF_LIMITED_APPS:
                self.remarks.add(_LIMITED, channel.shown_name)
            yield from posts

    def _entries(self, channel: Channel, since: int) -> Iterator[tuple[float, Listed]]:
        if self.settings.join and channel.is_open and not (channel.is_member or channel.is_archived):
            self._api.join(channel)
        yield from self._conversations(channel, since)
        for file in self._api.files(channel, since) if self.settings.files else ():
            if file.mode in _UPLOADS and not self.excludes(f"{channel.name}/{file.name}"):
                key, version = f"{channel.id}/files/{file.id}", f"{file.updated} {file.size} {file.name}"
                yield file.created or 0, Item(key, file.permalink or "", version, rule_of(channel))

    def _conversations(self, channel: Channel, since: int) -> Iterator[tuple[float, Item]]:
        alone = []
        for post in self._posts("conversations.history", channel, oldest=str(since), inclusive="true"):
            if post.reply_count and not post.is_reply:
                key, version = f"{channel.id}/{post.ts}", _version(channel, post)
                yield float(post.ts), Item(key, self._team.link(channel, post), version, rule_of(channel))
            elif not post.is_reply:
                alone.append(post)
        yield from self._team.runs(channel, alone, rule_of(channel))

    def _open_file(self, file_id: str) -> Opened:
        file = self._api.call("files.info", file=file_id).file
        if not file or not file.url_private_download:
            return Gone("Slack no longer gives it")
        name = file.name or file_id
        if origin_of(file.url_private_download) != origin_of(self._downloads.base):
            return Content.withheld(name, "it lies on another server than `files_url`")
        try:
            body = self._downloads.download(file.url_private_download)
        except SourceError as error:
            return gone_or_withheld(name, error)
        return Content(body=body, name=name, date=file.created, people=self._team.author(file.user))


def _version(channel: Channel, first: Post) -> str:
    """Return a thread's version. Nothing tells of an edited reply, so it also changes with age, ever more seldom."""
    age = time.time() - float(first.latest_reply or first.ts)
    known = (channel.name, first.text, first.subtype, first.reply_count, first.latest_reply, len(first.files or ()))
    return f"{_THREAD} {fingerprint(repr(known)):x} {bisect(_AGES, age) + int(max(age, 0) // _OLD_THREADS_EVERY)}"
