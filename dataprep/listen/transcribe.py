"""Write down what is said in clips, with Whisper or Parakeet."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from dataprep.audio.buffer import Excerpt, SampleBuffer
from dataprep.audio.cut import cut_at_pauses
from dataprep.execution.gpu_queue import Device
from dataprep.listen.recognizer import load_recognizer, text_of
from dataprep.listen.records import RATE, Floats, Model, Progress, Samples, Speech, Transcript
from dataprep.listen.whisper.faults import NO_SPEECH
from dataprep.listen.whisper.features import SECONDS

VERSION = 4

_MARGIN = RATE // 4  # kept around speech, since the voice detector misses soft edges
_LONG_PAUSE = 1.0  # seconds; longer ones are left out, since Whisper fills them with inventions
_PIECES_FOR_A_GPU = 64
_UNSPACED = {"zh", "yue", "ja", "th", "lo", "km", "my"}


class _Piece(NamedTuple):
    """At most thirty seconds of a clip's speech."""

    clip: int
    samples: Floats
    language: str | None


class Transcriber:
    """Holds a Whisper or Parakeet `model` on a `device`.

    transcriber = Transcriber(fetch_model("openai/whisper-small", "asr", "listen.asr_model"), "cpu")
    [transcript] = transcriber.transcribe([Speech(samples, language="en")])
    """

    def __init__(self, model: Model, device: Device, *, threads: int = 1) -> None:
        self._recognizer = load_recognizer(model, device, threads, is_timed=False)
        self._pieces_at_once = 1 if device == "cpu" else _PIECES_FOR_A_GPU

    def transcribe(self, clips: Sequence[Speech], progress: Progress | None = None) -> list[Transcript]:
        """One transcript for each clip. Where a clip has no language, the model detects it."""
        parts: list[list[Transcript]] = [[] for _ in clips]
        unreported = [len(clip.samples) / RATE for clip in clips]
        pieces = self._pieces(clips, parts)
        while batch := list(islice(pieces, self._pieces_at_once)):
            written = self._recognizer.write([(piece.samples, piece.language) for piece in batch])
            for piece, (tokens, language, refusal, odds) in zip(batch, written, strict=True):
                parts[piece.clip].append(
                    Transcript(refusal=refusal) if refusal else Transcript(text_of(tokens), language, languages=odds)
                )
                seconds = min(len(piece.samples) / RATE, unreported[piece.clip])
                unreported[piece.clip] -= seconds
                if progress:
                    progress(seconds)
        if progress:
            progress(sum(unreported))
        return [_joined(of_clip) for of_clip in parts]

    def _pieces(self, clips: Sequence[Speech], parts: list[list[Transcript]]) -> Iterator[_Piece]:
        """The pieces to transcribe. A clip in a language that the model lacks gets its refusal in `parts`."""
        for number, clip in enumerate(clips):
            if refusal := self._recognizer.why_unknown(clip.language):
                parts[number].append(Transcript(refusal=refusal))
                continue
            for samples in _speech_in(clip.samples):
                yield _Piece(number, samples, clip.language)


def _speech_in(samples: Samples) -> Iterator[Floats]:
    """What the voice detector hears, gathered into pieces that Whisper can take."""
    if not len(samples):
        return
    buffer = SampleBuffer(rate=RATE, channels=1)
    try:
        for start in range(0, len(samples), SECONDS * RATE):
            block = samples[start : min(start + SECONDS * RATE, len(samples))]
            buffer.append(np.nan_to_num(np.asarray(block, np.float32), posinf=0, neginf=0)[:, None])
        runs = cut_at_pauses(Excerpt(buffer, 0, buffer.length), max_seconds=SECONDS - 1, min_pause=_LONG_PAUSE)
        gathered = np.zeros(0, np.float32)
        for number, run in enumerate(runs):
            start = max(run.start - _MARGIN, runs[number - 1].stop if number else 0)
            stop = min(run.stop + _MARGIN, runs[number + 1].start if number + 1 < len(runs) else buffer.length)
            if len(gathered) + stop - start > SECONDS * RATE:
                yield gathered
                gathered = gathered[:0]
            gathered = np.concatenate([gathered, buffer.read(start, stop)[:, 0]])
        if len(gathered):
            yield gathered
    finally:
        buffer.close()


def _joined(parts: list[Transcript]) -> Transcript:
    """A clip with a refused part is refused, since its text would lack words."""
    spoken = [part for part in parts if part.refusal != NO_SPEECH]
    if not spoken:
        return Transcript(refusal=NO_SPEECH)
    if refused := next((part for part in spoken if part.refusal), None):
        return refused
    [(language, _)] = Counter(part.language for part in spoken).most_common(1)
    text = ("" if language in _UNSPACED else " ").join(part.text or "" for part in spoken)
    return Transcript(text, language, languages=spoken[0].languages)
