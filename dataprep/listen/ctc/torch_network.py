"""Any CTC model, run by transformers."""

from typing import Any

import numpy as np
import torch
import transformers

from dataprep.listen.records import RATE, Floats, Model
from dataprep.listen.torch_setup import set_up_torch


class TorchCtc:
    def __init__(self, model: Model, device: str, threads: int) -> None:
        set_up_torch(threads)
        options: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
        self._features = transformers.AutoFeatureExtractor.from_pretrained(model.folder, **options)
        network = transformers.AutoModelForCTC.from_pretrained(model.folder, dtype=torch.float32, **options)
        self._network = network.to(device).eval()
        self._device = device
        # Each family's config gives its stride in another way, so measure it.
        short, long = (len(self._run([np.zeros(length, np.float32)])[0]) for length in (10240, 20480))
        self.stride = round(10240 / (long - short))

    def logits(self, batch: list[Floats]) -> list[Floats]:
        longest = max(map(len, batch))
        outputs = self._run(batch)
        padding = [(longest - len(samples)) // self.stride for samples in batch]
        return [output[: len(output) - extra] for output, extra in zip(outputs, padding, strict=True)]

    def _run(self, batch: list[Floats]) -> Floats:
        inputs = self._features(batch, sampling_rate=RATE, padding="longest", return_tensors="pt").to(self._device)
        with torch.inference_mode():
            logits: Floats = self._network(**inputs).logits.cpu().numpy()
        return logits
