"""WebVTT and SubRip, read as leniently as players read them."""

import html
import re
from collections.abc import Iterator

from findry import limits
from findry.errors import Cause, Problem
from findry.extract.blob import Blob
from findry.extract.decoding import charset_of, decode, without_controls
from findry.extract.media.timeline import Cue, append_timeline
from findry.model import Document

MOST_BYTES = 50 * limits.MEGABYTE

_TIME = r"((?:\d{1,4}:){1,2}\d{1,2}(?:[.,]\d{1,6})?)"
_TIMING = re.compile(rf"^[ \t]*{_TIME}[ \t]*--?>[ \t]*{_TIME}.*\n?", re.MULTILINE)
_VOICE = re.compile(r"<v(?:\.[^\s<>]{1,80})?[ \t\xa0]([^<>\n]{1,200})>")
# Known tags only: SubRip has no escapes, so "a <5 or >9" and "<name@example.org>" are words.
_MARKUP = re.compile(
    r"</?(?:[bcisuv]|font|lang|ruby|span)(?:[.\s][^<>\n]{0,200})?>|<[\d:.]{5,14}>|<rt>[^<]*(?:</rt>)?"
    r"|\{\\[^{}\n]{0,200}\}|\{/?[biu]\}",
    re.IGNORECASE,
)
_LINE_BREAK = re.compile(r"<br ?/?>", re.IGNORECASE)
_NAMED = re.compile(r"([^\W\d_][^:\n?!]{0,59}): +(.+)", re.DOTALL)
_LANGUAGE = re.compile(r"^Language: *([a-z]{2})\b", re.MULTILINE)
_ROLLING_GAP_SECONDS = 0.1


def read(blob: Blob) -> Iterator[Document]:
    data = blob.stream.read(MOST_BYTES)
    source = without_controls(decode(data, charset_of(blob.media_type)))
    document = Document()
    if blob.stream.read(1):
        document.problem = Problem(Cause.CUT, f"only its first {MOST_BYTES // limits.MEGABYTE} MB are indexed")
    if declared := _LANGUAGE.search(source[:500].partition("-->")[0]):
        document.language = declared[1]
    if cues := parse_cues(source):
        append_timeline(document, cues)
    elif not source.startswith("WEBVTT"):
        document.text = source.strip()  # A transcript without times.
    yield document


def parse_cues(source: str) -> list[Cue]:
    """Parse cues, in order of time, and with each word that was said once."""
    # With a number after it, the last cue ends like the others.
    header, *rest = _TIMING.split(re.sub(r"\r{1,2}\n|\r", "\n", source) + "\n\n0")
    cues = [
        cue
        for start, end, block in zip(rest[::3], rest[1::3], rest[2::3], strict=True)
        for cue in _voices(_seconds(start), _seconds(end), _payload(block, "WEBVTT" in header))
    ]
    cues.sort(key=lambda cue: cue.start)
    return list(_unrolled(_with_written_speakers(cues)))


def _seconds(time: str) -> float:
    return sum(float(part) * 60.0**place for place, part in enumerate(time.replace(",", ".").split(":")[::-1]))


def _payload(block: str, webvtt: bool) -> str:
    """The cue's own lines. `block` runs to the next timing, so it ends in the next cue's number or name."""
    if webvtt:
        payload, blank_line, _ = f"\n{block}".partition("\n\n")
        if blank_line:
            return payload
    rest, _, last = block.rstrip().rpartition("\n")
    return rest if last.strip(" \ufeff").isdecimal() else block


def _voices(start: float, end: float, payload: str) -> Iterator[Cue]:
    parts = ["", *_VOICE.split(payload)]
    for speaker, marked_up in zip(parts[::2], parts[1::2], strict=True):
        plain = html.unescape(_MARKUP.sub("", _LINE_BREAK.sub("\n", marked_up)))
        if lines := [" ".join(line.split()) for line in plain.split("\n") if line.strip()]:
            yield Cue(start, end, "\n".join(lines), " ".join(html.unescape(speaker).split()))


def _with_written_speakers(cues: list[Cue]) -> list[Cue]:
    """Move a leading "Name: " from each cue's text to its speaker, so that it cuts no phrase that spans two cues."""
    matches = [None if cue.speaker else _NAMED.fullmatch(cue.text) for cue in cues]
    named = [match if match and len(match[1].split()) <= 5 else None for match in matches]
    if len(cues) < 2 or sum(map(bool, named)) < 0.7 * len(cues):
        return cues
    return [
        cue._replace(speaker=match[1].strip(), text=match[2]) if match else cue
        for cue, match in zip(cues, named, strict=True)
    ]


def _unrolled(cues: list[Cue]) -> Iterator[Cue]:
    """Drop the repeats of live captions, which show the last lines again, or the same line with a word more."""
    previous = None
    for cue in cues:
        text = cue.text
        if previous and previous.speaker == cue.speaker and cue.start - previous.end < _ROLLING_GAP_SECONDS:
            text = _without_repeat(previous.text, text)
        if words := text.split():
            yield cue._replace(text=" ".join(words))
        previous = cue


def _without_repeat(shown: str, text: str) -> str:
    lines = shown.split("\n")[-15:]  # No more fit on a caption screen.
    for first in range(len(lines)):
        repeat = "\n".join(lines[first:])
        if text.startswith(repeat) and not text[len(repeat) : len(repeat) + 1].strip():
            return text[len(repeat) :]
    return text
