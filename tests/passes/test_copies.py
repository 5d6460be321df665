"""select.drop_near_duplicates."""

import json

import numpy as np
import pytest
import soxr

import dataprep
from dataprep.audio.buffer import SampleBuffer
from dataprep.audio.fingerprint import RATE, take_fingerprint
from dataprep.passes.copy_index import group_copies
from tests.helpers import build, by_id, cli, ffmpeg_bytes, noise, reasons, rows, sndfile_bytes, speech, tone

ON = {"select.drop_near_duplicates": True}
SAID = sorted(speech(), key=len, reverse=True)


def mp3(samples):
    return ffmpeg_bytes(samples, 16000, "mp3", "libmp3lame")


def jingle(seconds):
    pitches = np.random.default_rng(0).uniform(250, 600, 5 * seconds)
    return np.concatenate([sum(tone(hertz * n, 0.2, level=0.1) for n in (1, 2, 3)) for hertz in pitches])


def prepare(data, out, files, settings=None, **options):
    return dataprep.prepare(build(data, files), out, settings=ON | (settings or {}), jobs=1, **options)


def groups_of(clips):
    def fingerprint(samples):
        buffer = SampleBuffer(rate=RATE, channels=1)
        buffer.append(soxr.resample(np.float32(samples), 16000, RATE)[:, None])
        return take_fingerprint(buffer)

    return list(group_copies(map(fingerprint, clips)))


@pytest.fixture(scope="module")
def with_copies(tmp_path_factory):
    """Twelve recordings, and a copy of five. The copies come first by id."""
    files = {f"whole-{number}.wav": sndfile_bytes(samples) for number, samples in enumerate(SAID)}
    files |= {
        "copy-0.mp3": mp3(SAID[0][2345:] * 0.3),
        "copy-1.opus": ffmpeg_bytes(SAID[1][777:], 16000, "opus", "libopus"),
        "copy-2.m4a": ffmpeg_bytes(SAID[2], 16000, "ipod", "aac"),
        "copy-3.flac": sndfile_bytes(soxr.resample(SAID[3][1000:-1000], 16000, 8000), 8000, "FLAC"),
        "copy-4.wav": sndfile_bytes(SAID[4][5000:] * 0.05),
    }
    return build(tmp_path_factory.mktemp("copies"), files)


COPIES = {f"copy-{number}": "near_duplicate" for number in range(5)}


def test_copies_go_and_the_dataset_shows_no_fingerprint(with_copies, out, tmp_path):
    dataprep.prepare(with_copies, out, settings=ON, jobs=1)
    details = {row["id"]: row["detail"] for row in rows(out, "rejected.jsonl")}
    assert details == {f"copy-{number}": f"it is the same recording as whole-{number}" for number in range(5)}
    dataprep.prepare(with_copies, tmp_path / "plain", settings={"corpus.exclude": ["copy-*"]}, jobs=1)
    assert rows(out) == rows(tmp_path / "plain")
    assert json.loads((out / "dataset.json").read_text())["format_version"] == 1


def test_shards_and_packs_find_the_same_and_prune_keeps_the_fingerprints(with_copies, out):
    for shard in (1, 0):
        dataprep.prepare(with_copies, out, settings=ON, pack=True, shards=2, shard=shard, jobs=1)
    assert reasons(out) == COPIES
    assert "select.drop_near_duplicates  5 clips" in cli("update", out, "--dry-run").stdout
    cli("prune", out)
    assert " 0 clips run through fingerprints" in cli("update", out, "--jobs", 1).stdout
    assert reasons(out) == COPIES


def test_copies_are_found_across_merged_datasets(with_copies, out, tmp_path):
    for part, other in (("copy", "whole"), ("whole", "copy")):
        dataprep.prepare(with_copies, tmp_path / "parts" / part, settings=ON | {"corpus.exclude": [f"{other}*"]})
    dataprep.prepare(tmp_path / "parts", out, settings=ON, jobs=1)
    assert reasons(out) == {f"copy/{id}": reason for id, reason in COPIES.items()}


def test_the_evaluation_copy_stays_and_then_the_one_with_text(data, out):
    files = {"train/a.wav": SAID[0], "test/b.mp3": mp3(SAID[0][2000:]), "train/c.wav": SAID[1]}
    prepare(data, out, files | {"train/d.mp3": mp3(SAID[1][2000:]), "train/d.txt": "Some words."})
    assert sorted(by_id(out)) == ["test/b", "train/d"]


@pytest.mark.parametrize("condition", ['id != "a"', 'id != "a" and split == "train"'])
def test_a_clip_that_another_rule_removes_leaves_its_copy(data, out, condition):
    files = {"a.wav": SAID[0], "b.wav": SAID[0], "c.wav": SAID[0][2000:]}
    prepare(data, out, files, {"select.where": condition, "select.drop_duplicates": True})
    assert list(by_id(out)) == ["b"]


def test_a_copy_that_is_kept_by_hand_stays(data, out, tmp_path):
    (tmp_path / "fixes.csv").write_text("id,action\nb,keep\n")
    files = {"a.wav": SAID[0], "b.wav": SAID[0][2000:], "c.wav": SAID[0][3000:]}
    prepare(data, out, files, corrections=tmp_path / "fixes.csv")
    assert reasons(out) == {"c": "near_duplicate"}


def test_clips_of_one_sample_stay(data, out):
    prepare(data, out, dict.fromkeys(("a.wav", "b.wav"), sndfile_bytes(np.ones(1) / 2)))
    assert list(by_id(out)) == ["a", "b"]


def test_what_has_too_little_to_tell_it_by_is_no_copy():
    beep = np.pad(tone(440, 1), 8000)
    clips = [np.zeros(32000), noise(2, level=3e-5), tone(440, 2), beep, SAID[0][8000:12000], np.zeros(1)]
    assert groups_of([*clips, *(clip * 0.8 for clip in clips)]) == list(range(12))


@pytest.mark.parametrize("seconds", [2, 30])
def test_a_shared_jingle_makes_no_copies_and_hides_none(seconds):
    music, pieces = jingle(seconds), [samples[4000:20000] for samples in SAID]
    clips = [np.concatenate([music, piece]) for piece in pieces[:8]]
    clips += [np.concatenate([piece, music]) for piece in pieces[8:]]
    groups = groups_of([*clips, clips[3][1500:] * 0.5])
    assert len(set(groups)) == len(clips)
    assert groups[3] == groups[-1]


def test_one_other_word_makes_another_recording():
    edited = SAID[0].copy()
    edited[16000:22000] = SAID[1][16000:22000]
    assert groups_of([SAID[0], edited]) == [0, 1]


def test_a_chain_of_trims_does_not_join_its_ends():
    whole = np.concatenate(SAID[:5])
    groups = groups_of([whole[round(share * len(whole)) :] for share in (0, 0.1, 0.2, 0.35, 0.45)])
    assert groups == [0, 0, 0, 3, 3]


def test_a_long_recording_is_matched_across_the_blocks_that_it_is_read_in():
    whole = np.concatenate([*SAID, *(samples[::-1] for samples in SAID), jingle(60)])
    assert groups_of([whole, whole[50_001:]]) == [0, 0]
