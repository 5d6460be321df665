"""Any Whisper model, run by transformers."""

import copy
import inspect
from typing import Any

import numpy as np
import torch
import transformers

from dataprep.listen.records import Floats, Model
from dataprep.listen.torch_setup import set_up_torch

_GPU_BATCH = 16


class TorchWhisper:
    def __init__(self, model: Model, device: str, threads: int) -> None:
        set_up_torch(threads)
        self.batch_size = 1 if device == "cpu" else _GPU_BATCH
        self._device = device
        self._dtype = torch.float32 if device == "cpu" else torch.float16
        whisper: Any = transformers.WhisperForConditionalGeneration.from_pretrained(
            model.folder, dtype=self._dtype, local_files_only=True
        )
        self._whisper = whisper.to(device).eval()
        # Only the plain kind of attention tells its weights. The encoder keeps the fast kind.
        decoder_config = copy.deepcopy(whisper.config)
        decoder_config._attn_implementation = "eager"
        for layer in whisper.model.decoder.layers:
            layer.encoder_attn.config = decoder_config
            layer.encoder_attn.register_forward_hook(lambda _, __, output: self._attention.append(output[1]))
        # transformers renamed it during version 5.
        self._cache_name = "cache" if "cache" in inspect.signature(whisper.forward).parameters else "past_key_values"

    @torch.inference_mode()
    def start(self, features: list[Floats]) -> None:
        spectrograms = torch.from_numpy(np.stack(features)).to(self._device, self._dtype)
        self._audio = self._whisper.model.encoder(spectrograms)
        self._text = None

    @torch.inference_mode()
    def step(self, tokens: list[int]) -> Floats:
        inputs = torch.tensor(tokens, device=self._device)[:, None]
        self._attention: list[torch.Tensor] = []
        memory = {self._cache_name: self._text}
        output = self._whisper(encoder_outputs=self._audio, decoder_input_ids=inputs, use_cache=True, **memory)
        self._text = output[self._cache_name]
        logits: Floats = output.logits[:, -1].float().cpu().numpy()
        return logits

    @torch.inference_mode()
    def read(self, tokens: list[int]) -> Floats:
        inputs = torch.tensor([tokens], device=self._device)
        self._attention = []
        output = self._whisper(encoder_outputs=self._audio, decoder_input_ids=inputs, use_cache=False)
        logits: Floats = output.logits[0].float().cpu().numpy()
        return logits

    def attention(self) -> Floats:
        attention: Floats = torch.stack(self._attention, dim=1)[:, :, :, -1].float().cpu().numpy()
        return attention
