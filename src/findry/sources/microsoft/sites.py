"""SharePoint sites and OneDrives: finding them, and listing their libraries and pages with rules."""

from collections.abc import Iterator
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote, unquote, urlsplit

from findry.access.rules import NOBODY, OPEN
from findry.errors import Denied, SourceError
from findry.index.arrays import fingerprint
from findry.sources.hosted.permission_cache import PermissionCache
from findry.sources.hosted.rest import is_refusal, segment
from findry.sources.http import Client
from findry.sources.memo import recall
from findry.sources.microsoft.collection import Policy, read_policy
from findry.sources.microsoft.entra import Entra, User
from findry.sources.microsoft.files import DRAFT, Mirror, locate
from findry.sources.microsoft.graph import E, Entity, Graph
from findry.sources.microsoft.pages import page_versions
from findry.sources.microsoft.permissions import ListItem, entries, may_view, read_library
from findry.sources.microsoft.settings import MicrosoftSettings
from findry.sources.microsoft.sharepoint import Record, Roster, Web
from findry.sources.microsoft.tokens import Tokens
from findry.sources.protocol import Complete, Container, Excluded, Failure, Item, Listed, Members
from findry.sources.remarks import Remarks, some_of

_PAGE_LIBRARIES = {"$select": "Id", "$filter": "BaseTemplate eq 119"}


class Site(Entity, kw_only=True):
    web_url: str | None = None
    is_personal_site: bool | None = None

    @property
    def key(self) -> str:
        return f"sites/{segment(self.id.lower())}"

    @property
    def path(self) -> str:
        return unquote(urlsplit(self.web_url or "").path).strip("/")

    @property
    def collection(self) -> str:
        """An id is the host, the site collection and the site, with commas between."""
        return (self.id.rpartition(",")[0].rpartition(",")[2] or self.id).lower()

    @property
    def is_onedrive(self) -> bool:
        return bool(self.is_personal_site) or self.path.lower().startswith("personal/")

    @property
    def is_embedded(self) -> bool:
        """Whether it is an app's own store, such as Loop's, which has no site permissions to read."""
        return self.path.lower().startswith("contentstorage/")


class _List(Record, kw_only=True):
    id: str


class _Visibility(Record, kw_only=True):
    no_crawl: bool


class _Collection(NamedTuple):
    policy: Policy
    roster: Roster
    stamp: str


class Sites:
    def __init__(
        self,
        settings: MicrosoftSettings,
        client: Client,
        tokens: Tokens,
        graph: Graph,
        entra: Entra,
        answers: PermissionCache,
        remarks: Remarks,
        threads: Executor,
    ) -> None:
        self._settings, self._client, self._tokens, self._answers = settings, client, tokens, answers
        self._graph, self._entra, self._remarks, self._threads = graph, entra, remarks, threads
        self._sites: dict[str, Site] = {}
        """By the key of a site, and of each library in it."""
        self._collections: dict[str, _Collection | SourceError] = {}

    def find(self) -> Iterator[Site]:
        settings = self._settings
        if settings.named_sites:
            yield from self._named()
        elif settings.reads_sites:
            for site in self._graph.each("sites/getAllSites", Site):
                is_wanted = settings.onedrive if site.is_onedrive else settings.sharepoint
                if site.web_url and is_wanted and not site.is_embedded:
                    yield site

    def web(self, site: Site, stamp: str = "") -> Web:
        return Web(site.web_url or "", self._client, self._tokens, self._answers, stamp)

    def list_all(self, cache: Path) -> Iterator[Listed]:
        """The sites, and every group that their permissions can name."""
        sites = [site for site in self.find() if not self._settings.excludes(site.path)]
        tops = {site.collection: site for site in sorted(sites, key=lambda site: -len(site.path))}
        for groups in self._threads.map(partial(self._read_collection, cache), tops.values()):
            yield from groups
        read = [each for each in self._collections.values() if isinstance(each, _Collection)]
        named = {group for each in read for group in (*each.roster.entra_groups(), *each.policy.groups)}
        yield from self._threads.map(self._entra.members, named)
        yield from (self._enter(site.key, site) for site in sites)

    def list_site(self, key: str) -> Iterator[Listed]:
        site = self._sites[key]
        if reason := self._reason_to_skip(site):
            yield Excluded(f"{key}/drives", reason, site.web_url or "")
        else:
            for drive in self._in_graph(site, "drives", Entity, {"$select": "id"}):
                yield self._enter(f"drives/{segment(drive.id)}", site)
            if not site.is_onedrive:
                yield self._enter(f"{key}/pages", site)
                for below in self._in_graph(site, "sites", Site, None):
                    if not self._settings.excludes(below.path):
                        yield self._enter(below.key, below)
        yield Complete()

    def list_drive(self, key: str, cursor: str | None, cache: Path) -> Iterator[Listed]:
        """List every file, though only changes are fetched. The mirror's link may be ahead of the cursor."""
        site, path = self._sites[key], cache / f"drive-{fingerprint(key):x}.msgpack"
        stamp = self._collection_of(site).stamp
        mirror = recall(path, Mirror) or Mirror()
        mirror.link = cursor and mirror.link
        try:
            mirror.update(self._graph, key, path, stamp)
            ending: Listed = Complete(mirror.link)
        except SourceError as error:
            # The permissions of the files that are known can be read all the same.
            ending = Failure(key, str(error))
        found = self._entries(key, mirror.list_id) if mirror.list_id else {}
        if isinstance(found, Excluded):
            yield from (found, Complete(mirror.link))
            return
        for file_id, file in mirror.files.items():
            item_key = f"{key}/items/{segment(file_id)}"
            if entry := found.get(file.unique_id):
                yield self._listed(item_key, entry, file.version, site)
            elif not file.unique_id or not mirror.list_id:
                yield Failure(item_key, "Graph does not tell its SharePoint id, so its readers are unknown", NOBODY)
        yield ending

    def list_pages(self, key: str) -> Iterator[Listed]:
        site = self._sites[key]
        stamp = self._collection_of(site).stamp
        for library in self.web(site, stamp).all("lists", _List, _PAGE_LIBRARIES):
            if isinstance(found := self._entries(key, library.id), Excluded):
                yield found
                continue
            fetch = partial(page_versions, self._graph, site.key)
            versions = self._answers.ask(key, fetch, dict[str, str | None], stamp=stamp)
            for page_id, entry in found.items():
                if page_id in versions:
                    yield self._listed(f"{key}/{segment(page_id)}", entry, versions[page_id], site)
        yield Complete()

    def may_view(self, key: str, user: User) -> bool:
        """Ask SharePoint itself whether an account may view the file or page with this key."""
        if key.startswith("drives/"):
            url, unique_id = locate(self._graph, key)
        else:
            site, _, unique_id = key.partition("/pages/")
            url = self._graph.get(self._graph.url(site), Site).web_url or ""
        return may_view(Web(url, self._client, self._tokens, self._answers), unique_id, user.user_principal_name or "")

    def _named(self) -> list[Site]:
        """Find the sites in the settings. One that is gone or closed must not hold up the others."""
        found, refusals = [], []
        for url in self._settings.named_sites:
            address = urlsplit(url)
            path = quote(unquote(address.path).rstrip("/"))
            try:
                found.append(self._graph.get(self._graph.url(f"sites/{address.hostname}{path and ':'}{path}"), Site))
            except SourceError as error:
                if not is_refusal(error):
                    raise
                refusals.append(f"{url} ({error})")
        if not found:
            raise Denied(f"No site can be read: {some_of(set(refusals))}")
        for each in refusals:
            self._remarks.add("Sites that are gone or closed to the app, and so are left out", each)
        return found

    def _enter(self, key: str, site: Site) -> Container:
        self._sites[key] = site
        collection = self._collections.get(site.collection)
        rule = collection.policy.rule if isinstance(collection, _Collection) else OPEN
        return Container(key, rule if rule.lists else None)

    def _read_collection(self, cache: Path, site: Site) -> list[Members]:
        web, roster = self.web(site), Roster(site.collection, self._entra, self._remarks)
        try:
            policy = read_policy(web, cache / f"collection-{fingerprint(site.collection):x}.msgpack")
            groups = roster.read(web, f"/{site.path}")
        except SourceError as error:
            self._remarks.add("Sites whose groups cannot be listed, and so admit nobody", f"{site.web_url} ({error})")
            self._collections[site.collection] = error
            return []
        if policy.is_restricted and not policy.groups:
            self._remarks.add(
                "Sites that are restricted to groups that they do not name, and so admit nobody", web.address
            )
        self._collections[site.collection] = _Collection(policy, roster, web.stamp)
        return groups

    def _collection_of(self, site: Site) -> _Collection:
        found = self._collections.get(site.collection) or SourceError(f"{site.web_url} lies outside its parent site")
        if isinstance(found, SourceError):
            raise found
        return found

    def _reason_to_skip(self, site: Site) -> str:
        collection = self._collection_of(site)
        if collection.policy.is_undiscoverable:
            return "Restricted Content Discovery keeps the site out of searches of the whole organisation"
        web = self.web(site, collection.stamp)
        is_hidden = web.one(f"{web.base}?$select=NoCrawl", _Visibility).no_crawl
        return "the site's owner keeps it out of search results" if is_hidden else ""

    def _in_graph(self, site: Site, relation: str, shape: type[E], query: dict[str, str] | None) -> list[E]:
        path = f"{site.key}/{relation}"
        wanted: Any = shape
        stamp = self._collection_of(site).stamp
        return self._answers.ask(path, lambda: list(self._graph.each(path, shape, query)), list[wanted], stamp=stamp)

    def _entries(self, key: str, list_id: str) -> dict[str, ListItem] | Excluded:
        site = self._sites[key]
        collection = self._collection_of(site)
        library = read_library(web := self.web(site, collection.stamp), list_id)
        if reason := library.reason_to_skip:
            url = web.origin + quote(library.root_folder.server_relative_url)
            return Excluded(f"{key}/lists/{segment(list_id)}", reason, url)
        return {each.unique_id: each for each in entries(web, list_id, library, collection.roster, self._threads)}

    def _listed(self, key: str, entry: ListItem, version: str | None, site: Site) -> Item | Excluded | Failure:
        if reason := self._settings.excludes(entry.path):
            return Excluded(key, reason, entry.url)
        if isinstance(entry.rule, SourceError):
            return Failure(key, f"its permissions cannot be read: {entry.rule}", NOBODY)
        policy = self._collection_of(site).policy.rule
        rule = entry.rule & policy if policy.lists else entry.rule
        return Item(key, entry.url, (version or "") + DRAFT if entry.is_draft else version, rule)
