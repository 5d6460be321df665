"""Translations and captions, from the layout to the loader and the exports."""

import json
import re

import pytest

import dataprep
from dataprep.corpus.records import PlannedClip
from dataprep.errors import UsageError
from dataprep.passes.listening.segments import part_of
from tests.helpers import ROOT, build, by_id, cli, contents, rows

COVOST = {
    "clips/a.wav": 300,
    "clips/b.wav": 400,
    "clips/c.wav": 500,
    "covost_v2.fr_en.train.tsv": "path\tsentence\ttranslation\tclient_id\n"
    "a.wav\tLe Dr a 3 chats.\tThe Dr has 3 cats.\tana\n"
    'b.wav\tOui !\t"Yes," he said.\tben\n'
    "c.wav\tNon.\t\tben\n",
}
COVOST_LAYOUT = re.search(r"# covost.toml\n(.*?)```", (ROOT / "docs/layouts.md").read_text(), re.DOTALL)[1]
SPELLED = {"text.spell_numbers": True, "text.replace": {"Dr": "docteur"}}
AUDIOCAPS = {
    "yt1.wav": 300,
    "yt2.wav": 400,
    "val.csv": "audiocap_id,youtube_id,start_time,caption\n"
    "9,yt1,30,Rain falls.\n3,yt2,10,A dog barks twice.\n7,yt1,30,It pours on a roof.\n8,yt1,30,Rain falls.\n",
}
CAPTIONS = 'texts.captions = { column = "caption", list = true }'


def table(*lines, fields='audio = "youtube_id"', files="*.csv", format="table"):
    return "\n".join(
        ["[[layout]]", f'files = "{files}"', f'format = "{format}"', f"fields = {{ {fields} }}", *lines, ""]
    )


def prepare(folder, files, layout, settings=None):
    build(folder, {"layout.toml": layout})
    data = build(folder / "data", files)
    dataprep.prepare(data, folder / "out", layout=folder / "layout.toml", settings=settings or {}, jobs=1)
    return folder / "out"


def column(out, name):
    return [row[name] for row in rows(out)]


@pytest.fixture(scope="module")
def covost(tmp_path_factory):
    return prepare(tmp_path_factory.mktemp("covost"), COVOST, COVOST_LAYOUT, SPELLED)


@pytest.fixture(scope="module")
def audiocaps(tmp_path_factory):
    return prepare(tmp_path_factory.mktemp("audiocaps"), AUDIOCAPS, table(CAPTIONS), {"audio.pack": True})


def test_each_text_is_normalized_in_its_own_language(covost):
    assert column(covost, "text") == ["le docteur a trois chats", "oui", "non"]
    assert column(covost, "translation") == ["the dr has three cats", "yes he said", None]
    assert column(covost, "raw_translation") == ["The Dr has 3 cats.", '"Yes," he said.', None]
    assert column(covost, "extra") == [{}, {}, {}]
    assert json.loads((covost / "dataset.json").read_text())["format_version"] == 3


def test_repeated_rows_are_a_list(audiocaps):
    assert column(audiocaps, "captions") == [["rain falls", "it pours on a roof", "rain falls"], ["a dog barks twice"]]
    assert column(audiocaps, "warnings") == [[], []]
    assert rows(audiocaps, "rejected.jsonl") == []


def test_the_advice_on_conflicts_leads_to_a_layout_that_keeps_them(tmp_path, data, out):
    summary = cli("prepare", build(data, AUDIOCAPS), out, "--jobs", 1).stdout
    line = re.search(r"texts\.captions = \{.*?\}", " ".join(summary.split()))[0].replace("THEIR COLUMN", "caption")
    kept = prepare(tmp_path, {}, cli("layout", data).stdout + line)
    assert by_id(kept)["yt1"]["text"] == "rain falls"
    assert by_id(kept)["yt1"]["captions"] == ["rain falls", "it pours on a roof", "rain falls"]
    assert rows(kept, "rejected.jsonl") == []


@pytest.mark.parametrize(
    ("name", "content", "line"),
    [
        ("a.csv", "file_name,caption_1,caption_2,caption_3\na.wav,Wind.,,Rain.\n", '["caption_1", "caption_2", 4]'),
        ("a.json", '[{"file_name": "a.wav", "all": ["Wind.", "Rain."]}]', '{ column = "all", list = true }'),
        ("a.json", '[{"file_name": "a.wav", "all": [{"t": "Wind."}, {"t": "Rain."}]}]', '["all[].t"]'),
    ],
)
def test_several_columns_or_a_cell_are_a_list(tmp_path, name, content, line):
    format = "table" if name.endswith("csv") else "json"
    layout = table(f"texts.captions = {line}", fields='audio = "file_name"', files=name, format=format)
    out = prepare(tmp_path, {"a.wav": 300, name: content}, layout, {"cut.method": "fixed", "cut.max_seconds": 0.4})
    assert column(out, "captions") == [["wind", "rain"]]  # and the clip is not cut away from them


def test_tables_are_joined_and_a_copy_adds_nothing(tmp_path):
    files = AUDIOCAPS | {"copy.csv": AUDIOCAPS["val.csv"], "tr.tab": "youtube_id,tr\nyt1,IŞIK\nyt1,Su\n"}
    out = prepare(tmp_path, files, table(CAPTIONS) + table('texts.tr = { column = 2, language = "tr" }', files="*.tab"))
    assert list(map(len, column(out, "captions"))) == [3, 1]
    assert column(out, "tr") == ["ışık", None]
    (rejection,) = rows(out, "rejected.jsonl")
    assert "'Su'" in rejection["detail"]
    assert "list = true" in rejection["detail"]


@pytest.mark.parametrize(
    ("layout", "message"),
    [
        (table('texts.speaker = "caption"'), "cannot have texts.speaker"),
        (table('texts.about = "captoin"'), "no column 'captoin' for texts.about"),
        (table('texts.about = { column = "caption", language = "Klingonish" }'), "texts.about.language cannot be"),
        (table('texts.about = { column = "caption", lists = true }'), "lists"),
        (table(CAPTIONS) + table('texts.captions = "caption"'), "two layouts differ"),
        (table('texts.about = "al"', files="*.json", format="json"), "No record of a.json has 'al'"),
        (table('texts.about = "all"', files="*.json", format="json"), "add `list = true`"),
    ],
)
def test_a_mistake_stops_the_run(tmp_path, layout, message):
    with pytest.raises(UsageError, match=message):
        prepare(tmp_path, AUDIOCAPS | {"a.json": '[{"youtube_id": "yt1", "all": ["Wind.", "Rain."]}]'}, layout)


def test_a_condition_sees_them_and_no_audio_is_converted_again(tmp_path):
    out = prepare(tmp_path, COVOST, COVOST_LAYOUT.replace("texts.", "# "))
    times = {path: path.stat().st_mtime_ns for path in out.rglob("*.wav")}
    prepare(tmp_path, {}, COVOST_LAYOUT, {"select.where": 'translation == "yes he said"'})
    assert column(out, "text") == ["oui"]
    assert {path: path.stat().st_mtime_ns for path in out.rglob("*.wav")} == times


def test_a_repair_and_a_recipe_make_the_same_bytes(covost, tmp_path):
    before = contents(covost)
    (covost / "manifest.jsonl").write_bytes(before["manifest.jsonl"][:100])
    cli("verify", covost, "--repair")
    assert contents(covost) == before
    build(tmp_path, {"recipe.toml": cli("recipe", covost).stdout})
    dataprep.prepare(covost.parent / "data", tmp_path / "again", pipeline=tmp_path / "recipe.toml", jobs=1)
    assert rows(tmp_path / "again") == rows(covost)


def test_merging_keeps_them(covost, audiocaps, data, out):
    data.mkdir()
    (data / "one").symlink_to(covost)
    (data / "two").symlink_to(audiocaps)
    dataprep.prepare(data, out, jobs=1, settings={"select.drop_duplicates": False})
    for name in ("translation", "raw_translation"):
        assert column(out, name) == [*column(covost, name), None, None]
    for name in ("captions", "raw_captions"):
        assert column(out, name) == [None, None, None, *column(audiocaps, name)]
    dataprep.prepare(data, out, jobs=1, settings={"select.drop_duplicates": False, "text.mode": "none"})
    assert column(out, "captions")[-1] == ["A dog barks twice."]


def test_merging_refuses_one_name_for_two_languages(covost, tmp_path, out):
    german = prepare(tmp_path / "german", COVOST, COVOST_LAYOUT.replace('"en"', '"de"'))
    (parts := tmp_path / "parts").mkdir()
    (parts / "one").symlink_to(covost)
    (parts / "two").symlink_to(german)
    with pytest.raises(UsageError, match="translation is a text in en in one, and a text in de in two"):
        dataprep.prepare(parts, out, jobs=1)


def test_exports_keep_them(audiocaps, tmp_path):
    parquet = pytest.importorskip("pyarrow.parquet")
    cli("export", audiocaps, tmp_path, "--to", "parquet")
    (file,) = tmp_path.rglob("*.parquet")
    assert parquet.read_table(file)["captions"].to_pylist() == column(audiocaps, "captions")
    assert "| list of string | From the corpus, normalized |" in (tmp_path / "README.md").read_text()


def test_the_loader_tokenizes_each(covost):
    pytest.importorskip("torch")
    french, english = (dataprep.Vocabulary.from_dataset(covost, field=name) for name in ("text", "translation"))
    tokenizer = {"text": french, "translation": english}
    with pytest.raises(UsageError, match="has no translation to tokenize"):
        list(dataprep.make_loader(covost, tokenizer=tokenizer))
    (batch,) = dataprep.make_loader(covost, tokenizer=tokenizer, query="translation is not missing", shuffle=False)
    assert sorted(map(french.decode, batch["tokens"])) == ["le docteur a trois chats", "oui"]
    assert list(map(english.decode, batch["translation_tokens"])) == batch["translation"]
    assert batch["translation_token_lengths"].tolist() == list(map(len, batch["translation"]))


def test_the_loader_pads_lists(audiocaps):
    pytest.importorskip("torch")
    vocabulary = dataprep.Vocabulary.from_dataset(audiocaps, field="captions")
    (batch,) = dataprep.make_loader(audiocaps, tokenizer={"captions": vocabulary}, shuffle=False)
    assert batch["captions_tokens"].shape == (2, 3, 18)
    assert batch["captions_token_lengths"].tolist() == [[10, 18, 10], [17, 0, 0]]
    assert list(map(vocabulary.decode, batch["captions_tokens"][1])) == ["a dog barks twice", "", ""]


class Letters(dataprep.Pass):
    columns = {"letters": str}
    needs = ["translation"]

    def run(self, clips):
        return [{"letters": (clip.fields["translation"] or "").replace(" ", "")} for clip in clips]


def test_a_pass_is_given_the_normalized_text(tmp_path):
    out = prepare(tmp_path, COVOST, COVOST_LAYOUT, {"passes": [{"use": f"{__name__}:Letters"}]})
    assert column(out, "letters") == ["thedrhas3cats", "yeshesaid", ""]


def test_a_piece_does_not_claim_the_texts_of_the_whole():
    piece = part_of(PlannedClip(id="talk", texts={"translation": "All of it."}), 0, start=0, end=1)
    assert (piece.texts, piece.warnings) == (None, ("texts_lost",))
