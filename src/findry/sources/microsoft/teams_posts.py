"""A post in a Teams channel, with its replies, as a conversation."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from html import escape

import msgspec
from msgspec import Struct, field

from findry.extract.chat import Conversation, Message
from findry.sources.microsoft.entra import User
from findry.sources.microsoft.graph import Entity

# Teams marks each word of a mentioned name by itself.
_MENTION = re.compile(r"<at\b[^<>]*>[^<]*</at>(?:(?:&nbsp;|\s)<at\b[^<>]*>[^<]*</at>)*")
_EMOJI = re.compile(r'<emoji\b[^<>]*?\balt="([^"<>]*)"[^<>]*>')
_CODE = re.compile(r"<(/?)codeblock\b[^<>]*>")
_WORDS_OF_CARDS = ("text", "title", "value")


class _Part(Struct, rename="camel"):
    pass


class _Identity(_Part):
    id: str | None = None
    display_name: str | None = None


class _Sender(_Part):
    user: _Identity | None = None
    application: _Identity | None = None


class _Body(_Part):
    content_type: str | None = None
    content: str | None = None


class _Attachment(_Part):
    content_type: str | None = None
    content_url: str | None = None
    content: str | None = None
    name: str | None = None


class _Violation(_Part):
    dlp_action: str | None = None


class Post(Entity, kw_only=True):
    created_date_time: datetime
    last_modified_date_time: datetime | None = None
    deleted_date_time: datetime | None = None
    message_type: str | None = None
    subject: str | None = None
    web_url: str | None = None
    sender: _Sender | None = field(default=None, name="from")
    body: _Body | None = None
    attachments: list[_Attachment] | None = None
    policy_violation: _Violation | None = None
    replies: "list[Post] | None" = None
    more_replies: str | None = field(default=None, name="replies@odata.nextLink")

    @property
    def changed(self) -> float:
        """When it or any reply was last changed."""
        own = (self.last_modified_date_time or self.created_date_time).timestamp()
        return max([own, *(each.changed for each in self.replies or ())])

    @property
    def is_shown(self) -> bool:
        """Whether it is a message that is neither deleted nor blocked by data loss prevention."""
        is_blocked = "block" in ((self.policy_violation and self.policy_violation.dlp_action) or "").lower()
        return self.message_type == "message" and not self.deleted_date_time and not is_blocked


def conversation_of(channel: str, post: Post, users: Mapping[str, User]) -> Conversation:
    replies = sorted({each.id: each for each in post.replies or ()}.values(), key=lambda each: each.created_date_time)
    messages = [_message(each, users) for each in (post, *replies) if each.is_shown]
    return Conversation(channel, messages, (post.is_shown and post.subject) or "")


def _message(post: Post, users: Mapping[str, User]) -> Message:
    sender, body = post.sender or _Sender(), post.body or _Body()
    who = sender.user or sender.application or _Identity()
    if body.content_type == "html":
        html = _CODE.sub(r"<\1pre>", _EMOJI.sub(r"\1", _MENTION.sub(r"@\g<0>", body.content or "")))
    else:
        html = escape(body.content or "").replace("\n", "<br>")
    html += "".join(f"<p>{each}</p>" for attachment in post.attachments or () for each in _attached(attachment))
    account = users.get(who.id or "")
    name, address = who.display_name or "Unknown", (account and account.mail) or ""
    time = post.created_date_time.timestamp()
    return Message(time, html or escape(post.subject or ""), name, address, post.web_url or "", not sender.user)


def _attached(attachment: _Attachment) -> Iterator[str]:
    """Yield a link to a file, which lies in SharePoint under permissions of its own, or the text of a card."""
    if attachment.content_type == "reference" and attachment.name:
        yield f'<a href="{escape(attachment.content_url or "")}">{escape(attachment.name)}</a>'
    elif ".card." in (attachment.content_type or ""):
        with suppress(msgspec.DecodeError, RecursionError):
            yield from map(escape, _words(msgspec.json.decode(attachment.content or "")))


def _words(card: object) -> Iterator[str]:
    parts = card.items() if isinstance(card, dict) else enumerate(card) if isinstance(card, list) else ()
    for name, value in parts:
        if isinstance(value, str) and name in _WORDS_OF_CARDS:
            yield value
        elif name != "actions":
            yield from _words(value)
