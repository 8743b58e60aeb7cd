"""The zip of a Slack export: lists of users and channels, and for each channel a folder with a file for each day."""

import os
import zipfile
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Annotated, TypeVar
from unicodedata import normalize

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from findry import limits
from findry.errors import SourceError
from findry.extract.archives.zip import member_names
from findry.index.arrays import fingerprint
from findry.sources.checks import attempt
from findry.sources.conversations import item_of
from findry.sources.exclusion import excluded_by
from findry.sources.protocol import (
    Check,
    Complete,
    Container,
    Failure,
    Gone,
    Guide,
    Item,
    Listed,
    Opened,
    Source,
    SourceSettings,
)
from findry.sources.remarks import Remarks
from findry.sources.slack.objects import Channel, Post, User
from findry.sources.slack.team import Team, rule_of

T = TypeVar("T")
LARGEST_FILE = 256 * limits.MEGABYTE
_CHANNELS, _PRIVATE, _DIRECT = "channels.json", "groups.json", ("mpims.json", "dms.json")
_USERS, _GRID_USERS = "users.json", "org_users.json"
_NO_ADDRESSES = (
    "The export has nobody's e-mail address, so only you will find its messages. To choose the readers yourself, "
    "turn off following its list of members (`permissions`)."
)
_DAMAGE = (OSError, EOFError, zipfile.BadZipFile, zlib.error, RuntimeError, ValueError, msgspec.DecodeError)


class ExportSettings(SourceSettings, kw_only=True):
    permissions: Annotated[
        bool,
        Meta(
            title="Follow the export's list of members", description="If off, the source's readers read open channels."
        ),
    ] = True
    private_channels: Annotated[bool, Meta(description="Whether to read them, for their members at the export.")] = (
        False
    )
    direct_messages: Annotated[bool, Meta(description="Whether to read them, for those who took part.")] = False
    bots: Annotated[bool, Meta(description="Whether to read bots' messages to which no person has replied.")] = False
    workspace_url: Annotated[
        str, Meta(pattern="^(https?://.+)?$", description="Where messages open. If empty, they open in Findry.")
    ] = "https://slack.com"


class SlackExport(Source[ExportSettings]):
    settings_type = ExportSettings
    guide = Guide(
        "Slack export",
        "The channels and threads in an export's zip",
        "Path of the zip",
        "/srv/exports/slack.zip",
        asks=("workspace_url", "permissions", "private_channels"),
        steps=("In Slack's workspace settings, choose Import/Export Data, and put the zip on this machine.",),
    )
    lists_changes = True

    def __init__(self, settings: ExportSettings) -> None:
        super().__init__(settings)
        self._remarks = Remarks()
        self._opened: tuple[str, dict[str, Item]] = ("", {})

    @classmethod
    def settings_for(cls, target: str) -> ExportSettings | None:
        path = os.path.realpath(os.path.expanduser(target))
        try:
            with zipfile.ZipFile(path) as archive:
                return ExportSettings(target=path) if _top_of(archive.namelist()) is not None else None
        except _DAMAGE:
            return None

    @classmethod
    def default_readers(cls, settings: ExportSettings) -> str:
        return "the members whom the export lists" if settings.permissions else super().default_readers(settings)

    def list(self, container: Container, cursor: str | None) -> Iterator[Listed]:
        if container.key:
            yield from self._list_channel(container, cursor)
            return
        yield from self._team.accounts(self._remarks)
        for channel in self._channels.values():
            yield from self._team.readers(channel, channel.members or ())
            yield Container(channel.id, rule_of(channel) if self.settings.permissions or not channel.is_open else None)
        yield Complete()

    def open(self, item: Item, validator: str | None) -> Opened:
        if (channel_id := item.key.partition("/")[0]) != self._opened[0] and channel_id in self._channels:
            entries = self._entries(Container(channel_id, item.rule))
            self._opened = channel_id, {each.key: each for each in entries if isinstance(each, Item)}
        found = self._opened[1].get(item.key)
        return found.content if found and found.content else Gone("the export no longer holds it")

    def checks(self) -> Iterator[Check]:
        yield (
            export := attempt(
                "export", lambda: f"channels: {len(self._channels):,}; people: {len(self._team.active):,}"
            )
        )
        if export.state == "ok" and self.settings.permissions and not self._team.has_addresses:
            yield Check("readers", "warning", _NO_ADDRESSES)

    def notes(self) -> tuple[str, ...]:
        return self._remarks.sentences()

    def close(self) -> None:
        if "_archive" in vars(self):
            self._archive.close()

    def _list_channel(self, container: Container, cursor: str | None) -> Iterator[Listed]:
        files = [*self._folders[""].values(), *self._days(self._channels[container.key])]
        stamp = f"{fingerprint(repr([(each.filename, each.CRC) for each in files])):x}"
        if stamp == cursor:
            yield Complete(stamp, exhaustive=False)
            return
        is_whole = True
        for entry in self._entries(container):
            is_whole &= isinstance(entry, Item)
            yield entry
        yield Complete(stamp if is_whole else None, exhaustive=is_whole)

    def _entries(self, container: Container) -> Iterator[Item | Failure]:
        channel, team = self._channels[container.key], self._team
        threads: dict[str, list[Post]] = defaultdict(list)
        for day in self._days(channel):
            try:
                for post in self._read(day, list[Post]):
                    threads[post.thread_ts or post.ts].append(post)
            except SourceError as error:
                yield Failure(f"{channel.id}/{day.filename.rpartition('/')[2]}", error.problem)
        alone, here = [], Path(self.settings.target).absolute().as_uri()
        for ts, posts in threads.items():
            if not any(each.is_reply for each in posts):
                alone += posts
            elif thread := team.thread(channel, posts):
                yield item_of(f"{channel.id}/{ts}", thread.messages[0].url or here, thread, container.rule)
        yield from (replace(item, url=item.url or here) for _, item in team.runs(channel, alone, container.rule))

    def _days(self, channel: Channel) -> Iterator[zipfile.ZipInfo]:
        return iter(self._folders[normalize("NFC", channel.name or channel.id)].values())

    @cached_property
    def _archive(self) -> zipfile.ZipFile:
        try:
            return zipfile.ZipFile(self.settings.target)
        except _DAMAGE as error:
            raise SourceError(f"{self.settings.target} cannot be read as a zip: {error}") from None

    @cached_property
    def _folders(self) -> dict[str, dict[str, zipfile.ZipInfo]]:
        entries = self._archive.infolist()
        names = [normalize("NFC", each).replace("\\", "/") for each in member_names(entries)]
        if (top := _top_of(names)) is None:
            raise SourceError(f"{self.settings.target} is no Slack export: it lacks {_CHANNELS} or {_USERS}")
        folders: dict[str, dict[str, zipfile.ZipInfo]] = defaultdict(dict)
        for path, entry in zip(names, entries, strict=True):
            folder, _, name = path.removeprefix(top).rpartition("/")
            if path.startswith(top) and name.endswith(".json") and (not folder or name[0].isdigit()):
                folders[folder][name] = entry
        return folders

    @cached_property
    def _listed(self) -> dict[str, Channel]:
        """The channels by name. Each is of the kind that its file says, and of two entries the more private."""
        top, listed = self._folders[""], {}
        for name in (_CHANNELS, _PRIVATE, *_DIRECT):
            for channel in self._read(top[name], list[Channel]) if name in top else ():
                # An export of a whole Enterprise Grid does not say to which workspace a channel is open.
                channel.is_private = bool(channel.is_private) or name != _CHANNELS or _GRID_USERS in top
                channel.is_im = name in _DIRECT
                listed[normalize("NFC", channel.name or channel.id)] = channel
        return listed

    @cached_property
    def _channels(self) -> dict[str, Channel]:
        settings, wanted = self.settings, {}
        for name, channel in self._listed.items():
            if channel.is_direct and not settings.direct_messages:
                self._remarks.add("Left out until you set", "`direct_messages`")
            elif not channel.is_direct and not channel.is_open and not settings.private_channels:
                self._remarks.add("Left out until you set", "`private_channels`")
            elif not excluded_by([each.removeprefix("#") for each in settings.exclude], name, ignore_case=True):
                wanted[channel.id] = channel
        return wanted

    @cached_property
    def _team(self) -> Team:
        top = self._folders[""]
        users = self._read(top.get(_USERS) or top[_GRID_USERS], list[User])
        # The list includes people of other firms who share a channel.
        teams = Counter(each.team_id for each in [each for each in users if each.is_primary_owner] or users)
        own = max(teams, key=teams.__getitem__, default="") or ""
        return Team(own, self.settings.workspace_url, users, self._listed.values(), bots=self.settings.bots)

    def _read(self, entry: zipfile.ZipInfo, shape: type[T]) -> T:
        if entry.file_size > LARGEST_FILE:
            raise SourceError(f"{entry.filename} in the export is larger than {LARGEST_FILE // limits.MEGABYTE} MB")
        try:
            return msgspec.json.decode(self._archive.read(entry).decode("utf-8-sig"), type=shape, strict=False)
        except _DAMAGE as error:
            raise SourceError(f"{entry.filename} in the export cannot be read: {error}") from None


def _top_of(names: list[str]) -> str | None:
    """Return the folder that holds the export. One that was unpacked and packed again has a folder around it."""
    tops = (
        each.removesuffix(_CHANNELS) for each in names if each.rpartition("/")[2] == _CHANNELS and each.count("/") < 2
    )
    return next((top for top in tops if top + _USERS in names or top + _GRID_USERS in names), None)
