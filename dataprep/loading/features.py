"""Batched features. A clip's frames do not depend on what it is batched with, since its edges see only zeros."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from dataprep.errors import install_hint

_LOG_FLOOR = 1e-10


def _framewise(
    compute: Callable[[Tensor], Tensor], audio: Tensor, lengths: Tensor | None, n_fft: int, hop: int
) -> tuple[Tensor, Tensor]:
    audio = audio[:, None] if audio.ndim == 2 else audio
    if audio.ndim != 3:
        raise ValueError(f"audio must have the shape (batch, channels, time), not {tuple(audio.shape)}")
    lengths = torch.full((len(audio),), audio.shape[-1]) if lengths is None else lengths
    lengths = lengths.to(audio.device)

    def beyond(ends: Tensor, size: int, dimensions: int) -> Tensor:
        return torch.arange(size, device=audio.device) >= ends.view(-1, *[1] * (dimensions - 1))

    features = compute(audio.float().masked_fill(beyond(lengths, audio.shape[-1], 3), 0))
    frames = (lengths - n_fft % 2) // hop + 1
    return features.masked_fill(beyond(frames, features.shape[-1], features.ndim), 0), frames


class STFT(nn.Module):
    """Returns (batch, 2, frequency, frames), the real and the imaginary part, and each clip's number of frames.

    With several channels the second axis holds both parts of each in turn. Frames beyond a clip's end are zero.
    """

    window: Tensor

    def __init__(self, n_fft: int = 1024, hop_length: int = 256) -> None:
        super().__init__()
        self.n_fft, self.hop_length = n_fft, hop_length
        self.register_buffer("window", torch.hann_window(n_fft), persistent=False)

    def forward(self, audio: Tensor, lengths: Tensor | None = None) -> tuple[Tensor, Tensor]:
        def compute(audio: Tensor) -> Tensor:
            window = self.window.to(audio)
            spectra = torch.stft(
                audio.flatten(0, 1),
                self.n_fft,
                self.hop_length,
                window=window,
                pad_mode="constant",
                return_complex=True,
            )
            return torch.view_as_real(spectra).movedim(-1, 1).reshape(len(audio), -1, *spectra.shape[1:])

        return _framewise(compute, audio, lengths, self.n_fft, self.hop_length)


class LogMel(nn.Module):
    """Returns (batch, mels, frames), the natural log of the mel power, and each clip's number of frames.

    Windows default to 25 ms and hops to 10 ms. Several channels are stacked along the mel axis.
    """

    def __init__(
        self, sample_rate: int = 16000, n_mels: int = 80, n_fft: int | None = None, hop_length: int | None = None
    ) -> None:
        super().__init__()
        self.sample_rate = sample_rate
        self.n_fft, self.hop_length = n_fft or sample_rate // 40, hop_length or sample_rate // 100
        self.mel = _torchaudio().transforms.MelSpectrogram(
            sample_rate,
            self.n_fft,
            hop_length=self.hop_length,
            n_mels=n_mels,
            pad_mode="constant",
            mel_scale="slaney",
            norm="slaney",
        )

    def forward(self, audio: Tensor, lengths: Tensor | None = None) -> tuple[Tensor, Tensor]:
        def compute(audio: Tensor) -> Tensor:
            power: Tensor = self.mel.to(audio)(audio)
            return power.flatten(1, 2).clamp(min=_LOG_FLOOR).log()

        return _framewise(compute, audio, lengths, self.n_fft, self.hop_length)


def _torchaudio() -> Any:
    try:
        import torchaudio
    except ModuleNotFoundError as error:
        raise ImportError(f"log-mel features need torchaudio. {install_hint('torch')}") from error
    except (ImportError, OSError) as error:
        raise ImportError(
            f"torchaudio does not load beside torch {torch.__version__}: {error}. "
            "Install both from the same index: PyPI's torchaudio does not work with a CPU-only build of torch."
        ) from error
    return torchaudio
