"""Running the system's FFmpeg on untrusted bytes."""

import io
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import IO, BinaryIO

import msgspec
from msgspec import Struct

from findry import limits
from findry.errors import Cause, Problem, Unreadable
from findry.extract.media.subtitles import MOST_BYTES

SAMPLE_RATE = 16_000

_PROBE_SECONDS = 10
_SUBTITLE_SECONDS = limits.EXTRACTION_SECONDS - 2 * _PROBE_SECONDS

# FFmpeg picks a reader by content, and those for playlists and scripts open whatever the content names.
# These read their own input alone.
_CONTAINERS = "aac,aiff,amr,asf,avi,caf,flac,flv,matroska,mov,mp3,mpeg,mpegts,ogg,w64,wav"
_INPUT = (
    "-v",
    "error",
    "-protocol_whitelist",
    "file",
    "-format_whitelist",
    _CONTAINERS,
    "-i",
    "file:/dev/stdin",
)


class Tagged(Struct):
    tags: dict[str, str] = {}

    def __post_init__(self) -> None:
        self.tags = {name.lower(): value.strip() for name, value in self.tags.items()}


class Track(Tagged):
    index: int = 0
    codec_type: str = ""
    codec_name: str = ""
    disposition: dict[str, int] = {}


class ChapterMark(Tagged):
    start_time: float = 0


class Probe(Struct):
    format: Tagged
    streams: list[Track] = []
    chapters: list[ChapterMark] = []


@contextmanager
def as_file(stream: BinaryIO) -> Iterator[IO[bytes]]:
    """Give a stream as a file, copied if need be. FFmpeg has to seek, since an MP4's index is often at its end."""
    if isinstance(getattr(stream, "raw", stream), io.FileIO):
        yield stream
        return
    with TemporaryFile() as copy:
        shutil.copyfileobj(stream, copy)
        copy.flush()
        yield copy


def probe(file: IO[bytes]) -> Probe:
    wanted = ("-of", "json", "-show_format", "-show_streams", "-show_chapters")
    report = _run(["ffprobe", *_INPUT, *wanted], file, _PROBE_SECONDS)
    return msgspec.json.decode(report, type=Probe, strict=False)


def subtitles(file: IO[bytes], tracks: list[Track]) -> list[str]:
    """Extract each track as WebVTT, in one pass over the file."""
    with TemporaryDirectory() as folder:
        outputs = {track.index: Path(folder, f"{track.index}.vtt") for track in tracks}
        command = ["ffmpeg", "-nostdin", *_INPUT]
        for index, output in outputs.items():
            command += ["-map", f"0:{index}", "-fs", str(MOST_BYTES // len(tracks)), f"file:{output}"]
        _run(command, file, _SUBTITLE_SECONDS)
        return [output.read_text("utf-8", "replace") for output in outputs.values()]


def sound(file: IO[bytes], seconds: int) -> Iterator[bytes]:
    """The main sound track as 16-bit mono samples, so many seconds at a time."""
    # Gaps and a late start are filled with silence, so that a sample's number gives its time in the player.
    resample = ("-af", f"aresample={SAMPLE_RATE}:async=1:first_pts=0", "-ac", "1")
    command = ["ffmpeg", "-nostdin", *_INPUT, "-vn", "-sn", *resample, "-f", "s16le", "pipe:1"]
    with subprocess.Popen(command, stdin=file, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        assert process.stdout
        heard = False
        while samples := process.stdout.read(2 * SAMPLE_RATE * seconds):
            heard = True
            yield samples
    if process.returncode and not heard:
        raise Unreadable("FFmpeg could not decode its sound")


def _run(command: list[str], file: IO[bytes], seconds: int) -> str:
    try:
        done = subprocess.run(command, stdin=file, capture_output=True, timeout=seconds)
    except subprocess.TimeoutExpired:
        raise Unreadable(Problem(Cause.INTERRUPTED, f"FFmpeg did not finish reading it in {seconds} seconds")) from None
    if done.returncode:
        log = done.stderr.decode(errors="replace").strip()
        if "not on whitelist" in log:
            raise Unreadable("it is a playlist, or another kind of file that is not a recording itself")
        cause = log.rpartition("\n")[2].removeprefix("file:/dev/stdin: ")[:200]
        raise Unreadable(f"it is damaged, or not a recording (FFmpeg: {cause})")
    return done.stdout.decode(errors="replace")
