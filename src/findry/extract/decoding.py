"""Bytes to text, with the encoding detector and the decoders of a web browser."""

import re

from frostwork import encoding as whatwg

from findry import limits
from findry.extract.blob import Blob

# No encoding needs more for the characters that a document keeps.
_TEXT_BYTES = 4 * (limits.TEXT_CHARACTERS + 2)
_FIRST_READ_BYTES = 100_000
_TERMINAL_CODE = re.compile(r"\x1b\[[\d;?]*[A-Za-z]")
_CHARSET = re.compile(r"""charset\s*=\s*["']?([\w.:-]+)""", re.IGNORECASE)


def decode(data: bytes, charset: str = "") -> str:
    """Decode plain text, in which a `<meta>` tag declares nothing. `charset` is what a header says, if anything."""
    return decode_markup(data, charset or whatwg.autodetect_encoding(data))


def decode_markup(data: bytes, charset: str = "") -> str:
    """Decode HTML or XML, which may declare its own encoding."""
    encoding = whatwg.detect_encoding(data, charset)
    text = whatwg.decode(data, encoding).removeprefix("\ufeff")
    if text.isascii() or encoding.startswith("UTF"):
        return text
    from ftfy import fix_encoding

    # A wrong label, or one stray byte, makes a browser read UTF-8 in a legacy encoding.
    return "\n".join([line if line.isascii() else fix_encoding(line) for line in text.split("\n")])


def read_text(blob: Blob) -> tuple[str, str]:
    """A text file with `\\n` for every line break, and the problem to record if it was too long to read."""
    data, cut = _read_start(blob)
    text = without_controls(decode(data, charset_of(blob.media_type)))
    return text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text, cut


def read_markup(blob: Blob) -> tuple[str, str]:
    """Read HTML or XML, and the problem to record if it was too long to read."""
    data, cut = _read_start(blob)
    return decode_markup(data, charset_of(blob.media_type)), cut


def charset_of(media_type: str) -> str:
    match = _CHARSET.search(media_type)
    return match[1] if match else ""


def without_controls(text: str) -> str:
    """Drops the NULs that pad exports, and the colour codes that stick to the words of a log."""
    return _TERMINAL_CODE.sub("", text.replace("\0", "")) if "\x1b" in text else text.replace("\0", "")


def _read_start(blob: Blob) -> tuple[bytes, str]:
    # Asking for the limit at once would allocate it for every small file.
    data = blob.stream.read(_FIRST_READ_BYTES)
    if len(data) == _FIRST_READ_BYTES:
        data += blob.stream.read(_TEXT_BYTES - len(data))
    more = len(data) == _TEXT_BYTES and blob.stream.read(1)
    return data, f"only its first {_TEXT_BYTES // 10**6} MB are read" if more else ""
