"""Train a tiny denoiser on the CPU. The dataset's first track is noisy, and it has another called `clean`.

python examples/train_denoiser.py prepared-pairs runs/denoiser
"""

import argparse
from itertools import chain, islice, repeat
from pathlib import Path

import torch
from torch import Tensor, nn

import dataprep
from dataprep import augment

WINDOW = 512
BINS = WINDOW // 2 + 1


class Denoiser(nn.Module):
    """Predicts how much to keep of each point of the spectrogram."""

    def __init__(self, width: int = 64) -> None:
        super().__init__()
        self.window = nn.Parameter(torch.hann_window(WINDOW), requires_grad=False)
        self.mask = nn.Sequential(
            nn.Conv1d(BINS, width, 3, padding=1),
            nn.ReLU(),
            nn.Conv1d(width, width, 3, padding=1),
            nn.ReLU(),
            nn.Conv1d(width, BINS, 1),
            nn.Sigmoid(),
        )

    def forward(self, audio: Tensor) -> Tensor:
        spectra = torch.stft(audio.flatten(0, 1), WINDOW, window=self.window, return_complex=True)
        levels = (spectra.abs() + 1e-4).log()
        kept = spectra * self.mask(levels - levels.mean(dim=(1, 2), keepdim=True))
        return torch.istft(kept, WINDOW, window=self.window, length=audio.shape[-1]).view_as(audio)


def error_db(estimate: Tensor, clean: Tensor) -> Tensor:
    """The error's power over that of the clean track. Lower is better."""
    return 10 * torch.log10((estimate - clean).square().sum() / clean.square().sum())


def train(data: Path, run: Path, steps: int) -> list[float]:
    """Returns the loss of each step."""
    torch.manual_seed(0)
    changes = [augment.Speed(0.9, 1.0, 1.1), augment.Gain()]  # both change the two tracks alike
    loader = dataprep.make_loader(data, split="train", batch_size=8, crop_seconds=1, augment=changes)
    model = Denoiser()
    optimizer = torch.optim.AdamW(model.mask.parameters(), lr=2e-3)
    losses = []
    for step, batch in enumerate(islice(chain.from_iterable(repeat(loader)), steps), start=1):
        noisy, clean = batch["audio"], batch["tracks"]["clean"]
        loss = error_db(model(noisy), clean)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        if step in (1, steps) or step % 50 == 0:
            print(f"step {step}: the error is {losses[-1]:.1f} dB, and {error_db(noisy, clean):.1f} dB untreated")
    run.mkdir(parents=True, exist_ok=True)
    torch.save(model.state_dict(), run / "denoiser.pt")
    return losses


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("run", type=Path)
    parser.add_argument("--steps", type=int, default=300)
    arguments = parser.parse_args()
    train(arguments.data, arguments.run, arguments.steps)
