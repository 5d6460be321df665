"""Parakeet TDT as a recognizer, run by transformers. It cannot be told a language, and does not tell one."""

from typing import Any

import numpy as np
import torch
import transformers

from dataprep.errors import UsageError
from dataprep.listen.languages import language_code, language_name, model_languages
from dataprep.listen.recognizer import Written, text_of
from dataprep.listen.records import RATE, Floats, Model, Token
from dataprep.listen.torch_setup import set_up_torch
from dataprep.listen.whisper.faults import LOOP, NO_SPEECH, is_loop

_GPU_BATCH = 16
_MOST_STEPS = 4000  # thirty seconds are 375 frames, and a frame takes at most ten
_SHORTEST = RATE // 4  # the features are divided by their spread over time


class Parakeet:
    def __init__(self, model: Model, device: str, threads: int) -> None:
        set_up_torch(threads)
        if not hasattr(transformers, "ParakeetForTDT"):
            raise UsageError(
                f"{model.name} needs a newer transformers than {transformers.__version__}. "
                "Install it: pip install --upgrade transformers"
            )
        self.batch_size = 1 if device == "cpu" else _GPU_BATCH
        self._name, self._languages = model.name, model_languages(model)
        self._processor: Any = transformers.ParakeetProcessor.from_pretrained(model.folder, local_files_only=True)
        network: Any = transformers.ParakeetForTDT.from_pretrained(model.folder, local_files_only=True)
        self._network = network.to(device).eval()

    def why_unknown(self, language: str | None) -> str | None:
        code = language_code(language)
        if code and self._languages and code not in self._languages:
            return f"{self._name} does not know {language_name(code)}. Set listen.asr_model to a model that does."
        return None

    @torch.inference_mode()
    def write(self, pieces: list[tuple[Floats, str | None]]) -> list[Written]:
        audio = [np.pad(samples, (0, max(0, _SHORTEST - len(samples)))) for samples, _ in pieces]
        inputs = self._processor(audio, sampling_rate=RATE).to(self._network.device, self._network.dtype)
        output = self._network.generate(**inputs, max_new_tokens=_MOST_STEPS)
        _, timed = self._processor.decode(output.sequences, durations=output.durations, skip_special_tokens=True)
        written = []
        for parts, (_, language) in zip(timed, pieces, strict=True):
            tokens = [Token(part["token"], round(part["start"], 2)) for part in parts]
            text = text_of(tokens)
            refusal = LOOP if is_loop(text) else None if any(map(str.isalnum, text)) else NO_SPEECH
            written.append(Written([] if refusal else tokens, language_code(language), refusal))
        return written
