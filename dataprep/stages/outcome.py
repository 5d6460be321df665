"""What the journal holds of a converted recording. Add a field only at the end, and with a default."""

import msgspec

from dataprep.audio.records import Fill
from dataprep.dataset.manifest import ClipPlace


class Piece(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """One written clip."""

    clip: int  # its place among the recording's clips
    suffix: str  # added to the clip's id, if that was cut into pieces
    path: str
    size: int
    checksum: str
    num_samples: int
    sample_rate: int
    channels: int
    start: float | None
    end: float | None
    peak_db: float
    rms_db: float
    clipped_share: float
    measures: dict[str, float | None]
    warnings: list[str]
    offset: int | None = None  # where `path` is a pack

    @property
    def place(self) -> ClipPlace:
        return ClipPlace(self.path) if self.offset is None else ClipPlace(self.path, self.offset, self.size)


class Outcome(msgspec.Struct, frozen=True, gc=False, array_like=True):
    """All that came of one recording."""

    pieces: list[Piece]
    refusals: list[tuple[int, str, str]]  # clip, reason, detail
    source_format: str = ""
    source_rate: int = 0
    source_channels: int = 0
    revision: int = 0  # of the code that converted it: see upgrades.py
    fill: Fill | None = None  # which gaps in the time stamps were filled, if the file has any
    origin: str = ""  # these two say which file it was made from; see RecordingStage
    content: str = ""
    pack: str = ""  # stands for the recordings that it was packed with


decode_outcome = msgspec.json.Decoder(Outcome).decode
