import json

import pytest

import dataprep
from dataprep.settings.changes import Typed
from dataprep.settings.load import load_recipe
from tests.helpers import build, by_id, cli


def changed(pipeline, *typed):
    pairs = (change.split("=", 1) for change in typed)
    return load_recipe(pipeline, [(key, Typed(value)) for key, value in pairs]).pipeline


def test_one_item_is_added_or_taken_out():
    before = changed("tts")
    first, *others = before.select.drop_warnings
    key = "select.drop_warnings"
    after = changed("tts", f"{key}+=upsampled", f"{key}+=same_name", f"{key}+=upsampled", f"{key}-={first}")
    assert after.select.drop_warnings == [*others, "upsampled", "same_name"]
    assert changed("default", 'corpus.exclude+="a, b"', "corpus.exclude+=c,d").corpus.exclude == ["a, b", "c", "d"]
    assert changed("default", "text.replace.C++=see plus").text.replace == {"C++": "see plus"}


def test_a_warning_can_be_taken_out_twice():
    key = "select.drop_warnings"
    assert changed("codec", f"{key}-=silent", f"{key}-=silent").select.drop_warnings == []


def test_a_clause_is_added_to_a_condition_or_taken_out():
    own, other = "select.where=a > 1 or b == 'x and y'", "select.where+=`c d` < 2 and not (e and f)"
    both = changed("default", own, other, other).select.where
    assert both == "(a > 1 or b == 'x and y') and `c d` < 2 and not (e and f)"
    assert changed("default", own, other, own.replace("=", "-=", 1)).select.where == "`c d` < 2 and not (e and f)"
    assert changed("default", other, other.replace("+=", "-=")).select.where is None


def test_a_step_is_named_by_its_use():
    pipeline = changed("tts", "audio.steps-=normalize_loudness", 'audio.steps+={use="tests.steps:scale", factor=2}')
    assert [step["use"] for step in pipeline.audio.steps] == ["remove_dc", "trim_silence", "tests.steps:scale"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("audio.steps-=trim_silense", "Did you mean trim_silence"),
        ("corpus.exclude-=a", "It is empty"),
        ("select.drop_warnings-=silnt", "Did you mean silent"),
        ("select.where-=duration > 1", "has no duration > 1 to remove"),
        ("split.dev+=0.1", "not a list"),
        ("select.drop_warning+=silent", "Did you mean select.drop_warnings"),
        ("passes.mine:Score.level=1", "names no pass"),
    ],
)
def test_a_change_that_cannot_be_made_is_refused(change, message):
    with pytest.raises(dataprep.DataprepError, match=message):
        changed("tts", change)


def test_updates_keep_each_change_while_edits_of_the_file_count(data, out, tmp_path):
    def excluded(*arguments):
        cli(*arguments)
        return json.loads((out / "dataset.json").read_text())["pipeline"]["corpus"]["exclude"]

    build(data, {"z.wav": 440})
    mine = build(tmp_path, {"mine.toml": "corpus.exclude = ['a', 'b']"}) / "mine.toml"
    assert excluded("prepare", data, out, "--pipeline", mine, "--set", "corpus.exclude+=c") == ["a", "b", "c"]
    assert excluded("update", out, "--set", "corpus.exclude+=d", "corpus.exclude-=a") == ["b", "c", "d"]
    mine.write_text("corpus.exclude = ['e']")
    assert excluded("update", out) == ["e", "c", "d"]
    assert excluded("update", out, "--set", "corpus.exclude=f") == ["f"]


def test_update_takes_other_transcripts_and_keeps_them(data, out, tmp_path):
    dataprep.prepare(build(data, {"a.wav": 440, "list.csv": "file,text\na.wav,Old words.\n"}), out)
    build(tmp_path, {"new.csv": "file,text\na.wav,New words.\n"})
    cli("update", out, "--transcripts", "new.csv", cwd=tmp_path)
    cli("update", out)
    assert by_id(out)["a"]["raw_text"] == "New words."
