"""For select.drop_near_duplicates: fingerprint each clip, and then group the clips that are one recording.

Publishing chooses which of a group stays, since only it knows which clips the other rules leave.
"""

import tempfile
from base64 import b64decode, b64encode
from collections.abc import Collection, Iterator
from typing import Any

from dataprep.audio.fingerprint import RATE, SHORTEST_SECONDS, Fingerprint, take_fingerprint
from dataprep.dataset.columns import COPY_GROUP, FINGERPRINT, Column
from dataprep.passes.copy_index import group_copies
from dataprep.stages.clip import Clip
from dataprep.stages.interface import CorpusPass, Pass


class TakeFingerprints(Pass):
    # As text it lies in the journal. `prune` would delete an array that no manifest names.
    columns = {FINGERPRINT: Column("str", is_private=True)}
    sample_rate = RATE
    cache_version = 1

    def run(self, clips: list[Clip]) -> list[dict[str, Any]]:
        return [{FINGERPRINT: _fingerprint_as_text(clip)} for clip in clips]


class GroupCopies(CorpusPass):
    columns = {COPY_GROUP: Column("int", is_private=True)}
    needs = [FINGERPRINT]
    cache_version = 1

    def run(self, clips: Collection[Clip]) -> Iterator[dict[str, Any]]:
        texts = (clip.fields.get(FINGERPRINT) for clip in clips)
        fingerprints = (Fingerprint.from_bytes(b64decode(text)) if text else None for text in texts)
        return ({COPY_GROUP: group} for group in group_copies(fingerprints))


def _fingerprint_as_text(clip: Clip) -> str | None:
    if clip.fields["duration"] < SHORTEST_SECONDS:  # resampling may leave no sample to decode
        return None
    with clip._decode(tempfile.gettempdir()) as decoded:
        found = take_fingerprint(decoded.buffer)
    return b64encode(found.to_bytes()).decode() if found else None
