"""The listing of one space: its pages and blog posts, and then the comments and attachments on each."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from findry.access.rules import NOBODY, Rule
from findry.errors import SourceError
from findry.extract.dates import parse_date
from findry.model import Contributor
from findry.sources.confluence.accounts import Accounts
from findry.sources.confluence.addresses import Addresses
from findry.sources.confluence.permissions import EXPANSIONS, Restrictions
from findry.sources.confluence.replies import Piece, Space, Version
from findry.sources.confluence.wiki import Wiki, quoted
from findry.sources.exclusion import excluded_by
from findry.sources.hosted.rest import Unintelligible, is_refusal
from findry.sources.memo import keep, recall
from findry.sources.protocol import Complete, Container, Excluded, Failure, Item, Listed

Upload = tuple[int | None, int | None, Contributor | None]
"""The version of an attachment: its number, date and author, which its download does not tell."""
Parts = dict[str, list[Listed] | SourceError]
"""By container: the comments and attachments on one page, or why they are not known."""


class SpaceListing:
    def __init__(
        self, space: Space, admitted: Rule, wiki: Wiki, accounts: Accounts, addresses: Addresses, exclude: Sequence[str]
    ) -> None:
        self._space, self._admitted, self._exclude = space, admitted, exclude
        self._wiki, self._accounts, self._addresses = wiki, accounts, addresses
        self._pages: dict[str, Piece] = {}

    def run(self, key: str, parts: Parts, memo: Path) -> Iterator[Listed]:
        """List the space. A restriction must reach all below it even if the listing breaks off.

        So what lies on a page is in a container, and `memo` keeps the ancestors of each page.
        """
        on_page: dict[str, list[Piece]] = {}
        parents = interruption = None
        try:
            parents = self._wiki.parents(self._space)
            self._pages.update((page.id, page) for page in self._pieces("page,blogpost", EXPANSIONS))
            self._find_home()
            for piece in self._pieces("comment,attachment", "container"):
                on_page.setdefault(str(piece.container and piece.container.id), []).append(piece)
        except SourceError as error:
            interruption = error
        restrictions = Restrictions(self._wiki, self._pages, parents)
        lines = (interruption and recall(memo, dict[str, list[str]])) or {}
        for page in self._pages.values():
            self._addresses.learn(self._space.key, page.title or page.id, page.id)
            rule: Rule | str
            try:
                lines[page.id] = restrictions.with_ancestors(page)[1:]
                rule = self._admitted & restrictions.rule_for(page)
            except SourceError as error:
                rule = f"its restrictions cannot be read: {error}"
            yield self._listed(page, page, rule)
            if page.id in on_page or (interruption and rule != self._admitted):
                below = f"{key}/page/{page.id}"
                parts[below] = interruption or [self._listed(piece, page, rule) for piece in on_page[page.id]]
                yield Container(below, NOBODY if isinstance(rule, str) else rule)
        keep(memo, lines, older_will_do=True)
        if interruption:
            for page_id in lines.keys() - self._pages.keys():
                if (known := restrictions.known_rule(lines[page_id])).lists:
                    yield Failure(f"page/{page_id}", str(interruption), known)
                    parts[below := f"{key}/page/{page_id}"] = interruption
                    yield Container(below, self._admitted & known)
            # Once the account is shut out, it would never learn of another restriction.
            yield Failure(key, str(interruption), NOBODY if is_refusal(interruption) else None)
        else:
            yield Complete()

    def _pieces(self, types: str, expand: str) -> Iterator[Piece]:
        cql = f"space = {quoted(self._space.key)} and type in ({types}) order by created"
        for piece in self._wiki.search(cql, f"version,space,{expand}"):
            if piece.space is None:
                raise Unintelligible("Confluence did not tell which space a page is in")
            # The search index can lag behind a move or a deletion, but what it expands is current.
            if piece.status == "current" and str(piece.space.id) == str(self._space.id):
                yield piece

    def _find_home(self) -> None:
        """Note the home page, and raise if the search misses even that: it then proves no page gone."""
        space = self._space
        if not (home := space.homepage_id or (space.homepage and space.homepage.id)):
            return
        self._addresses.learn(space.key, "", str(home))
        if self._pages:
            return
        try:
            self._wiki.restriction(str(home))
        except SourceError as error:
            if is_refusal(error):
                return
            raise
        raise SourceError(f"the search of Confluence finds no page in {space.key}, as when its index is being rebuilt")

    def _reason_to_skip(self, page: Piece, attachment: str) -> str:
        """Match the exclusions. A path may start with any of the space's keys, and may name or skip folders."""
        above = [self._pages.get(str(each.id), each) for each in page.ancestors or ()]
        lines = {
            "/".join(filter(None, (*(each.title for each in line), page.title, attachment)))
            for line in (above, [each for each in above if isinstance(each, Piece)])
        }
        paths = sorted(f"{key}/{line}" for key in self._space.keys for line in lines)
        return next(filter(None, (excluded_by(self._exclude, path, ignore_case=True) for path in paths)), "")

    def _listed(self, piece: Piece, page: Piece, rule: Rule | str) -> Item | Excluded | Failure:
        key, title, version = f"{piece.type}/{piece.id}", piece.title or "", piece.version or Version()
        if piece.type == "attachment":
            url = self._addresses.of_attachment(page.id, title)
            upload: Upload = (
                version.number,
                parse_date(version.when or ""),
                self._accounts.contributor(version.by, "author"),
            )
            stamp = msgspec.json.encode(upload).decode()
        else:
            url = self._addresses.of_page(page.id) if piece is page else self._addresses.of_comment(page.id, piece.id)
            stamp = f"{version.number} {title}"
        if reason := self._reason_to_skip(page, title if piece.type == "attachment" else ""):
            return Excluded(key, reason, url)
        if isinstance(rule, str):
            return Failure(key, rule, NOBODY)
        return Item(key, url, None if version.number is None else stamp, rule)
