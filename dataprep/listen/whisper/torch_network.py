"""Any Whisper model, run by transformers. Only tokens and their probabilities leave the GPU at each step."""

import copy
import inspect
from functools import partial
from typing import Any

import numpy as np
import torch
import transformers

from dataprep.listen.records import Floats, Model
from dataprep.listen.torch_setup import room_on, set_up_torch
from dataprep.listen.whisper.decoding import Heads
from dataprep.listen.whisper.features import FRAMES
from dataprep.listen.whisper.tokens import Tokens

_LARGEST_BATCH = 256
_ENCODER_COPIES = 16  # of a window's frames that the encoder holds at once; the decoder has two for each layer


class TorchWhisper:
    def __init__(self, model: Model, tokens: Tokens, heads: Heads, threads: int, device: str) -> None:
        set_up_torch(threads)
        self._device = device
        self._dtype = torch.float32 if device == "cpu" else torch.float16
        whisper: Any = transformers.WhisperForConditionalGeneration.from_pretrained(
            model.folder, dtype=self._dtype, local_files_only=True
        )
        self._whisper = whisper.to(device).eval()
        self._start_token = tokens.start
        self._never, self._never_first = (
            torch.tensor(ids, device=device) for ids in (tokens.never, tokens.never_first)
        )
        self._audio: torch.Tensor | None = None
        self._text: Any = None
        self._watch(heads)
        # transformers renamed it during version 5.
        self._cache_name = "cache" if "cache" in inspect.signature(whisper.forward).parameters else "past_key_values"
        config = whisper.config
        copies = _ENCODER_COPIES + 2 * config.decoder_layers
        self.batch_size = min(_LARGEST_BATCH, room_on(device, bytes_each=copies * FRAMES * config.d_model))

    def _watch(self, heads: Heads) -> None:
        """Only the plain kind of attention tells its weights, so the other layers keep the fast kind."""

        def keep(numbers: list[int], _layer: Any, _inputs: Any, output: tuple[torch.Tensor, ...]) -> None:
            self._looks[-1].append(output[1][:, numbers, -1])

        plain = copy.deepcopy(self._whisper.config)
        plain._attn_implementation = "eager"
        for number, layer in enumerate(self._whisper.model.decoder.layers):
            if numbers := [head for its_layer, head in heads if its_layer == number]:
                layer.encoder_attn.config = plain
                layer.encoder_attn.register_forward_hook(partial(keep, numbers))

    def shortens(self, features: Floats) -> bool:
        return False

    @torch.inference_mode()
    def encode(self, features: list[Floats]) -> list[torch.Tensor]:
        self._audio = self._text = None  # the last batch's memory
        lengths = [one.shape[1] for one in features]
        joined = torch.from_numpy(np.concatenate([one.T for one in features])).to(self._device, self._dtype)
        ends = torch.tensor(lengths, device=self._device).cumsum(0)[:, None]
        starts = ends - torch.tensor(lengths, device=self._device)[:, None]
        frames = torch.minimum(starts + torch.arange(FRAMES, device=self._device), ends - 1)  # the last is silence
        return list(self._whisper.model.encoder(joined[frames].transpose(1, 2)).last_hidden_state)

    @torch.inference_mode()
    def start(self, encodings: list[torch.Tensor]) -> Floats:
        self._audio, self._text = torch.stack(encodings), None
        self._looks: list[list[torch.Tensor]] = []
        return _as_floats(self._next([[self._start_token]] * len(encodings)).log_softmax(dim=1))

    @torch.inference_mode()
    def step(self, tokens: list[list[int]], *, is_first: bool) -> tuple[list[int], list[float]]:
        logits = self._next(tokens).index_fill_(1, self._never_first if is_first else self._never, -torch.inf)
        log_probabilities, best = logits.log_softmax(dim=1).max(dim=1)
        return best.tolist(), log_probabilities.tolist()

    def looks(self) -> Floats:
        return _as_floats(torch.stack([torch.cat(of_step, dim=1) for of_step in self._looks[1:]], dim=1))

    @torch.inference_mode()
    def likelihoods(self, encodings: list[torch.Tensor], texts: list[list[int]]) -> list[Floats]:
        self._audio = self._text = None
        longest = max(map(len, texts))
        ids = torch.tensor([text + [0] * (longest - len(text)) for text in texts], device=self._device)
        states = self._whisper.model.decoder(ids[:, :-1], encoder_hidden_states=torch.stack(encodings), use_cache=False)
        found = []
        for text, own_states, own_ids in zip(texts, states.last_hidden_state, ids, strict=True):
            logits = self._whisper.proj_out(own_states[: len(text) - 1]).float()  # a whole batch's would take gigabytes
            found.append(logits.log_softmax(dim=1).gather(1, own_ids[1 : len(text), None])[:, 0])
        return np.split(_as_floats(torch.cat(found)), np.cumsum([len(one) for one in found])[:-1])

    def _next(self, tokens: list[list[int]]) -> torch.Tensor:
        self._looks.append([])
        ids, memory = torch.tensor(tokens, device=self._device), {self._cache_name: self._text}
        output = self._whisper(encoder_outputs=(self._audio,), decoder_input_ids=ids, use_cache=True, **memory)
        self._text = output[self._cache_name]
        logits: torch.Tensor = output.logits[:, -1].float()
        return logits


def _as_floats(tensor: torch.Tensor) -> Floats:
    floats: Floats = tensor.float().cpu().numpy()
    return floats
