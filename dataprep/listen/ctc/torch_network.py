"""Any CTC model, run by transformers."""

from typing import Any

import numpy as np
import torch
import transformers

from dataprep.execution.networks import Network
from dataprep.listen.records import RATE, Floats, Model
from dataprep.listen.torch_setup import room_on, set_up_torch

_BYTES_A_SAMPLE = 2000  # the first convolution of wav2vec 2.0 takes the most
_LARGEST_BATCH = 128


class TorchCtc(Network[Floats, Floats]):
    batch_size = _LARGEST_BATCH

    def __init__(self, model: Model, threads: int, device: str) -> None:
        set_up_torch(threads)
        options: dict[str, Any] = {"local_files_only": True, "trust_remote_code": False}
        self._features = transformers.AutoFeatureExtractor.from_pretrained(model.folder, **options)
        network = transformers.AutoModelForCTC.from_pretrained(model.folder, dtype=torch.float32, **options)
        self._network = network.to(device).eval()
        self._device = device
        self._in_halves = device != "cpu"
        self.room = room_on(device, bytes_each=_BYTES_A_SAMPLE)

    def size_of(self, one: Floats) -> int:
        return len(one)

    @torch.inference_mode()
    def run(self, batch: list[Floats]) -> list[Floats]:
        inputs = self._features(batch, sampling_rate=RATE, padding="longest", return_tensors="pt").to(self._device)
        with torch.autocast("cuda", torch.float16, enabled=self._in_halves):
            logits: Floats = self._network(**inputs).logits.float().cpu().numpy()
        if self._in_halves and not np.isfinite(logits).all():  # some models overflow in half precision
            self._in_halves = False
            return self.run(batch)
        return list(logits)
