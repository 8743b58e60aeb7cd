"""Slack's users, channels, messages and files, which are alike in the API and in an export."""

from typing import Annotated

from msgspec import Meta, Struct, field

Timestamp = Annotated[str, Meta(pattern=r"^\d{1,10}\.\d{1,6}$")]
"""Seconds since 1970, and a message's id within its channel."""


class Profile(Struct):
    real_name: str | None = None
    email: str | None = None
    name: str | None = None


class _Grid(Struct):
    teams: list[str] | None = None


class User(Struct):
    id: str
    team_id: str | None = None
    name: str | None = None
    profile: Profile = field(default_factory=Profile)
    enterprise_user: _Grid | None = None
    deleted: bool | None = None
    is_bot: bool | None = None
    is_primary_owner: bool | None = None
    is_restricted: bool | None = None
    is_ultra_restricted: bool | None = None
    is_stranger: bool | None = None
    is_invited_user: bool | None = None

    @property
    def is_program(self) -> bool:
        """Whether it is a bot, or Slackbot, which is not marked as one."""
        return bool(self.is_bot) or self.id == "USLACKBOT"

    @property
    def is_guest(self) -> bool:
        return bool(self.is_restricted or self.is_ultra_restricted)

    @property
    def shown_name(self) -> str:
        return self.profile.real_name or self.name or self.id


class Channel(Struct):
    id: str
    name: str | None = None
    is_private: bool | None = None
    is_im: bool | None = None
    is_mpim: bool | None = None
    is_archived: bool | None = None
    is_member: bool | None = None
    members: list[str] | None = None
    """Only in an export."""

    @property
    def is_direct(self) -> bool:
        return bool(self.is_im or self.is_mpim)

    @property
    def is_open(self) -> bool:
        """A channel that does not say so is taken to be private."""
        return self.is_private is False and not self.is_direct

    @property
    def shown_name(self) -> str:
        return "Direct messages" if self.is_direct else f"#{self.name or self.id}"


class File(Struct):
    id: str = ""
    name: str | None = None
    mode: str | None = None
    created: int | None = None
    updated: int | None = None
    size: int | None = None
    user: str | None = None
    permalink: str | None = None
    url_private_download: str | None = None


class _Attachment(Struct):
    title: str | None = None
    text: str | None = None
    fallback: str | None = None

    @property
    def words(self) -> str:
        return "\n".join(filter(None, [self.title, self.text])) or self.fallback or ""


class Post(Struct):
    """A message, or the notice of an event such as someone's joining."""

    ts: Timestamp
    text: str | None = None
    subtype: str | None = None
    user: str | None = None
    username: str | None = None
    user_profile: Profile | None = None
    bot_id: str | None = None
    bot_profile: Profile | None = None
    thread_ts: Timestamp | None = None
    reply_count: int | None = None
    latest_reply: Timestamp | None = None
    files: list[File] | None = None
    attachments: list[_Attachment] | None = None

    @property
    def is_reply(self) -> bool:
        return self.thread_ts not in (None, self.ts)
