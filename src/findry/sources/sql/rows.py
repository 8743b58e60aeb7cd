"""From a row to an item that holds one record."""

import io
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import msgspec
from xxhash import xxh3_64_hexdigest, xxh3_64_intdigest

from findry.access.rules import Rule, readers_rule
from findry.extract.blob import Blob
from findry.extract.data.records import blocks_as_values
from findry.extract.dispatch import extract
from findry.extract.draft import Draft
from findry.model import Document
from findry.sources.content import Content
from findry.sources.protocol import Item
from findry.sources.sql.columns import PLACEHOLDER, Roles, is_secret

Row = Mapping[str, Any]

_LONGEST_FIELD = 120
"""A longer value is prose, and goes into the text, where snippets come from."""
_HTML = re.compile(r"<(?:p|div|h[1-6]|[ou]l|table|span|html|!doctype|!--)[\s>]", re.IGNORECASE)
_BETWEEN_READERS = re.compile(r"[,;\n]")


class Rows:
    """Serves one pass over one table or query."""

    def __init__(self, roles: Roles, prefix: str, home: str, table: str) -> None:
        """Keys start with `prefix`, and the URL of a row that has none of its own with `home`."""
        self._roles, self._prefix, self._home, self._table = roles, prefix, home, table
        self._keys_seen: set[int] = set()

    def item(self, row: Row) -> Item:
        roles = self._roles
        text, fields = _texts(row, roles.text), {"table": [self._table]} if self._table else {}
        for column in roles.fields:
            for name, value in _values(row[column], column.lower()):
                (text if len(value) > _LONGEST_FIELD else fields.setdefault(name, [])).append(value)
        url = self._url(row)
        record: dict[str, Any] = {
            "title": " ".join(_texts(row, roles.title)),
            **_content(text),
            "date": next((each for each in _texts(row, roles.date) if not each.endswith("infinity")), None),
            "authors": _texts(row, roles.authors),
            "url": url,
            "fields": fields,
        }
        if group := _joined(row, roles.group):
            record["part_of"] = f"{self._prefix}{'/'.join(roles.group)}={group}"
        rule = _rule(row[roles.readers]) if roles.readers else None
        record["_id"] = key = self._key(row, record, rule)
        body = msgspec.json.encode(record)
        url = url if url.startswith(("http://", "https://")) else self._home + quote(key)
        return Item(key, url, xxh3_64_hexdigest(body), rule, content=Content(body=body, name="row.jsonl"))

    def _key(self, row: Row, record: dict[str, Any], rule: Rule | None) -> str:
        key = _joined(row, self._roles.key)
        if key and self._roles.key_is_unique:
            return self._prefix + key
        # A join can repeat a key, and no row may take the place of another.
        if not key or xxh3_64_intdigest(key.encode()) in self._keys_seen:
            key += "~" + xxh3_64_hexdigest(msgspec.json.encode([record, rule]))
        else:
            self._keys_seen.add(xxh3_64_intdigest(key.encode()))
        return self._prefix + key

    def _url(self, row: Row) -> str:
        template = self._roles.url
        values = {name: _texts(row, [name]) for name in PLACEHOLDER.findall(template)}
        if not all(values.values()):
            return ""
        if whole := PLACEHOLDER.fullmatch(template):
            return values[whole[1]][0]
        return PLACEHOLDER.sub(lambda found: quote(values[found[1]][0], safe=""), template)


def _values(value: Any, name: str) -> Iterator[tuple[str, str]]:
    """The plain values in a cell, as text, each with its dotted name."""
    if isinstance(value, str):
        value = _parsed(value)
    if isinstance(value, dict):
        for key, member in value.items():
            if not is_secret(key):
                yield from _values(member, f"{name}.{key.lower()}")
    elif isinstance(value, list):
        for member in value:
            yield from _values(member, name)
    elif isinstance(value, bool):
        yield name, str(value).lower()
    elif value is not None and not isinstance(value, bytes | memoryview) and (text := str(value).strip()):
        yield name, text


def _parsed(text: str) -> Any:
    """Parse text that is JSON, which SQLite and many applications keep in text columns."""
    if text.startswith(("{", "[")):
        with suppress(ValueError, RecursionError):
            return msgspec.json.decode(text)
    return text


def _content(texts: list[str]) -> dict[str, Any]:
    """Return a record's `text`, with its `blocks` if a column holds HTML, as rich-text editors store it."""
    if not any(map(_HTML.match, texts)):
        return {"text": "\n".join(texts)}
    draft = Draft()
    for text in texts:
        page = Blob(io.BytesIO(text.encode()), "", "", "text/html; charset=utf-8")
        draft.include(next(extract(page)) if _HTML.match(text) else Document(text=text))
    document = draft.finish()
    return {"text": document.text} | ({"blocks": blocks_as_values(document.blocks)} if document.blocks else {})


def _texts(row: Row, columns: list[str]) -> list[str]:
    return [text for column in columns for _, text in _values(row[column], "")]


def _joined(row: Row, columns: list[str]) -> str:
    """Join these columns into a key that is distinct for distinct values, and empty if one is missing."""
    values = [row[column] for column in columns]
    if None in values:
        return ""
    return "/".join(
        value.hex() if isinstance(value, bytes | memoryview) else re.sub(r"[%/~\0]|^\s|\s$", _escaped, str(value))
        for value in values
    )


def _escaped(found: re.Match[str]) -> str:
    return "".join(f"%{byte:02X}" for byte in found[0].encode())


def _rule(cell: Any) -> Rule:
    """Turn a cell of readers into a rule. Whatever is not a list of names admits nobody."""
    names = _parsed(cell.strip()) if isinstance(cell, str) else cell
    if isinstance(names, str):
        names = [] if names.startswith(("{", "[")) else _BETWEEN_READERS.split(names)
    listed = names if isinstance(names, list) else []
    return readers_rule(name for name in listed if isinstance(name, str) and name.strip())
