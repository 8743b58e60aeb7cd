"""One Slack workspace: who may read its channels, and its messages as conversations."""

from collections.abc import Iterable, Iterator
from html import escape

from findry.access.rules import Rule
from findry.extract.chat import Conversation, Message
from findry.model import Contributor
from findry.sources.conversations import is_wanted, item_of, runs
from findry.sources.hosted.accounts import Account, link_accounts
from findry.sources.labels import label
from findry.sources.protocol import Item, Members
from findry.sources.remarks import Remarks
from findry.sources.slack.markup import as_html
from findry.sources.slack.objects import Channel, Post, Profile, User

_STAFF = "slack:members"
# Every other subtype is a notice, or an export's record of what a message said before it was edited or deleted.
_WRITTEN = (None, "bot_message", "me_message", "file_share", "file_comment", "thread_broadcast", "reply_broadcast")


def account(user_id: str) -> str:
    return f"slack:user:{user_id}"


def group(channel: Channel) -> str:
    return f"slack:channel:{channel.id}"


def rule_of(channel: Channel) -> Rule:
    """Return a rule that names only the channel, so that a change of its members reads nothing again."""
    return Rule.allowing([group(channel)])


class Team:
    def __init__(
        self, team_id: str, url: str, users: Iterable[User], channels: Iterable[Channel], *, bots: bool
    ) -> None:
        """Without a `url`, messages have no links."""
        self._id, self._url, self._bots = team_id, url.rstrip("/"), bots
        self.users = {each.id: each for each in users}
        self.active = {
            each.id: each
            for each in self.users.values()
            if not (each.deleted or each.is_program or each.is_invited_user or each.is_stranger)
        }
        self.names = {f"@{each.id}": each.shown_name for each in self.users.values()}
        self.names |= {f"#{each.id}": each.name or "" for each in channels if each.is_open}

    @property
    def has_addresses(self) -> bool:
        return any(each.profile.email for each in self.active.values())

    def is_staff(self, user: User) -> bool:
        """Tell a full member from a guest, and from someone of another workspace who shares a channel."""
        teams = [user.team_id, *((user.enterprise_user and user.enterprise_user.teams) or ())]
        return self._id in teams and not user.is_guest

    def accounts(self, remarks: Remarks) -> Iterator[Members]:
        users = self.active.values()
        yield from link_accounts([Account(account(u.id), u.shown_name, u.profile.email or "") for u in users], remarks)
        yield Members(_STAFF, tuple(account(each.id) for each in users if self.is_staff(each)))
        yield label(_STAFF, "members of the workspace")

    def readers(self, channel: Channel, members: Iterable[str]) -> Iterator[Members]:
        yield Members(group(channel), (*map(account, members), *[_STAFF] * channel.is_open))
        if not channel.is_open:
            yield label(group(channel), channel.shown_name)

    def author(self, user_id: str | None) -> tuple[Contributor, ...]:
        user = self.users.get(user_id or "")
        return (Contributor(user.shown_name, user.profile.email or ""),) if user and not user.is_program else ()

    def link(self, channel: Channel, post: Post) -> str:
        thread = f"?thread_ts={post.thread_ts}&cid={channel.id}" if post.is_reply else ""
        return self._url and f"{self._url}/archives/{channel.id}/p{post.ts.replace('.', '')}{thread}"

    def thread(self, channel: Channel, posts: Iterable[Post]) -> Conversation | None:
        messages = list(self._messages(channel, posts))
        return Conversation(channel.shown_name, messages) if is_wanted(messages, bots=self._bots) else None

    def runs(self, channel: Channel, posts: Iterable[Post], rule: Rule | None) -> Iterator[tuple[float, Item]]:
        """Yield an item for each run of these messages, with the time of its first."""
        messages = (each for each in self._messages(channel, posts) if is_wanted([each], bots=self._bots))
        for run in runs(messages):
            first = run[0]
            key = f"{channel.id}/{first.time:.6f}"
            yield first.time, item_of(key, first.url, Conversation(channel.shown_name, run), rule)

    def _messages(self, channel: Channel, posts: Iterable[Post]) -> Iterator[Message]:
        # Each page of a thread repeats its first message.
        for time, post in sorted({float(each.ts): each for each in posts if each.subtype in _WRITTEN}.items()):
            user, stated = self.users.get(post.user or ""), post.user_profile or post.bot_profile or Profile()
            is_bot = user.is_program if user else bool(post.bot_id) or post.subtype == "bot_message"
            name = user.shown_name if user else stated.real_name or post.username or stated.name or "Unknown"
            # Under a person's message, an attachment only previews a link, which may lead to a private channel.
            texts = [post.text or "", *(each.words for each in post.attachments or () if is_bot)]
            html = as_html("\n".join(texts), lambda reference: self.names.get(reference, ""))
            html += "".join(f"<p>{escape(each.name)}</p>" for each in post.files or () if each.name)
            if html:
                yield Message(time, html, name, (user and user.profile.email) or "", self.link(channel, post), is_bot)
