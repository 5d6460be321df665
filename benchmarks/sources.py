"""python -m benchmarks.sources [KIND ...] [--data DIR]: prepare an archive, beside its unpacked folder."""

import argparse
import shlex
import shutil
import subprocess
import tempfile
import time
import zipfile
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks import corpora
from benchmarks.timing import DATAPREP, JOBS, Timing, run
from dataprep.audio.write import wav_header
from dataprep.sources.archives.zip import Zip

ARCHIVES = ("tar", "zip", "stored.zip", "tar.gz")
_ZIP_METHODS = {"zip": zipfile.ZIP_DEFLATED, "stored.zip": zipfile.ZIP_STORED}


def _make_archive(folder: Path, path: Path, kind: str) -> None:
    if kind not in _ZIP_METHODS:
        subprocess.run(["tar", "-caf", path, "-C", folder, "."], check=True)
        return
    with zipfile.ZipFile(path, "w", _ZIP_METHODS[kind], compresslevel=1) as archive:
        for file in sorted(folder.rglob("*")):
            archive.write(file, file.relative_to(folder))


def _cpu_to_unzip(path: Path) -> float:
    """To read, decompress and check each member, which no run can avoid."""
    start = time.process_time()
    with path.open("rb") as file:
        archive = Zip(file, path.name, path.stat().st_size)
        for member in archive.scan(lambda member: None).members():
            sum(map(len, archive.blocks(member.address, member.size)))
    return time.process_time() - start


def compare_with_folder(data: Path, scratch: Path, repeats: int, kinds: Sequence[str] = ARCHIVES) -> None:
    out, unpacked = scratch / "out", scratch / "unpacked"
    folder = shutil.copytree(data, scratch / "folder")  # without links, so it has as many bytes as a real corpus
    archives = {kind: scratch / f"corpus.{kind}" for kind in kinds}
    for kind, path in archives.items():
        _make_archive(folder, path, kind)

    def prepare(source: Path) -> list[str]:
        return [*DATAPREP, "prepare", str(source), str(out)]

    commands = {name: prepare(source) for name, source in {"folder": folder, **archives}.items()}
    if "tar.gz" in archives:
        unpack = ["tar", "xf", str(archives["tar.gz"]), "-C", str(unpacked)]
        commands["tar xf, prepare"] = ["sh", "-c", f"{shlex.join(unpack)} && {shlex.join(prepare(unpacked))}"]
    timings: dict[str, list[Timing]] = {}
    checksums = set()
    for name in [*commands] * repeats:
        unpacked.mkdir()
        timings.setdefault(name, []).append(run(commands[name]))
        if name == "tar.gz":
            timings.setdefault("tar.gz again", []).append(run(commands[name]))
        checksums.add(tuple(sorted(path.name for path in out.glob("audio/**/*.wav"))))
        shutil.rmtree(out)
        shutil.rmtree(unpacked)
    if len(checksums) != 1:
        raise RuntimeError("the archives and the folder gave different clips")
    best = {name: min(found) for name, found in timings.items()}
    size = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e6
    print(f"\n{data.name}: {len(checksums.pop()):,} clips, {size:,.0f} MB, {JOBS} processes, best of {repeats}")
    for name, timing in best.items():
        other = "tar xf, prepare" if name == "tar.gz" else "folder"
        ratio = timing.seconds / best[other].seconds
        print(f"  {name:16}{timing.seconds:7.2f} s  {timing.all_cpu:7.2f} s of CPU  {ratio:5.2f} x the time of {other}")
    if "zip" in archives:
        seconds = _cpu_to_unzip(archives["zip"])
        print(f"  Unzipping alone takes {seconds:.2f} s of CPU, {seconds / best['folder'].all_cpu:.2f} x the folder's")
    shutil.rmtree(folder)
    for path in archives.values():
        path.unlink()


def compare_row_groups(scratch: Path) -> None:
    """The same 1,000 clips of noise, in Parquet as pyarrow writes it by default."""
    if not find_spec("pyarrow"):
        print("\nRow groups: skipped, as pyarrow is not installed")
        return
    import pyarrow.parquet

    random, length = np.random.default_rng(0), 100_000
    header = wav_header(16000, 1, length)
    clips = [header + random.integers(-3000, 3000, length, np.int16).tobytes() for _ in range(1000)]
    table = pyarrow.table({"audio": [{"bytes": clip, "path": f"{row}.wav"} for row, clip in enumerate(clips)]})
    path, out = scratch / "corpus.parquet", scratch / "out"
    print(f"\nParquet: {len(clips):,} clips, {JOBS} processes")
    peaks = []
    for rows in (25, 1000):
        pyarrow.parquet.write_table(table, path, row_group_size=rows)
        timing = run([*DATAPREP, "prepare", path, out, "--strict"])
        shutil.rmtree(out)
        peaks.append(timing.megabytes)
        print(
            f"  row groups of {rows * len(clips[0]) / 1e6:3.0f} MB  {timing.seconds:5.2f} s  {timing.megabytes:4.0f} MB"
            f"  {timing.megabytes / peaks[0]:5.2f} x the memory of the small ones"
        )
    path.unlink()


def main() -> None:
    known = (*ARCHIVES, "parquet")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", metavar="KIND", help=f"any of {', '.join(known)}; default: all")
    parser.add_argument("--data", type=Path, action="append", help="a corpus to time; default: three synthetic ones")
    parser.add_argument("--hours", type=float, default=1.5, help="of each synthetic corpus")
    parser.add_argument("--repeats", type=int, default=2, help="the best run counts")
    arguments = parser.parse_args()
    kinds = arguments.kinds or known
    if unknown := set(kinds) - set(known):
        parser.error(f"there is no kind named {unknown.pop()}")
    with tempfile.TemporaryDirectory(prefix="dataprep-bench-") as name:
        scratch = Path(name)
        if archives := [kind for kind in kinds if kind in ARCHIVES]:
            formats = ("flac-16k", "mp3-48k", "wav-48k")
            for data in arguments.data or (corpora.make_corpus(scratch / one, arguments.hours) for one in formats):
                compare_with_folder(data, scratch, arguments.repeats, archives)
        if "parquet" in kinds:
            compare_row_groups(scratch)


if __name__ == "__main__":
    main()
