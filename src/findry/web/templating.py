"""Templates, and the functions that they may call. Everything that they print is escaped."""

import re
from collections.abc import Iterable
from importlib.metadata import version
from urllib.parse import quote, unquote, urlencode

import jinja2
from markupsafe import Markup, escape

from findry.administration.server_settings import ServerSettings
from findry.search.results import Hit, Reference
from findry.text.display import counted
from findry.web.reader.kinds import family_of
from findry.web.wording import filter_name, filter_words, type_name


class Templates:
    def __init__(self, settings: ServerSettings) -> None:
        self._prefix = settings.prefix
        self._environment = jinja2.Environment(
            loader=jinja2.PackageLoader("findry.web"),
            autoescape=True,
            auto_reload=False,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._environment.globals.update(
            site_title=settings.title,
            version=version("findry"),
            url=self.url,
            link_to=self.link_to,
            reader_url=self.reader_url,
            person_url=self.person_url,
        )
        self._environment.filters.update(
            marked=marked, counted=counted, location=location, trail=trail, family=family_of
        )
        self._environment.filters.update(type_name=type_name, filter_name=filter_name, filter_words=filter_words)
        self._environment.tests.update(web_url=is_web_url)

    def render(self, name: str, values: dict[str, object]) -> bytes:
        return self._environment.get_template(name).render(values).encode(errors="replace")

    def url(self, path: str, **parameters: object) -> str:
        """A URL of this server. Empty parameters are left out."""
        query = urlencode({name: value for name, value in parameters.items() if value}, errors="replace")
        return f"{self._prefix}{path}?{query}" if query else self._prefix + path

    def person_url(self, person_id: str) -> str:
        return self.url("/people/" + quote(person_id, safe="@", errors="replace"))

    def link_to(self, result: Reference, query: str = "") -> str:
        """Return where a result leads: its web address, or else its stored text, or else nothing."""
        if isinstance(result, Hit) and result.messages and not result.message:
            return self.url("/thread", source=result.source, id=result.id, q=query) + "#match"
        if is_web_url(result.url):
            return result.url
        if isinstance(result, Hit) and not result.fetched:
            return ""
        return self.reader_url(result, query)

    def reader_url(self, result: Reference, query: str = "") -> str:
        """Return the URL of Findry's copy of a result, which opens at the passage that the result shows."""
        offset = result.offset if isinstance(result, Hit) and query else 0
        return self.url("/document", source=result.source, id=result.id, q=query, offset=offset) + "#match" * bool(
            query
        )


def is_web_url(url: str) -> bool:
    return url[:8].lower().startswith(("http://", "https://"))


def location(url: str) -> str:
    """A URL as people read it. A file on another host is a UNC path, which Windows opens."""
    if re.match(r"file://[^/]", url):
        return unquote(url.partition("#")[0]).removeprefix("file:").replace("/", "\\")
    return unquote(url.partition("#")[0]).removeprefix("file://").removeprefix("https://").removeprefix("http://")


def trail(hit: Hit) -> str:
    """Say where a result lies, in short. The path of a mailbox or database says nothing of one message or row."""
    place = location(hit.url)
    if not is_web_url(hit.url) and hit.type in ("mail", "record"):
        return ""
    is_local = not hit.url or (hit.url.startswith("file:///") and place.endswith("/" + hit.id))
    return " › ".join([hit.source, *hit.id.split("/")]) if is_local else place


def marked(text: str, marks: Iterable[tuple[int, int]]) -> Markup:
    pieces, done = [], 0
    for start, end in marks:
        if start >= done:
            pieces.append(f"{escape(text[done:start])}<mark>{escape(text[start:end])}</mark>")
            done = end
    return Markup("".join(pieces)) + text[done:]
