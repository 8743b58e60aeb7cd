"""The URLs and file paths that people write in plain text."""

import re
from collections.abc import Iterator
from itertools import groupby
from urllib.parse import quote

from msgspec.structs import replace

from findry.extract.pages.urls import destination, resolve
from findry.model import Document, InlineLink, Link
from findry.text.blocks import block_at, blocks_of

_ADDRESS = re.compile(
    r"""
      (?<![\w.~+/\\-])
      (?: (?P<url> (?i:(?:https?|file):// | www\.) [^\s<>"“”«»`|\u3000-\u303f\uff00-\uff20]++ )
        | (?<=["<“]) (?P<quoted> \\\\\w [^"<>”]{1,260}+ ) (?=[">”])
        | (?P<share> \\\\\w[\w.-]*+\\ [^\s<>"”|]++ )
        | (?P<path> (?:[A-Za-z]:(?=\\))? [/\\]? (?:[\w.~+-]++[/\\])++ [\w.~+-]++ )
      )
    """,
    re.VERBOSE,
)
_FILE_NAME_END = re.compile(r"\w\.(?:[a-z][a-z\d]{1,4}|[A-Z]{3,4})$")
_HOST = re.compile(r"[\w.-]+\.(?:com|org|net|edu|gov|io)/")
_WORD = re.compile(r"\w[\w'’.-]*\w|\w")
_ANCHOR_WORDS = 6


def add_written_links(document: Document, url: str) -> None:
    """Add the addresses that the text writes out to the document's links, and make its URLs links in their blocks.

    Each has the few words before it as its anchor text. Relative paths resolve against `url`.
    """
    if not (found := list(_addresses(document.text, url))):
        return
    linked = {target for target, _ in document.links}
    document.links += dict.fromkeys(link for link, _, _ in found if link[0] not in linked)
    if urls := [(match.start() + offset, match["url"]) for _, offset, match in found if match["url"]]:
        blocks = document.blocks = blocks_of(document)
        for index, within in groupby(urls, lambda each: block_at(blocks, each[0])):
            block = blocks[index]
            taken = {position for link in block.links for position in range(link.start, link.end)}
            written = (_inline_link(start - block.start, address) for start, address in within)
            added = [each for each in written if each.url and each.start not in taken and each.end - 1 not in taken]
            blocks[index] = replace(block, links=tuple(sorted([*block.links, *added], key=lambda each: each.start)))


def _inline_link(start: int, written: str) -> InlineLink:
    address = _without_punctuation(written)
    return InlineLink(start, start + len(address), destination("", _with_scheme(address)))


def _addresses(text: str, url: str) -> Iterator[tuple[Link, int, re.Match[str]]]:
    """Yield each link, with the position of its line and its match in that line."""
    lead_in, offset = "", 0
    for line in text.split("\n"):
        end = 0
        if "/" in line or "\\" in line or "www." in line:
            for match in _ADDRESS.finditer(line):
                target = _target(match, url)
                if target and target != url:
                    # An address on a line of its own is described by the line above.
                    words = _last_words(line[max(end, match.start() - 200) : match.start()])
                    yield (target, words or ("" if end else _last_words(lead_in[-200:]))), offset, match
                    end = match.end()
        if line:
            lead_in = line[end:]
        offset += len(line) + 1


def _with_scheme(address: str) -> str:
    return f"http://{address}" if address[:4].lower() == "www." else address


def _target(match: re.Match[str], base: str) -> str:
    address = _without_punctuation(match[0])
    if match["url"]:
        return resolve("", _with_scheme(address))
    path = quote(address.replace("\\", "/"), safe="/:$&+,;=@!'()", errors="replace")
    if not match["path"]:
        return resolve("", f"file:{path}")
    if _HOST.match(path):
        return resolve("", f"https://{path}")
    if not _FILE_NAME_END.search(address):
        return ""
    return resolve("", f"file:///{path}") if ":" in path else resolve(base, path)


def _without_punctuation(address: str) -> str:
    """The sentence's own punctuation, and brackets that were opened before the address."""
    kept = address.rstrip(".,;:!?'’*)]}")
    closing = address[len(kept) : len(kept) + 1]
    opening = {")": "(", "]": "["}.get(closing)
    return kept + closing if opening and kept.count(opening) > kept.count(closing) else kept


def _last_words(text: str) -> str:
    return " ".join(_WORD.findall(text)[-_ANCHOR_WORDS:])
