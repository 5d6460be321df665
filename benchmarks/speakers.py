"""python -m benchmarks.speakers [DATA] [--sherpa SEGMENTATION.onnx EMBEDDING.onnx]

Without DATA, it clusters made-up vectors. DATA is a folder of conversations as 16 kHz mono files.
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile

from benchmarks.timing import DATAPREP, run
from dataprep.listen.voices.clustering import Voices, cluster, unit

_SHERPA = """
import sys, pathlib, sherpa_onnx as s, soundfile
data, segmentation, embedding, out = sys.argv[1:]
pyannote = s.OfflineSpeakerSegmentationPyannoteModelConfig(model=segmentation)
diarizer = s.OfflineSpeakerDiarization(s.OfflineSpeakerDiarizationConfig(
    segmentation=s.OfflineSpeakerSegmentationModelConfig(pyannote=pyannote),
    embedding=s.SpeakerEmbeddingExtractorConfig(model=embedding),
    clustering=s.FastClusteringConfig(threshold=0.5),
))
with open(out, "w") as turns:
    for file in sorted(pathlib.Path(data).iterdir()):
        for turn in diarizer.process(soundfile.read(file, dtype="float32")[0]).sort_by_start_time():
            print(file.name, turn.start, turn.end, turn.speaker, file=turns)
"""
# Each run adds one stage of `podcast` to those that the last has cached.
_PLAIN = ["cut.method=none", "listen.transcribe=false", "listen.check=false", "listen.quality=false"]
_STAGES = {
    "turns and voices": [*_PLAIN, "select.drop_near_duplicates=false"],
    "transcribing, and the sentences' voices": [*_PLAIN[2:], "select.drop_near_duplicates=false"],
    "checking": [_PLAIN[3], "select.drop_near_duplicates=false"],
    "quality": ["select.drop_near_duplicates=false"],
    "near-duplicates": ["select.drop_near_duplicates=true"],
}


def time_clustering(clips: int, speakers: int) -> None:
    """The vectors are as noisy as those of real clips of 4 s."""
    random = np.random.default_rng(0)
    centres = unit(random.standard_normal((speakers, 256), np.float32))
    truth = random.integers(speakers, size=clips)
    sums = random.standard_normal((clips, 256), np.float32)
    for start in range(0, clips, 10_000):
        some = slice(start, start + 10_000)
        sums[some] = 4 * unit(centres[truth[some]] + 0.63 * unit(sums[some]))
    start = time.process_time()
    groups = cluster(Voices(sums, np.full(clips, 4, np.float32)), 0.68)
    seconds = time.process_time() - start
    pairs, both = np.unique(groups * speakers + truth, return_counts=True)
    purity = (both**2 / np.bincount(groups)[pairs // speakers]).sum() / clips
    unity = (both**2 / np.bincount(truth)[pairs % speakers]).sum() / clips
    gigabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    print(f"{clips:,} vectors of {speakers:,} speakers: {seconds:.0f} CPU s, {gigabytes:.2f} GB", end=", ")
    print(f"purity {purity:.1%}, unity {unity:.1%}")


def time_stages(data: Path, scratch: Path) -> None:
    minutes = sum(soundfile.info(file).duration for file in data.iterdir()) / 60
    for stage, settings in _STAGES.items():
        command = [*DATAPREP, "prepare", data, scratch / "podcast", "--pipeline", "podcast", "--jobs", 1]
        timing = run([*command, "--set", "select.require_text=false", *settings])
        print(f"{stage}: {timing.all_cpu / minutes:.2f} CPU s a minute, {timing.megabytes:,.0f} MB")


def compare_with_sherpa(data: Path, scratch: Path, segmentation: str, embedding: str) -> None:
    theirs = run([sys.executable, "-c", _SHERPA, data, segmentation, embedding, scratch / "sherpa.txt"]).all_cpu
    print(f"sherpa-onnx: {theirs:.0f} CPU s")
    for number, model in enumerate((embedding, "resemblyzer")):
        command = [*DATAPREP, "prepare", data, scratch / f"speakers-{number}", "--speakers", "--jobs", 1]
        ours = run([*command, "--set", "cut.max_seconds=15", f"listen.speaker_model={model}"]).all_cpu
        print(f"dataprep with {Path(model).name}: {ours:.0f} CPU s, {ours / theirs:.2f} of that")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?")
    parser.add_argument("--sherpa", nargs=2, metavar="ONNX", help="compare with sherpa-onnx, with these two models")
    parser.add_argument("--keep", type=Path, help="a folder for the datasets and for sherpa-onnx's turns")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="dataprep-bench-") as name:
        scratch = arguments.keep or Path(name)
        if arguments.data is None:
            time_clustering(100_000, 1_000)
            time_clustering(1_000_000, 10_000)
        elif arguments.sherpa:
            compare_with_sherpa(arguments.data, scratch, *arguments.sherpa)
        else:
            time_stages(arguments.data, scratch)


if __name__ == "__main__":
    main()
