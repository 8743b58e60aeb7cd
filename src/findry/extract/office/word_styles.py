"""What the styles and list definitions of a .docx make of its paragraphs."""

import io
import re
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from findry.extract.numerals import numeral
from findry.extract.office import xml
from findry.extract.office.structure import PLAIN, Counters, Style, named_style

_FORMS = {"lowerLetter": "a", "upperLetter": "A", "lowerRoman": "i", "upperRoman": "I", "bullet": "", "none": ""}
_PLACEHOLDER = re.compile(r"%([1-9])")


class Definition(NamedTuple):
    style: Style = PLAIN
    list_id: str = ""
    depth: int = 0
    is_title: bool = False


class _Level(NamedTuple):
    form: str = ""
    pattern: str = ""
    start: int = 1


@lru_cache(maxsize=4)  # Files made from one template share their styles, which can outweigh their text.
def read_styles(styles: bytes) -> dict[str, Definition]:
    """Return the styles that give structure, by id."""
    own: dict[str, Definition] = {}
    bases: dict[str, str] = {}
    for style in xml.parse(io.BytesIO(styles)).iterchildren("{*}style"):
        if xml.attribute(style, "type") in ("table", "character", "numbering"):
            continue
        wanted = style.iter("{*}name", "{*}outlineLvl", "{*}numId", "{*}ilvl", "{*}basedOn")
        value = {xml.local(each.tag): xml.attribute(each, "val") for each in wanted}.get
        key, name, level = xml.attribute(style, "styleId"), value("name", "").lower(), value("outlineLvl", "")
        if found := named_style(name) or (level and outline_style(level)):
            own[key] = Definition(found, is_title=name == "title")
        elif list_id := value("numId"):
            # "List Bullet 2" is a list of its own, which only stands further in.
            depth = int(name[-1]) - 1 if re.fullmatch(r"list \w+ [2-5]", name) else 0
            own[key] = Definition(Style(level=depth), list_id, xml.integer(value("ilvl", "")))
        else:
            bases[key] = value("basedOn", "")
    for _ in range(3):
        own |= {key: own[base] for key, base in bases.items() if base in own and not own[base].is_title}
    return own


def outline_style(level: str) -> Style:
    """Levels count from 0, and 9 is body text."""
    return PLAIN if level == "9" else Style("heading", min(6, xml.integer(level) + 1))


class Lists:
    """Numbers a document's list items as Word shows them."""

    def __init__(self, numbering: bytes) -> None:
        self._numbering = numbering
        self._counters: dict[str, Counters] = defaultdict(Counters)

    def next_marker(self, list_id: str, depth: int) -> str:
        counter, levels = _definitions(self._numbering).get(list_id, ("", {}))
        level, counters = levels.get(depth, _Level()), self._counters[counter]
        counters.advance(depth, level.start)

        def number(match: re.Match[str]) -> str:
            outer = levels.get(at := int(match[1]) - 1, _Level())
            return numeral(counters.numbers.get(at, outer.start), outer.form)

        return _PLACEHOLDER.sub(number, level.pattern) if level.form else ""


@lru_cache(maxsize=4)
def _definitions(numbering: bytes) -> dict[str, tuple[str, dict[int, _Level]]]:
    """Return each list's levels and the name of its counter, which lists share unless they start again."""
    if not numbering:
        return {}
    root, found = xml.parse(io.BytesIO(numbering)), {}
    shared = {xml.attribute(each, "abstractNumId"): each for each in root.iterchildren("{*}abstractNum")}
    for each in root.iterchildren("{*}num"):
        key, base = xml.attribute(each, "numId"), _value(each, "abstractNumId")
        levels = (_levels(shared[base]) if base in shared else {}) | _levels(each)
        counter = f"shared {base}"
        for restart in each.iter("{*}startOverride"):
            counter, depth = key, xml.integer(xml.attribute(restart.getparent(), "ilvl"))
            levels[depth] = levels.get(depth, _Level())._replace(start=xml.integer(xml.attribute(restart, "val")))
        found[key] = counter, levels
    return found


def _levels(definition: xml.Element) -> dict[int, _Level]:
    levels = {}
    for each in definition.iter("{*}lvl"):
        form = _FORMS.get(_value(each, "numFmt"), "1")
        level = _Level(form, _value(each, "lvlText")[:40], xml.integer(_value(each, "start"), 1)) if form else _Level()
        levels[xml.integer(xml.attribute(each, "ilvl"))] = level
    return levels


def _value(element: xml.Element, name: str) -> str:
    return xml.attribute(xml.first(element, name), "val")
