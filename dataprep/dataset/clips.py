"""Where clips are stored. This is the only module that turns a row of the manifest into bytes."""

import errno
import os
import shutil
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np
import soundfile
from numpy.typing import NDArray

from dataprep.audio.tracks import channels_of
from dataprep.dataset.manifest import ClipPlace, Row
from dataprep.dataset.samples import checksum_of_samples, open_decoder, read_plain_wav
from dataprep.errors import DataprepError
from dataprep.files import StrPath, atomic_write, open_range, sync_file_system

AUDIO_FOLDER = "audio"

_EXTENSIONS = {b"RIFF": ".wav", b"fLaC": ".flac"}
_REPAIR = "Restore it with `dataprep verify OUT --repair`."


class ClipStore:
    """The clips of one dataset, loose or in packs. A file's `name` is its `audio_filepath` in the manifest."""

    def __init__(self, folder: StrPath) -> None:
        self.folder = os.fspath(folder)

    def path(self, name: str) -> str:
        """A user's own manifest may name a clip by its absolute path, which is returned as it is."""
        return name if name.startswith("/") else f"{self.folder}/{name}"

    def add(self, name: str, finished_file: str) -> None:
        """Move a finished file into its place, in one step."""
        path = self.path(name)
        try:
            _move(finished_file, path)
        except FileNotFoundError:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            _move(finished_file, path)

    def remove(self, name: str) -> None:
        """Delete a clip, and the folders that it leaves empty."""
        path = self.path(name)
        os.unlink(path)
        with suppress(OSError):  # stops at the first folder that is not empty
            os.removedirs(os.path.dirname(path))

    def sync(self) -> None:
        """Put all that was written to the dataset on disk."""
        sync_file_system(Path(self.folder))
        if os.path.islink(audio := self.path(AUDIO_FOLDER)):
            sync_file_system(Path(audio))

    def file_size(self, name: str) -> int | None:
        """Of a loose clip or a whole pack, in bytes. None if it is missing."""
        try:
            return os.stat(self.path(name)).st_size
        except (FileNotFoundError, NotADirectoryError):
            return None

    # Reading. No clip or pack stays open between calls, so any thread or process may make them.

    def size(self, place: ClipPlace) -> int | None:
        """Of the clip's own bytes. None if it is missing, or if its pack ends before it does."""
        file_size = self.file_size(place.path)
        if file_size is None or not place.is_packed:
            return file_size
        if place.offset is None or not place.size:
            return None
        return place.size if place.offset + place.size <= file_size else None

    def open(self, place: ClipPlace) -> BinaryIO:
        """The clip's WAV or FLAC file. No other byte of a pack can be read through it."""
        if not place.is_packed:
            return open(self.path(place.path), "rb")
        size = self.size(place)
        if place.offset is None or size is None:
            raise self.bad_clip(place, "is missing")
        with open(self.path(place.path), "rb", buffering=0) as pack:
            return open_range(pack, start=place.offset, size=size)

    def extension(self, place: ClipPlace) -> str:
        """`.wav` or `.flac`. A packed clip has no name here, so its first bytes tell."""
        if not place.is_packed:
            return os.path.splitext(place.path)[1]
        with self.open(place) as file:
            extension = _EXTENSIONS.get(file.read(4))
        if extension is None:
            raise self.bad_clip(place, "cannot be decoded")
        return extension

    def read_into(self, buffer: NDArray[np.int16], place: ClipPlace, *, rate: int, length: int, start: int = 0) -> None:
        """Fill a (time, channels) buffer, from sample `start` on. `rate` and `length` are what the manifest says."""
        channels = buffer.shape[1]
        try:
            descriptor = os.open(self.path(place.path), os.O_RDONLY)
        except (FileNotFoundError, NotADirectoryError):
            raise self.bad_clip(place, "is missing") from None
        try:
            if read_plain_wav(buffer, descriptor, place, rate=rate, length=length, start=start):
                return
            with open_decoder(descriptor, place) as decoder:
                if (decoder.samplerate, decoder.channels, decoder.frames) == (rate, channels, length):
                    decoder.seek(start)
                    if len(decoder.read(out=buffer)) == len(buffer):
                        return
        except soundfile.SoundFileError:
            raise self.bad_clip(place, "cannot be decoded") from None
        finally:
            os.close(descriptor)
        raise self.bad_clip(place, "does not match the manifest")

    def read_track(self, row: Row, track: int = 0, start: int = 0, stop: int | None = None) -> NDArray[np.int16]:
        """Part of one track, in the shape (time, channels). A clip without tracks is its own first."""
        stop = row.num_samples if stop is None else min(stop, row.num_samples)
        frames = np.empty((stop - start, row.channels), np.int16)
        self.read_into(frames, row.place, rate=row.sample_rate, length=row.num_samples, start=start)
        return np.ascontiguousarray(frames[:, channels_of(track, tracks=row.track_count, channels=row.channels)])

    def checksum(self, place: ClipPlace) -> str | None:
        """The checksum of a clip's samples, or None if it is missing or is not 16-bit audio."""
        try:
            with open(self.path(place.path), "rb", buffering=0) as file, open_decoder(file.fileno(), place) as decoder:
                return checksum_of_samples(decoder)
        except (soundfile.SoundFileError, OSError):
            return None

    def bad_clip(self, place: ClipPlace, problem: str) -> DataprepError:
        """The error for a clip that cannot be read. Where its pack or its row is the cause, it says that instead."""
        path = self.path(place.path)
        if not place.is_packed:
            return DataprepError(f"the clip {path} {problem}. {_REPAIR}")
        if place.offset is None or not place.size:
            return DataprepError(
                f"a row names the pack {path} without an audio_offset and an audio_size. "
                "Keep both fields in your copy of the manifest."
            )
        pack_size = self.file_size(place.path)
        end = place.offset + place.size
        if pack_size is None:
            return DataprepError(f"the pack {path} is missing. {_REPAIR}")
        if pack_size < end:
            return DataprepError(
                f"the pack {path} is cut off: it has {pack_size:,} bytes of at least {end:,}. {_REPAIR}"
            )
        return DataprepError(f"the clip at byte {place.offset:,} of the pack {path} {problem}. {_REPAIR}")


def _move(file: str, path: str) -> None:
    try:
        os.replace(file, path)
    except OSError as error:
        if error.errno != errno.EXDEV:
            raise
        # The audio folder is a link to another disk.
        with open(file, "rb") as original, atomic_write(Path(path)) as copy:
            shutil.copyfileobj(original, copy)
        os.unlink(file)
