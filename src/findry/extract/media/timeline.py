"""Timed words as a document's text, with a section for each moment."""

from collections.abc import Iterable
from typing import NamedTuple

from findry.model import Contributor, Document, Section

_PAUSE_SECONDS = 2
_PARAGRAPH_CHARACTERS = 400
_SENTENCE_ENDS = tuple(".?!…。？！؟")


class Cue(NamedTuple):
    start: float
    end: float
    text: str
    speaker: str = ""


class Chapter(NamedTuple):
    start: float
    title: str


def clock(seconds: float) -> str:
    minutes, second = divmod(int(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def append_timeline(document: Document, cues: list[Cue], chapters: Iterable[Chapter] = ()) -> None:
    """Append cues and chapters as paragraphs. Cues run on, since a caption may end in mid-phrase."""
    pieces, length, paragraph_start = [document.text], len(document.text), 0
    previous: Cue | None = None
    events: list[Chapter | Cue] = [*chapters, *cues]
    for event in sorted(events, key=lambda each: each.start):
        if isinstance(event, Chapter):
            runs_on, heading, text = False, event.title, event.title
            previous = None
        else:
            runs_on, heading = _continues(previous, event, length - paragraph_start), ""
            text = f"{event.speaker}: {event.text}" if event.speaker and not runs_on else event.text
            previous = event
        if length:
            pieces.append(" " if runs_on else "\n")
            length += 1
        if not runs_on:
            paragraph_start = length
        second = max(int(event.start), 0)
        if heading or not document.sections or document.sections[-1].fragment != f"t={second}":
            document.sections.append(Section(length, heading, f"t={second}", clock(second)))
        pieces.append(text)
        length += len(text)
    document.text = "".join(pieces)
    _credit_speakers(document, cues)


def _continues(previous: Cue | None, cue: Cue, paragraph_length: int) -> bool:
    if previous is None or previous.speaker != cue.speaker:
        return False
    if not previous.text.endswith(_SENTENCE_ENDS):
        return True
    return cue.start - previous.end < _PAUSE_SECONDS and paragraph_length < _PARAGRAPH_CHARACTERS


def _credit_speakers(document: Document, cues: list[Cue]) -> None:
    known = document.fields.get("speaker", [])
    speakers = [name for name in dict.fromkeys(cue.speaker for cue in cues) if name and name not in known]
    if speakers:
        document.fields["speaker"] = known + speakers
    # "Narrator" and "Speaker 2" are parts, not people.
    document.people += [Contributor(name) for name in speakers if " " in name and not name[-1].isdigit()]
