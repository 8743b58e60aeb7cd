"""What administrators and people themselves say about who is who. It outlasts sync, rebuild and remove.

Each function takes people by id, address or name, as `by` knows them: an administrator need not be
someone who may read everything.
"""

from collections.abc import Iterable, Mapping, Sequence
from uuid import uuid4

from findry.access.viewers import OWNER, Viewer
from findry.core import Core
from findry.errors import UsageError
from findry.identity import audit
from findry.search.people.identities import Identity, handle_of, separable
from findry.search.people.lists import DIRECTORY_STAFF, Listed, people_settings
from findry.search.people.roster import roster_of
from findry.store.entries import GROUPS, HIDDEN, OPTED_OUT, read_entries, write_entry
from findry.store.restrictions import keep_spare


@audit.audited("people merge", "people")
def merge(workspace: Core, people: Sequence[str], by: Viewer = OWNER) -> None:
    found = {each.id: each for each in _identities(workspace, people, by)}
    if len(found) < 2:
        raise UsageError("Name at least two different people to merge.")
    write_all(workspace, GROUPS, dict.fromkeys((each for one in found.values() for each in one.handles), uuid4().hex))


@audit.audited("people split", "person", "parts")
def split(workspace: Core, person: str, parts: Sequence[str], by: Viewer = OWNER) -> None:
    """Make the addresses or names in `parts` a person of their own, which also undoes a merge of them."""
    (identity,) = _identities(workspace, [person], by)
    handles, named = set(identity.handles), set(map(handle_of, parts))
    leaving = {each.handle for each in separable(identity, named)}
    leaving |= {handle_of(each.listed.id) for each in identity.aliases if each.listed and each.handle in leaving}
    known = handles | {handle_of(each.shown) for each in identity.names}
    if not leaving or not named <= known or leaving >= {each.handle for each in identity.aliases}:
        raise UsageError(f"Name some, but not all, of what {identity.name} is known by: {', '.join(sorted(handles))}.")
    groups = dict.fromkeys(handles, uuid4().hex) | dict.fromkeys(leaving, uuid4().hex)
    write_all(workspace, GROUPS, groups)


@audit.audited("people hide", "person", "hidden")
def hide(workspace: Core, person: str, hidden: bool = True, by: Viewer = OWNER) -> None:
    """Hide a person, or show them again. Their documents are still found, and this cannot undo their own opting out."""
    (identity,) = _identities(workspace, [person], by)
    write_all(workspace, HIDDEN, dict.fromkeys(_all_handles(workspace, set(identity.handles)), hidden or None))


def opt_out(workspace: Core, viewer: Viewer, out: bool = True) -> None:
    """Hide whoever has this viewer's account name or addresses, now or later. It does not tell if anyone has."""
    own = {handle_of(each.removeprefix("user:")) for each in viewer.principals if each.startswith("user:")}
    if not own:
        raise UsageError("Only someone who has signed in under their own name can opt out.")
    chosen = {viewer.key.lower(): _all_handles(workspace, own)} if out else {}
    with audit.recording(workspace, "opt out" if out else "opt in", viewer.name):
        write_all(workspace, OPTED_OUT, dict.fromkeys(_own_opt_outs(workspace, viewer)) | chosen)


def _all_handles(workspace: Core, some: set[str]) -> list[str]:
    """Return every handle of the people who have one of these.

    Another viewer may know the same person by another address alone.
    """
    people = roster_of(workspace.view(OWNER).visible).people
    return sorted(some.union(*(each.handles for each in people if each.is_among(some))))


def has_opted_out(workspace: Core, viewer: Viewer) -> bool:
    return bool(_own_opt_outs(workspace, viewer))


def _own_opt_outs(workspace: Core, viewer: Viewer) -> list[str]:
    own = {each.lower() for each in viewer.keys}
    with workspace.catalog.connect() as connection:
        return [key for key in read_entries(connection, OPTED_OUT) if key in own or viewer.owns(key)]


def refresh_staff(workspace: Core) -> None:
    """Copy the directory's staff, if [people] asks for them, so that no query waits for the directory."""
    view = workspace.view(OWNER)
    settings, staff = people_settings(view.visible).staff, None
    if settings and settings.directory:
        staff = [
            Listed(one.login, one.name or one.login, (), one.addresses, "", one.unit, one.place, one.title, one.phone)
            for one in workspace.directory.staff()
        ]
    if staff != view.visible.entries(DIRECTORY_STAFF, list[Listed]).get(""):
        write_all(workspace, DIRECTORY_STAFF, {"": staff})


def _identities(workspace: Core, people: Iterable[str], viewer: Viewer) -> list[Identity]:
    roster = roster_of(workspace.view(viewer).visible)
    return [roster.people[roster.one(each, hidden_too=True)] for each in people]


def write_all(workspace: Core, kind: str, values: Mapping[str, object]) -> None:
    with workspace.catalog.begin() as connection:
        for key, value in values.items():
            write_entry(connection, kind, key, value)
    keep_spare(workspace)
