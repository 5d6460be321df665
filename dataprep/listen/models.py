"""Find a model's files."""

import json
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import xxhash

from dataprep.errors import DataprepError, UsageError, install_hint
from dataprep.listen.records import Model
from dataprep.logs import log

Kind = Literal["ctc", "asr", "whisper"]

_LIBRARIES = "huggingface_hub transformers torch onnx onnxruntime iso639 py3langid anyascii rapidfuzz".split()
_TYPES = {"asr": ("whisper", "parakeet_tdt"), "whisper": ("whisper",)}
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")  # in order of preference
_SMALL_FILES = """README.md added_tokens.json config.json generation_config.json merges.txt normalizer.json
    preprocessor_config.json processor_config.json special_tokens_map.json tokenizer.json tokenizer_config.json
    vocab.json model.safetensors.index.json pytorch_model.bin.index.json""".split()
_EXAMPLES = {
    "ctc": "a CTC model, such as facebook/wav2vec2-base-960h",
    "asr": "a Whisper model, such as openai/whisper-small, or nvidia/parakeet-tdt-0.6b-v3",
    "whisper": "a Whisper model, such as openai/whisper-small",
}


def fetch_model(name: str, kind: Kind, setting: str) -> Model:
    """Find a model in a folder or the Hugging Face cache, and download it only if it is in neither.

    `name` is a folder, a name on the hub, or `name@revision`. `kind` is what the model must be, and `setting` is the
    key that errors tell the user to change. No code is ever downloaded.

        model = fetch_model("facebook/wav2vec2-base-960h", "ctc", "listen.ctc_model")
    """
    require_libraries(setting)
    folder = Path(name).expanduser()
    is_local = folder.is_dir()
    if not is_local:
        folder = _cached(name, kind, setting) or _download(name, kind, setting)
    _require_kind(folder, name, kind, setting)
    if not weight_files(folder):
        raise UsageError(f"{setting}: {name} has no weights. It needs {' or '.join(_WEIGHTS)}.")
    return Model(name, revision=_content_hash(folder) if is_local else folder.name, folder=str(folder.absolute()))


def require_libraries(setting: str) -> None:
    for library in _LIBRARIES:
        if find_spec(library) is None:
            raise UsageError(f"the model in {setting} needs {library}, of the listen extra. {install_hint('listen')}")


def is_at_hand(name: str, kind: Kind, setting: str) -> bool:
    """Whether `fetch_model` would download no weights."""
    return Path(name).expanduser().is_dir() or _cached(name, kind, setting) is not None


def is_whisper(model: Model) -> bool:
    """A model that has not been fetched is known by its name alone."""
    config = read_json(model.folder, "config.json") if model.folder else {}
    return config.get("model_type") == "whisper" if config else "parakeet" not in model.name.lower()


def read_json(folder: str | Path, name: str) -> dict[str, Any]:
    """One of a model's JSON files, or an empty dict if it has none of that name."""
    path = Path(folder, name)
    if not path.exists():
        return {}
    try:
        return dict(json.loads(path.read_bytes()))
    except (ValueError, TypeError) as error:
        raise DataprepError(f"{path} is damaged ({error}). Delete the model's folder and fetch it again.") from None


def feature_settings(folder: str | Path) -> dict[str, Any]:
    """How the model wants its audio. transformers 5 saves this inside the processor's file."""
    nested = read_json(folder, "processor_config.json").get("feature_extractor")
    return nested or read_json(folder, "preprocessor_config.json")


def weight_files(folder: Path) -> list[Path]:
    """The model's weights, or nothing if a part of them is missing."""
    for name in _WEIGHTS:
        paths = [folder / part for part in _parts(folder, name)]
        if all(path.exists() for path in paths):
            return paths
    return []


def _parts(folder: Path, weights: str) -> list[str]:
    index = read_json(folder, f"{weights}.index.json")
    return sorted(set(index["weight_map"].values())) if index else [weights]


def _cached(name: str, kind: Kind, setting: str) -> Path | None:
    from huggingface_hub import try_to_load_from_cache
    from huggingface_hub.utils import validate_repo_id  # type: ignore[attr-defined]

    repository, _, revision = name.partition("@")
    try:
        validate_repo_id(repository)
    except ValueError:
        raise UsageError(f"{setting}: {name} is neither a folder nor the name of a Hugging Face model.") from None
    config = try_to_load_from_cache(repository, "config.json", revision=revision or None)
    if not isinstance(config, str):
        return None
    folder = Path(config).parent
    has_tokens = (folder / "vocab.json").exists() or (folder / "tokenizer.json").exists()
    if not has_tokens or not weight_files(folder):
        return None
    # transformers downloads no card, but that says which languages the model knows.
    needs_card = read_json(folder, "config.json").get("model_type") != "whisper"
    if needs_card and try_to_load_from_cache(repository, "README.md", revision=folder.name) is None:
        with suppress(DataprepError):
            download_files(repository, folder.name, ["README.md"], setting)
    return folder


def _download(name: str, kind: Kind, setting: str) -> Path:
    repository, _, revision = name.partition("@")
    folder = download_files(repository, revision or None, _SMALL_FILES, setting)
    _require_kind(folder, name, kind, setting)
    log.info("Downloading %s, which is needed only once.", name)
    # The weights come last, so a folder that has them is whole.
    for weights in _WEIGHTS:
        if not weight_files(folder):
            download_files(repository, folder.name, _parts(folder, weights), setting)
    return folder


def download_files(repository: str, revision: str | None, names: list[str], setting: str | None) -> Path:
    """`setting` is the one that names the model, if any does."""
    from huggingface_hub import HfApi, snapshot_download

    try:
        # Asked first because snapshot_download hides a lost network when part of the model is cached.
        HfApi().model_info(repository, revision=revision, timeout=10)
        return Path(snapshot_download(repository, revision=revision, allow_patterns=names))
    except Exception as error:  # each version of the client has its own errors for the network
        status = getattr(getattr(error, "response", None), "status_code", None)
        if setting and status in (401, 403, 404):
            raise UsageError(
                f"{setting}: {repository} is not a folder, and Hugging Face has no such model that you may read "
                f"(HTTP {status}). Check the name, or run `hf auth login` if the model is private."
            ) from None
        cause = str(error).strip().partition("\n")[0].rstrip(".") or type(error).__name__
        other_way = f"set {setting} to a folder that holds the model" if setting else "copy a cache that has it"
        raise DataprepError(
            f"{repository} is not in the Hugging Face cache, and could not be downloaded ({cause}). "
            f"Run once with a network, or {other_way}."
        ) from None


def _require_kind(folder: Path, name: str, kind: Kind, setting: str) -> None:
    config = read_json(folder, "config.json")
    architecture = (config.get("architectures") or [""])[0]
    tokenizer = read_json(folder, "tokenizer_config.json").get("tokenizer_class") or ""
    if not config:
        fault = "has no config.json"
    elif not (architecture.endswith("ForCTC") if kind == "ctc" else config.get("model_type") in _TYPES[kind]):
        fault = f"is a {architecture or config.get('model_type') or 'model of no known kind'}"
    elif "AutoModelForCTC" in config.get("auto_map", {}):
        fault = "needs code of its own, which dataprep does not run"
    elif "Phoneme" in tokenizer:
        fault = "hears phonemes, not letters"
    elif not any((folder / tokens).exists() for tokens in ("vocab.json", "tokenizer.json")):
        fault = "has neither vocab.json nor tokenizer.json"
    elif feature_settings(folder).get("sampling_rate", 16000) != 16000:
        fault = "does not take 16 kHz audio"
    else:
        return
    raise UsageError(f"{setting}: {name} {fault}. Name {_EXAMPLES[kind]}.")


def _content_hash(folder: Path) -> str:
    digest = xxhash.xxh3_128()
    for path in [*(folder / name for name in _SMALL_FILES), *weight_files(folder)]:
        if path.exists():
            digest.update(path.name.encode())
            with path.open("rb") as file:
                while block := file.read(1 << 22):
                    digest.update(block)
    return digest.hexdigest()
