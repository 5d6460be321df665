"""Which datasets use one audio folder. A copy of a dataset whose `audio` is a link shares that folder with it.

Each run notes in OUT where OUT is, so a copy knows where it came from. Where `audio` is a link, it notes both places in
that folder too, so the original learns of the copy.
"""

import os
from contextlib import suppress
from pathlib import Path

import xxhash

from dataprep.dataset.clips import AUDIO_FOLDER
from dataprep.dataset.manifest import MANIFEST, STATE
from dataprep.errors import DataprepError
from dataprep.files import atomic_write

_HOME = "home"  # in the state folder
_HOMES = ".datasets"  # in the audio folder
_UNKNOWN = b"0 "  # a release that kept no such notes has been at work


def note_home(out: Path) -> None:
    """A full disk may prevent this. The note that was there then stays, and is read as well."""
    here, before = _note_of(out), _last_home(out)
    with suppress(OSError):
        if (out / AUDIO_FOLDER).is_symlink():
            (out / AUDIO_FOLDER / _HOMES).mkdir(exist_ok=True)
            for note in {here, before or here}:
                _write(note, out / AUDIO_FOLDER / _HOMES / xxhash.xxh3_64_hexdigest(note))
        _write(here, out / STATE / _HOME)


def sharers_of(out: Path) -> list[Path]:
    """The other datasets that use OUT's audio folder. Raises DataprepError if one that did cannot be found."""
    audio = out / AUDIO_FOLDER
    notes = {file: file.read_bytes() for file in audio.glob(f"{_HOMES}/[!.]*")}
    if audio.is_symlink() and (before := _last_home(out)) and before not in notes.values():
        notes[out / STATE / _HOME] = before
    homes = {file: _parse(note) for file, note in notes.items()}
    places = {audio.resolve().parent, *(place for _, place in homes.values() if place)}
    present = {place.resolve() for place in (out, *places) if (place / STATE).is_dir() or (place / MANIFEST).exists()}
    identities = set(map(_identity, present))
    for file, (identity, place) in homes.items():
        if identity not in identities and (place is None or place.resolve() not in present):
            raise DataprepError(_explain_absence(place, audio, file))
    others = present - {out.resolve()}
    return sorted(place for place in others if (place / AUDIO_FOLDER).resolve() == audio.resolve())


def _explain_absence(place: Path | None, audio: Path, file: Path) -> str:
    if place is None:
        return (
            f"{audio} is a link, and an earlier release did not note which datasets share that folder, so nothing "
            f"was deleted. Run `dataprep update` on each of those, if there are any, and then delete {file}."
        )
    return (
        f"the dataset {place} shared the folder {audio.resolve()} and is not there now, so nothing was deleted. "
        f"If it has moved, run `dataprep update` on it. If it is gone for good, delete {file}."
    )


def _identity(out: Path) -> int:
    """It stays when the dataset is moved, and differs in a copy."""
    return (out / STATE if (out / STATE).exists() else out).stat().st_ino


def _note_of(out: Path) -> bytes:
    return b"%d %s" % (_identity(out), os.fsencode(out.resolve()))


def _parse(note: bytes) -> tuple[int, Path | None]:
    identity, _, place = note.partition(b" ")
    return int(identity) if identity.isdigit() else 0, Path(os.fsdecode(place)) if place else None


def _last_home(out: Path) -> bytes | None:
    try:
        return (out / STATE / _HOME).read_bytes()
    except FileNotFoundError:
        return _UNKNOWN if (out / MANIFEST).exists() else None


def _write(note: bytes, path: Path) -> None:
    if not path.exists() or path.read_bytes() != note:
        with atomic_write(path) as file:
            file.write(note)
