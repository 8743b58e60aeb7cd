"""One lasting URL for each page, and the way from every other spelling of a link to it."""

import base64
import re
from urllib.parse import quote, unquote, unquote_plus, urlsplit

_BY_ID = re.compile(
    r"/spaces/[^/]+/(?:pages|blog(?:/\d{4}/\d\d/\d\d)?)/(\d+)|/pages/viewpage\.action\?(?:.*&)?pageId=(\d+)"
)
_BY_TITLE = re.compile(r"/display/([^/?]+)/(?:\d{4}/\d\d/\d\d/)?([^/?]+)")
_SHORT = re.compile(r"/x/([\w-]{1,11})(?:\?|$)", re.ASCII)
_SPACE = re.compile(r"/(?:spaces|display)/([^/?]+)(?:/|/overview)?(?:\?|$)")
_ATTACHMENT = re.compile(r"/download/attachments/(\d+)/([^/?]+)")


class Addresses:
    def __init__(self, base: str) -> None:
        self._base, self._context = base, urlsplit(base).path
        self._ids: dict[tuple[str, str], str] = {}

    def learn(self, space: str, title: str, page_id: str) -> None:
        """Note a page's title. The empty title stands for the space's home page."""
        self._ids[space.lower(), title.lower()] = page_id

    def id_of(self, space: str, title: str) -> str | None:
        return self._ids.get((space.lower(), title.lower()))

    def of_page(self, page_id: str) -> str:
        """Return a page's URL. Unlike the one in the address bar, it stays when the page is renamed or moved."""
        return f"{self._base}/pages/viewpage.action?pageId={quote(page_id)}"

    def of_comment(self, page_id: str, comment_id: str) -> str:
        return f"{self.of_page(page_id)}&focusedCommentId={quote(comment_id)}"

    def of_attachment(self, page_id: str, name: str) -> str:
        return f"{self._base}/download/attachments/{quote(page_id)}/{quote(name, safe='')}"

    def of_title(self, space: str, title: str) -> str:
        if page_id := self.id_of(space, title):
            return self.of_page(page_id)
        return f"{self._base}/display/{quote(space)}/{quote(title, safe='')}"

    def of_href(self, href: str) -> str:
        """Resolve an address that someone pasted."""
        start = next((each for each in (self._base, self._context) if href.startswith(f"{each}/")), None)
        if start is None:
            return href
        path = href[len(start) :].partition("#")[0]
        if found := _BY_ID.match(path):
            return self.of_page(found[1] or found[2])
        if found := _BY_TITLE.match(path):
            return self.of_title(unquote(found[1]), unquote_plus(found[2]))
        if found := _SPACE.match(path):
            return self.of_title(unquote(found[1]), "")
        if found := _ATTACHMENT.match(path):
            return self.of_attachment(found[1], unquote(found[2]))
        if found := _SHORT.match(path):
            # The page's id, lowest byte first, in base 64 without its trailing zeros.
            packed = base64.b64decode(found[1].ljust(11, "A") + "=", altchars=b"_-")
            return self.of_page(str(int.from_bytes(packed, "little")))
        return href
