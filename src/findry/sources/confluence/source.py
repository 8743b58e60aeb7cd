"""The Confluence source. Every sync lists everything, since a new restriction changes no version or date."""

from collections.abc import Iterator
from html import escape
from urllib.parse import unquote

import msgspec

from findry.access.rules import NOBODY
from findry.errors import SourceError
from findry.extract.dates import parse_date
from findry.model import Contributor
from findry.sources.checks import attempt
from findry.sources.confluence.accounts import Accounts, account, group
from findry.sources.confluence.addresses import Addresses
from findry.sources.confluence.permissions import space_rule
from findry.sources.confluence.replies import Piece, Space
from findry.sources.confluence.settings import ConfluenceSettings, settings_for
from findry.sources.confluence.spaces import Parts, SpaceListing, Upload
from findry.sources.confluence.storage import as_html
from findry.sources.confluence.wiki import Wiki
from findry.sources.content import Content
from findry.sources.hosted.rest import Unintelligible, gone_or_withheld, is_refusal, segment
from findry.sources.hosted.source import HostedSource
from findry.sources.protocol import Check, Complete, Container, Failure, Gone, Guide, Item, Listed, Opened
from findry.sources.remarks import some_of

_WHOLE = "body.storage,version,space,container,history,history.contributors.publishers.users,metadata.labels"
_SCOPES = "A token with scopes needs read:space:confluence and read:space.permission:confluence."


class Confluence(HostedSource[ConfluenceSettings]):
    settings_type = ConfluenceSettings
    guide = Guide(
        "Confluence",
        "Pages and attachments, with their restrictions",
        "Address of the wiki, or of one space",
        "https://acme.atlassian.net/wiki",
        prefix="confluence+",
        asks=("user", "token"),
        steps=(
            "Make an API token (Cloud) or a personal access token (Data Center) for an account that reads every space.",
        ),
    )

    def __init__(self, settings: ConfluenceSettings) -> None:
        super().__init__(settings)
        self._wiki = Wiki(settings, self.client, self.answers, self.remarks)
        self._accounts = Accounts(settings, self._wiki, self.remarks)
        self._addresses = Addresses(settings.base)
        self._spaces: dict[str, Space] = {}
        self._parts: Parts = {}

    @classmethod
    def settings_for(cls, target: str) -> ConfluenceSettings | None:
        return settings_for(target)

    def list_container(self, container: Container, cursor: str | None) -> Iterator[Listed]:
        if space := self._spaces.get(container.key):
            rule, exclude = container.rule or NOBODY, self.settings.exclude
            listing = SpaceListing(space, rule, self._wiki, self._accounts, self._addresses, exclude)
            yield from listing.run(container.key, self._parts, self.cache / f"space-{segment(str(space.id))}.msgpack")
        else:
            if isinstance(parts := self._parts.pop(container.key), SourceError):
                raise parts
            yield from (*parts, Complete())

    def open(self, item: Item, validator: str | None) -> Opened:
        kind, _, content_id = item.key.partition("/")
        if kind == "attachment":
            return self._open_attachment(content_id, item)
        piece = next(self._wiki.search(f"id = {content_id}", _WHOLE), None)
        if piece is None:
            return Gone("Confluence no longer shows it")
        if piece.body is None or piece.body.storage is None:
            raise Unintelligible("Confluence did not send its text")
        page_id = str(piece.container.id) if kind == "comment" and piece.container else piece.id
        space = (piece.space and piece.space.key) or ""
        html = as_html(piece.body.storage.value, space, page_id, self._addresses, self._accounts.name_of)
        labels = piece.metadata.labels.results if piece.metadata and piece.metadata.labels else []
        # Other prefixes mark one person's private labels.
        keywords = escape(", ".join(label.name for label in labels if label.prefix == "global"))
        return Content(
            body=f'<!doctype html><meta name="keywords" content="{keywords}"><body>{html}'.encode(),
            media_type="text/html; charset=utf-8",
            title=piece.title or "",
            date=parse_date((piece.version and piece.version.when) or ""),
            people=self._people(piece),
        )

    def may_read(self, item: Item, principal: str) -> bool | None:
        kind, _, content_id = item.key.partition("/")
        if not self._wiki.is_cloud or kind not in ("page", "blogpost"):
            return None
        return self._wiki.may_view(content_id, principal.removeprefix(account("")))

    def checks(self) -> Iterator[Check]:
        def sign_in() -> str:
            user = self._wiki.sign_in()
            return f"as {user.display_name or user.id}"

        def read_accounts() -> str:
            groups = sum(each.group.startswith(group("")) for each in self._accounts.read(self.threads))
            if not self._accounts.users:
                raise SourceError("Confluence names no account that may use it")
            return f"{len(self._accounts.users):,} found; groups: {groups:,}"

        def read_spaces() -> str:
            self._spaces = self._find_spaces()
            if not self._spaces:
                raise SourceError("The account sees no space")
            return f"{len(self._spaces):,} found"

        def read_permissions() -> str:
            entered = dict(zip(self._spaces, self.threads.map(self._enter, self._spaces), strict=True))
            if unread := {self._spaces[key].key for key, each in entered.items() if each.rule in (None, NOBODY)}:
                raise SourceError(f"Nobody is known to read {some_of(unread)}")
            return "read for every space"

        yield (signed_in := attempt("sign-in", sign_in))
        if signed_in.state == "ok":
            yield attempt("accounts", read_accounts, "The account must be allowed to list users and groups.")
            yield attempt("spaces", read_spaces, "Give the account View on each space.")
            advice = _SCOPES if self._wiki.is_cloud else "This needs Confluence 9.1 or later, and Admin on each space."
            yield attempt("permissions", read_permissions, advice)
            yield from (Check("readers", "warning", note) for note in self.notes())

    def list_root(self) -> Iterator[Listed]:
        self._wiki.sign_in()
        yield from self._accounts.read(self.threads)
        self._spaces = self._find_spaces()
        yield from self.threads.map(self._enter, self._spaces)
        yield Complete()

    def _find_spaces(self) -> dict[str, Space]:
        named = {key.lower() for key in self.settings.named_spaces}
        spaces = [space for space in self._wiki.spaces() if not named or space.keys & named]
        for key in named.difference(*(space.keys for space in spaces)):
            self.remarks.add("Spaces that do not exist, are archived, or are hidden from the account", key.upper())
        return {f"space/{each.id}": each for each in spaces if not any(map(self.excludes, each.keys))}

    def _enter(self, key: str) -> Container | Failure:
        space = self._spaces[key]
        try:
            return Container(key, space_rule(self._wiki, space, self.remarks))
        except SourceError as error:
            if not is_refusal(error):
                return Failure(key, f"the permissions of the space {space.key} cannot be read: {error}")
            self.remarks.add("Spaces whose permissions cannot be read, and so admit nobody", f"{space.key} ({error})")
            return Container(key, NOBODY)

    def _open_attachment(self, attachment_id: str, item: Item) -> Opened:
        page_id, name = map(unquote, item.url.split("/")[-2:])
        _, date, author = msgspec.json.decode(item.version or "[null,null,null]", type=Upload)
        try:
            body = self._wiki.download(page_id, attachment_id, name)
        except SourceError as error:
            return gone_or_withheld(name, error)
        return Content(body=body, name=name, date=date, people=(author,) if author else ())

    def _people(self, piece: Piece) -> tuple[Contributor, ...]:
        history = piece.history
        publishers = history and history.contributors and history.contributors.publishers
        editors = [*((publishers and publishers.users) or ()), piece.version and piece.version.by]
        creator = history.created_by if history else None
        people = [self._accounts.contributor(creator, "author")]
        people += [
            self._accounts.contributor(each, "editor")
            for each in editors
            if each and (not creator or each.id != creator.id)
        ]
        return tuple(dict.fromkeys(filter(None, people)))
