"""Turn speech into a vector of unit length. Those of one voice point alike, and those of two are near right angles."""

from collections.abc import Callable
from importlib.resources import files

import numpy as np
import torch

from dataprep.audio.onnx_session import open_session
from dataprep.errors import UsageError, torchaudio_hint
from dataprep.listen.records import RATE, Floats, Model
from dataprep.listen.voices.clustering import Encoder, unit
from dataprep.listen.voices.models import RESEMBLYZER

try:
    import torchaudio
except (ImportError, OSError) as error:
    raise UsageError(torchaudio_hint(torch.__version__, error)) from None

_LEVEL = 10 ** (-22 / 20)  # Resemblyzer hears a louder voice as another one
_PART_FRAMES = 160  # it was trained on 1.6 s
_FEWEST_SAMPLES = 25_600  # less is repeated, since all single words would sound like one voice


def load_encoder(model: Model) -> Encoder:
    torch.set_num_threads(1)  # each core has a worker of its own
    embed = _resemblyzer(model) if model.name == RESEMBLYZER else _on_filterbanks(model)

    @torch.inference_mode()
    def encode(speech: Floats) -> Floats:
        speech = np.resize(speech, max(len(speech), _FEWEST_SAMPLES))
        return unit(embed(torch.from_numpy(speech * np.float32(_LEVEL / max(float(speech.std()), 1e-6)))))

    return encode


def _resemblyzer(model: Model) -> Callable[[torch.Tensor], Floats]:
    """Only its weights are read. The package itself cannot be imported beside a current setuptools."""
    lstm, linear = torch.nn.LSTM(40, 256, num_layers=3, batch_first=True), torch.nn.Linear(256, 256)
    weights = torch.load(model.folder, map_location="cpu", weights_only=True)["model_state"]
    layers = torch.nn.ModuleDict({"lstm": lstm, "linear": linear})
    layers.load_state_dict({name: weights[name] for name in layers.state_dict()})
    spectrogram = torchaudio.transforms.MelSpectrogram(
        RATE, n_fft=400, hop_length=160, n_mels=40, norm="slaney", mel_scale="slaney", pad_mode="constant"
    )
    # Its vectors are never negative, so any two voices are much alike until what all share is taken off.
    average_voice = np.loadtxt(str(files(__package__) / "average_voice.txt"), np.float32).ravel()

    def embed(speech: torch.Tensor) -> Floats:
        frames = spectrogram(speech).T
        spare = max(len(frames) - _PART_FRAMES, 0)
        starts = np.linspace(0, spare, round(spare / (_PART_FRAMES // 2)) + 1, dtype=int)
        _, (hidden, _) = lstm(torch.stack([frames[start : start + _PART_FRAMES] for start in starts]))
        return unit(unit(linear(hidden[-1]).relu().numpy()).mean(axis=0)) - average_voice

    return embed


def _on_filterbanks(model: Model) -> Callable[[torch.Tensor], Floats]:
    """As WeSpeaker and 3D-Speaker export their models."""
    remedy = "Name a speaker model of WeSpeaker or 3D-Speaker."
    try:
        session = open_session(model.folder)
    except Exception as error:  # ONNX Runtime's errors have no common base
        raise UsageError(f"listen.speaker_model: {model.name} is no ONNX model ({error}). {remedy}") from None
    inputs = session.get_inputs()
    if [one.shape[2:] for one in inputs] != [[80]]:
        raise UsageError(f"listen.speaker_model: {model.name} does not take frames of 80 filterbanks. {remedy}")

    def embed(speech: torch.Tensor) -> Floats:
        frames = torchaudio.compliance.kaldi.fbank(speech[None] * 32768, num_mel_bins=80)
        return np.ravel(session.run(None, {inputs[0].name: (frames - frames.mean(dim=0))[None].numpy()})[0])

    return embed
