"""Remote procedure calls over a named pipe ([C706] chapters 12 and 14), as far as Findry's few calls need."""

import struct
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from findry.access.windows import pack_sid, parse_sid
from findry.errors import SourceError
from findry.sources.smb.link import ACCESS_DENIED, Refused
from findry.sources.smb.tree import Tree

_INTERFACES = {
    "srvsvc": ("4b324fc8-1670-01d3-1278-5a47bf6ee188", 3),
    "lsarpc": ("12345778-1234-abcd-ef00-0123456789ab", 0),
    "samr": ("12345778-1234-abcd-ef00-0123456789ac", 1),
}
_NDR = "8a885d04-1ceb-11c9-9fe8-08002b104860", 2
_REQUEST, _RESPONSE, _BIND, _BOUND = 0, 2, 11, 12
_FIRST_AND_LAST, _LAST = 3, 2
_FRAGMENT_BYTES = 4280
POINTER = 0x20000
"""Any number but 0 says that a value follows."""


def numbers(*values: int) -> bytes:
    return struct.pack(f"<{len(values)}I", *values)


def text(value: str) -> bytes:
    data = f"{value}\0".encode("utf-16-le")
    return numbers(len(data) // 2, 0, len(data) // 2) + data + bytes(-len(data) % 4)


def sid(value: str) -> bytes:
    return numbers(value.count("-") - 2) + pack_sid(value)


class Answer:
    """A call's results, read in order. The values behind a structure's pointers follow the structure."""

    def __init__(self, data: bytes) -> None:
        self._data, self._at = data, 0
        self.status = int.from_bytes(data[-4:], "little")

    def take(self, size: int) -> bytes:
        start, self._at = self._at, self._at + size + -size % 4
        if self._at > len(self._data):
            raise SourceError("the server's answer is cut short")
        return self._data[start : start + size]

    def numbers(self, count: int) -> tuple[int, ...]:
        return struct.unpack(f"<{count}I", self.take(4 * count))

    def number(self) -> int:
        return self.numbers(1)[0]

    def rows(self, width: int) -> list[tuple[int, ...]]:
        """A count and a pointer, and then an array of structures of this many numbers each."""
        return [self.numbers(width) for _ in range(self.number())] if self.numbers(2)[1] else []

    def text(self, pointer: int) -> str:
        return self.take(2 * self.numbers(3)[2]).decode("utf-16-le", "replace").rstrip("\0") if pointer else ""

    def sid(self, pointer: int) -> str:
        return parse_sid(self.take(8 + 4 * self.number())) if pointer else ""


class Pipe:
    def __init__(self, tree: Tree, handle: bytes) -> None:
        self._tree, self._handle, self._calls = tree, handle, 0

    def bind(self, interface: tuple[str, int]) -> None:
        syntaxes = b"".join(uuid.UUID(name).bytes_le + numbers(version) for name, version in (interface, _NDR))
        self._exchange(_BIND, struct.pack("<HHIIHH", _FRAGMENT_BYTES, _FRAGMENT_BYTES, 0, 1, 0, 1) + syntaxes, _BOUND)

    def call(self, operation: int, *arguments: bytes, harmless: tuple[int, ...] = ()) -> Answer:
        stub = b"".join(arguments)
        answer = Answer(self._exchange(_REQUEST, struct.pack("<IHH", len(stub), 0, operation) + stub, _RESPONSE))
        if answer.status and answer.status not in harmless:
            raise Refused(ACCESS_DENIED if answer.status == 5 else answer.status)
        return answer

    def _exchange(self, kind: int, body: bytes, expected: int) -> bytes:
        self._calls += 1
        header = struct.pack("<BBBBIHHI", 5, 0, kind, _FIRST_AND_LAST, 0x10, 16 + len(body), 0, self._calls)
        received, stub, flags = self._tree.ask_pipe(self._handle, header + body), b"", 0
        while not flags & _LAST:
            while len(received) < max(size := int.from_bytes(received[8:10], "little"), 24):
                if not (more := self._tree.read_pipe(self._handle)):
                    raise SourceError("the server's answer is cut short")
                received += more
            if received[2] != expected or size < 24:
                raise Refused(ACCESS_DENIED)
            flags, stub, received = received[3], stub + received[24:size], received[size:]
        return stub


@contextmanager
def connected(ipc: Tree, service: str) -> Iterator[Pipe]:
    """Open a service's pipe. Closing it releases every handle that its calls opened."""
    with ipc.pipe(service) as handle:
        pipe = Pipe(ipc, handle)
        pipe.bind(_INTERFACES[service])
        yield pipe
