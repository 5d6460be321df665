"""GPUs that only wait. In every process, they replace the two modules that run a network with PyTorch, and no more."""

import sys
from importlib.util import spec_from_file_location
from pathlib import Path

_REPLACED = ("dataprep.listen.ctc.torch_network", "dataprep.listen.whisper.torch_network")


class _Finder:
    @staticmethod
    def find_spec(name, path, target=None):
        if name not in _REPLACED:
            return None
        is_current = Path(path[0]).parents[1].joinpath("execution", "networks.py").exists()
        return spec_from_file_location(name, Path(__file__).with_name("current.py" if is_current else "released.py"))


sys.meta_path.insert(0, _Finder)
