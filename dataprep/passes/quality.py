"""--quality: how good each clip would sound to a listener."""

import tempfile
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from dataprep.dataset.columns import Column
from dataprep.errors import UsageError, install_hint
from dataprep.listen.records import RATE
from dataprep.passes.listening.samples import BufferSamples
from dataprep.stages.clip import Clip
from dataprep.stages.interface import Pass

if TYPE_CHECKING:
    from dataprep.listen.mos import MosModel

if not (find_spec("speechmos") and find_spec("onnxruntime")):
    raise UsageError(f"--quality needs the quality extra. {install_hint('quality')}")

_SHORTEST_SECONDS = 1  # the model calls nearly half of the clean clips under this poor


class Quality(Pass):
    """It has no `load`, since its model runs on the CPU: with one, a GPU's process would run it alone."""

    columns = {
        "mos": Column("float", worst="low", worst_title="The worst sound", warning="poor_quality", limit=2.85),
    }
    sample_rate = RATE
    cache_version = 2

    def run(self, clips: list[Clip]) -> list[dict[str, Any]]:
        return [{"mos": self._score(clip)} for clip in clips]

    def _score(self, clip: Clip) -> float | None:
        if clip.fields["duration"] < _SHORTEST_SECONDS:
            return None
        with clip._decode(tempfile.gettempdir()) as decoded:
            return round(self._model.score(BufferSamples(decoded.buffer)), 2)

    @cached_property
    def _model(self) -> "MosModel":
        from dataprep.listen.mos import MosModel

        return MosModel()
