"""Corrections as runs apply them."""

import pytest

import dataprep
from dataprep.engine.status import status
from dataprep.errors import UsageError
from tests.helpers import build, by_id, cli, contents, noise, reasons

HEADER = "id,action,text,speaker\n"


@pytest.fixture
def data(tmp_path):
    files = {f"{name}.wav": noise(1, seed=seed) for seed, name in enumerate(["a", "b", "c", "mute"])}
    files |= {"short.wav": noise(0.1), "twin.wav": files["a.wav"], "junk.wav": "not audio"}
    table = "file,speaker,text\n" + "".join(f"{name}.wav,ann,Hi {name}.\n" for name in ("a", "b", "c", "short", "twin"))
    return build(tmp_path / "data", files | {"list.csv": table})


def test_every_kind_of_correction_is_applied_without_converting_and_can_be_taken_back(data, out):
    dataprep.prepare(data, out, "asr", jobs=1)
    before = contents(out)
    rows = "a,,,bob\nb,drop,,\nc,,=The  CAT [noise] sat!,\nmute,,Now with words.,\nshort,keep,,\ntwin,keep,,\n"
    build(out, {"corrections.csv": HEADER + rows + "junk,keep,,\nnobody,drop,,\n"})
    summary = cli("update", out).stdout
    assert "0 recordings converted" in summary
    assert "Corrections: 1 clip dropped, 2 kept, 2 texts and 1 speaker changed." in summary
    assert "No single clip fits 2 rows of the corrections: row 8 (junk), row 9 (nobody)." in summary
    assert reasons(out) == {"b": "dropped_by_hand", "junk": "unreadable"}
    clips = by_id(out)
    assert (clips["c"]["raw_text"], clips["c"]["text"]) == ("=The  CAT [noise] sat!", "the cat sat")
    assert (clips["mute"]["text"], clips["mute"]["warnings"]) == ("now with words", [])
    assert [id for id, clip in clips.items() if clip.get("text_origin") == "corrected"] == ["c", "mute"]
    assert clips["a"]["speaker"] == "bob"
    assert len({clips[id]["split"] for id in ("a", "c", "mute")}) == 3  # there are now enough speakers to keep apart

    (out / "corrections.csv").unlink()
    cli("update", out)
    assert contents(out) == before


def test_a_corrected_text_must_still_pass_the_limits(data, out):
    build(out, {"corrections.csv": f"{HEADER}a,,{'far too many words ' * 9},\n"})  # OUT may hold just this file
    dataprep.prepare(data, out, "asr", jobs=1)
    assert reasons(out)["a"] == "speaking_rate"


def test_a_clip_that_is_kept_by_hand_stays_in_a_sample(data, out):
    build(out, {"corrections.csv": HEADER + "b,keep,,\nc,keep,,\n"})
    dataprep.prepare(data, out, settings={"select.max_hours": 0.5 / 3600}, jobs=1)
    assert set(by_id(out)) == {"b", "c"}


def test_a_named_table_may_lie_in_data_and_is_remembered(data, out):
    build(data, {"fixes [1].csv": "id,text,checked by\na,Other words.,me\n"})
    summary = cli("prepare", "data", out, "--corrections", "data/fixes [1].csv", cwd=data.parent).stdout
    assert "These columns of the corrections are not used: checked by." in summary
    assert "fixes" not in summary
    build(data, {"fixes [1].csv": "id,text\na,Third words.\n"})
    cli("update", out)
    assert (by_id(out)["a"]["text"], reasons(out)) == ("third words", {"junk": "unreadable"})
    assert "the corrections are those in OUT, and were" in str(dataprep.prepare(data, out, jobs=1))


def test_a_table_that_is_missing_or_wrong_stops_the_run_before_any_work(data, out, tmp_path):
    with pytest.raises(UsageError, match=r"fixes\.csv are not a file"):
        dataprep.prepare(data, out, corrections=tmp_path / "fixes.csv")
    build(tmp_path, {"fixes.csv": HEADER + "a,remove,,\n"})
    with pytest.raises(UsageError, match="row 2 has the action 'remove'"):
        dataprep.prepare(data, out, corrections=tmp_path / "fixes.csv")
    assert not out.exists()


def test_a_row_never_lands_on_other_audio_when_a_recording_is_cut_anew(data, out):
    build(data, {"talk.wav": noise(4, seed=7)})
    build(out, {"corrections.csv": "id,action,source,span\ntalk_00001,drop,talk.wav,2.00-4.00 s\n"})
    dataprep.prepare(data, out, settings={"cut.method": "fixed", "cut.max_seconds": 2}, jobs=1)
    assert reasons(out)["talk_00001"] == "dropped_by_hand"
    assert "No single clip fits 1 row" in cli("update", out, "--set", "cut.max_seconds=1").stdout
    assert "talk_00001" in by_id(out)


def test_shards_apply_the_table_as_it_was_when_they_began(data, out, tmp_path):
    for folder in (out, tmp_path / "whole"):
        build(folder, {"corrections.csv": HEADER + "a,drop,,\nb,,New.,\nc,,,bob\n"})
    dataprep.prepare(data, tmp_path / "whole", jobs=1)
    dataprep.prepare(data, out, shards=2, shard=0, jobs=1)
    build(out, {"corrections.csv": HEADER})
    dataprep.prepare(data, out, shards=2, shard=1, jobs=1)
    assert (out / "dataset.json").read_bytes() == (tmp_path / "whole" / "dataset.json").read_bytes()
    assert "Corrections are pending" in status(out).text
    dataprep.prepare(data, out, jobs=1)
    assert "pending" not in status(out).text


def test_upkeep_neither_applies_newer_corrections_nor_touches_the_table(data, out):
    build(out, {"corrections.csv": HEADER + "a,drop,,\n"})
    dataprep.prepare(data, out, jobs=1)
    published = (out / "manifest.jsonl").read_bytes()
    build(out, {"corrections.csv": HEADER + "b,drop,,\n", "manifest.jsonl": published[:-9]})
    cli("verify", out, "--repair")
    cli("prune", out, "--all")
    assert (out / "manifest.jsonl").read_bytes() == published
    assert (out / "corrections.csv").read_text() == HEADER + "b,drop,,\n"


@pytest.mark.xdist_group("listening")
def test_the_corrected_text_is_the_one_that_is_checked_and_no_other_clip_is_heard_again(tmp_path, out):
    pytest.importorskip("transformers")
    from tests.listen.voice import say

    said = "We walked along the river."
    files = {
        "a.wav": say(said),
        "a.txt": "We walked along the mountain.",
        "b.wav": say("Good day."),
        "b.txt": "Good day.",
    }
    dataprep.prepare(build(tmp_path / "speech", files), out, check=True, jobs=1)
    wrong = by_id(out)["a"]
    assert wrong["warnings"] == ["transcript_mismatch"]
    build(out, {"corrections.csv": f"{HEADER}a,,{said},\n"})
    assert "1 clip checked, 1 already done" in cli("update", out).stdout
    assert by_id(out)["a"]["warnings"] == []
    assert by_id(out)["a"]["mismatch"] < wrong["mismatch"]


def test_a_row_that_names_a_piece_only_by_its_number_is_asked_for_its_span(data, out):
    build(data, {"talk.wav": noise(4, seed=7)})
    build(out, {"corrections.csv": "id,action\ntalk_00001,drop\na,drop\n"})
    shown = str(dataprep.prepare(data, out, settings={"cut.method": "fixed", "cut.max_seconds": 2}, jobs=1))
    assert "`span` column: row 2 (talk_00001) is now 2.00-4.00 s." in shown
    build(out, {"corrections.csv": "id,action,span\ntalk_00001,drop,2.00-4.00 s\n"})
    assert "`span` column" not in cli("update", out).stdout
    assert reasons(out)["talk_00001"] == "dropped_by_hand"


def test_the_table_in_out_is_not_passed_over_in_silence(data, out, tmp_path):
    build(tmp_path, {"named.csv": HEADER + "a,drop,,\n", "out/corrections.csv": HEADER + "b,drop,,\n"})
    assert "in OUT is not applied" in str(dataprep.prepare(data, out, corrections=tmp_path / "named.csv", jobs=1))
    assert "b" in by_id(out)
    assert "is not applied" not in str(dataprep.prepare(data, out, corrections=out / "corrections.csv", jobs=1))
