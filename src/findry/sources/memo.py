"""What a source keeps in its cache from one sync to the next."""

from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

T = TypeVar("T")


def recall(path: Path, shape: type[T]) -> T | None:
    """Read a kept value, or None if it was never kept or is lost."""
    try:
        return msgspec.msgpack.decode(path.read_bytes(), type=shape)
    except (FileNotFoundError, msgspec.DecodeError):
        return None


def keep(path: Path, value: object, *, older_will_do: bool = False) -> None:
    """Write a value if there is room. A full disk must not stop a listing, which may bring a restriction.

    If the value cannot be written, the older one is deleted so that it does not pass for the last, unless it will do.
    """
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        draft.write_bytes(msgspec.msgpack.encode(value))
        draft.replace(path)
    except OSError:
        if not older_will_do:
            with suppress(OSError):
                path.unlink()
