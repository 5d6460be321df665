"""Turn a folder of recordings into training data."""

from importlib import import_module

TYPE_CHECKING = False  # importing typing would slow `dataprep --help`
if TYPE_CHECKING:
    from dataprep.audio.io import load_audio, save_audio
    from dataprep.audio.records import Audio
    from dataprep.corpus.discover import find_audio_files
    from dataprep.dataset.stage import stage
    from dataprep.dataset.table import read_manifest
    from dataprep.engine.run import prepare
    from dataprep.errors import DataprepError
    from dataprep.export.run import export_dataset
    from dataprep.loading.collate import collate
    from dataprep.loading.dataset import AudioDataset
    from dataprep.loading.features import STFT, LogMel
    from dataprep.loading.make import make_loader
    from dataprep.loading.statistics import feature_stats
    from dataprep.loading.vocabulary import Vocabulary
    from dataprep.stages.clip import Clip
    from dataprep.stages.interface import Array, Pass
    from dataprep.text.normalize import normalize_text

__version__ = "0.3.0"

__all__ = [
    "STFT",
    "Array",
    "Audio",
    "AudioDataset",
    "Clip",
    "DataprepError",
    "LogMel",
    "Pass",
    "Vocabulary",
    "collate",
    "export_dataset",
    "feature_stats",
    "find_audio_files",
    "load_audio",
    "make_loader",
    "normalize_text",
    "prepare",
    "read_manifest",
    "save_audio",
    "stage",
]

# Each name is imported on first use, so that preparing never pays for torch or pandas.
_MODULES = {
    "Array": "stages.interface",
    "Audio": "audio.records",
    "AudioDataset": "loading.dataset",
    "Clip": "stages.clip",
    "DataprepError": "errors",
    "LogMel": "loading.features",
    "Pass": "stages.interface",
    "STFT": "loading.features",
    "Vocabulary": "loading.vocabulary",
    "collate": "loading.collate",
    "export_dataset": "export.run",
    "feature_stats": "loading.statistics",
    "find_audio_files": "corpus.discover",
    "load_audio": "audio.io",
    "make_loader": "loading.make",
    "normalize_text": "text.normalize",
    "prepare": "engine.run",
    "read_manifest": "dataset.table",
    "save_audio": "audio.io",
    "stage": "dataset.stage",
}


def __getattr__(name: str) -> object:
    if name in ("augment", "training"):
        return import_module(f"dataprep.{name}")
    if name not in _MODULES:
        raise AttributeError(f"module 'dataprep' has no attribute {name!r}")
    return getattr(import_module(f"dataprep.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
