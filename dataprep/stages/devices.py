"""Where a stage runs its model, and the record of that for dataset.json."""

import re
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, packages_distributions, requires, version
from pathlib import Path

import msgspec

from dataprep.dataset.manifest import STATE
from dataprep.execution.cpus import workers_within_memory
from dataprep.execution.gpus import Gpu, choose_gpus
from dataprep.execution.tasks import make_key
from dataprep.files import atomic_write
from dataprep.listen.models import weight_files

_BYTES_BESIDE_WEIGHTS = 600 << 20
_ENGINES = ("torch", "onnxruntime")  # named even where a pass reaches them only through another library


class ModelHost:
    """`identity` stands for the model, and `libraries` are the modules that run it."""

    def __init__(self, device: str, out: Path, *, identity: str, libraries: Iterable[str], folder: str = "") -> None:
        """Give the `folder` of its weights where it is known, so that no more workers start than fit in memory."""
        self._device = device
        self._weights = folder
        self._libraries = list(libraries)
        self._folder = out / STATE / "devices"
        self._prefix = make_key(identity)[:16]

    def settle(self, jobs: int) -> tuple[list[Gpu], int]:
        """The GPUs to use, if any, and the number of workers. It may take seconds."""
        gpus = choose_gpus(self._device)
        for device in {f"cuda ({gpu.name})" if gpu.name else "cuda" for gpu in gpus} or {"cpu"}:
            self._note({"device": device, **_versions(self._libraries)})
        weights = weight_files(Path(self._weights)) if self._weights and not gpus else []
        bytes_each = sum(path.stat().st_size for path in weights) + _BYTES_BESIDE_WEIGHTS
        return gpus, max(workers_within_memory(jobs, bytes_each), len(gpus))

    def provenance(self) -> list[dict[str, str]]:
        """The task that publishes may be on another node, with other libraries and no GPU."""
        found = []
        for path in self._folder.glob(f"{self._prefix}-*.json"):
            with suppress(OSError, msgspec.DecodeError):
                found.append(msgspec.json.decode(path.read_bytes(), type=dict[str, str]))
        return found

    def _note(self, facts: dict[str, str]) -> None:
        self._folder.mkdir(exist_ok=True)
        with atomic_write(self._folder / f"{self._prefix}-{make_key(facts)[:16]}.json") as file:
            file.write(msgspec.json.encode(facts))


def _versions(modules: list[str]) -> dict[str, str]:
    versions = {}
    for package in _packages(modules):
        needed = {re.split(r"[^\w.-]", requirement)[0] for requirement in requires(package) or ()}
        for name in (package, *needed.intersection(_ENGINES)):
            with suppress(PackageNotFoundError):
                versions[name] = version(name)
    return dict(sorted(versions.items()))


def _packages(modules: list[str]) -> set[str]:
    """Listing all that is installed takes a second, so it is done only for a module with another name."""
    packages, others = set(), []
    for module in modules:
        try:
            version(module)
            packages.add(module)
        except PackageNotFoundError:
            others.append(module)
    providers = packages_distributions() if others else {}
    return packages | {package for module in others for package in providers.get(module, ())}
