"""Put clips that were converted before into another place, without decoding their recording again."""

import shutil
from typing import BinaryIO

from msgspec.structs import replace

from dataprep.audio.write import WAV_HEADER, new_checksum, wav_header
from dataprep.dataset.clips import ClipStore
from dataprep.passes.convert.destination import Destination
from dataprep.stages.outcome import Outcome, Piece

_BLOCK_BYTES = 1 << 17


def copy_clips(outcome: Outcome, source: str, store: ClipStore, destination: Destination) -> Outcome | None:
    """Copy a recording's clips out of `store`. Returns None if one of them is missing or damaged."""
    if not has_its_files(outcome, store):
        return None
    pieces = []
    for piece in outcome.pieces:
        with store.open(piece.place) as file, destination.new_clip(source, piece.start) as copy:
            is_whole = _copy_and_check(piece, file, copy, store)
        if not is_whole:
            destination.take_back()
            return None
        place = destination.keep(piece.checksum)
        pieces.append(replace(piece, path=place.path, offset=place.offset))
    return replace(outcome, pieces=pieces, pack="")


def has_its_files(outcome: Outcome, store: ClipStore) -> bool:
    return all(store.size(piece.place) == piece.size for piece in outcome.pieces)


def _copy_and_check(piece: Piece, file: BinaryIO, copy: BinaryIO, store: ClipStore) -> bool:
    start = file.read(WAV_HEADER.size)
    copy.write(start)
    if start.startswith(b"fLaC"):
        shutil.copyfileobj(file, copy, _BLOCK_BYTES)
        return store.checksum(piece.place) == piece.checksum
    checksum = new_checksum(piece.sample_rate, piece.channels)
    while block := file.read(_BLOCK_BYTES):
        checksum.update(block)
        copy.write(block)
    if checksum.hexdigest() != piece.checksum:
        return False
    return start == wav_header(piece.sample_rate, piece.channels, piece.num_samples)
