"""A user's pass: what it is given, what is kept of it, and when it runs again."""

import json
import os
import signal
import subprocess

import numpy as np
import pytest

import dataprep
from tests.helpers import (
    COMMAND,
    array_of,
    build,
    by_id,
    cli,
    contents,
    pass_options,
    passes,
    reasons,
    rows,
    tone,
    wait_for,
)

TONES = {
    "a.wav": 200,
    "b.wav": 400,
    "c.wav": 600,
    "list.csv": "file,text,mood\na.wav,One.,calm\nb.wav,Two words!,sad\n",
}
MANY = {f"{number:02}.wav": 300 + number for number in range(40)}


def prepare(data, out, *names, settings=None, **options):
    return dataprep.prepare(data, out, settings=passes(*names) | (settings or {}), jobs=1, **options)


def test_a_column_with_a_limit_warns_of_the_clips_beyond_it(data, out):
    prepare(build(data, TONES), out, "Shrill")
    assert ["clipped" in row["warnings"] for row in rows(out)] == [False, True, True]


def test_columns_are_fields_of_the_manifest_with_their_types(data, out):
    prepare(build(data, TONES), out, "Pitch", "Words")
    ending = b'"pitch":200.0,"octave":1,"register":"007","is_low":true,"overtones":[400,600],"word_count":1}'
    assert (out / "manifest.jsonl").read_bytes().splitlines()[0].endswith(ending)
    description = json.loads((out / "dataset.json").read_text())
    assert (description["format_version"], description["columns"]["overtones"]["type"]) == (3, "list[int]")
    assert "device" not in description
    dataprep.prepare(data, out)
    assert json.loads((out / "dataset.json").read_text())["format_version"] == 1


@pytest.mark.parametrize("options", [{}, {"pack": True, "format": "flac"}])
def test_arrays_are_stored_many_to_a_file(data, out, options):
    prepare(build(data, TONES), out, "Codes", **options)
    for row, pitch in zip(rows(out), (200, 400, 600), strict=True):
        assert array_of(out, row["codes"]).tolist() == [[pitch, frame] for frame in range(50)]
        assert array_of(out, row["embedding"]).tolist() == [pitch, 8000]
    assert len(list(out.glob("arrays/*"))) == 2
    description = json.loads((out / "dataset.json").read_text())
    assert (description["device"].split()[0] in ("cpu", "cuda"), description["versions"]["numpy"]) == (
        True,
        np.__version__,
    )


def test_workers_and_shards_change_no_byte(data, out, tmp_path, heard):
    options = pass_options("Pitch", "Codes")
    cli("prepare", build(data, MANY), out, *options, "--jobs", 1)
    assert (heard(), max(int(clips) for _, clips in heard.batches)) == ({"pitch": 40, "codes": 40}, 16)
    for shard in (1, 0):
        cli("prepare", data, tmp_path / "shards", *options, "--shards", 2, "--shard", shard, "--jobs", 2)
    assert (contents(tmp_path / "shards"), heard()) == (contents(out), {"pitch": 40, "codes": 40})


def test_a_change_runs_only_what_depends_on_it(data, out, heard):
    prepare(build(data, TONES), out, "Pitch", "Words")
    assert heard() == {"pitch": 3, "words": 3}
    (data / "c.wav").rename(data / "renamed.wav")
    prepare(data, out, "Words", "Pitch", settings={"select.min_pitch": 300}, pack=True)
    assert heard() == {}
    prepare(data, out, {"use": "Pitch", "low": 500}, "Words")
    assert (heard(), by_id(out)["b"]["is_low"]) == ({"pitch": 3}, True)
    build(out, {"corrections.csv": "id,text\na,Now four more words.\n"})
    prepare(data, out, "Pitch", "Words")
    assert (heard(), by_id(out)["a"]["word_count"]) == ({"words": 1}, 4)


def test_editing_one_pass_of_a_file_runs_that_one_alone(data, out, tmp_path):
    source = """import dataprep
BASE = {base}
class First(dataprep.Pass):
    columns = {{"first": int}}
    def run(self, clips):
        return [{{"first": BASE + {first}}} for clip in clips]
class Second(dataprep.Pass):
    columns = {{"second": int}}
    def run(self, clips):
        return [{{"second": BASE}} for clip in clips]
"""

    def run(**values):
        build(tmp_path, {"own_passes.py": source.format(**values)})
        summary = str(dataprep.prepare(data, out, tmp_path / "mine.toml", jobs=1))
        ran = [name for name in ("First", "Second") if f"1 clip run through own_passes:{name}" in summary]
        return ran, rows(out)[0]["first"], rows(out)[0]["second"]

    build(tmp_path, {"mine.toml": '[[passes]]\nuse = "own_passes:First"\n[[passes]]\nuse = "own_passes:Second"'})
    build(data, {"a.wav": 440})
    assert run(base=10, first=1) == (["First", "Second"], 11, 10)
    assert run(base=10, first=2) == (["First"], 12, 10)
    assert run(base=20, first=2) == (["First", "Second"], 22, 20)


def test_a_field_that_is_read_without_being_declared_is_never_stale(data, out, heard):
    files = {"a.wav": 440, "b.wav": 440, "list.csv": "file,text,mood\na.wav,Yes.,calm\nb.wav,Yes.,sad\n"}
    mood = {"use": "Field", "name": "mood"}
    prepare(build(data, files), out, mood)
    prepare(data, out, mood)
    assert ([row["copied"] for row in rows(out)], heard()) == (["calm", "sad"], {"field": 2})
    prepare(build(data, {"list.csv": files["list.csv"].replace("sad", "glad")}), out, mood)
    assert ([row["copied"] for row in rows(out)], heard()) == (["calm", "glad"], {"field": 1})


@pytest.mark.parametrize(("how", "detail"), [("raise", "ValueError('not this one') at"), ("crash", "crashed")])
def test_one_bad_clip_costs_that_clip_and_is_tried_again(data, out, heard, monkeypatch, how, detail):
    picky = {"use": "Picky", "how": how}
    summary = prepare(build(data, MANY | {"05.wav": 666}), out, picky, "Words")
    assert (summary.clips, reasons(out), heard()["words"]) == (39, {"05": "pass_failed"}, 39)
    assert f"the pass tests.passes_of_a_user:Picky {'raised ' * (how == 'raise')}{detail}" in str(
        rows(out, "rejected.jsonl")[0]["detail"]
    )
    assert "is finished" in cli("status", out).stdout
    monkeypatch.setenv("CURED", "1")
    assert (prepare(data, out, picky, "Words").clips, heard()) == (40, {"picky": 1, "words": 1})


def test_a_damaged_clip_fails_alone(data, out, heard):
    prepare(build(data, MANY), out)
    path = out / by_id(out)["05"]["audio_filepath"]
    path.write_bytes(path.read_bytes()[:-100] + bytes(100))
    with pytest.raises(dataprep.DataprepError, match=r"1 clip could not be .*\n  05: .* is damaged"):
        prepare(data, out, "Pitch")
    heard()
    path.unlink()
    assert (prepare(data, out, "Pitch").clips, heard()) == (40, {"pitch": 1})


def test_a_pass_that_always_fails_is_stopped_early(data, out):
    with pytest.raises(dataprep.DataprepError, match=r"Picky has failed on every clip.*passes_of_a_user\.py:\d+"):
        prepare(build(data, MANY), out, {"use": "Picky", "how": "always"})
    assert not (out / "manifest.jsonl").exists()


def test_a_killed_run_keeps_what_it_had_saved(data, out, tmp_path, heard):
    gate = build(tmp_path, {"gate": ""}) / "gate"
    build(data, {f"{number}.wav": tone(300 + number * 20, 0.1) for number in range(9)} | {"z.wav": tone(666, 0.5)})
    command = [*COMMAND, "prepare", data, out, *pass_options("Codes", "Gated"), "--jobs", "1"]
    with subprocess.Popen(command, env=os.environ | {"PASS_GATE": str(gate), "PASS_SECONDS": "0.3"}) as run:
        wait_for(lambda: gate.with_suffix(".reached").exists() and any(out.glob(".state/journal/pass-worker*/*.chunk")))
        run.send_signal(signal.SIGKILL)
    gate.unlink()
    heard()
    cli("update", out)
    again = heard()
    assert (list(again), again["gated"] < 10, len(rows(out))) == (["gated"], True, 10)


def test_lost_or_damaged_cached_arrays_are_made_again(data, out, heard):
    prepare(build(data, TONES), out, "Codes")
    before = contents(out)
    [cached] = out.glob(".state/arrays/*")
    cached.write_bytes(bytes(cached.stat().st_size))
    for path in out.glob("arrays/*"):
        path.unlink()
    with pytest.raises(dataprep.DataprepError, match="were damaged, and are deleted"):
        prepare(data, out, "Codes")
    prepare(data, out, "Codes")
    assert (contents(out), heard()) == (before, {"codes": 6})


def source_of(columns="{'score': float}", returns="[{'score': 1.0} for clip in clips]", more=""):
    return (
        f"import dataprep, numpy\nclass Mine(dataprep.Pass):\n    columns = {columns}\n    {more}\n"
        f"    def run(self, clips):\n        return {returns}\n"
    )


def each(value):
    return f"[{value} for clip in clips]"


CODES = "{'codes': dataprep.Array(per_second=50)}"


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (source_of(returns=each("{'score': 'high'}")), "clip a, the pass faulty:Mine returned score = 'high'.*float"),
        (source_of(returns=each("{'score': True}")), "clip a, the pass faulty:Mine returned score = True"),
        (source_of(returns=each("{'score': numpy.ones(2)}")), r"score = an array of float64 with the shape \(2,\)"),
        (source_of("{'score': int}"), "score = 1.0, and declares it as int"),
        (source_of("{'tags': list[str]}", each("{'tags': ['a', 1]}")), r"declares it as list\[str\]"),
        (source_of("{'name': str}", each("{'name': chr(0xd800)}")), "clip a, .* declares it as str"),
        (source_of(returns=each("{}")), "clip a, the pass faulty:Mine returned no score"),
        (source_of(returns=each("{'score': 1, 'more': 2}")), "clip a, .* 'more', not in its columns"),
        (source_of(returns=each("1.0")), "clip a, .* 1.0, not a dict"),
        (source_of(returns="[]"), "clip a, the pass faulty:Mine returned 0 results"),
        (source_of(returns="None"), "clip a, the pass faulty:Mine returned NoneType"),
        (source_of(CODES, each("{'codes': numpy.ones((8, 50))}")), "clip a, .* Put time on the first axis"),
        (source_of(CODES, each("{'codes': 'words'}")), "clip a, .* an array of numbers"),
        (
            source_of(more="def load(self, device): 1 / 0"),
            r"faulty:Mine raised ZeroDivisionError.*faulty.py:4 in `load`",
        ),
    ],
)
def test_a_wrong_result_names_the_pass_and_the_clip(data, out, tmp_path, source, message):
    build(tmp_path, {"faulty.py": source, "mine.toml": "[[passes]]\nuse = 'faulty:Mine'"})
    assert_refused(message, 1, build(data, {"a.wav": 440}), out, tmp_path / "mine.toml")
    assert not (out / "manifest.jsonl").exists()


@pytest.mark.parametrize(
    ("source", "table", "message"),
    [
        (source_of("{'text': str}"), "", "faulty:Mine cannot have a column text: dataprep itself"),
        (source_of("{'mood': str}"), "", "faulty:Mine cannot have a column mood: the corpus .* the clip a"),
        (source_of(), "[[passes]]\nuse = 'faulty:Mine'", "score: the pass faulty:Mine uses that name"),
        (source_of("{'a/b': str}"), "", "cannot name a column 'a/b'"),
        (source_of("{'score': dict}"), "", "score of the pass faulty:Mine cannot be of the type"),
        (source_of("['score']"), "", "cannot have columns = "),
        (source_of(more="needs = ['txet']"), "", "needs txet, which no clip has. Did you mean text"),
        (source_of(more="needs = ['mismatch']"), "", "needs mismatch, which no clip has. Add --check"),
        (source_of(more="needs = ['pitch']"), "[[passes]]\nuse = 'tests.passes_of_a_user:Pitch'", "must come before"),
        (source_of(more="sample_rate = 16"), "", "cannot have sample_rate = 16"),
        (source_of(more="def __init__(self, level: int): pass"), "levle = 1", "Did you mean level"),
        (source_of(more="def __init__(self, level: int): pass"), "level = 'a'", "level = 'a' in the pass faulty:Mine"),
        ("class Mine: pass", "", "subclass of dataprep.Pass"),
        ("import dataprep\nclass Mine(dataprep.Pass): pass", "", "has no method `run`"),
        ("", "", r"faulty:Mine is not in .*faulty\.py"),
        (source_of() + "dataprep.prepare('.', '/no/out', settings={'passes': ['faulty:Mine']})", "", "starts a run"),
        ("import no_such_library", "", "cannot be loaded: ModuleNotFoundError"),
    ],
)
def test_a_wrong_declaration_is_refused_before_any_work(data, out, tmp_path, source, table, message):
    build(tmp_path, {"faulty.py": source, "mine.toml": f"[[passes]]\nuse = 'faulty:Mine'\n{table}"})
    assert_refused(message, 2, build(data, TONES), out, tmp_path / "mine.toml")
    assert not out.exists()


def run_mine(data, out, folder, source):
    build(folder, {"faulty.py": source, "mine.toml": "[[passes]]\nuse = 'faulty:Mine'"})
    return dataprep.prepare(build(data, TONES), out, folder / "mine.toml", jobs=1)


@pytest.mark.parametrize(
    ("kind", "value", "stored"),
    [
        ("float | None", "numpy.float32(0.1)", 0.1),
        ("float", "numpy.ones(1)", 1.0),
        ("float", "float('nan')", None),
        ("str", "numpy.str_('a')", "a"),
        ("list", "[numpy.float32(0.1), ('a', 1)]", [0.1, ["a", 1]]),
        ("dataprep.Array()", "[]", None),
        ("str", "clip.fields['extra'].pop('mood', '')", "calm"),
    ],
)
def test_values_as_people_return_them(data, out, tmp_path, kind, value, stored):
    run_mine(data, out, tmp_path, source_of(f"{{'x': {kind}}}", each(f"{{'x': {value}}}")))
    assert (rows(out)[0]["x"], rows(out)[0]["extra"]) == (stored, {"mood": "calm"})


def test_a_tensor_of_bfloat16_is_stored(data, out, tmp_path):
    pytest.importorskip("torch")
    returns = each("{'x': torch.ones(2, dtype=torch.bfloat16, requires_grad=True)}")
    run_mine(data, out, tmp_path, "import torch\n" + source_of("{'x': dataprep.Array()}", returns))
    assert array_of(out, rows(out)[0]["x"]).tolist() == [1, 1]


def test_a_generator_may_fill_one_buffer_again(data, out, tmp_path):
    returns = "({'x': self.buffer} for clip in clips if not self.buffer.fill(ord(clip.fields['id'])))"
    run_mine(data, out, tmp_path, source_of("{'x': dataprep.Array()}", returns, more="buffer = numpy.zeros(1)"))
    assert [array_of(out, row["x"])[0] for row in rows(out)] == [97, 98, 99]


def test_a_pass_that_exits_fails_and_the_summary_shows_why(data, out, tmp_path):
    with pytest.raises(dataprep.DataprepError, match="no clip was kept") as caught:
        run_mine(data, out, tmp_path, "import sys\n" + source_of(returns="sys.exit(0)"))
    assert "On a, the pass faulty:Mine raised SystemExit(0) at" in str(caught.value.summary)


def test_a_subclass_does_not_inherit_a_cache_version(data, out, tmp_path):
    for score in (1, 2):
        source = source_of(more="cache_version = 1").replace("Mine", "Base")
        source += f"class Mine(Base):\n    def run(self, clips): return {each({'score': score})}"
        run_mine(data, out, tmp_path, source)
        assert rows(out)[0]["score"] == score


def test_relative_paths_hold_for_an_update_from_another_folder(data, out, tmp_path):
    source = source_of(returns=each("{'score': float(open('weights').read())}"))
    build(tmp_path, {"mine.py": source, "weights": "1", "other/weights": "2"})
    cli("prepare", build(data, {"a.wav": 200}), out, "--set", "passes=mine:Mine", cwd=tmp_path)
    build(data, {"b.wav": 400})
    cli("update", "../out", cwd=tmp_path / "other")
    assert [row["score"] for row in rows(out)] == [1, 1]


def test_without_pytorch_a_gpu_is_used_only_when_it_is_asked_for(data, out, tmp_path):
    no_torch = "import sys; sys.modules['torch'] = None"
    driver = "#!/bin/sh\necho 'GPU 0: NVIDIA L4'"
    (build(tmp_path, {"bin/nvidia-smi": driver, "bin/sitecustomize.py": no_torch}) / "bin/nvidia-smi").chmod(0o755)
    machine = {name: f"{tmp_path}/bin:{os.environ[name]}" for name in ("PATH", "PYTHONPATH")}
    for asked, device in (("auto", "cpu"), ("cuda", "cuda")):
        cli("prepare", build(data, TONES), out / asked, *pass_options("Gated"), "--device", asked, env=machine)
        recorded = json.loads((out / asked / "dataset.json").read_text())["device"]
        assert (rows(out / asked)[0]["worker_device"], recorded) == (device, device)


def test_a_class_is_no_setting(data, out):
    with pytest.raises(dataprep.DataprepError, match="my_module:MyPass"):
        dataprep.prepare(build(data, TONES), out, settings={"passes": [{"use": dataprep.Pass}]})


def assert_refused(message, status, *arguments):
    with pytest.raises(dataprep.DataprepError, match=message) as caught:
        dataprep.prepare(*arguments, jobs=1)
    assert caught.value.exit_status == status
