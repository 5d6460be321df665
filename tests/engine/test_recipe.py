import json
import shlex
import shutil
import tomllib

import av
import pytest

import dataprep
from dataprep.engine.recipe import write_recipe
from tests import test_released, test_released_listening
from tests.helpers import ROOT, SAMPLE, build, cli, contents, noise, passes, rows, sndfile_bytes, tone
from tests.sources.files import tar_bytes

top = test_released_listening.top

TONES = {"a.wav": 300, "b.wav": 400, "c.flac": 500}
TABLE = "file,who,line,votes\na,ana,One.,1\nb,bo,Two,5\nc,cy,Dr. Three,9\nlost,cy,Four,2\n"
CUES = "1\n00:00:00,200 --> 00:00:01,000\nHello there\n\n2\n00:00:01,200 --> 00:00:02,000\nGood day\n"
CASES = {
    "no text, packed": (TONES | {"bad.wav": "junk"}, "codec", {"audio.pack": True, "audio.format": "flac"}),
    "a table and a condition": (
        TONES | {"list.csv": TABLE},
        "default",
        {"transcripts.text_column": "line", "select.where": 'speaker != "bo"', "select.min_votes": 2},
    ),
    "sidecars and subtitles": (
        {"train/a.wav": 300, "train/a.txt": "One 1", "test/b.wav": noise(2.5), "test/b.srt": CUES},
        "tts",
        {"text.language": "en", "text.replace": {'"\\\x7f\n': "'''"}, "about.description": "A\r\n# [b]"},
    ),
    "an archive": ({"all.tar": tar_bytes({"a.wav": sndfile_bytes(tone()), "a.txt": b"Hello"})}, "default", {}),
    "steps and passes": (
        TONES | {"a.txt": "Hello"},
        "default",
        passes("Pitch", "Codes")
        | {"audio.steps": [{"use": "tests.steps:scale", "factor": 0.5}], "text.steps": ["tests.steps:shout"]},
    ),
}


def made(out):
    """Without the two files that tell how the dataset was asked for, and the audio that only earlier runs named."""
    files = contents(out)
    unused = {name for name in files if name.startswith("audio/")} - {row["audio_filepath"] for row in rows(out)}
    return {name: files[name] for name in files.keys() - unused - {"dataset.json", "report.html"}}


def follow(recipe, data, new, **options):
    file = build(new.parent, {"recipe.toml": recipe}) / "recipe.toml"
    dataprep.prepare(data, new, file, jobs=1, **options)
    return made(new)


def comments(recipe):
    return " ".join(word for line in recipe.splitlines() if line.startswith("#") for word in line[1:].split())


def described_as(out, listen, models):
    """A stored dataset, without its state, that says it was heard by these models, each a name and a revision."""
    description = json.loads((shutil.copytree(ROOT / "tests/stored/1/dataset", out) / "dataset.json").read_text())
    description["pipeline"]["listen"] = listen
    description["models"] = {role: {"name": name, "revision": revision} for role, (name, revision) in models.items()}
    return build(out, {"dataset.json": json.dumps(description)})


@pytest.mark.parametrize("case", CASES)
def test_it_makes_the_same_bytes_from_a_copy_of_data(data, out, tmp_path, case):
    files, pipeline, settings = CASES[case]
    dataprep.prepare(build(data, files), out, pipeline, settings=settings, jobs=1)
    recipe = write_recipe(out)
    assert tomllib.loads(recipe)["layout"]
    assert str(tmp_path) not in recipe
    assert follow(recipe, build(tmp_path / "elsewhere", files), tmp_path / "new") == made(out)
    assert write_recipe(tmp_path / "new") == recipe


def test_it_follows_the_updates_and_states_the_layout(data, out, tmp_path):
    dataprep.prepare(shutil.copytree(SAMPLE, data), out, "asr", jobs=1)
    cli("update", out, "--jobs", 1, "--sample-rate", 8000, "--set", "select.drop_duplicates=false")
    recipe = cli("recipe", out).stdout
    assert "Nothing else must travel" in recipe
    build(data, {"other.csv": f"file,text\n{rows(out)[0]['source']},What a guess would take for its text\n"})
    assert follow(recipe, data, tmp_path / "new") == made(out)
    assert "DATA has changed" in comments(write_recipe(out))


def test_its_command_has_the_tables_and_corrections(data, out, tmp_path):
    build(data, TONES | {"list.csv": TABLE, "fixes.csv": "id,text\na,Mended\n"})
    table = build(tmp_path / "mine", {"my texts.csv": "file,text\na,Ay\nb,Bee\n"}) / "my texts.csv"
    dataprep.prepare(data, out, transcripts=table, corrections=data / "fixes.csv", jobs=1)
    recipe = write_recipe(out)
    assert "transcripts my texts.csv. - The table of corrections DATA/fixes.csv." in comments(recipe)
    build(table.parent, {"THIS_FILE": recipe})
    shutil.copytree(data, table.parent / "DATA")
    cli(*shlex.split(recipe.splitlines()[1])[2:], cwd=table.parent)
    assert made(table.parent / "NEW") == made(out)
    assert "as it was" not in comments(recipe)
    build(data, {"fixes.csv": "id,text\na,Mended again\n"})
    assert "as it was" in comments(write_recipe(out))


def test_it_names_the_splits_that_earlier_runs_gave(data, out, tmp_path):
    files = {f"{number}.wav": noise(0.2, seed=number) for number in range(12)}
    settings = {"split.test": 0.5}
    dataprep.prepare(build(data, files), out, settings=settings, jobs=1)
    assert "splits-" not in write_recipe(out)
    for name in files:
        (data / name).rename(data / f"take {name}")
    dataprep.prepare(data, out, settings=settings, jobs=1)
    recipe = write_recipe(out)
    assert follow(recipe, data, tmp_path / "without") != made(out)
    [name] = [word.rstrip(",") for word in recipe.split() if "splits-" in word]
    assert follow(recipe, data, build(tmp_path / "new", {name: (out / name).read_bytes()})) == made(out)


def test_it_names_modules_and_their_files_and_holds_no_secret(data, out, tmp_path, monkeypatch):
    module = "def keep(value, **arguments):\n    return value\n"
    reader = "def read(file):\n    yield {'audio': 'a.wav', 'text': file.read().decode()}\n"
    monkeypatch.chdir(build(tmp_path, {"recipe_step.py": module, "recipe_reader.py": reader, "words.bin": "x"}))
    secrets = {"api_key": "s3cret", "url": "https://me:s3cret@host", "headers": {"Authorization": "s3cret"}}
    public = {"use": "recipe_step:keep", "lexicon": "words.bin", "pad_token": "<pad>", "max_tokens": 5}
    settings = {"text.steps": [public | secrets], "layout": [{"files": "*.odd", "use": "recipe_reader:read"}]}
    dataprep.prepare(build(data, {"a.wav": 300, "a.odd": "Hello"}), out, settings=settings, jobs=1)
    recipe = write_recipe(out)
    assert "s3cret" not in recipe
    assert tomllib.loads(recipe)["text"]["steps"] == [public]
    needs = ["module recipe_step", "module recipe_reader", "words.bin, which is the lexicon"]
    needs += [f"value of text.steps.recipe_step:keep.{name}" for name in secrets]
    assert [need for need in needs if need not in comments(recipe)] == []


@pytest.mark.parametrize(
    ("listen", "models", "expected"),
    [
        ({"check": True}, {"ctc": "a/ctc"}, {"ctc_model": "a/ctc@#", "check_model": "none"}),
        ({"check": True}, {"asr": "a/whisper@main"}, {"asr_model": "a/whisper@#"}),
        ({"check": True}, {"check": "a/whisper"}, {"check_model": "a/whisper@#"}),
        ({"check": True}, {"asr": "a/parakeet"}, {"asr_model": "a/parakeet@#", "check_model": "none"}),
        ({"align": True}, {"ctc": "a/en", "ctc.es": "a/es"}, {"ctc_model": {"es": "a/es@#", "en": "a/en@#"}}),
        ({"speakers": True}, {"speaker": "a/b/c.onnx"}, {"speaker_model": "a/b/c.onnx@#"}),
    ],
)
def test_models_are_at_their_revisions(out, listen, models, expected):
    commit = "c0" * 20
    described_as(out, listen, {role: (name, commit) for role, name in models.items()})
    assert tomllib.loads(write_recipe(out).replace(commit, "#"))["listen"] == listen | expected


def test_it_names_local_models_and_voices(out):
    listen = {"speakers": True, "voices": "samples", "words": True, "ctc_model": "mine"}
    recipe = write_recipe(described_as(out, listen, {"ctc": ("mine", "ab" * 16), "speaker": ("resemblyzer", "0.1.4")}))
    assert tomllib.loads(recipe)["listen"] == listen
    needs = ["local model mine", "voice samples samples", ".state/voices", "Any table that --transcripts named"]
    assert [need for need in needs if need not in comments(recipe)] == []
    assert "resemblyzer" not in recipe


def test_a_dataset_of_the_first_release(tmp_path):
    data, out = test_released.restored(tmp_path / "run", in_place=True)
    recipe = write_recipe(out)
    follow(recipe, data, tmp_path / "new")
    differing = {row["source"] for row in rows(tmp_path / "new") if row not in rows(out)}
    assert differing <= (set() if f"av {av.__version__}," in comments(recipe) else {"d.m4a"})  # AAC's padding
    assert len(rows(tmp_path / "new")) == len(rows(out))


@pytest.mark.parametrize(
    ("stored", "data"),
    [("run/dataset", "run/data"), ("listened/parts/packed", "listened/tones"), ("listened/merged", "listened/parts")],
)
def test_a_dataset_of_the_second_release(tmp_path, stored, data):
    out, data = (ROOT / "tests/stored/2" / name for name in (stored, data))
    corrections = {name: content for name, content in made(out).items() if name == "corrections.csv"}
    assert follow(write_recipe(out), data, build(tmp_path / "new", corrections)) == made(out)


@pytest.mark.xdist_group("listening")
def test_a_stored_dataset_hears_nothing_again_by_its_recipe(top):
    pytest.importorskip("transformers")
    out = top / "parts/heard"
    recipe, before = write_recipe(out), made(out)
    assert "openai/whisper-tiny@" in recipe
    build(top, {"recipe.toml": recipe})
    shown = cli("prepare", top / "data", out, "--pipeline", top / "recipe.toml").stdout
    work = shown.partition("Work")[2].partition("Changed")[0]
    assert {line.split()[0] for line in work.strip().splitlines()} == {"0"}
    # That release did not note which speakers were corrected.
    assert made(out)["manifest.jsonl"].replace(b',"speaker_origin":"corrected"', b"") == before["manifest.jsonl"]
