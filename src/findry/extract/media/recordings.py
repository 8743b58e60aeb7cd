"""Audio and video: tags, chapters, subtitle tracks and, failing those, speech."""

import os
from collections.abc import Iterator
from typing import IO
from urllib.parse import unquote

from findry.errors import Cause, Problem, Unreadable
from findry.extract.blob import Blob
from findry.extract.dates import parse_date
from findry.extract.media import ffmpeg
from findry.extract.media.subtitles import parse_cues
from findry.extract.media.timeline import Chapter, Cue, append_timeline
from findry.extract.recognition import INSTALL_FFMPEG, has_ffmpeg, may_run
from findry.model import Contributor, Document

_TEXT_SUBTITLES = {"ass", "mov_text", "ssa", "subrip", "text", "webvtt"}


def read(blob: Blob) -> Iterator[Document]:
    if not has_ffmpeg():
        problem = Problem(
            Cause.NOT_INSTALLED, f"its tags, chapters and subtitles are read once {INSTALL_FFMPEG} is installed"
        )
        yield Document(problem=problem, waits_for="speech")
        return
    with ffmpeg.as_file(blob.stream) as file:
        probe = ffmpeg.probe(file)
        document = _described(probe)
        tracks: list[list[Cue]] = []
        try:
            tracks = _subtitle_tracks(file, probe)
        except Unreadable as error:
            document.problem = f"its subtitles are missing: {error}"
        if not tracks and any(track.codec_type == "audio" for track in probe.streams) and not _has_subtitle_file(blob):
            tracks = [_speech(blob, file, document)]
    chapters = [Chapter(each.start_time, each.tags["title"]) for each in probe.chapters if each.tags.get("title")]
    append_timeline(document, tracks[0] if tracks else [], chapters)
    for translation in tracks[1:]:
        append_timeline(document, translation)
    yield document


def _described(probe: ffmpeg.Probe) -> Document:
    pictured = any(each.codec_type == "video" and not each.disposition.get("attached_pic") for each in probe.streams)
    # Ogg keeps the recording's tags on its track. In a video, a track's title is "Stereo" or the like.
    tags = (probe.streams[0].tags if probe.streams and not pictured else {}) | probe.format.tags

    def values(*names: str) -> list[str]:
        return list(dict.fromkeys(tags[name] for name in names if tags.get(name)))

    artists = (name.strip() for value in values("artist", "author") for name in value.split(";"))
    return Document(
        type="video" if pictured else "audio",
        title=tags.get("title", ""),
        description="\n".join(values("description", "synopsis", "comment")),
        subject=", ".join(values("subject", "keywords", "genre", "album", "show")),
        text="\n".join(values(*(name for name in tags if name.startswith("lyrics")))),
        date=next(filter(None, map(parse_date, values("date", "date_recorded", "creation_time"))), None),
        people=[Contributor(name) for name in dict.fromkeys(artists) if name],
    )


def _subtitle_tracks(file: IO[bytes], probe: ffmpeg.Probe) -> list[list[Cue]]:
    tracks = [track for track in probe.streams if track.codec_name in _TEXT_SUBTITLES]
    return list(filter(None, map(parse_cues, ffmpeg.subtitles(file, tracks)))) if tracks else []


def _has_subtitle_file(blob: Blob) -> bool:
    """Tell whether `talk.vtt` lies beside `talk.mp4`. It is indexed itself, and is better than a transcript."""
    if blob.depth or not blob.url.startswith("file:///"):
        return False
    stem = os.path.splitext(unquote(blob.url.removeprefix("file://"), errors="surrogateescape"))[0]
    return any(os.path.isfile(stem + ending) for ending in (".vtt", ".srt"))


def _speech(blob: Blob, file: IO[bytes], document: Document) -> list[Cue]:
    if not may_run("speech", blob):
        document.waits_for = "speech"
        return []
    from findry.extract.media import speech

    try:
        transcript = speech.transcribe(blob, file)
    except speech.ModelUnavailable as error:
        document.problem, document.waits_for = str(error), "speech"
        return []
    except Unreadable as error:
        document.problem = str(error)
        return []
    document.language = transcript.language
    document.problem = transcript.problem or document.problem
    return transcript.cues
