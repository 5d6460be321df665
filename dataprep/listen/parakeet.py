"""Parakeet TDT as a recognizer, run by transformers. It cannot be told a language, and does not tell one."""

from typing import Any

import numpy as np

from dataprep.errors import UsageError
from dataprep.execution.gpu_queue import Device, load_on
from dataprep.execution.networks import Network
from dataprep.listen.languages import language_code, language_name, model_languages
from dataprep.listen.recognizer import Written, text_of
from dataprep.listen.records import RATE, Floats, Model, Token
from dataprep.listen.whisper.faults import LOOP, NO_SPEECH, is_loop

_MOST_STEPS = 4000  # thirty seconds are 375 frames, and a frame takes at most ten
_SHORTEST = RATE // 4  # the features are divided by their spread over time
_SIZE = 5 * RATE  # the most padding in a batch
_BYTES_A_SIZE = 100 << 20
_LARGEST_BATCH = 128


class Parakeet:
    def __init__(self, model: Model, device: Device, threads: int) -> None:
        self._name, self._languages = model.name, model_languages(model)
        self._tokens_of = load_on(device, _Tdt, model, threads)

    def why_unknown(self, language: str | None) -> str | None:
        code = language_code(language)
        if code and self._languages and code not in self._languages:
            return f"{self._name} does not know {language_name(code)}. Set listen.asr_model to a model that does."
        return None

    def write(self, pieces: list[tuple[Floats, str | None]]) -> list[Written]:
        audio = [np.pad(samples, (0, max(0, _SHORTEST - len(samples)))) for samples, _ in pieces]
        written = []
        for tokens, (_, language) in zip(self._tokens_of(audio), pieces, strict=True):
            text = text_of(tokens)
            refusal = LOOP if is_loop(text) else None if any(map(str.isalnum, text)) else NO_SPEECH
            written.append(Written([] if refusal else tokens, language_code(language), refusal))
        return written


class _Tdt(Network[Floats, list[Token]]):
    batch_size = _LARGEST_BATCH

    def __init__(self, model: Model, threads: int, device: str) -> None:
        import transformers  # late, since the workers of a GPU do without it

        from dataprep.listen.torch_setup import room_on, set_up_torch

        set_up_torch(threads)
        if not hasattr(transformers, "ParakeetForTDT"):
            raise UsageError(
                f"{model.name} needs a newer transformers than {transformers.__version__}. "
                "Install it: pip install --upgrade transformers"
            )
        self._processor: Any = transformers.ParakeetProcessor.from_pretrained(model.folder, local_files_only=True)
        network: Any = transformers.ParakeetForTDT.from_pretrained(model.folder, local_files_only=True)
        self._network = network.to(device).eval()
        self.room = room_on(device, bytes_each=_BYTES_A_SIZE)

    def size_of(self, one: Floats) -> int:
        return -(-len(one) // _SIZE)

    def run(self, batch: list[Floats]) -> list[list[Token]]:
        inputs = self._processor(batch, sampling_rate=RATE).to(self._network.device, self._network.dtype)
        output = self._network.generate(**inputs, max_new_tokens=_MOST_STEPS)
        _, timed = self._processor.decode(output.sequences, durations=output.durations, skip_special_tokens=True)
        return [[Token(part["token"], round(part["start"], 2)) for part in parts] for parts in timed]
