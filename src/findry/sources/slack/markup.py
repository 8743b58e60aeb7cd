"""Slack's mrkdwn as HTML, with names in place of ids."""

import re
from collections.abc import Callable, Iterator
from html import escape
from itertools import groupby

_CODE = re.compile(r"```(.+?)```", re.DOTALL)
_REFERENCE = re.compile(r"<([^<>|\s]+)(?:\|([^<>]*))?>")
_BOLD = re.compile(r"(?<![\w*])\*(?=\S)([^*\n]{1,200})(?<=\S)\*(?![\w*])")
_INLINE_CODE = re.compile(r"`([^`<>]+)`")
_QUOTE = re.compile(r"(?:&gt;){1,3} ?")
_BULLET = re.compile(r" *[•◦▪] ")


def as_html(text: str, name_of: Callable[[str], str]) -> str:
    """Turn mrkdwn into HTML. `name_of` gives the name, if any, for `@` and a user's id, or `#` and a channel's."""
    return "".join(
        f"<pre>{_inline(piece, name_of)}</pre>" if number % 2 else "".join(_lines(piece, name_of))
        for number, piece in enumerate(_CODE.split(text))
    )


def _lines(text: str, name_of: Callable[[str], str]) -> Iterator[str]:
    lines = [_BOLD.sub(r"\1", line) for line in text.splitlines() if line.strip()]
    for mark, run in groupby(lines, lambda line: next((each for each in (_QUOTE, _BULLET) if each.match(line)), None)):
        shown = [_inline(mark.sub("", line, 1) if mark else line, name_of) for line in run]
        shown = [_INLINE_CODE.sub(r"<code>\1</code>", line) for line in shown]
        if mark is _BULLET:
            yield f"<ul><li>{'<li>'.join(shown)}</ul>"
        else:
            paragraphs = f"<p>{'</p><p>'.join(shown)}</p>"
            yield f"<blockquote>{paragraphs}</blockquote>" if mark else paragraphs


def _inline(text: str, name_of: Callable[[str], str]) -> str:
    pieces, end = [], 0
    for found in _REFERENCE.finditer(text):
        pieces += [_escaped(text[end : found.start()]), _reference(found[1], found[2] or "", name_of)]
        end = found.end()
    return "".join([*pieces, _escaped(text[end:])])


def _reference(target: str, label: str, name_of: Callable[[str], str]) -> str:
    match target[0]:
        case "@":
            return "@" + (escape(name_of(target)) or _escaped(label) or "someone")
        case "#":  # Slack shows a private channel's name only to its members.
            return "#" + escape(name_of(target) or "private-channel")
        case "!":
            return _escaped(label or "@" + target[1:].partition("^")[0])
    if target.startswith(("http://", "https://", "mailto:")):
        return f'<a href="{_escaped(target)}">{_escaped(label or target)}</a>'
    return _escaped(label or target)


def _escaped(text: str) -> str:
    """Escape text for HTML, in which Slack has escaped these three signs and no others."""
    return escape(text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&"))
