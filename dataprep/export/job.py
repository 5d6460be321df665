"""What a format's function is given: the rows, their audio, and a folder to write to."""

import gzip
import io
import json
import os
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any

import soundfile

from dataprep.dataset.clips import AUDIO_FOLDER, ClipStore
from dataprep.dataset.manifest import Row
from dataprep.export.names import file_name
from dataprep.export.snapshot import Snapshot


@dataclass(frozen=True)
class Job:
    """One export. The smallest format looks like this:

    def id_list(job: Job) -> None:
        for split in job.splits:
            with job.create(f"{file_name(split)}.txt") as file:
                file.writelines(f"{row.id} {job.text(row)}\\n" for row in job.rows(split))
    """

    snapshot: Snapshot
    store: ClipStore
    folder: Path  # where the files are written
    dest: Path  # what that folder is called once the export is whole
    shard_bytes: int
    seed: int
    warnings: Counter[str] = field(default_factory=Counter)  # the number of clips for each message
    left_out: Counter[str] = field(default_factory=Counter)  # the number of clips for each split
    unpacked: Counter[str] = field(default_factory=Counter)  # likewise, for those that `audio_path` had to write

    @property
    def splits(self) -> list[str]:
        return sorted(self.snapshot.clips)

    def rows(self, split: str) -> Iterator[Row]:
        """The rows of one split, in the manifest's order. Raises an error at a row whose clip is missing."""
        for row in self.snapshot.rows(split):
            if self.store.size(row.place) is None:
                raise self.store.bad_clip(row.place, "is missing")
            yield row

    def text(self, row: Row) -> str:
        """The text on one line. It is empty, with a warning, where the clip has none."""
        if row.text is None:
            self.warn("without text, written as empty")
        return one_line(row.text or "")

    def warn(self, message: str, clips: int = 1) -> None:
        """Count clips under a message. It is shown once, after their number, as in `3 clips without text`."""
        self.warnings[message] += clips

    def leave_out(self, row: Row, why: str) -> None:
        """Account for a clip that the format cannot hold."""
        self.left_out[row.split] += 1
        self.warn(f"left out: {why}")

    # The audio. Of a clip with tracks, it is the first unless another is asked for by its number.

    def audio_path(self, row: Row, track: int = 0) -> str:
        """The absolute path of a file that is the clip. A packed clip, or a track, is written into the export."""
        if row.tracks:
            checksum = file_name(row.checksum)  # it tells clips apart even where a user's own manifest repeats an id
            folder = f"{AUDIO_FOLDER}/{file_name(row.tracks[track])}/{checksum[:2]}"
            name = f"{folder}/{file_name(row.id)}-{checksum}{self.audio_extension(row)}"
            self._copy_audio(row, self.path(name), track)
            return f"{self.dest}/{name}"
        if not row.place.is_packed:
            return self.store.path(row.audio_filepath)
        # The pack and the offset tell clips apart even where a user's own manifest repeats an id.
        pack = row.audio_filepath.removeprefix(f"{AUDIO_FOLDER}/").removesuffix(".tar")
        name = f"{AUDIO_FOLDER}/{file_name(pack)}/{file_name(row.id)}-{row.audio_offset}{self.audio_extension(row)}"
        self._copy_audio(row, self.path(name))
        self.unpacked[row.split] += 1
        return f"{self.dest}/{name}"

    def audio_extension(self, row: Row) -> str:
        """`.wav` or `.flac`."""
        return self.store.extension(row.place)

    def audio_bytes(self, row: Row, track: int = 0) -> bytes:
        if row.tracks:
            encoded = io.BytesIO()
            self._encode(row, encoded, track, self.audio_extension(row).lstrip("."))
            return encoded.getvalue()
        with self.store.open(row.place) as file:
            return file.read()

    def link_audio(self, row: Row, name: str, track: int = 0) -> None:
        """Put the clip's file into the export as a hard link, or as a copy where that is not possible."""
        target = self.path(name)
        if not row.place.is_packed and not row.tracks:
            with suppress(OSError):
                os.link(self.store.path(row.audio_filepath), target)
                return
        self._copy_audio(row, target, track)

    def _copy_audio(self, row: Row, target: Path, track: int = 0) -> None:
        if row.tracks:
            target.write_bytes(self.audio_bytes(row, track))
            return
        with self.store.open(row.place) as clip, target.open("wb") as copy:
            shutil.copyfileobj(clip, copy)

    def copy_as_wav(self, row: Row, name: str) -> None:
        """Put the clip into the export as a WAV file of its own, which another tool may safely overwrite."""
        with self.path(name).open("xb") as file:
            if self.audio_extension(row) == ".wav":
                file.write(self.audio_bytes(row))
            else:
                self._encode(row, file, 0, "wav")

    def _encode(self, row: Row, file: IO[bytes], track: int, format: str) -> None:
        soundfile.write(file, self.store.read_track(row, track), row.sample_rate, "PCM_16", format=format)

    # The export's own files

    def path(self, name: str) -> Path:
        """Where to write the file `name`. Its folder is made."""
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        return path

    def create(self, name: str) -> IO[str]:
        """Open a new text file."""
        return self.path(name).open("x", encoding="utf-8", newline="\n")

    def write_jsonl(self, name: str, records: Iterable[dict[str, Any]]) -> None:
        """Write one record a line, in ASCII, since several toolkits read such files in the locale's encoding."""
        lines = (json.dumps(record) + "\n" for record in records)
        if name.endswith(".gz"):
            with gzip.GzipFile(self.path(name), "xb", compresslevel=6, mtime=0) as packed:
                packed.writelines(line.encode() for line in lines)
        else:
            with self.create(name) as file:
                file.writelines(lines)


def one_line(text: str) -> str:
    """Turn every run of spaces, tabs and line breaks into one space."""
    return " ".join(text.split())
