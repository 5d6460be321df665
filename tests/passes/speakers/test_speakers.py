"""--speakers with the real models, on two synthetic voices."""

import json
import re
import shutil

import numpy as np
import pytest

import dataprep
from tests.helpers import build, by_id, cli, contents, reasons, rows, sndfile_bytes

pytestmark = pytest.mark.xdist_group("speakers")


def prepare(data, out, pipeline="default", jobs=1, **settings):
    settings = {key.replace("__", "."): value for key, value in settings.items()}
    return dataprep.prepare(data, out, pipeline, speakers=True, jobs=jobs, settings=settings)


@pytest.fixture(scope="module")
def all_heard(said, tmp_path_factory):
    folder = tmp_path_factory.mktemp("all_heard")
    prepare(build(folder / "data", clips_of(said)), folder / "out")
    return folder / "out"


@pytest.fixture
def knowing(all_heard):
    """Gives a folder the vectors of `clips_of`, since a worker takes seconds to import PyTorch."""

    def knowing(out):
        dataprep.prepare(all_heard.parent / "data", out, jobs=1)
        for cached in ("journal/pass-speaker_embedding", "arrays"):
            shutil.copytree(all_heard / ".state" / cached, out / ".state" / cached)
        return out

    return knowing


def clips_of(said, numbers=range(4), names=("linda", "john")):
    return {f"{name}{number}.wav": sndfile_bytes(said[name][number]) for name in names for number in numbers}


def speakers(out):
    """The speakers that each voice's clips were given."""
    found = {}
    for row in rows(out):
        found.setdefault(row["id"].rpartition("/")[2].rstrip("0123456789"), set()).add(row["speaker"])
    return found


def seconds_of_each(row, turns):
    seconds = {}
    for start, end, name in turns:
        seconds[name] = seconds.get(name, 0) + max(min(end, row["source_end"]) - max(start, row["source_start"]), 0)
    return seconds


def test_a_conversation_becomes_clips_of_one_voice(data, out, talk):
    samples, turns = talk
    summary = prepare(build(data, {"talk.wav": sndfile_bytes(samples)}), out, cut__max_seconds=5)
    names, kept = {}, 0
    for row in rows(out):
        (_, other), (name, own) = sorted(seconds_of_each(row, turns).items(), key=lambda item: item[1])
        assert other < 0.25 and row["duration"] <= 5 and row["speaker_origin"] == "model"
        names.setdefault(name, set()).add(row["speaker"])
        kept += own
    assert [len(given) for given in names.values()] == [1, 1] and summary.speakers == 2
    assert kept > 0.75 * sum(end - start for start, end, _ in turns)
    [overlap] = [row for row in rows(out, "rejected.jsonl") if row["reason"] == "overlapping_speech"]
    start, end = map(float, re.fullmatch(r"from 0:00:(.*) to 0:00:(.*)", overlap["detail"]).groups())
    assert start < turns[4][0] < turns[3][1] < end


def test_a_clip_with_text_stays_whole_and_is_warned_of(data, out, talk, said):
    files = {"talk.wav": sndfile_bytes(talk[0]), "talk.txt": "All that was said.", **clips_of(said, [0])}
    prepare(build(data, files), out, cut__max_seconds=5)
    assert {row["id"]: "several_voices" in row["warnings"] for row in rows(out)} == {
        "talk": True,
        "john0": False,
        "linda0": False,
    }


def test_sounds_without_a_voice_get_no_speaker(data, out):
    click = sndfile_bytes(np.ones(1) / 2, 48000)  # nothing would be left of it at the models' rate
    files = {"beep.wav": 440, "hush.wav": np.zeros(8000), "click.wav": click, "long.wav": np.zeros(64000)}
    summary = prepare(build(data, files), out, cut__max_seconds=3, audio__sample_rate="keep")
    assert {row["id"]: row["speaker"] for row in rows(out)} == dict.fromkeys(["beep", "click", "hush"])
    assert reasons(out) == {"long": "no_speech"}
    assert "No voice was heard in 3 clips" in str(summary)


def test_names_stay_when_recordings_come_and_go(data, out, said, knowing):
    prepare(build(data, clips_of(said, [2, 3])), knowing(out))
    before = speakers(out)
    assert len(before["linda"] | before["john"]) == 2
    for name in ("linda2.wav", "john2.wav"):
        (data / name).unlink()
    summary = prepare(build(data, clips_of(said, [0, 1])), out, audio__sample_rate=24000)
    assert speakers(out) == before
    assert "changed speaker" not in str(summary)


def test_a_voice_that_was_away_for_a_run_gets_its_name_back(data, out, said, knowing):
    prepare(build(data, clips_of(said, [2, 3])), knowing(out))
    before = speakers(out)
    for name in ("john2.wav", "john3.wav"):
        (data / name).unlink()
    prepare(data, out)
    prepare(build(data, clips_of(said, [0, 1], ["john"])), out)
    assert speakers(out) == before


def test_a_dry_run_counts_only_the_new_recordings_as_work(data, out, said, knowing):
    prepare(build(data, clips_of(said, [0, 1])), knowing(out))
    build(data, {"new.wav": 440})
    shown = cli("update", out, "--dry-run").stdout
    assert "listen to 1 recording into" in shown and "4 already done" in shown
    assert "4 recordings must first be run through speakers" in shown


def test_a_name_given_to_one_clip_follows_the_voice_until_it_is_taken_back(data, out, said, knowing):
    knowing(out)
    prepare(build(data, clips_of(said, [0, 1])), out)
    before = speakers(out)
    (out / "corrections.csv").write_text("id,speaker\nlinda0,Linda\n")
    summary = prepare(build(data, clips_of(said, [2])), out)
    assert speakers(out) == before | {"linda": {"Linda"}}
    assert [by_id(out)[f"linda{number}"]["speaker_origin"] for number in range(3)] == ["corrected", "model", "model"]
    assert "2 clips of 1 speaker changed speaker" in str(summary)
    (out / "corrections.csv").unlink()
    prepare(data, out)
    assert speakers(out) == before


def test_one_clip_moved_to_another_voice_takes_no_other_along(data, out, said, knowing):
    knowing(out)
    prepare(build(data, clips_of(said) | {"linda4.wav": sndfile_bytes(said["linda"][0])}), out)
    before = by_id(out)
    (out / "corrections.csv").write_text(f"id,speaker\nlinda4,{before['john0']['speaker']}\n")
    prepare(data, out)
    assert [id for id, row in by_id(out).items() if row["speaker"] != before[id]["speaker"]] == ["linda4"]
    assert by_id(out)["linda4"]["warnings"] == ["no_transcript"]


def test_a_sample_names_a_voice_and_a_condition_keeps_it(data, out, said, tmp_path, knowing):
    knowing(out)
    samples = build(tmp_path / "samples", {"ana.wav": sndfile_bytes(said["linda"][3])})
    build(data, clips_of(said, [0, 1, 2]))
    prepare(data, out, listen__voices=str(samples), select__where='speaker == "ana"')
    assert sorted(by_id(out)) == ["linda0", "linda1", "linda2"]
    for name in ("linda0.wav", "linda1.wav", "linda2.wav"):
        (data / name).unlink()
    with pytest.raises(dataprep.DataprepError, match=r"(?s)3 filtered.*No voice sounds like the samples of ana"):
        prepare(data, out, listen__voices=str(samples), select__where='speaker == "ana"')
    assert "No voice sounds like the samples of ana" in str(prepare(data, out, listen__voices=str(samples)))
    build(samples, {"bell.wav": 440})
    with pytest.raises(dataprep.DataprepError, match=r"nobody speaks in .*bell\.wav"):
        prepare(data, out, listen__voices=str(samples))


def test_of_two_names_for_one_voice_the_unused_one_is_explained(data, out, said, tmp_path, knowing):
    samples = build(tmp_path / "samples", dict.fromkeys(["a.wav", "b.wav"], sndfile_bytes(said["linda"][3])))
    summary = prepare(build(data, clips_of(said, [0, 1])), knowing(out), listen__voices=str(samples))
    assert speakers(out)["linda"] == {"b"}
    assert "samples of a, or it has another name already" in str(summary)


def test_a_corpus_keeps_its_speakers_and_a_stranger_among_them_is_found(data, out, said, knowing):
    knowing(out)
    files = clips_of(said, names=["linda"]) | clips_of(said, [0], ["john"])
    table = "file,speaker\n" + "".join(f"{name},{'' if name == 'linda3.wav' else 's1'}\n" for name in files)
    prepare(build(data, files | {"metadata.csv": table}), out)
    assert speakers(out) == {"linda": {"s1"}, "john": {"s1"}}
    assert [row["id"] for row in rows(out) if "speaker_mismatch" in row["warnings"]] == ["john0"]
    assert [row["id"] for row in rows(out) if "speaker_origin" in row] == ["linda3"]
    assert by_id(out)["john0"]["heard_speaker"].startswith("voice-")


def test_one_voice_under_two_names_is_a_leak(data, out, said, knowing):
    knowing(out)
    labels = {"linda0": "a,train", "linda1": "a,train", "linda2": "b,test", "linda3": "b,test"}
    labels |= {f"john{number}": "c,test" for number in range(4)}
    table = "file,speaker,split\n" + "".join(f"{id}.wav,{label}\n" for id, label in labels.items())
    prepare(build(data, clips_of(said) | {"metadata.csv": table}), out)
    [leak] = json.loads((out / "dataset.json").read_text())["leaks"]
    assert "train and test seem to share 1 voice under two names: a and b" in leak


def test_merging_joins_the_voices_of_two_datasets_and_splits_keep_them_apart(tmp_path, out, said, knowing):
    for part, numbers in {"a": [0, 1], "b": [2, 3]}.items():
        prepare(build(tmp_path / f"data-{part}", clips_of(said, numbers)), knowing(tmp_path / "parts" / part))
    earlier = {f"{part}/{row['speaker']}" for part in "ab" for row in rows(tmp_path / "parts" / part)}
    dataprep.prepare(tmp_path / "parts", tmp_path / "plain", jobs=1)
    assert {row[name] for row in rows(tmp_path / "plain") for name in ("speaker", "heard_speaker")} == earlier
    prepare(tmp_path / "parts", knowing(out), split__test=0.4)
    [linda], [john] = speakers(out)["linda"], speakers(out)["john"]
    assert len(earlier) == 4 and {linda, john} < earlier
    assert len({(row["speaker"], row["split"]) for row in rows(out)}) == 2 == len({row["split"] for row in rows(out)})


def test_shards_and_packs_change_no_result(data, tmp_path, talk, said):
    build(data, {"talk.wav": sndfile_bytes(talk[0][:200_000]), **clips_of(said, [0], ["john"])})
    options = {"speakers": True, "pack": True, "jobs": 1, "settings": {"cut.method": "pauses"}}
    dataprep.prepare(data, tmp_path / "whole", **options)
    for shard in (1, 0):
        dataprep.prepare(data, tmp_path / "shards", shards=2, shard=shard, **options)
    assert contents(tmp_path / "shards") == contents(tmp_path / "whole")
    batch = next(iter(dataprep.make_loader(tmp_path / "whole", batch_size=2, fields=["speaker_embedding"])))
    assert batch["speaker_embedding"].norm(dim=1).tolist() == pytest.approx([1, 1], abs=1e-4)


def test_on_a_cluster_the_task_that_publishes_also_clusters(many, out):
    options = ["--shards", 3, "--pipeline", "podcast", "--model-options", "--gpus=1", "--dry-run"]
    stages = re.findall(r"--until (\S+)", cli("submit", many, out, *options).stdout)
    assert stages[-2:] == ["pass-speaker_embedding", "publish"]


def test_samples_without_the_flag_are_refused(many, out):
    assert "Add --speakers" in cli("prepare", many, out, "--set", "listen.voices=samples", status=2).stderr


def test_a_missing_folder_of_samples_is_not_blamed_on_a_pass(many, out):
    with pytest.raises(dataprep.DataprepError, match=r"^listen\.voices: there is no audio in /.*/nowhere\."):
        prepare(many, out, listen__voices="nowhere")


def test_no_setting_is_offered_for_the_segmentation_model(many, out, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    error = cli("prepare", many, out, "--speakers", status=1).stderr
    assert "segmentation-3.0 is not in the Hugging Face cache" in error and "listen.speaker_model" not in error


def test_a_torchaudio_that_does_not_load_is_named_and_no_recording_is_blamed(said, data, out, tmp_path):
    broken = build(tmp_path / "site", {"torchaudio.py": "raise OSError('libc10_cuda.so is missing')"})
    result = cli("prepare", build(data, clips_of(said)), out, "--speakers", env={"PYTHONPATH": str(broken)}, status=2)
    assert "libc10_cuda.so is missing. Install both from the same index" in result.stderr
    assert "corpus.exclude" not in result.stderr
