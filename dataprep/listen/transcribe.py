"""Write down what is said in clips, with a Whisper model."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from dataprep.audio.buffer import Excerpt, SampleBuffer
from dataprep.audio.cut import cut_at_pauses
from dataprep.listen.languages import language_code, language_name
from dataprep.listen.models import read_json
from dataprep.listen.records import RATE, Floats, Model, Progress, Samples, Speech, Transcript
from dataprep.listen.whisper.decoding import DecodingRequest, decode, load_network
from dataprep.listen.whisper.faults import NO_SPEECH, why_invented
from dataprep.listen.whisper.features import SECONDS, log_mel
from dataprep.listen.whisper.tokens import Tokens

VERSION = 4

_MARGIN = RATE // 4  # kept around speech, since the voice detector misses soft edges
_LONG_PAUSE = 1.0  # seconds; longer ones are left out, since Whisper fills them with inventions
_TOKENS_A_SECOND = 30  # enough for any script; it ends a loop in a short clip early
_WHISPER_CODES = {"jv": "jw"}  # where they are not ISO's
_ISO_CODES = {"jw": "jv"}
_UNSPACED = {"zh", "yue", "ja", "th", "lo", "km", "my"}


class _Piece(NamedTuple):
    """At most thirty seconds of a clip's speech."""

    clip: int
    samples: Floats
    language: str | None


class Transcriber:
    """Holds a Whisper `model` on a `device`, `cpu` or `cuda`.

    transcriber = Transcriber(fetch_model("openai/whisper-small", "asr", "listen.asr_model"), "cpu")
    [transcript] = transcriber.transcribe([Speech(samples, language="en")])
    """

    def __init__(self, model: Model, device: str, *, threads: int = 1) -> None:
        self._name = model.name
        self._bands = read_json(model.folder, "config.json").get("num_mel_bins", 80)
        self._tokens = Tokens(model)
        self.network = load_network(model, device, threads)

    def transcribe(self, clips: Sequence[Speech], progress: Progress | None = None) -> list[Transcript]:
        """One transcript for each clip. Where a clip has no language, the model detects it."""
        parts: list[list[Transcript]] = [[] for _ in clips]
        unreported = [len(clip.samples) / RATE for clip in clips]
        pieces = self._pieces(clips, parts)
        while batch := list(islice(pieces, self.network.batch_size)):
            for piece, transcript in zip(batch, self._transcribe_pieces(batch), strict=True):
                parts[piece.clip].append(transcript)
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
            code = language_code(clip.language)
            names = [(clip.language or "").lower(), _WHISPER_CODES.get(code or "", code)]
            language = next((name for name in names if name in self._tokens.languages), None)
            if code and not language:
                refusal = (
                    f"{self._name} does not know {language_name(code)}. Set listen.asr_model to a model that does."
                )
                parts[number].append(Transcript(refusal=refusal))
                continue
            for samples in _speech_in(clip.samples):
                yield _Piece(number, samples, language)

    def _transcribe_pieces(self, pieces: list[_Piece]) -> list[Transcript]:
        requests = []
        for piece in pieces:
            most_tokens = min(self._tokens.most, 16 + _TOKENS_A_SECOND * len(piece.samples) // RATE)
            requests.append(DecodingRequest(log_mel(piece.samples, self._bands), piece.language, most_tokens))
        transcripts = []
        for piece, decoded in zip(pieces, decode(requests, self.network, self._tokens), strict=True):
            if refusal := why_invented(decoded, seconds=len(piece.samples) / RATE):
                transcripts.append(Transcript(refusal=refusal))
            else:
                transcripts.append(Transcript(decoded.text, _ISO_CODES.get(decoded.language, decoded.language)))
        return transcripts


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
    return Transcript(("" if language in _UNSPACED else " ").join(part.text or "" for part in spoken), language)
