"""A share as a source. It loads without the SMB library, so that a missing extra can be named."""

from collections.abc import Iterator
from importlib.util import find_spec
from typing import TYPE_CHECKING

from findry.errors import SourceError, missing_extra
from findry.sources.protocol import Container, Guide, Item, Listed, Opened, Source
from findry.sources.smb.settings import Address, ShareSettings

if TYPE_CHECKING:
    from findry.sources.smb.walk import Walk


class Share(Source[ShareSettings]):
    settings_type = ShareSettings
    guide = Guide(
        "Windows share",
        "Files over SMB, with their permissions",
        "Share",
        "smb://files.example.org/departments",
        asks=("user", "password"),
    )
    concurrency = 16

    def __init__(self, settings: ShareSettings) -> None:
        super().__init__(settings)
        if find_spec("smbprotocol") is None:
            raise SourceError(missing_extra("smb"))
        if not (settings.user and settings.password):
            raise SourceError("A share needs an account that reads it: --set user=NAME --set password=env:VARIABLE")
        from findry.sources.smb import walk

        self._walk: Walk = walk.Walk(Address.of(settings.target), settings)

    @classmethod
    def settings_for(cls, target: str) -> ShareSettings:
        address = Address.of(target)
        return ShareSettings(target=address.target, user=address.user)

    @classmethod
    def default_readers(cls, settings: ShareSettings) -> str:
        return "as its own permissions say"

    def list(self, container: Container, cursor: str | None) -> Iterator[Listed]:
        return self._walk.listing(container)

    def open(self, item: Item, validator: str | None) -> Opened:
        return self._walk.fetch(item)

    def notes(self) -> tuple[str, ...]:
        return self._walk.notes()

    def close(self) -> None:
        self._walk.close()
