"""Sources that administrators, or people for themselves, add on the web."""

import os
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from threading import Lock
from typing import Any

from findry.access.rules import reader_principal
from findry.access.viewers import Viewer
from findry.administration.forms import SourceForm, forms_for
from findry.administration.settings import AdministrationSettings, administration_settings
from findry.errors import SettingsError, UsageError
from findry.identity import audit
from findry.settings import Settings
from findry.sources.kinds import audience
from findry.store.sources import stored_sources
from findry.store.store import Store
from findry.sync.allowing import check_places, root_of, rule_of_path
from findry.sync.registering import source_table

_writing = Lock()


@dataclass
class NewSource:
    kind: str
    target: str
    name: str = ""
    credential: str = ""
    readers: list[str] = field(default_factory=list)
    """With none, the repository's own rules decide."""
    public: bool = False
    settings: dict[str, str | bool | float | list[str]] = field(default_factory=dict)


def form_named(workspace: Store, kind: str, credential: str, private_to: Viewer | None) -> SourceForm:
    for form in forms_for(administration_settings(workspace.settings), private_to):
        if (form.kind, form.credential) == (kind, credential):
            return form
    raise UsageError("[administration] in findry.toml does not allow such a source to be added here.")


def plan_source(workspace: Store, viewer: Viewer, new: NewSource, *, private: bool) -> tuple[str, dict[str, Any]]:
    """Check a new source, and return its name and table. It is staged, unless it is private."""
    settings, allowed = workspace.settings, administration_settings(workspace.settings)
    form = form_named(workspace, new.kind, new.credential, viewer if private else None)
    if not all(text.isprintable() for text in _texts(new)):
        raise UsageError("A setting cannot hold a control character.")
    if refused := new.settings.keys() - {each.name for each in form.fields}:
        raise UsageError(f"The setting {min(refused)} cannot be given on the web.")
    _check_audience(allowed, form, new, private=private)
    credential, target = allowed.credentials.get(new.credential), new.target.strip()
    options = {**new.settings, **(credential.settings if credential else {}), "kind": new.kind}
    check_places(allowed, new.kind, {"target": target}, credential)
    if new.kind == "folder":
        _require_listable(allowed, viewer, target)
        # Without the files' own permissions, `readers` could name anyone.
        options["permissions"] = True
    try:
        name, table = source_table(
            Settings(), target, new.name.strip() or None, new.readers or None, new.public, options
        )
    except SettingsError as error:
        raise UsageError(str(error)) from None
    # Again, since a kind may have rewritten the target.
    check_places(allowed, new.kind, table, credential)
    if not private:
        return name, table | {"staged": True, "added_by": viewer.key}
    if sum(settings.source(each).is_private_to(viewer) for each in settings.sources) >= allowed.private_sources:
        raise UsageError(f"Each person may have {allowed.private_sources} private sources. Remove one first.")
    # Nobody can guess this name, so a clash of names tells nobody of it.
    return f"{name[:60]}-{secrets.token_hex(4)}", table | {"private_to": viewer.key, "added_by": viewer.key}


def add_source(workspace: Store, name: str, table: dict[str, Any]) -> str:
    """Add it for the next sync to read, and return its name. A form that is sent twice adds one source."""
    readers = "private" if "private_to" in table else audience(Settings(sources={name: table}), name)
    detail = f"{name}: {table['target']}; readers: {readers}"
    with audit.recording(workspace, "add source", detail), _writing, workspace.catalog.connect() as connection:
        for known, present in workspace.settings.sources.items():
            if present == table and (known == name or "private_to" in table):
                return known
        if name.lower() in map(str.lower, (*workspace.settings.sources, *stored_sources(connection))):
            raise UsageError(f"The name {name} is taken. Choose another.")
        workspace.settings_file.write("sources", {name: table})
    return name


def make_live(workspace: Store, name: str) -> None:
    with audit.recording(workspace, "make live", name), _writing:
        table = {key: value for key, value in workspace.settings.sources[name].items() if key != "staged"}
        workspace.settings_file.write("sources", {name: table})


def _texts(new: NewSource) -> list[str]:
    values = (each for value in new.settings.values() for each in (value if isinstance(value, list) else [value]))
    return [new.target, new.name, *new.readers, *new.settings, *map(str, values)]


def _check_audience(allowed: AdministrationSettings, form: SourceForm, new: NewSource, *, private: bool) -> None:
    if private and (new.readers or new.public):
        raise UsageError("A private source has no other readers.")
    if new.public and (form.credential or not allowed.may_publish):
        raise UsageError("findry.toml does not allow this source to be made public here.")
    if form.credential and not set(map(reader_principal, new.readers)) <= set(map(reader_principal, form.readers)):
        raise UsageError(f"With this credential, findry.toml allows as readers: {', '.join(form.readers) or 'nobody'}.")


def _require_listable(allowed: AdministrationSettings, viewer: Viewer, target: str) -> None:
    """Refuse a path that is missing, and in the same words one that the viewer could not look up."""
    path, root = Path(os.path.realpath(target)), root_of(allowed, target)
    above = rule_of_path(path.parent)
    if not os.path.exists(path) or not (path == root or (above and viewer.may_read(above))):
        raise UsageError("There is no such folder or file, or it lies in a folder that you may not read.")
