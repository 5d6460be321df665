"""Time and score --check, --transcribe and --align beside their peers: python -m benchmarks.listening DATA

DATA is a corpus of clips whose transcripts are right.
Beyond English, give --language, and --parts check align sentences.
"""

import argparse
import json
import random
import re
import sys
import tempfile
import time
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from unittest import mock

import numpy as np
import soundfile

from benchmarks import listening_cases as cases
from benchmarks.listening_cases import RATE, Utterance, manifest, words
from benchmarks.timing import DATAPREP, JOBS, Timing, run
from dataprep.listen.align import Aligner, align_script
from dataprep.listen.ctc.frames import frames_from
from dataprep.listen.models import fetch_model, read_json
from dataprep.text.numbers import spell_numbers

PARTS = ("check", "transcribe", "align", "sentences")
CTC_MODEL = "facebook/wav2vec2-base-960h"
_CONFIDENCE_LIMITS = (-1.5, -3, -5)  # ctc-segmentation leaves the choice to its user
_END_PADDINGS = (0.0, 0.3)  # it ends a clip at its last letter, so its user would soon add some


def run_peer(name: str, model: str, folder: Path) -> tuple[Timing, list]:
    timing = run([sys.executable, "-P", Path(__file__).with_name("listening_peers.py"), name, model, folder, JOBS])
    return timing, json.loads(timing.output.strip().splitlines()[-1])


def _show(name: str, timing: Timing, ours: Timing, score: str) -> None:
    ratio = timing.seconds / ours.seconds
    print(f"  {name:15}{timing.seconds:7.1f} s  {ratio:5.2f} x dataprep's time  {timing.megabytes:5.0f} MB  {score}")


def _title(flag: str, utterances: list[Utterance], model: str) -> None:
    minutes = sum(len(utterance.samples) for utterance in utterances) / RATE / 60
    print(f"\n{flag}: {len(utterances)} clips, {minutes:.1f} minutes, {model}, {JOBS} cores")


def compare_check(
    utterances: list[Utterance], scratch: Path, chance: random.Random, language: str, whisper: str
) -> None:
    is_english = language == "en"
    _title("--check", utterances, CTC_MODEL if is_english else whisper)
    settings = ["--set", f"text.language={language}", f"listen.check_model={'none' if is_english else whisper}"]
    texts = cases.with_mistakes(utterances, chance)
    is_wrong = np.array([text != utterance.text for text, utterance in zip(texts, utterances, strict=True)])
    data = cases.write_clips(scratch / "mistakes", utterances, texts)
    ours = run([*DATAPREP, "prepare", data, scratch / "checked", "--check", "--device", "cpu", *settings])
    passed = {row["source"] for row in manifest(scratch / "checked") if "transcript_mismatch" not in row["warnings"]}
    results = {"dataprep": (ours, [path.name not in passed for path in sorted(data.glob("*.wav"))])}
    if is_english:
        model = fetch_model(CTC_MODEL, "ctc", "the benchmark's model")
        results["plain loop"] = run_peer("plain_loop", model.folder, data)
    for name, (timing, flags) in results.items():
        caught, alarms = np.array(flags)[is_wrong], np.array(flags)[~is_wrong]
        _show(
            name, timing, ours, f"caught {caught.sum()} of {len(caught)}; flagged {alarms.sum()} of {len(alarms)} right"
        )


def compare_transcribe(utterances: list[Utterance], scratch: Path, name: str) -> None:
    _title("--transcribe", utterances, name)
    model = fetch_model(name, "asr", "--asr-model")
    data = cases.write_clips(scratch / "untranscribed", utterances)
    settings = ["--set", f"listen.asr_model={name}", "text.language=en"]
    ours = run([*DATAPREP, "prepare", data, scratch / "transcribed", "--transcribe", "--device", "cpu", *settings])
    found = {row["source"]: row["raw_text"] for row in manifest(scratch / "transcribed")}
    results = {"dataprep": (ours, [found.get(path.name) or "" for path in sorted(data.glob("*.wav"))])}
    results["pipeline"] = run_peer("pipeline", model.folder, data)
    if find_spec("faster_whisper"):
        converted = scratch / "converted"  # its users download a converted model, so this is not timed
        converter = [sys.executable, "-m", "ctranslate2.converters.transformers", "--copy_files", "tokenizer.json"]
        run([*converter, "--model", model.folder, "--output_dir", converted, "--quantization", "int8"])
        results["faster-whisper"] = run_peer("faster_whisper", str(converted), data)
    else:
        print("  faster-whisper skipped: it is not installed")
    expected = [words(utterance.text) for utterance in utterances]
    for peer, (timing, texts) in results.items():
        errors = sum(map(cases.word_errors, (words(spell_numbers(text, "en")) for text in texts), expected))
        _show(peer, timing, ours, f"{errors / sum(map(len, expected)):.1%} word errors")


def compare_align(utterances: list[Utterance], scratch: Path, chance: random.Random, copies: int) -> None:
    utterances = [each for _ in range(copies) for each in chance.sample(utterances, len(utterances))]
    _title("--align", utterances, CTC_MODEL)
    readings, script = cases.write_book(scratch / "book", utterances, chance)
    ours = run([*DATAPREP, "prepare", scratch / "book", scratch / "aligned", "--align", "--device", "cpu"])
    clips = [(row["source_start"], row["source_end"], row["raw_text"]) for row in manifest(scratch / "aligned")]
    _show("dataprep", ours, ours, cases.score_clips(clips, readings))
    if copies > 1 or not find_spec("ctc_segmentation"):
        print("  ctc-segmentation skipped: it needs to be installed, and is run on one copy only")
        return

    model = fetch_model(CTC_MODEL, "ctc", "the benchmark's model")
    samples, _ = soundfile.read(scratch / "book" / "book.flac", dtype="float32")
    # dataprep keeps only the likeliest letters, so catch the model's whole output on its way there.
    with mock.patch("dataprep.listen.ctc.listener.frames_from", wraps=frames_from) as reduce:
        hearing = Aligner(model, "cpu", threads=JOBS).hear(samples)
    outputs = [call.args[0] for call in reduce.call_args_list]
    started = time.perf_counter()
    align_script(hearing, model, " ".join(script), "en", min_seconds=0, max_seconds=30)
    print(f"  After the model, dataprep takes {time.perf_counter() - started:.1f} s. On the same output of the model:")
    for may_skip in (False, True):
        started = time.perf_counter()
        segments = _ctc_segmentation(np.concatenate(outputs), read_json(model.folder, "vocab.json"), script, may_skip)
        print(
            f"  ctc-segmentation with blank_transition_cost_zero={may_skip} takes {time.perf_counter() - started:.1f} s"
        )
        for padding, limit in product(_END_PADDINGS, _CONFIDENCE_LIMITS):
            scored = zip(segments, script, strict=True)
            kept = [(start, end + padding, text) for (start, end, confidence), text in scored if confidence > limit]
            print(f"    ends {padding} s later, confidence over {limit:4}: {cases.score_clips(kept, readings)}")


def score_dictation(
    utterances: list[Utterance], scratch: Path, chance: random.Random, given: argparse.Namespace
) -> None:
    """The two uses of a recording that is transcribed whole. Neither has a peer."""
    utterances = [each for _ in range(given.copies) for each in chance.sample(utterances, len(utterances))]
    readings, _ = cases.write_book(scratch / "talk", utterances, chance)
    settings = ["--device", "cpu", "--set", f"listen.asr_model={given.asr_model}", f"text.language={given.language}"]
    jobs = {}
    if "align" in given.parts and given.language != "en":
        jobs["--align"] = (["--align", *settings], cases.score_clips)
    if "sentences" in given.parts:
        limits = ["cut.method=sentences", "cut.min_seconds=1", "cut.max_seconds=15", "text.use_transcripts=false"]
        jobs["sentences"] = (["--transcribe", *settings, *limits], cases.score_ends)
    for name, (options, score) in jobs.items():
        _title(name, utterances, given.asr_model)
        out = scratch / f"cut-{name}"
        ours = run([*DATAPREP, "prepare", scratch / "talk", out, *options])
        clips = [(row["source_start"], row["source_end"], row["raw_text"]) for row in manifest(out)]
        _show("dataprep", ours, ours, score(clips, readings))


def _ctc_segmentation(logits: np.ndarray, vocabulary: dict, script: list[str], may_skip: bool) -> list[tuple]:
    """The steps of its README: a token list for each sentence, log-probabilities, and then a filter by confidence."""
    import ctc_segmentation as peer

    settings = peer.CtcSegmentationParameters(
        char_list=sorted(vocabulary, key=vocabulary.get), index_duration=0.02, blank_transition_cost_zero=may_skip
    )
    spelled = ["|".join(re.findall("[A-Z']+", sentence.upper())) for sentence in script]
    truth, beginnings = peer.prepare_token_list(settings, [np.array([vocabulary[c] for c in text]) for text in spelled])
    log_probabilities = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    timings, probabilities, _ = peer.ctc_segmentation(settings, log_probabilities, truth)
    return peer.determine_utterance_segments(settings, beginnings, probabilities, timings, script)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--seed", type=int, default=0, help="chooses the mistakes and the book's order")
    parser.add_argument("--clips", type=int, default=200, help="the most to use; a quarter are transcribed")
    parser.add_argument("--copies", type=int, default=1, help="of the clips in the book, to make it longer")
    parser.add_argument("--asr-model", default="openai/whisper-base")
    parser.add_argument("--language", default="en")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="dataprep-bench-") as name:
        scratch = Path(name)
        utterances = cases.read_utterances(arguments.data, scratch / "source", arguments.clips)
        if "check" in arguments.parts:
            compare_check(utterances, scratch, random.Random(arguments.seed), arguments.language, arguments.asr_model)
        if "transcribe" in arguments.parts:
            compare_transcribe(utterances[::4], scratch, arguments.asr_model)
        if "align" in arguments.parts and arguments.language == "en":
            compare_align(utterances, scratch, random.Random(arguments.seed), arguments.copies)
        score_dictation(utterances, scratch, random.Random(arguments.seed), arguments)


if __name__ == "__main__":
    main()
