"""What a source leaves out by name."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from itertools import accumulate
from unicodedata import normalize

from findry.settings import FILE_NAME
from findry.store.layout import MARKER

SYMBOLIC_LINK = "it is a symbolic link, and links are not followed"
VANISHED = "it vanished while its folder was being listed"
WORKSPACE_DATA = "it holds a Findry workspace's data"
HIDDEN = "it is hidden, or a program's own working file"

_CLUTTER = {"node_modules", "__pycache__", "thumbs.db", "desktop.ini", "lost+found", FILE_NAME}
# The bins and snapshots of file servers hold what people have deleted.
_CLUTTER |= {"$recycle.bin", "#recycle", "@recycle", "#snapshot", "~snapshot", "@eadir", "dfsrprivate"}


class WorkspaceFolders:
    """Finds workspaces' data in a list of paths. In alphabetical order, the marker comes before the rest of it."""

    def __init__(self) -> None:
        self._folders: tuple[str, ...] = ()

    def reason_to_skip(self, path: str) -> str:
        if path.rpartition("/")[2] == MARKER:
            self._folders += (path.removesuffix(MARKER),)
        return WORKSPACE_DATA if path.startswith(self._folders) else ""


def excluded_by(patterns: Sequence[str], path: str, *, ignore_case: bool = False) -> str:
    """Return the reason to leave out a path, if a pattern matches it, a folder above it, or one of their names.

    A pattern that starts with a slash matches only from the top. One with brackets also matches as it is written.
    """
    if not patterns:
        return ""
    names = _comparable(path, ignore_case).split("/")
    from_top = list(accumulate(names, "{}/{}".format))
    for pattern in patterns:
        wanted = _comparable(pattern, ignore_case).strip("/")
        candidates = from_top if pattern.startswith("/") else names + from_top
        if any(each == wanted or fnmatchcase(each, wanted) for each in candidates):
            return f"it matches the pattern {pattern}"
    return ""


def _comparable(text: str, ignore_case: bool) -> str:
    """Normalise a name. A Mac writes an accent as a character of its own, and a keyboard does not."""
    return normalize("NFC", text.lower() if ignore_case else text)


def is_clutter(name: str) -> bool:
    return name.startswith((".", "~$")) or name.lower() in _CLUTTER


def reason_to_skip(patterns: Sequence[str], path: str, *, ignore_case: bool = False) -> str:
    """Return why a file in a tree is left out, or nothing if it is to be indexed."""
    if any(map(is_clutter, path.split("/"))):
        return HIDDEN
    return excluded_by(patterns, path, ignore_case=ignore_case)
