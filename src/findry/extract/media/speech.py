"""Speech to text with Whisper, from the `speech` extra."""

import os
import time
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby
from typing import IO, Any

import numpy as np
from msgspec import Struct
from numpy.typing import NDArray

from findry import limits
from findry.errors import Unreadable
from findry.extract.blob import Blob
from findry.extract.media import ffmpeg
from findry.extract.media.ffmpeg import SAMPLE_RATE
from findry.extract.media.timeline import Cue, clock
from findry.extract.recognition import remembered

DEFAULT_MODEL = "openai/whisper-small"
"""The largest multilingual Whisper that fits in a worker's memory."""

WINDOW_SECONDS = 300
_CUE_SECONDS = 4


class ModelUnavailable(Unreadable):
    """The fault is not the recording's, so it keeps waiting."""


class Transcript(Struct):
    cues: list[Cue] = []
    language: str = ""
    problem: str = ""


def transcribe(blob: Blob, file: IO[bytes]) -> Transcript:
    name = os.environ.get("FINDRY_SPEECH_MODEL") or DEFAULT_MODEL
    return remembered(blob, f"speech {name}", Transcript, lambda: _listen(_model(name), file))


@lru_cache(maxsize=1)
def _model(name: str) -> Any:
    # ONNX Runtime, which finds the speech among the silence, would report its use to its maker.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    try:
        from faster_whisper import WhisperModel

        from findry.extract.media.whisper_files import model_folder

        return WhisperModel(str(model_folder(name)), device="cpu", compute_type="int8", cpu_threads=1)
    except Exception as error:  # The hub, the disk and the runtime each have errors of their own.
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        raise ModelUnavailable(
            f"the speech model {name} could not be loaded ({cause}); "
            "set FINDRY_SPEECH_MODEL to a Whisper model's Hugging Face name or folder"
        ) from error


def _listen(model: Any, file: IO[bytes]) -> Transcript:
    transcript = Transcript()
    # Stop before the worker is stopped, so that hours of work are kept.
    deadline = time.monotonic() + 0.9 * limits.RECOGNITION_SECONDS
    for offset, samples in _windows(ffmpeg.sound(file, WINDOW_SECONDS)):
        if time.monotonic() > deadline:
            transcript.problem = f"speech to text reached its time limit at {clock(offset)}"
            break
        # Whisper invents words for silence and music, and repeats its mistakes when shown its earlier text.
        segments, heard = model.transcribe(
            samples, vad_filter=True, condition_on_previous_text=False, word_timestamps=True
        )
        for segment in segments:
            transcript.cues += _cues(segment, offset)
            transcript.language = transcript.language or (heard.language if len(heard.language) == 2 else "")
    return transcript


def _cues(segment: Any, offset: float) -> Iterator[Cue]:
    """Cut a segment into short cues. It can last half a minute, and a hit should open nearer than that."""
    for _, group in groupby(segment.words, key=lambda word: (word.start - segment.start) // _CUE_SECONDS):
        words = list(group)
        if text := "".join(word.word for word in words).strip():
            yield Cue(offset + float(words[0].start), offset + float(words[-1].end), text)


def _windows(stretches: Iterator[bytes]) -> Iterator[tuple[float, NDArray[np.float32]]]:
    """Yield minutes of sound at a time, with their start. Each ends at a quiet moment, to halve no word."""
    start, samples = 0, np.empty(0, np.float32)
    for stretch in stretches:
        if len(samples):
            tenths = np.abs(samples[-10 * SAMPLE_RATE :]).reshape(100, -1)
            end = len(samples) - (100 - int(tenths.sum(axis=1).argmin())) * tenths.shape[1]
            yield start / SAMPLE_RATE, samples[:end]
            start, samples = start + end, samples[end:]
        samples = np.concatenate([samples, np.frombuffer(stretch, "<i2").astype(np.float32) / 32768])
    if len(samples):
        yield start / SAMPLE_RATE, samples
