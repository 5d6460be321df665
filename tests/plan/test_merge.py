import json
import os
import shutil

import numpy as np
import pytest

import dataprep
from dataprep.engine.prune import prune
from dataprep.engine.repair import repair
from dataprep.engine.verify import verify
from tests.helpers import build, by_id, cli, contents, noise, reasons, rows, samples_of

pytestmark = pytest.mark.xdist_group("merging")

SILENCE = np.zeros(8000)


def corpus(folder, seed):
    """Two speakers with the same names and ids as in every other such corpus. One clip is a part of a recording."""
    table = (
        "file,id,speaker,split,start,end,text,mood\n"
        'one.wav,u0,s0,train,,,"Dr. Who, [cough] room 1.",calm\n'
        "talk.wav,u1,s1,test,0.5,1.5,Second clip!,loud\n"
    )
    files = {"one.wav": np.concatenate([SILENCE, noise(1, seed=seed), SILENCE]), "talk.wav": noise(2, seed=seed + 100)}
    return build(folder, files | {"list.csv": table})


@pytest.fixture(scope="module")
def made_before():
    return {}


@pytest.fixture
def parts(data, tmp_path_factory, made_before):
    """Fill DATA with datasets named a, b or c. Each kind is prepared once, and copied for later tests."""

    def parts(pipeline="default", names="ab", **settings):
        for name in names:
            kind = repr((name, pipeline, {"audio__format": "wav"} | settings))
            if kind not in made_before:
                made_before[kind] = folder = tmp_path_factory.mktemp("part")
                merge(corpus(folder / "raw", seed=ord(name)), folder / "prepared", pipeline, **settings)
            shutil.copytree(made_before[kind] / "prepared", data / name)
        return data

    return parts


def merge(data, out, pipeline="default", **settings):
    settings = {key.replace("__", "."): value for key, value in settings.items()}
    return str(dataprep.prepare(data, out, pipeline, settings=settings, jobs=1))


def is_linked(out, row, part, old):
    return os.path.samefile(out / row["audio_filepath"], part / old["audio_filepath"])


@pytest.mark.parametrize(("pipeline", "format"), [("tts", "wav"), ("default", "flac")])
def test_with_the_same_pipeline_only_ids_and_speakers_change(parts, out, pipeline, format):
    data = parts(pipeline, audio__format=format)
    (data / "README.md").write_text("My corpora")
    summary = merge(data, out, pipeline, audio__format=format)
    merged = by_id(out)
    assert list(merged) == ["a/u0", "a/u1", "b/u0", "b/u1"]
    for name in "ab":
        for old in rows(data / name):
            row = merged[f"{name}/{old['id']}"]
            path = old["audio_filepath"].replace("audio/", f"audio/{name}/")
            assert row == old | {"id": row["id"], "speaker": f"{name}/{old['speaker']}", "audio_filepath": path}
            assert is_linked(out, row, data / name, old)
    assert "Several parts have a speaker named s0, s1" in summary
    assert "4 recordings linked or copied, 0 already done" in summary
    assert "0 recordings linked or copied" in merge(data, out, pipeline, audio__format=format)
    cli("verify", out)


def test_one_dataset_as_data_keeps_its_rows(parts, out):
    dataset = parts("tts", names="a") / "a"
    merge(dataset, out, "tts")
    assert (out / "manifest.jsonl").read_bytes() == (dataset / "manifest.jsonl").read_bytes()


def test_changed_audio_keeps_its_origin_and_its_steps(parts, out):
    data = parts("tts")
    summary = merge(data, out)
    row, old = by_id(out)["b/u1"], by_id(data / "b")["u1"]
    assert (row["sample_rate"], row["duration"]) == (16000, pytest.approx(old["duration"], abs=0.001))
    assert (row["source"], row["source_start"], row["source_end"], row["source_rate"]) == ("talk.wav", 0.5, 1.5, 16000)
    assert (row["text"], row["raw_text"], row["extra"]) == ("second clip", "Second clip!", {"mood": "loud"})
    assert by_id(out)["a/u0"]["text"] == "dr who room one"
    assert "converted again, since it is at 24000 Hz" in summary
    assert "4 recordings converted" in summary
    assert "have been through remove_dc, trim_silence, normalize_loudness" in summary


def test_no_step_runs_twice(parts, out, tmp_path):
    halve = {"use": "tests.steps:scale", "factor": 0.5}
    data = parts(names="a", audio__steps=[halve], text__replace={"clip": "clip clip"})
    old = by_id(data / "a")["u1"]
    merge(data, out, audio__steps=[halve], audio__format="flac", text__replace={"clip": "clip clip"})
    row = by_id(out)["a/u1"]
    assert (row["checksum"], row["text"]) == (old["checksum"], "second clip clip")
    summary = merge(data, out, audio__steps=[halve, halve])
    assert np.allclose(samples_of(out, by_id(out)["a/u1"]), samples_of(data / "a", old) / 2, atol=1e-4)
    assert "adds tests.steps:scale on top" in summary


def test_a_finished_text_is_kept_unless_the_mode_needs_the_raw_one(parts, out):
    data = parts(names="a", text__replace={"Dr.": "Doctor"}, text__remove_tags=True)
    merge(data, out)
    assert by_id(out)["a/u0"]["text"] == "doctor who room 1"
    summary = merge(data, out, text__mode="none")
    assert by_id(out)["a/u0"]["text"] == "Dr. Who, [cough] room 1."
    assert "made again from raw_text, without the earlier text.remove_tags, text.replace" in summary


def test_duplicates_and_leaks_are_found_across_parts(parts, out, tmp_path):
    data = parts(names="a")
    leaky = build(
        tmp_path / "leaky",
        {"test/x.wav": (data / "a" / rows(data / "a")[0]["audio_filepath"]).read_bytes(), "train/y.wav": 440},
    )
    dataprep.prepare(leaky, data / "b", jobs=1)
    summary = merge(data, out)
    assert "The samples of 1 clip are in several parts" in summary
    assert "train and test share the samples of 1 clip" in summary
    merge(data, out, select__drop_duplicates=True)
    assert reasons(out) == {"a/u0": "duplicate"}


def test_parts_without_splits_are_split_by_the_pipeline(data, out, tmp_path):
    raw = build(tmp_path / "raw", {f"{number}.wav": 300 + number for number in range(4)})
    dataprep.prepare(raw, data / "a", jobs=1)
    merge(data, out, split__dev=0.2, split__test=0.2)
    assert {row["split"] for row in rows(out)} == {"train", "dev", "test"}


def test_pieces_cut_from_a_clip_have_times_in_the_first_recording(parts, out):
    merge(parts(names="a"), out, text__use_transcripts=False, cut__method="fixed", cut__max_seconds=0.5)
    pieces = [(row["source_start"], row["source_end"]) for row in rows(out) if row["source"] == "talk.wav"]
    assert pieces == [(0.5, 1.0), (1.0, 1.5)]


@pytest.mark.parametrize("format", ["wav", "flac"])
def test_damage_in_a_part_is_not_passed_on(parts, out, format):
    data = parts(audio__format=format)
    missing, cut_off = (data / "a" / row["audio_filepath"] for row in rows(data / "a"))
    missing.unlink()
    os.truncate(cut_off, cut_off.stat().st_size // 2)
    manifest = data / "b/manifest.jsonl"
    manifest.write_bytes(manifest.read_bytes().splitlines(keepends=True)[0])
    assert "is not the one that was published" in merge(data, out, audio__format=format)
    assert reasons(out) == {"a/u0": "missing_audio", "a/u1": "unreadable"}
    cli("verify", out)


def test_changed_samples_get_no_new_checksum(parts, out):
    dataset = parts(names="a") / "a"
    zeroed, tagged = (dataset / row["audio_filepath"] for row in rows(dataset))
    zeroed.write_bytes(zeroed.read_bytes()[:44].ljust(zeroed.stat().st_size, b"\0"))
    tagged.write_bytes(tagged.read_bytes() + b"LIST\4\0\0\0INFO")
    merge(dataset, out, audio__sample_rate=8000)
    assert (reasons(out), list(by_id(out))) == ({"u0": "unreadable"}, ["u1"])


def test_a_correction_stays_in_its_part(parts, out):
    data = parts()
    merge(data, out)
    (out / "corrections.csv").write_text("id,action,text,source\na/u0,,New words.,one.wav\nb/u1,drop,,\n")
    merge(data, out)
    texts = {id: row["raw_text"] for id, row in by_id(out).items()}
    assert texts == {"a/u0": "New words.", "a/u1": "Second clip!", "b/u0": "Dr. Who, [cough] room 1."}


def test_upkeep_of_a_merged_dataset(parts, out):
    data = parts()
    merge(data, out)
    before = contents(out), contents(data)
    (out / by_id(out)["b/u1"]["audio_filepath"]).unlink()
    cli("verify", out, "--repair")
    assert (contents(out), contents(data)) == before
    assert "no longer" not in merge(data, out, select__min_duration=1.5, audio__sample_rate=8000)
    assert "Deleted 6 files" in cli("prune", out).stdout
    assert contents(data) == before[1]
    shutil.rmtree(data)
    cli("verify", out)


def test_links_exclusions_and_out_inside_data(parts, tmp_path):
    data = parts(names="abc")
    chosen = tmp_path / "chosen"
    chosen.mkdir()
    for name in "abc":
        (chosen / name).symlink_to(data / name)
    (chosen / "unmounted").symlink_to(data / "gone")
    (chosen / "list.csv").write_text("file,text\n")
    for _ in range(2):
        assert "not read: list.csv" in merge(chosen, chosen / "merged", corpus__exclude=["c"])
        assert reasons(chosen / "merged") == {"unmounted": "unreadable"}
        assert list(by_id(chosen / "merged")) == ["a/u0", "a/u1", "b/u0", "b/u1"]


def test_a_raw_recording_beside_the_parts_means_no_merge(parts, out):
    merge(build(parts(), {"new.wav": 440}), out)
    assert list(by_id(out)) == ["new"]


def test_what_a_model_found_is_kept(parts, out):
    dataset = parts(names="a") / "a"
    found = {
        "heard": "second",
        "mismatch": 1.5,
        "text_origin": "aligned",
        "words": [["second", 0.1, 0.4]],
        "label": "x",
    }
    edited = [row | found for row in rows(dataset)]
    (dataset / "manifest.jsonl").write_text("".join(json.dumps(row) + "\n" for row in edited))
    merge(dataset, out)
    assert rows(out) == edited
    merge(dataset, out, audio__steps=[{"use": "trim_silence"}])
    assert "words" not in by_id(out)["u0"]


@pytest.mark.parametrize(
    ("format", "settings"),
    [
        ("wav", {}),
        ("flac", {"audio__format": "flac", "corpus__exclude": ["b/audio/talk*"]}),
        ("flac", {"audio__sample_rate": 8000}),
    ],
)
def test_packed_parts_merge_as_loose_ones_do(parts, data, out, tmp_path, format, settings):
    merge(parts(audio__format=format), tmp_path / "expected", **settings)
    shutil.rmtree(data)
    merge(parts(audio__format=format, audio__pack=True), out, **settings)
    assert contents(out) | {"report.html": b""} == contents(tmp_path / "expected") | {"report.html": b""}
    (out / rows(out)[1]["audio_filepath"]).unlink()
    repair(out, verify(out))
    assert contents(out / "audio") == contents(tmp_path / "expected/audio")


def test_a_damaged_pack_costs_only_the_clips_that_it_has_lost(parts, out):
    data = parts(audio__format="wav", audio__pack=True)
    whole = contents(data)
    last = {name: max(rows(data / name), key=lambda row: row["audio_offset"]) for name in "ab"}
    packs = {name: data / name / row["audio_filepath"] for name, row in last.items()}
    os.truncate(packs["a"], last["a"]["audio_offset"] + 100)
    with packs["b"].open("r+b") as pack:
        pack.seek(last["b"]["audio_offset"] + 1000)
        pack.write(b"damage")
    merge(data, out)
    assert reasons(out) == {f"a/{last['a']['id']}": "missing_audio", f"b/{last['b']['id']}": "unreadable"}
    assert all("verify --repair" in row["detail"] for row in rows(out, "rejected.jsonl"))
    for pack in packs.values():
        pack.write_bytes(whole[str(pack.relative_to(data))])
    merge(data, out)
    assert len(rows(out)) == 4


def test_the_parts_scores_serve_a_limit_on_mismatch(parts, out):
    data = parts()
    with pytest.raises(dataprep.DataprepError, match=r"needs mismatch, which no clip has\. Add --check"):
        merge(data, out, select__max_mismatch=3)
    scored = [row | {"mismatch": score} for row, score in zip(rows(data / "a"), (0, 4.5), strict=True)]
    (data / "a/manifest.jsonl").write_text("".join(json.dumps(row) + "\n" for row in scored))
    summary = merge(data, out, select__max_mismatch=3)
    assert (list(by_id(out)), reasons(out)) == (["a/u0", "b/u0", "b/u1"], {"a/u1": "transcript_mismatch"})
    assert (
        "select.max_mismatch cannot judge 2 clips without a number for mismatch, and keeps them. Add --check" in summary
    )


def test_a_part_is_refused_as_out_but_a_merge_that_moved_with_its_parts_is_not(parts, tmp_path):
    data = parts()
    before = contents(data)
    with pytest.raises(dataprep.DataprepError, match="is one of the datasets in DATA"):
        merge(data, data / "a")
    assert contents(data) == before
    merge(data, data / "merged")
    moved = data.rename(tmp_path / "moved")
    assert "Prepared 4 clips" in merge(moved, moved / "merged")


@pytest.mark.parametrize("was_packed", [True, False])
def test_a_merge_is_repaired_from_a_part_that_was_packed_or_unpacked_since(data, out, tmp_path, was_packed):
    raw = corpus(tmp_path / "raw", seed=1)
    merge(raw, data / "a", audio__pack=was_packed)
    merge(data, out)
    whole = contents(out)
    merge(raw, data / "a", audio__pack=not was_packed)
    assert prune(data / "a").files
    shutil.rmtree(out / "audio")
    repair(out, verify(out))
    assert contents(out) == whole


def test_a_correction_stays_in_its_part_in_a_dataset_made_from_a_merge(parts, out, tmp_path):
    merge(parts(), tmp_path / "merged")
    build(out, {"corrections.csv": "id,action,source\na/u0,drop,one.wav\n"})
    for _ in range(2):
        merge(tmp_path / "merged", out)
        assert reasons(out) == {"a/u0": "dropped_by_hand"}


def test_a_part_with_splits_leaves_the_others_to_the_pipeline_unless_they_are_named_train(parts, data, out, tmp_path):
    for name, folder in [("plain", "all"), ("named", "train")]:
        merge(build(tmp_path / name, {f"{folder}/{n}.wav": noise(0.1, seed=n) for n in range(12)}), data / name)
    merge(parts(names="a"), out, split__dev=0.3, split__test=0.3)
    splits = {name: {row["split"] for row in rows(out) if row["id"].startswith(name)} for name in ("plain", "named")}
    assert splits == {"plain": {"train", "dev", "test"}, "named": {"train"}}


def test_two_spellings_of_a_speaker_in_a_part_are_one(data, out, tmp_path):
    merge(build(tmp_path / "raw", {"a.wav": 300, "b.wav": 400}), data)
    edited = [row | {"speaker": name} for row, name in zip(rows(data), ["Zo\u00eb", "Zoe\u0308"], strict=True)]
    (data / "manifest.jsonl").write_text("".join(json.dumps(row) + "\n" for row in edited))
    merge(data, out)
    assert {row["speaker"] for row in rows(out)} == {"Zo\u00eb"}


def test_a_merge_that_an_earlier_release_left_in_train_stays_there(parts, data, out, tmp_path):
    merge(build(tmp_path / "raw", {f"{n}.wav": noise(0.1, seed=n) for n in range(12)}), data / "plain")
    merge(parts(names="a"), out)
    before = rows(out)
    description = json.loads((out / "dataset.json").read_text())
    description["pipeline"]["split"] |= {
        "dev": 0.3,
        "test": 0.3,
    }  # which that release ignored beside a part with splits
    (out / "dataset.json").write_text(json.dumps(description))
    merge(data, out, split__dev=0.3, split__test=0.3)
    assert rows(out) == before
