"""Batched features. A clip's frames do not depend on what it is batched with, since its edges see only zeros."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from dataprep.errors import install_hint, torchaudio_hint

_LOG_FLOOR = 1e-10


class STFT(nn.Module):
    """The short-time Fourier transform of a batch, with a Hann window.

    Args:
        n_fft: The window's length in samples.
        hop_length: The samples from one frame to the next.

    Example:
        >>> spectra, frames = dataprep.STFT(n_fft=512, hop_length=128)(batch["audio"], batch["lengths"])
    """

    window: Tensor

    def __init__(self, n_fft: int = 1024, hop_length: int = 256) -> None:
        super().__init__()
        self.n_fft = n_fft
        self.hop_length = hop_length
        self.register_buffer("window", torch.hann_window(n_fft), persistent=False)

    def forward(self, audio: Tensor, lengths: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Return (batch, 2, frequency, frames), and each clip's number of frames. Frames after that are zero.

        The second axis holds the real and the imaginary part. With several channels, it holds both for each in turn.

        Args:
            audio: (batch, channels, time) or (batch, time).
            lengths: Each clip's true number of samples. By default, there is no padding.
        """
        return _without_padding(self._compute, audio, lengths, n_fft=self.n_fft, hop_length=self.hop_length)

    def _compute(self, audio: Tensor) -> Tensor:
        spectra = torch.stft(
            audio.flatten(0, 1),
            n_fft=self.n_fft,
            hop_length=self.hop_length,
            window=self.window.to(audio),
            pad_mode="constant",
            return_complex=True,
        )
        parts = torch.view_as_real(spectra).movedim(-1, 1)
        return parts.reshape(len(audio), -1, *spectra.shape[1:])


class LogMel(nn.Module):
    """The natural log of a batch's mel power, on Slaney's scale.

    Args:
        sample_rate: The audio's rate.
        n_mels: The number of bands.
        n_fft: The window's length in samples. By default, 25 ms.
        hop_length: The samples from one frame to the next. By default, 10 ms.

    Example:
        >>> mels, frames = dataprep.LogMel(16000, n_mels=80)(batch["audio"], batch["lengths"])
    """

    def __init__(
        self, sample_rate: int = 16000, n_mels: int = 80, n_fft: int | None = None, hop_length: int | None = None
    ) -> None:
        super().__init__()
        self.sample_rate = sample_rate
        self.n_fft = n_fft or sample_rate // 40
        self.hop_length = hop_length or sample_rate // 100
        self.mel = _torchaudio().transforms.MelSpectrogram(
            sample_rate=sample_rate,
            n_fft=self.n_fft,
            hop_length=self.hop_length,
            n_mels=n_mels,
            pad_mode="constant",
            mel_scale="slaney",
            norm="slaney",
        )

    def forward(self, audio: Tensor, lengths: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Return (batch, mels, frames), and each clip's number of frames. Frames after that are zero.

        Several channels are stacked along the mel axis.

        Args:
            audio: (batch, channels, time) or (batch, time).
            lengths: Each clip's true number of samples. By default, there is no padding.
        """
        return _without_padding(self._compute, audio, lengths, n_fft=self.n_fft, hop_length=self.hop_length)

    def _compute(self, audio: Tensor) -> Tensor:
        power: Tensor = self.mel.to(audio)(audio)
        return power.flatten(1, 2).clamp(min=_LOG_FLOOR).log()


def _without_padding(
    compute: Callable[[Tensor], Tensor], audio: Tensor, lengths: Tensor | None, *, n_fft: int, hop_length: int
) -> tuple[Tensor, Tensor]:
    """Call `compute` with the audio's padding set to zero, and set the padding of its result to zero too."""
    if audio.ndim == 2:
        audio = audio[:, None]
    if audio.ndim != 3:
        raise ValueError(f"audio must have the shape (batch, channels, time), not {tuple(audio.shape)}")
    if lengths is None:
        lengths = torch.full((len(audio),), audio.shape[-1])
    lengths = lengths.to(audio.device)

    features = compute(_zero_after(lengths, audio.float()))
    frames = (lengths - n_fft % 2) // hop_length + 1
    return _zero_after(frames, features), frames


def _zero_after(ends: Tensor, batch: Tensor) -> Tensor:
    places = torch.arange(batch.shape[-1], device=batch.device)
    ends = ends.view(-1, *[1] * (batch.ndim - 1))
    return batch.masked_fill(places >= ends, 0)


def _torchaudio() -> Any:
    try:
        import torchaudio
    except ModuleNotFoundError as error:
        raise ImportError(f"log-mel features need torchaudio. {install_hint('torch')}") from error
    except (ImportError, OSError) as error:
        raise ImportError(torchaudio_hint(torch.__version__, error)) from error
    return torchaudio
