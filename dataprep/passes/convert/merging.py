"""Bring a part's clip into the new dataset: link its file, or else do what remains of the pipeline."""

import dataclasses
import os
from typing import BinaryIO

from msgspec import UNSET
from msgspec.structs import replace

from dataprep.audio.containers import flac
from dataprep.audio.containers.byte_range import ByteRange
from dataprep.audio.measure import MEASURES
from dataprep.audio.records import BadAudio
from dataprep.audio.write import WAV_HEADER, new_checksum, wav_header
from dataprep.corpus.records import Earlier, Recording
from dataprep.dataset.manifest import Row
from dataprep.dataset.samples import checksum_of_file
from dataprep.execution.tasks import Workplace
from dataprep.passes.convert.clips import Converter
from dataprep.passes.convert.destination import Destination
from dataprep.passes.convert.remaining import reason_to_decode
from dataprep.passes.convert.upgrades import REVISION
from dataprep.settings.load import Recipe
from dataprep.settings.schema import CutSettings
from dataprep.stages.outcome import Outcome, Piece

_BLOCK_BYTES = 1 << 17


class Merger:
    """One worker's way to handle the recordings that are clips of a part."""

    def __init__(self, recipe: Recipe, destination: Destination, workplace: Workplace) -> None:
        self._recipe = recipe
        self._destination = destination
        self._workplace = workplace
        self._converters: dict[tuple[int, bool, bool], Converter] = {}

    def link(self, recording: Recording, file: BinaryIO, *, path: str) -> Outcome | None:
        """Take the open file at `path` as it is. Returns None if it has to be decoded instead.

        Raises BadAudio if the file is damaged, since converting it would give the damage a valid checksum.
        """
        earlier = recording.earlier
        if earlier is None or not earlier.row.checksum:
            return None
        is_copied = earlier.row.place.is_packed or self._recipe.pipeline.audio.pack
        if not _matches_its_row(file, earlier) or (is_copied and _is_damaged_flac(file, earlier)):
            if checksum_of_file(file) == earlier.row.checksum:
                return None  # only its header was changed
            detail = f"{recording.file.name} does not match its checksum; run `dataprep verify --repair` on its dataset"
            raise BadAudio("unreadable", detail)
        if reason_to_decode(recording, self._recipe.pipeline):
            return None
        return _take_clip(file, None if earlier.row.place.is_packed else path, earlier, self._destination)

    def converter_for(self, earlier: Earlier) -> Converter:
        """A converter that skips what the clip has been through already."""
        is_mono = earlier.row.track_channels == 1
        kind = (earlier.steps_done, earlier.was_cut, is_mono)
        if kind not in self._converters:
            pipeline = self._recipe.pipeline
            audio = replace(
                pipeline.audio,
                steps=pipeline.audio.steps[earlier.steps_done :],
                pick_channel=None if is_mono else pipeline.audio.pick_channel,
            )
            cut = CutSettings() if earlier.was_cut else pipeline.cut
            recipe = dataclasses.replace(self._recipe, pipeline=replace(pipeline, audio=audio, cut=cut))
            heartbeat = self._workplace.watchdog.heartbeat
            self._converters[kind] = Converter(recipe, self._destination, self._workplace.scratch, heartbeat)
        return self._converters[kind]


def _matches_its_row(file: BinaryIO, earlier: Earlier) -> bool:
    """Whether the file is still what the manifest says, as far as that can be told without decoding it."""
    is_as_stated = _is_same_wav if earlier.name.endswith(".wav") else _is_whole_flac
    try:
        return is_as_stated(file, earlier.row)
    except BadAudio:
        return False
    finally:
        file.seek(0)


def _is_damaged_flac(file: BinaryIO, earlier: Earlier) -> bool:
    """This decodes it. A damaged copy would stay damaged once its part was repaired."""
    return earlier.name.endswith(".flac") and checksum_of_file(file) != earlier.row.checksum


def _is_same_wav(file: BinaryIO, row: Row) -> bool:
    if file.read(WAV_HEADER.size) != wav_header(row.sample_rate, row.channels, row.num_samples):
        return False
    checksum = new_checksum(row.sample_rate, row.channels)
    while block := file.read(_BLOCK_BYTES):
        checksum.update(block)
    return checksum.hexdigest() == row.checksum


def _is_whole_flac(file: BinaryIO, row: Row) -> bool:
    stream, *others = flac.streams(ByteRange.of(file))
    is_as_stated = (stream.rate, stream.channels, stream.frames) == (row.sample_rate, row.channels, row.num_samples)
    return is_as_stated and stream.reaches_its_end and not others


def _take_clip(file: BinaryIO, path: str | None, earlier: Earlier, destination: Destination) -> Outcome:
    row = earlier.row
    place = destination.add_file(earlier.name, file, checksum=row.checksum, path=path)
    measures = {measure: getattr(row, measure) for measure in MEASURES}
    piece = Piece(
        clip=0,
        suffix="",
        path=place.path,
        size=file.seek(0, os.SEEK_END),
        checksum=row.checksum,
        num_samples=row.num_samples,
        sample_rate=row.sample_rate,
        channels=row.channels,
        start=None,
        end=None,
        peak_db=row.peak_db or 0.0,
        rms_db=row.rms_db or 0.0,
        clipped_share=row.clipped_share or 0.0,
        measures={measure: value for measure, value in measures.items() if value is not UNSET},
        warnings=[],
        offset=place.offset,
    )
    return Outcome([piece], [], revision=REVISION)
