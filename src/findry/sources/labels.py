"""Names for people to read, of the groups that a repository knows by an id."""

from collections.abc import Set

from findry.sources.protocol import Members

_LABEL = "label:"


def label(group: str, name: str) -> Members:
    """Give a group a name. No rule holds it, so a new name changes no document."""
    return Members(_LABEL + name, (group,))


def labels_in(principals: Set[str]) -> list[str]:
    return sorted(each.removeprefix(_LABEL) for each in principals if each.startswith(_LABEL))
