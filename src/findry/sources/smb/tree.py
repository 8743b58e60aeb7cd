"""The requests that Findry makes of a share ([MS-SMB2] 2.2). None of them writes to a file.

They are packed here, since the library's general structures cost several times the CPU time of all the rest.
"""

import struct
from collections import deque
from collections.abc import Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from typing import Any, NamedTuple

from findry.sources.smb.link import Broken, Link, Refused, Reply
from findry.sources.smb.settings import Parts, split_path

_CREATE, _CLOSE, _READ, _IOCTL, _QUERY_DIRECTORY, _QUERY_INFO = 5, 6, 8, 11, 14, 16
_READ_DATA, _READ_ATTRIBUTES, _READ_CONTROL, _READ_AND_WRITE_PIPE = 0x1, 0x80, 0x20000, 0x12019F
_DIRECTORY, _NOT_DIRECTORY = 0x01, 0x40
_NO_MORE_FILES, _NO_SUCH_FILE, _END_OF_FILE, _OVERFLOW = 0x80000006, 0xC000000F, 0xC0000011, 0x80000005
_TRANSCEIVE, _GET_REFERRALS = 0x11C017, 0x60194
_JUST_OPENED, _HANDLE = b"\xff" * 16, slice(64, 80)
_HEADER_BYTES, _REPLY_BYTES = 64, 1 << 16
_UNDER_WAY = 64
_ENTRY = struct.Struct("<I4xQ8xQQQ8xIII4xQ")


class DirectoryEntry(NamedTuple):
    name: str
    created: int
    written: int
    changed: int
    size: int
    attributes: int
    reparse_tag: int
    file_id: int


class _Message:
    """As much of the library's message structure as sending needs."""

    def __init__(self, command: int, body: bytes, reply_bytes: int = 0) -> None:
        self.COMMAND, self._body, self.reply_bytes = command, body, reply_bytes

    def pack(self) -> bytes:
        return self._body

    def __len__(self) -> int:
        return len(self._body)

    def __getitem__(self, field: str) -> Any:
        """The fields from which the charge in credits is worked out."""
        size = 0 if field == "read_channel_info_length" else self.reply_bytes
        return b"" if field == "buffer" else SimpleNamespace(get_value=lambda: size)


def _close(handle: bytes = _JUST_OPENED) -> _Message:
    return _Message(_CLOSE, struct.pack("<H6x16s", 24, handle))


def _read(handle: bytes, offset: int, size: int) -> _Message:
    return _Message(_READ, struct.pack("<HBxIQ16s17x", 49, 80, size, offset, handle), size)


def _query(kind: int, level: int, parts: int) -> _Message:
    return _Message(_QUERY_INFO, struct.pack("<HBBI8xI4x16sx", 41, kind, level, _REPLY_BYTES, parts, _JUST_OPENED))


def _entries(handle: bytes) -> _Message:
    body = struct.pack("<HB5x16sHHI", 33, 38, handle, 96, 2, _REPLY_BYTES) + b"*\0"
    return _Message(_QUERY_DIRECTORY, body, _REPLY_BYTES)


def _control(code: int, handle: bytes, data: bytes) -> _Message:
    body = struct.pack("<H2xI16sII12xII4x", 57, code, handle, 120, len(data), _REPLY_BYTES, 1) + data
    return _Message(_IOCTL, body, _REPLY_BYTES)


_OWNER_AND_ACL, _VOLUME_ID, _ALL_FACTS = _query(3, 0, 0x7), _query(2, 8, 0), _query(1, 18, 0)


def _payload(body: bytes, layout: str = "<2xHI") -> bytes:
    start, size = struct.unpack_from(layout, body)
    return body[start - _HEADER_BYTES : start - _HEADER_BYTES + size]


def _data(reply: Reply) -> bytes:
    return b"" if reply.status == _END_OF_FILE else _payload(reply.checked(_OVERFLOW), "<2xBxI")


def _parse_entries(data: bytes) -> Iterator[DirectoryEntry]:
    at, step = 0, len(data)
    while step:
        step, created, written, changed, size, attributes, length, tag, file_id = _ENTRY.unpack_from(data, at)
        name = data[at + _ENTRY.size : at + _ENTRY.size + length].decode("utf-16-le", "replace")
        if name not in (".", ".."):
            yield DirectoryEntry(name, created, written, changed, size, attributes, tag, file_id)
        at += step


def _pipelined(sent: Iterable[list[Any]]) -> Iterator[list[Any]]:
    """Gives each request only when many later ones have been sent too."""
    waiting: deque[list[Any]] = deque()
    for requests in sent:
        waiting.append(requests)
        if len(waiting) >= _UNDER_WAY:
            yield waiting.popleft()
    yield from waiting


class Tree:
    """One share on one server. A path that DFS has put elsewhere is refused with `PATH_NOT_COVERED`."""

    def __init__(self, link: Link, share: str) -> None:
        self._link, self.share, self._tree = link, share, link.enter(share)

    def entries(self, folder: Parts) -> list[DirectoryEntry]:
        found: list[DirectoryEntry] = []
        # Asking twice at once ends a small folder in one round trip.
        first = [self._create(folder, _READ_DATA, _DIRECTORY), _entries(_JUST_OPENED), _entries(_JUST_OPENED)]
        with self._opened(first) as (handle, replies):
            while True:
                for reply in replies:
                    if reply.status in (_NO_MORE_FILES, _NO_SUCH_FILE):
                        return found
                    found += _parse_entries(_payload(reply.checked()))
                replies = self._exchange([_entries(handle)] * 2)

    def descriptors(self, paths: Iterable[Parts]) -> Iterator[bytes | Refused]:
        """Read security descriptors in order, many at once, so that a folder costs about one round trip."""
        sent = (self._send([self._create(path, _READ_CONTROL), _OWNER_AND_ACL, _close()]) for path in paths)
        return map(self._answer, _pipelined(sent))

    def is_unix(self) -> bool:
        """Tell whether the server is not surely Windows. Samba and ksmbd sign the spare bytes of a volume's id."""
        answer = self._answer(self._send([self._create((), _READ_ATTRIBUTES), _VOLUME_ID, _close()]))
        return isinstance(answer, Refused) or answer[16:20] != bytes(4)

    def real_path(self, path: Parts) -> Parts | None:
        """Return the real path of what lies behind a symbolic link, which Samba hides, or None without one."""
        answer = self._answer(self._send([self._create(path, _READ_ATTRIBUTES), _ALL_FACTS, _close()]))
        if isinstance(answer, Refused):
            raise answer
        [length] = struct.unpack_from("<I", answer, 96)
        real = split_path(answer[100 : 100 + length].decode("utf-16-le", "replace"))
        is_same = [name.casefold() for name in real] == [name.casefold() for name in path if name != "."]
        # Other servers give no path here, or only the last name.
        return real if not is_same and answer[100:102] == b"\\\0" else None

    def links(self, files: list[Parts]) -> Iterator[Parts]:
        """Those that are symbolic links. Samba opens `NAME\\.` for a link to a file, and not for the file itself."""
        answers = _pipelined(self._send([self._create((*path, "."), _READ_ATTRIBUTES)]) for path in files)
        for path, requests in zip(files, answers, strict=True):
            [opened] = self._link.replies(requests)
            if not opened.status:
                self._link.abandon(self._send([_close(opened.body[_HANDLE])]))
                if self.real_path((*path, ".")):
                    yield path

    def read(self, path: Parts, size: int) -> Generator[bytes, None, None]:
        """Yield the file's descriptor and then its content, both through one handle. `size` is only a hint."""
        most = self._link.read_bytes
        asked, offset = min(size + 1, most), 0
        create = self._create(path, _READ_DATA | _READ_CONTROL, _NOT_DIRECTORY)
        with self._opened([create, _OWNER_AND_ACL, _read(_JUST_OPENED, 0, asked)]) as (handle, [security, first]):
            yield _payload(security.checked())
            chunk = _data(first)
            while chunk:
                yield chunk
                offset += len(chunk)
                if len(chunk) < asked and offset == size:
                    return
                asked = most
                chunk = _data(self._exchange([_read(handle, offset, asked)])[0])

    def referrals(self, path: str) -> bytes:
        """Ask for a path's DFS referrals. This works only on IPC$."""
        request = b"\4\0" + f"{path}\0".encode("utf-16-le")
        return _payload(self._exchange([_control(_GET_REFERRALS, _JUST_OPENED, request)])[0].checked(), "<32xII")

    @contextmanager
    def pipe(self, name: str) -> Iterator[bytes]:
        """Open a named pipe. This works only on IPC$."""
        with self._opened([self._create((name,), _READ_AND_WRITE_PIPE)]) as (handle, _):
            yield handle

    def ask_pipe(self, handle: bytes, request: bytes) -> bytes:
        return _payload(self._exchange([_control(_TRANSCEIVE, handle, request)])[0].checked(_OVERFLOW), "<32xII")

    def read_pipe(self, handle: bytes) -> bytes:
        return _data(self._exchange([_read(handle, 0, _REPLY_BYTES)])[0])

    def _create(self, path: Parts, access: int, options: int = 0) -> _Message:
        whole = (self._link.host, self.share, *path) if self._tree.is_dfs_share else path
        name = "\\".join(whole).encode("utf-16-le")
        # Others may read, write and delete it meanwhile, and it is never made.
        fixed = struct.pack("<H2xI16xI4xIIIHH8x", 57, 2, access, 7, 1, options, 120, len(name))
        return _Message(_CREATE, fixed + (name or b"\0"))

    @contextmanager
    def _opened(self, messages: list[_Message]) -> Iterator[tuple[bytes, list[Reply]]]:
        opened, *replies = self._exchange(messages)
        handle = opened.checked()[_HANDLE]
        try:
            yield handle, replies
        finally:
            with suppress(Broken):
                self._link.abandon(self._send([_close(handle)]))

    def _answer(self, requests: list[Any]) -> bytes | Refused:
        opened, answer, _ = self._link.replies(requests)
        return Refused(status) if (status := opened.status or answer.status) else _payload(answer.body)

    def _send(self, messages: list[_Message]) -> list[Any]:
        return self._link.send(self._tree, messages, sum(each.reply_bytes for each in messages))

    def _exchange(self, messages: list[_Message]) -> list[Reply]:
        return self._link.replies(self._send(messages))
