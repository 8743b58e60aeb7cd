"""Who may read a page: those who pass its space's permissions, its own restriction and that of every ancestor."""

import re
from collections.abc import Iterable, Mapping

from findry.access.rules import NOBODY, OPEN, Rule
from findry.errors import SourceError
from findry.sources.confluence import accounts
from findry.sources.confluence.replies import Grantee, Group, Piece, Space, User
from findry.sources.confluence.wiki import Wiki
from findry.sources.hosted.rest import Unintelligible
from findry.sources.remarks import Remarks

EXPANSIONS = "ancestors,restrictions.read.restrictions.user,restrictions.read.restrictions.group"
# Anonymous access to a space admits every licensed user. Whether it admits visitors too is a setting of the site.
_ALL_LICENSED = re.compile(r"anonymous(.users)?|authenticated.users|all.licensed.users(.user.class)?", re.IGNORECASE)


def space_rule(wiki: Wiki, space: Space, remarks: Remarks) -> Rule:
    grants, assignments = wiki.access(space)
    # Every role lets its holders view. A grant to a role says nothing that the assignments do not.
    roles = {each.role_id for each in assignments if each.role_id}
    grantees = [each.grantee for each in grants if each.lets_read and each.grantee.id not in roles]
    grantees += [each.grantee for each in assignments if each.role_id]
    unknown = [each.grantee for each in grants if each.operation is None]
    readers, by_name = [], []
    for grantee in grantees:
        if not (principal := _principal(wiki, grantee)):
            unknown.append(grantee)
            continue
        readers.append(principal)
        if (grantee.type or "").lower() == "user":
            by_name.append(principal)
    for grantee in unknown:
        case = f"{grantee.type} {grantee.id or grantee.name or ''}".strip()
        remarks.add("Space permissions that cannot be interpreted, and so admit nobody", f"{case} in {space.key}")
    rule = Rule.allowing(readers)
    # A guest can be put in any group, but enters a space only by name.
    return rule & Rule.allowing([accounts.LICENSED, *by_name]) if wiki.is_cloud and readers != by_name else rule


def _principal(wiki: Wiki, grantee: Grantee) -> str | None:
    kind = (grantee.type or "").lower()
    if kind == "user":
        return (user_id := grantee.id or grantee.user_key) and accounts.account(user_id)
    if kind == "group":
        return (group_id := wiki.group_id(Group(id=grantee.id, name=grantee.name))) and accounts.group(group_id)
    return accounts.LICENSED if kind == "anonymous" or _ALL_LICENSED.fullmatch(grantee.id or "") else None


class Restrictions:
    """The restrictions of one space. Confluence tells only a page's own, never what it inherits."""

    def __init__(self, wiki: Wiki, pages: Mapping[str, Piece], parents: Mapping[str, str | None] | None) -> None:
        self._wiki, self._pages, self._parents = wiki, pages, parents
        self._down_to: dict[str, list[str]] = {}
        self._own: dict[str, Rule | SourceError] = {}

    def rule_for(self, page: Piece) -> Rule:
        """Return the restrictions that apply to a page. Raises `SourceError` if any one of them is unknown."""
        rule = OPEN
        for content_id in self.with_ancestors(page):
            if content_id not in self._own:
                try:
                    self._own[content_id] = self._read(content_id)
                except SourceError as error:
                    self._own[content_id] = error
            if isinstance(own := self._own[content_id], SourceError):
                raise SourceError(str(own))
            rule = rule & own if own.lists else rule
        return rule

    def known_rule(self, line: Iterable[str]) -> Rule:
        """Return what this listing has learnt of the ancestors of a page that it did not reach."""
        rule = OPEN
        for content_id in line:
            try:
                known = (
                    self.rule_for(self._pages[content_id])
                    if content_id in self._pages
                    else self._own.get(content_id, OPEN)
                )
            except SourceError:
                return NOBODY
            rule &= known if isinstance(known, Rule) else NOBODY
        return rule

    def with_ancestors(self, page: Piece) -> list[str]:
        """Return the page and all above it, even if the list of a deep page's ancestors stops short of the top."""
        line = [page.id]
        for content_id in line:
            if content_id in self._pages:
                line += set(self._above(self._pages[content_id])).difference(line)
        return line

    def _above(self, page: Piece) -> list[str]:
        if page.type != "page":
            return []
        if page.ancestors is None or not all(each.id for each in page.ancestors):
            raise Unintelligible("Confluence did not tell its ancestors")
        above = [str(each.id) for each in page.ancestors]
        if self._parents is None:
            return above
        # Only version 2 of the API promises that folders are among the ancestors.
        if page.id not in self._parents:
            return above + self._wiki.ancestors(page.id)
        if (parent := self._parents[page.id]) is None:
            return above
        if parent in self._pages:
            return [*above, parent]
        if parent not in self._down_to:
            self._down_to[parent] = [*self._wiki.ancestors(page.id), parent]
        return above + self._down_to[parent]

    def _read(self, content_id: str) -> Rule:
        """Read one restriction. A folder or whiteboard can be an ancestor too, and is not among the pages."""
        page = self._pages.get(content_id)
        listed = page and page.restrictions and page.restrictions.read and page.restrictions.read.restrictions
        if listed and listed.user and listed.group and not listed.user.is_full and not listed.group.is_full:
            return self._rule(listed.user.results, listed.group.results)
        return self._rule(*self._wiki.restriction(content_id))

    def _rule(self, users: list[User], groups: list[Group]) -> Rule:
        """Turn a restriction into a rule. One that names only someone who has been deleted admits nobody."""
        if not users and not groups:
            return OPEN
        named = [accounts.account(user.id) for user in users if user.id]
        return Rule.allowing(named + [accounts.group(each) for each in map(self._wiki.group_id, groups) if each])
