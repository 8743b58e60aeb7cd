"""Zip archives."""

import struct
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial

from findry.errors import Cause, Problem, Unreadable
from findry.extract.archives.members import Members
from findry.extract.blob import Blob
from findry.extract.dates import parse_date
from findry.extract.decoding import decode
from findry.model import Document

ENCRYPTED_FLAG = 0x1
_UTF8_FLAG = 0x800
_UNICODE_PATH_FIELD = 0x7075
_DOS_LETTERS = frozenset("ÇüéâäàåçêëèïîìÄÅÉæÆôöòûùÿÖÜøØáíóúñÑßÁÂÀãÃÊËÈÍÎÏÌÓÔÒõÕÚÛÙ")


def open_zip(blob: Blob) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(blob.stream)
    except zipfile.BadZipFile as error:
        raise Unreadable("it is damaged or incomplete") from error


def extract(blob: Blob) -> Iterator[Document]:
    with open_zip(blob) as archive:
        entries = [entry for entry in archive.infolist() if not entry.filename.endswith(("/", "\\"))]
        locked = sum(entry.flag_bits & ENCRYPTED_FLAG for entry in entries)
        problem = Problem(Cause.ENCRYPTED) if entries and locked == len(entries) else ""
        yield Document(text=decode(archive.comment), problem=problem)
        members = Members(blob)
        for entry, name in zip(entries, member_names(entries), strict=True):
            date = parse_date("{}-{:02}-{:02}T{:02}:{:02}:{:02}".format(*entry.date_time))
            if entry.flag_bits & ENCRYPTED_FLAG:
                yield members.unreadable(name, date, Problem(Cause.ENCRYPTED))
            else:
                yield from members.unpack(name, entry.file_size, date, partial(archive.open, entry))


def member_names(entries: list[zipfile.ZipInfo]) -> list[str]:
    """Return the members' names. Those not marked as Unicode are in the code page of the packing machine."""
    names = [entry.filename for entry in entries]
    legacy: dict[int, bytes] = {}
    for index, entry in enumerate(entries):
        if not (entry.flag_bits & _UTF8_FLAG or entry.filename.isascii()):
            written = entry.orig_filename.encode("cp437")
            if name := _unicode_path(entry.extra, written):
                names[index] = name
            else:
                legacy[index] = written.replace(b"\n", b" ")
    # Together, as one name is too short to tell its encoding by.
    for index, name in zip(legacy, _decode_names(b"\n".join(legacy.values())).split("\n"), strict=False):
        names[index] = name
    return names


def _decode_names(written: bytes) -> str:
    """Decode names. Western Windows writes code page 850, with a few accented letters among plain ones."""
    western = written.decode("cp850")
    accented = [letter for letter in western if not letter.isascii()]
    if _DOS_LETTERS.issuperset(accented) and len(accented) * 3 <= len(western):
        return western
    return decode(written)


def _unicode_path(extra: bytes, written: bytes) -> str:
    while len(extra) >= 4:
        kind, size = struct.unpack_from("<HH", extra)
        if kind == _UNICODE_PATH_FIELD and extra[5:9] == struct.pack("<I", zlib.crc32(written)):
            return extra[9 : 4 + size].decode(errors="replace")
        extra = extra[4 + size :]
    return ""
