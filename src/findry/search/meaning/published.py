"""Which vectors searches use, and where they lie."""

from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from findry.store.entries import read_entries, write_entry
from findry.store.layout import Layout
from findry.store.types import Catalog

T = TypeVar("T")
KIND, KEY = "meaning", "published"
"""Of the catalog's entry."""


class Published(Struct, frozen=True):
    model: int
    """The fingerprint of the model that made them, which must encode the queries too."""
    matrix: str
    base: str = ""
    """A larger matrix, if `matrix` holds only the documents that were embedded since that was written."""
    outdated: int = 0
    """How many documents of the base have gone since, or have other vectors now."""


def models_folder(layout: Layout) -> Path:
    return layout.data / "models"


def matrices_folder(layout: Layout) -> Path:
    return layout.data / "vectors"


def entry(catalog: Catalog, kind: str, type_: type[T]) -> T | None:
    with catalog.connect() as connection:
        value = read_entries(connection, kind).get(KEY)
    return None if value is None else msgspec.json.decode(value, type=type_)


def published_in(catalog: Catalog) -> Published | None:
    return entry(catalog, KIND, Published)


def enter(catalog: Catalog, kind: str, value: object | None) -> None:
    with catalog.begin() as connection:
        write_entry(connection, kind, KEY, value)
