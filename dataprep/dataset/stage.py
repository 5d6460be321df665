"""Bring a dataset onto a compute node's own disk."""

import getpass
import json
import os
import posixpath
import secrets
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import chain, groupby
from pathlib import Path

import xxhash

from dataprep.dataset.arrays import BadArray, arrays_of, size_of
from dataprep.dataset.clips import ClipStore
from dataprep.dataset.columns import added_columns
from dataprep.dataset.manifest import DESCRIPTION, ClipPlace, Row, find_manifest, read_description, read_lines
from dataprep.dataset.published import warn_if_changed
from dataprep.dataset.rows import read_rows
from dataprep.errors import DataprepError, UsageError
from dataprep.files import StrPath, atomic_write, taking_turns
from dataprep.logs import log
from dataprep.spill.records import RecordFile, decode_block
from dataprep.spill.sorter import Sorter

_BLOCK = 4096  # even a tiny file takes this much
_THREADS = 8  # a network file system is slow to answer, not slow to send


def stage(source: StrPath | Sequence[StrPath], to: StrPath | None = None) -> Path:
    """Copy a prepared dataset, or unpack tar archives, onto this node's disk.

    Every rank may call this at once: one does the work, and the others wait for it.

    Args:
        source: A prepared dataset, a `.jsonl` file in one that lists some of its clips, or one or more tar archives.
            A relative name is also looked for in $WORK.
        to: Where to put the copy. The default is a folder for the job under SLURM_TMPDIR or TMPDIR.

    Returns:
        The new folder, or the copy of the `.jsonl` file in it. An earlier copy of the same content is used again, if
        none of its files is missing.

    Example:
        >>> loader = dataprep.make_loader(dataprep.stage("prepared"), batch_seconds=200)
    """
    names = [source] if isinstance(source, str | os.PathLike) else source
    paths = [_locate(name) for name in names]
    if not paths or (len(paths) > 1 and any(map(_is_dataset, paths))):
        raise UsageError("stage takes one prepared dataset, or one or more tar archives.")
    if _is_dataset(paths[0]):
        warn_if_changed(find_manifest(paths[0]))
    base = Path(to).absolute() if to else _job_folder()
    base.mkdir(parents=True, exist_ok=True)
    tag = _content_tag(paths)
    label = paths[0].name.partition(".")[0][:100] or "data"
    target = base / f"{label}-{tag}"
    with taking_turns(base / f".{target.name}.lock") as is_alone:
        if not _is_whole(target):
            if is_alone:
                for leftover in base.glob(f".{tag}-*.part"):
                    shutil.rmtree(leftover, ignore_errors=True)
            _make_copy(paths, target, partial=base / f".{tag}-{secrets.token_hex(4)}.part")
    return target / paths[0].name if _is_manifest(paths[0]) else target


def _is_manifest(path: Path) -> bool:
    return path.suffix == ".jsonl" and not path.is_dir()


def _is_dataset(path: Path) -> bool:
    return path.is_dir() or _is_manifest(path)


def _content_tag(paths: list[Path]) -> str:
    files = [find_manifest(paths[0])] if _is_dataset(paths[0]) else paths
    identity = repr([(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files])
    return xxhash.xxh3_64_hexdigest(identity.encode())[:8]


def _make_copy(paths: list[Path], target: Path, partial: Path) -> None:
    """A new copy appears whole or not at all."""
    log.info("Staging %s in %s", paths[0], target)
    partial.mkdir()
    try:
        if _is_dataset(paths[0]):
            _copy_dataset(find_manifest(paths[0]), partial)
        else:
            _unpack(paths, partial)
        with atomic_write(_inventory(target)) as file:
            file.writelines(json.dumps(entry).encode() + b"\n" for entry in _file_sizes(partial))
        try:
            partial.rename(target)
        except OSError:
            if not target.is_dir():
                raise
            # A damaged copy may be in use by another rank, so its files are replaced one by one.
            for name, _ in _read_inventory(target):
                os.renames(partial / name, target / name)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _inventory(target: Path) -> Path:
    """The name and size of each file that was staged. A cleaner of temporary files may delete some later."""
    return target.with_name(f".{target.name}.files")


def _read_inventory(target: Path) -> Iterator[tuple[str, int]]:
    with _inventory(target).open("rb") as file:
        yield from map(json.loads, file)


def _file_sizes(folder: Path) -> Iterator[tuple[str, int]]:
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return ((str(path.relative_to(folder)), path.lstat().st_size) for path in paths)


def _is_whole(target: Path) -> bool:
    try:
        files = _read_inventory(target)
        return target.is_dir() and all(os.lstat(f"{target}/{name}").st_size == size for name, size in files)
    except (OSError, ValueError):
        return False


def _locate(name: StrPath) -> Path:
    places = [Path(name), *([Path(os.environ["WORK"], name)] if os.environ.get("WORK") else [])]
    for place in places:
        if place.exists():
            return place.resolve()
    raise UsageError(f"there is no {' and no '.join(dict.fromkeys(map(str, places)))}. Check the path.")


def _job_folder() -> Path:
    """TMPDIR may be shared between users and jobs."""
    scratch = os.environ.get("SLURM_TMPDIR") or os.environ.get("TMPDIR") or tempfile.gettempdir()
    folder = Path(scratch).absolute() / f"dataprep-{os.getuid()}-{os.environ.get('SLURM_JOB_ID', 'local')}"
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if folder.lstat().st_uid != os.getuid():
        raise DataprepError(f"{folder} belongs to another user than {getpass.getuser()}. Name another with --to.")
    return folder


def _check_space(sizes: Iterable[int], folder: Path) -> None:
    needed, free = sum(size + _BLOCK for size in sizes), shutil.disk_usage(folder).free
    if needed > free:
        raise DataprepError(
            f"staging needs {needed / 1e6:,.0f} MB, but {folder.parent} has {free / 1e6:,.0f} MB free. "
            "Ask for more scratch space, or name another disk with --to."
        )


def _escapes(name: str) -> bool:
    return name.startswith("/") or ".." in posixpath.normpath(name).split("/")


def _copy_dataset(manifest: Path, folder: Path) -> None:
    """Only what the manifest names, going by our own copy of it in case it is published anew meanwhile."""
    _check_space([manifest.stat().st_size], folder)
    for file in (manifest, manifest.with_name(DESCRIPTION)):
        if file.exists():
            shutil.copyfile(file, folder / file.name)
    last_clips = _last_clip_of_each_file(folder / manifest.name)
    store = ClipStore(manifest.parent)

    def size_of_file(place: ClipPlace) -> int:
        _check_inside(place.path, manifest)
        size = store.file_size(place.path)
        if size is None or (place.is_packed and store.size(place) is None):
            raise store.bad_clip(place, "is missing")
        return size

    def copy_files(places: list[ClipPlace]) -> None:
        for place in places:
            (folder / place.path).parent.mkdir(parents=True, exist_ok=True)
            try:
                shutil.copyfile(store.path(place.path), folder / place.path)
            except FileNotFoundError:
                raise store.bad_clip(place, "is missing") from None

    arrays = _files_of_arrays(folder / manifest.name, manifest)
    _check_space(chain(map(size_of_file, last_clips), arrays.values()), folder)
    copy_files([ClipPlace(name) for name in arrays])
    with ThreadPoolExecutor(_THREADS) as threads:
        for block in last_clips.blocks():
            places = decode_block(block, ClipPlace)
            list(threads.map(copy_files, (places[first::_THREADS] for first in range(_THREADS))))


def _files_of_arrays(copy: Path, manifest: Path) -> dict[str, int]:
    """The size of each one that our copy of the manifest names."""
    columns = added_columns(read_description(copy.parent))
    ends: dict[str, int] = {}
    for row in read_rows(copy) if any(column.is_array for column in columns.values()) else ():
        for _, place in arrays_of(row, columns):
            ends[place["path"]] = max(ends.get(place["path"], 0), place["offset"] + size_of(place))
    sizes = {}
    for name, end in ends.items():
        _check_inside(name, manifest)
        size = ClipStore(manifest.parent).file_size(name)
        if size is None or size < end:
            raise BadArray(str(manifest.parent / name), "is missing" if size is None else "is cut off")
        sizes[name] = size
    return sizes


def _check_inside(name: str, manifest: Path) -> None:
    if _escapes(name):
        raise DataprepError(f"{manifest} names {name}, which is outside the dataset. Prepare it again.")


def _last_clip_of_each_file(manifest: Path) -> RecordFile[ClipPlace]:
    """A pack that holds its last clip is not cut off."""
    places = Sorter(ClipPlace)
    for row in read_lines(manifest, Row):
        places.add(row.audio_filepath, row.place)
    last_clips = RecordFile(ClipPlace)
    for _, in_one_file in groupby(places, lambda place: place.path):
        last_clips.append(max(in_one_file, key=lambda place: place.offset or 0))
    return last_clips


def _unpack(archives: list[Path], folder: Path) -> None:
    if not hasattr(tarfile, "data_filter"):
        raise DataprepError("unpacking archives safely needs Python 3.11.4 or newer. Upgrade Python.")
    sizes: list[int] = []
    owners: dict[str, Path] = {}
    try:
        for path in archives:
            for member in _members(path):
                if _escapes(member.name):
                    raise tarfile.OutsideDestinationError(member, member.name)
                if member.isfile() and owners.setdefault(posixpath.normpath(member.name), path) != path:
                    log.warning("%s replaces %s from an earlier archive", path, member.name)
                sizes.append(member.size)
        _check_space(sizes, folder)
        for path in archives:
            with tarfile.open(path) as archive:
                archive.extractall(folder, filter="data")
    except tarfile.FilterError as error:
        raise DataprepError(
            f"{path} was not unpacked: {error}. Make it again with plain files and relative names."
        ) from None
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise DataprepError(f"{path} is not a whole tar archive: {str(error).splitlines()[0]} Copy it again.") from None


def _members(path: Path) -> list[tarfile.TarInfo]:
    with tarfile.open(path) as archive:
        members = archive.getmembers()
        # tarfile takes an archive that is cut between two members for a whole one.
        archive.fileobj.seek(archive.offset)
        if archive.fileobj.read(tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise tarfile.ReadError("it has no end marker.")
        return members
