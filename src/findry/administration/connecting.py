"""Sources as the owner adds and changes them in the browser: of any kind, with any of their settings."""

import os
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import msgspec

from findry.administration.fields import Field, Posted, fields_of, filled_in, names_given, values_from
from findry.administration.forms import guide_of, kind_fields
from findry.core import Core
from findry.errors import UsageError
from findry.settings import Settings, SourceEntry
from findry.sources.kinds import recognise, source_type, with_prefix
from findry.sources.protocol import Guide
from findry.store.sources import stored_sources
from findry.sync.registering import source_table

_SHARED = {
    "sync_minutes": ("Minutes between syncs", "With 0, it is synced only when you ask."),
    "permission_minutes": ("Minutes between checks of permissions", "These look only for restrictions and deletions."),
    "weight": ("Weight", "Above 1 lifts its results, and below 1 lowers them."),
    "archives": ("Archives", "Patterns of ids whose documents are out of date, and rank lower."),
}


@dataclass
class ConnectionForm:
    kind: str
    guide: Guide
    has_rules: bool
    main: list[Field]
    more: list[Field]

    @property
    def fields(self) -> list[Field]:
        return self.main + self.more


def connection_form(kind: str) -> ConnectionForm:
    guide, own = guide_of(kind), {each.name: each for each in kind_fields(kind)}
    asked = dict.fromkeys([*guide.asks, *(name for name, each in own.items() if each.required)])
    shared = [
        replace(each, label=_SHARED[each.name][0], description=_SHARED[each.name][1])
        for each in fields_of(SourceEntry)
        if each.name in _SHARED
    ]
    main = [own.pop(name) for name in asked]
    return ConnectionForm(kind, guide, source_type(kind).has_rules, main, [*own.values(), *shared])


def guess_kind(target: str) -> str:
    """Return the kind that takes a pasted address or path."""
    return recognise(target.strip())[0]


def blank(form: ConnectionForm, target: str) -> Posted:
    """Return the form for a new source. Unless the repository has permissions, only the owner reads it at first."""
    target, implied = target.strip(), dict[str, Any]()
    with suppress(UsageError):
        implied = msgspec.to_builtins(recognise(target, form.kind)[1]) if target else {}
    return filled_in(form.fields, implied) | {"target": target, "audience": "source" if form.has_rules else "owner"}


def as_posted(form: ConnectionForm, settings: Settings, name: str) -> Posted:
    """Return the form that shows a source as it is."""
    table, entry = settings.sources[name], settings.source(name)
    if entry.readers is None:
        audience = "public" if entry.public else "source" if form.has_rules else "owner"
    else:
        audience = "everyone" if entry.readers == ["everyone"] else "chosen" if entry.readers else "owner"
    readers = ", ".join(entry.readers or ()) if audience == "chosen" else ""
    return filled_in(form.fields, table) | {"target": table.get("target", ""), "audience": audience, "readers": readers}


def planned(core: Core, form: ConnectionForm, posted: Posted, name: str = "") -> tuple[str, dict[str, Any]]:
    """Return the name and the checked table of a new source, or of the one that is named."""
    settings = core.settings
    present = settings.sources[name] if name else {}
    target = present.get("target") or with_prefix(form.kind, posted.get("target", "").strip())
    if not target.isprintable() or target == form.guide.prefix:
        raise UsageError(f"Fill in “{form.guide.target}”, on one line.")
    if form.kind == "folder" and not name and not os.path.exists(os.path.expanduser(target)):
        raise UsageError(f"There is no folder or file {target} on the machine where Findry runs.")
    # The owner's own change is not bound by what administrators are allowed.
    replaced = {"target", "readers", "public", "added_by", *(each.name for each in form.fields)}
    options = {key: value for key, value in present.items() if key not in replaced}
    options |= values_from(form.fields, posted) | {"kind": form.kind}
    if name:
        # What the kind would guess from the target must not undo a switch that is turned back to its default.
        options |= {each.name: posted.get(each.key) == "true" for each in form.fields if each.shape == "switch"}
    readers, public = _audience(posted)
    chosen = name or posted.get("name", "").strip() or None
    found, table = source_table(Settings(), target, chosen, readers, public, options)
    return name or _free_name(core, found, table, is_chosen=bool(chosen)), table


def _audience(posted: Posted) -> tuple[list[str] | None, bool]:
    match posted.get("audience"):
        case "source":
            return None, False
        case "public":
            return None, True
        case "everyone":
            return ["everyone"], False
        case "chosen":
            if not (readers := names_given(posted, "reader.", "readers")):
                raise UsageError("Choose at least one person or group as a reader.")
            return readers, False
    return [], False


def _free_name(core: Core, name: str, table: dict[str, Any], *, is_chosen: bool) -> str:
    """Return a name that no other source has. A form that is sent twice gives the same one, and adds one source."""
    sources = core.settings.sources
    with core.catalog.connect() as connection:
        taken = {each.lower() for each in (*sources, *stored_sources(connection))}
    for each in [name] if is_chosen else [name, *(f"{name}-{number}" for number in range(2, len(taken) + 2))]:
        if each.lower() not in taken or sources.get(each) == table:
            return each
    raise UsageError(f"The name {name} is taken. Choose another.")


def changes_connection(settings: Settings, name: str, table: dict[str, Any]) -> bool:
    """Tell whether the table is new, or differs in more than its readers, schedule and weight."""
    options = Settings(sources={name: table}).kind_options(name)
    return name not in settings.sources or settings.kind_options(name) != options


def save_source(core: Core, name: str, table: dict[str, Any]) -> None:
    action = "change source" if name in core.settings.sources else "add source"
    with core.recording(action, f"{name}: {table['target']}"):
        core.configure({name: table})
