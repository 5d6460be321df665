"""What Whisper and Parakeet have in common: up to thirty seconds of speech in, timed text out."""

from typing import NamedTuple, Protocol

from dataprep.execution.gpu_queue import Device
from dataprep.listen.models import read_json
from dataprep.listen.records import Floats, Model, Token


class Written(NamedTuple):
    tokens: list[Token]
    language: str | None  # its ISO code, if the model was told it or tells it
    refusal: str | None = None  # why there are no tokens
    languages: dict[str, float] = {}  # the log-odds of the likeliest, whatever it was told


class Recognizer(Protocol):
    def why_unknown(self, language: str | None) -> str | None:
        """A sentence on why the model cannot write a language, if it cannot."""

    def write(self, pieces: list[tuple[Floats, str | None]]) -> list[Written]:
        """Each piece has its samples, and its language if that is known."""


def load_recognizer(model: Model, device: Device, threads: int, *, is_timed: bool = True) -> Recognizer:
    if read_json(model.folder, "config.json").get("model_type") == "whisper":
        from dataprep.listen.whisper.recognizer import Whisper

        return Whisper(model, device, threads, is_timed=is_timed)
    from dataprep.listen.parakeet import Parakeet

    return Parakeet(model, device, threads)


def text_of(tokens: list[Token]) -> str:
    return "".join(token.text for token in tokens).strip()
