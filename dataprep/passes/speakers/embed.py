"""What each clip's voice sounds like, and how much of it is another's."""

import tempfile
from functools import cached_property
from typing import Any

from dataprep.dataset.columns import SPEAKER_EMBEDDING, Column
from dataprep.listen.records import RATE
from dataprep.listen.voices.listener import VERSION, VoiceListener
from dataprep.listen.voices.models import RESEMBLYZER, fetch_voice_model
from dataprep.passes.listening.samples import BufferSamples
from dataprep.stages.clip import Clip
from dataprep.stages.interface import Array, Pass


class Embed(Pass):
    """It has no `load`, since such small models are quicker in every CPU's worker than in the one of a GPU."""

    columns = {
        SPEAKER_EMBEDDING: Array(),
        "second_voice": Column(
            "float",
            unit="s",
            worst="high",
            worst_title="The most of a second voice",
            warning="several_voices",
            limit=1.0,
        ),
    }
    sample_rate = RATE
    cache_version: int | str = VERSION

    def __init__(self, model: str = RESEMBLYZER) -> None:
        self._model = fetch_voice_model(model)
        self.cache_version = f"{self.cache_version} {self._model.revision}"

    def run(self, clips: list[Clip]) -> list[dict[str, Any]]:
        return [self._hear(clip) for clip in clips]

    def _hear(self, clip: Clip) -> dict[str, Any]:
        with clip._decode(tempfile.gettempdir()) as decoded:
            vector, second_voice = self._listener.hear(BufferSamples(decoded.buffer))
        return {SPEAKER_EMBEDDING: vector, "second_voice": round(second_voice, 2)}

    @cached_property
    def _listener(self) -> VoiceListener:
        return VoiceListener(self._model)
