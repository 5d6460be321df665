"""Find the two models that tell voices apart. The `folder` of each is its one file."""

from contextlib import suppress
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path

import xxhash

from dataprep.errors import UsageError, install_hint
from dataprep.listen.models import download_files
from dataprep.listen.records import Model
from dataprep.wording import some

SEGMENTATION = "onnx-community/pyannote-segmentation-3.0@733a93b6473d019a773298e08cefa686894b1854"
RESEMBLYZER = "resemblyzer"

_SETTING = "listen.speaker_model"
_USUAL_FILES = ["*model.onnx", "voxceleb_*.onnx", "cnceleb_*.onnx"]  # not the quantized copies beside them


def fetch_voice_model(name: str) -> Model:
    """`name` is RESEMBLYZER, an ONNX file, a folder with one, or `owner/repository[/file.onnx][@revision]`."""
    for library in ("huggingface_hub", "onnxruntime", "sklearn", "torchaudio"):
        _require(library)
    if name == RESEMBLYZER:
        return Model(name, folder=str(_require(name) / "pretrained.pt"), revision=version(name))
    place = Path(name).expanduser()
    if place.exists():
        file = _only_file([place] if place.is_file() else sorted(place.rglob("*.onnx")), name)
        return Model(name, xxhash.xxh3_128_hexdigest(file.read_bytes()), str(file.absolute()))
    return _from_hub(name)


def _require(library: str) -> Path:
    package = find_spec(library)
    if package is None or package.origin is None:
        raise UsageError(f"--speakers needs {library}, of the speakers extra. {install_hint('speakers')}")
    return Path(package.origin).parent


def _from_hub(name: str) -> Model:
    from huggingface_hub import snapshot_download

    path, _, revision = name.partition("@")
    parts = path.split("/", 2)
    if len(parts) < 2 or not all(part.strip(".") for part in parts):
        raise UsageError(f"{_SETTING}: {name} is neither a file, a folder nor the name of a Hugging Face model.")
    repository, patterns = "/".join(parts[:2]), parts[2:] or _USUAL_FILES

    def files_in(folder: Path) -> list[Path]:
        return sorted({file for pattern in patterns for file in folder.rglob(pattern)})

    files = []
    with suppress(OSError, ValueError):
        folder = Path(
            snapshot_download(repository, revision=revision or None, allow_patterns=patterns, local_files_only=True)
        )
        files = files_in(folder)
    if not files:
        folder = download_files(repository, revision or None, patterns, None if name == SEGMENTATION else _SETTING)
        files = files_in(folder)
    return Model(name, revision=folder.name, folder=str(_only_file(files, name)))


def _only_file(files: list[Path], name: str) -> Path:
    if len(files) != 1:
        found = f"several: {some([file.name for file in files])}" if files else "none under a usual name"
        raise UsageError(f"{_SETTING} needs one ONNX file, and {name} has {found}. Name it, as in {name}/FILE.onnx.")
    return files[0]
