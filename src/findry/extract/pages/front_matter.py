"""The YAML or TOML at the top of a page's source."""

import re
import tomllib
from typing import Any

from findry.extract.pages.metadata import describe, meaning_of, sort_metadata
from findry.model import Document

Settings = dict[str, list[str]]

_FRONT_MATTER = re.compile(
    r"\s*+(-{3,}+|\+\+\+)[ \t]*\r?\n(.{0,20000}?\n)(?:\1|-{3,}|\.\.\.)[ \t]*(?:\r?\n|\Z)", re.DOTALL
)
# These tell a site generator how to show the page, and say nothing about it.
_PRESENTATION = re.compile(
    r"(?:hide|toc|sticky)(?:[_-]\w+)?|layout|template|theme|icon|comments|search|sidebar|sidenav|weight"
    r"|(?:nav|menu|sidebar)_(?:order|position|weight|exclude)|has_(?:children|toc)|no_list"
)
# Each theme has names of its own for a page's banner or thumbnail, so only the value tells.
_PICTURE = re.compile(r"\.(?:png|jpe?g|gif|svg|webp|avif|ico)(?:\?\S*)?$", re.IGNORECASE)


def split_front_matter(source: str) -> tuple[Settings, str]:
    """Return the settings by lower-case name, and the source after them."""
    front = _FRONT_MATTER.match(source)
    settings = _settings(*front.groups()) if front else {}
    return settings, source[front.end() :] if front and settings else source


def describe_from(settings: Settings, document: Document) -> None:
    """Take the title, date and other metadata from the settings, and keep the rest as fields."""
    if settings:
        metadata = sort_metadata((name, value) for name, values in settings.items() for value in values)
        describe(document, metadata)
        document.title = next(iter(metadata["title"]), document.title)
        own = (name for name in settings if not meaning_of(name) and not _PRESENTATION.fullmatch(name))
        document.fields = {name: settings[name] for name in own if not all(map(_PICTURE.search, settings[name]))}


def _settings(fence: str, source: str) -> Settings:
    """Empty if it is not front matter after all, which then counts as text."""
    import yaml

    try:
        # The base loader builds only strings, so `title: No` and `version: 1.10` stay as written.
        parsed = (
            tomllib.loads(source)
            if fence == "+++"
            else yaml.load(source, getattr(yaml, "CBaseLoader", yaml.BaseLoader))
        )
    except (ValueError, yaml.YAMLError, RecursionError):
        # An unquoted colon in a title is the usual slip.
        parsed = dict(re.findall(r"^([\w-]+): +(.+)", source, re.MULTILINE))
        parsed = parsed if len(parsed) == source.strip().count("\n") + 1 else {}
    return {name.lower(): _strings(value) for name, value in parsed.items()} if isinstance(parsed, dict) else {}


def _strings(value: Any) -> list[str]:
    members = value if isinstance(value, list) else [value]
    plain = [each for member in members[:200] for each in _named(member)]
    return [str(each) for each in plain if each != "" and not isinstance(each, list | dict)]


def _named(member: Any) -> list[Any]:
    if not isinstance(member, dict):
        return [member]
    return [member["name"]] if "name" in member else list(member.values())[:20]
