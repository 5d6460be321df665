import json
import shlex
import shutil

import pytest

import dataprep
from tests.helpers import ROOT, build, cli, contents, noise, passes, rows

hub = pytest.importorskip("huggingface_hub")
datasets = pytest.importorskip("datasets")
markdown_it = pytest.importorskip("markdown_it")
pytestmark = pytest.mark.xdist_group("exports")

AWKWARD = [
    "<script>alert(1)</script> &amp; <b>",
    "# *a* _b_ `c` ~~d~~ $e$ | f \\ [g](h) ![i](j)",
    "---",
    "__a_b__ c__d _é_ (_e_)",
    "1. no: {yes} 'Ünï' \"日本\" 🎧",
    "- license: mit",
    "``` See https://example.org/a_b_c?d=e&f, or not.",
]


def card_of(dataset, dest, to="parquet", **options):
    dataprep.export_dataset(dataset, dest, to, **options)
    return hub.DatasetCard.load(dest / "README.md")


def shown(card):
    """Each heading, paragraph, block and row of a table as a reader sees it. There is no markup but for bare links."""
    lines, row = [], None
    for token in markdown_it.MarkdownIt().enable(["table", "strikethrough"]).parse(card.text):
        assert token.type.split("_")[0] in "heading paragraph inline fence table thead tbody tr th td".split()
        if token.type == "tr_open":
            lines.append(row := [])
        elif token.type == "tr_close":
            row = None
        elif token.type == "fence":
            lines.append(token.content.strip())
        elif token.type == "inline":
            assert all(part.type == "text" or part.markup == "autolink" for part in token.children)
            (lines if row is None else row).append("".join(part.content for part in token.children))
    return lines


@pytest.mark.parametrize("to", ["huggingface", "parquet", "webdataset"])
def test_it_says_what_was_exported(data, out, tmp_path, to):
    table = "file,speaker,language,split,text\n0,ana,no,train,Ja\n1,bo,en-GB,train,Yes\n2,ana,no,dev-clean,Nei\n3,,,,x"
    build(data, {f"{number}.wav": noise(1 + number, seed=number) for number in range(4)} | {"list.csv": table})
    build(out, {"corrections.csv": "id,text\n1,Oh yes\n"})
    about = {"about.name": "Yes and no", "about.license": "CC BY 4.0", "about.source": "Our lab"}
    dataprep.prepare(data, out, settings=about | {"select.max_duration": 3.5}, jobs=1)
    card = card_of(out, tmp_path / "dest", to)
    assert (card.data.pretty_name, card.data.license, card.data.language) == ("Yes and no", "cc-by-4.0", ["en", "no"])
    lines = shown(card)
    for line in [
        "Our lab",
        ["train", "2", "3.0 seconds", "2"],
        ["dev_clean", "1", "3.0 seconds", "1"],
        ["All splits", "3", "6.0 seconds", "2"],
        "In more than one split: 1 speaker.",
        ["no", "4.0 seconds"],
        ["The corpus", "2", "3"],
        ["A table of corrections", "1", "0"],
        ["select.max_duration", "3.5"],
    ]:
        assert line in lines
    assert ["1", "too_long"] in [line[:2] for line in lines]

    loaded = datasets.load_dataset(str(tmp_path / "dest"), cache_dir=tmp_path / "cache")
    assert loaded.num_rows == {"train": 2, "dev_clean": 1}
    fields = lines[lines.index("Fields") + 2 : lines.index("Where the texts and speakers came from")]
    assert {name.partition(".")[0] for name, _, _ in fields} == set(loaded["train"].column_names)
    records = loaded["train"]["json"] if to == "webdataset" else loaded["train"].select_columns(["id", "text_origin"])
    assert {record["id"]: record["text_origin"] or None for record in records} == {"0": None, "1": "corrected"}


@pytest.mark.parametrize("text", AWKWARD)
def test_a_users_text_stays_text(dataset_of, out, text):
    about = {f"about__{key}": text for key in ("name", "license", "source", "citation")}
    clips = [{"text": "Hello", "language": text, "a|b <i>": "x"}]
    card = card_of(dataset_of(clips, **about, about__description=f"{text}\r\n\r\n    {text}\n===\n"), out)
    assert (card.data.pretty_name, card.data.license) == (text, "other")
    lines = shown(card)
    assert lines[:3] == [text, text, f"{text} ==="]
    assert lines[-6:] == ["Source", text, "Licence", text, "Citation", text]
    assert ["extra.a|b <i>", "string", "From the corpus"] in lines


def test_it_invents_no_licence_and_counts_only_what_is_exported(prepared, out):
    card = card_of(prepared, out, where="speaker == '000'")
    assert card.data.to_dict().keys() == {"configs", "tags"}
    assert shown(card)[-3:] == [
        "This export leaves out 50 clips of the prepared dataset. "
        "It holds only clips that meet this condition: speaker == '000'",
        "Licence",
        "None is stated.",
    ]
    assert ["All splits", "10"] in [line[:2] for line in shown(card)]


def test_it_names_the_models_but_no_path_or_secret(tmp_path, out):
    dataset = shutil.copytree(ROOT / "tests/stored/2/listened/parts/heard", tmp_path / "heard")
    description = json.loads((dataset / "dataset.json").read_text())
    description["models"]["ctc"] = {"name": "/private/model", "revision": "ab" * 16}
    description["pipeline"]["listen"] |= {"ctc_model": "/private/model", "voices": "/private/voices"}
    description["pipeline"]["passes"] = [{"use": "mine:Codes", "weights": "/private/w.pt", "key": "private", "size": 8}]
    (dataset / "dataset.json").write_text(json.dumps(description))
    card = card_of(dataset, out)
    assert "private" not in card.content
    lines = shown(card)
    assert ["Comparing text with audio", "A local model", "ab" * 16] in lines
    assert ["Recognizing speech", "openai/whisper-tiny", description["models"]["asr"]["revision"]] in lines
    assert ["passes", "mine:Codes(weights=…, key=…, size=8)"] in lines
    by_model = sum(row.get("text_origin") == "model" for row in rows(dataset))
    assert by_model > 0
    assert ["A model", str(by_model), "0"] in lines


def test_describing_a_dataset_converts_and_hears_nothing_again(data, out, heard):
    dataprep.prepare(build(data, {"a.wav": 300, "b.wav": 400}), out, settings=passes("Pitch"), jobs=1)
    before = contents(out)
    assert heard() == {"pitch": 2}
    summary = cli("update", out, "--jobs", 1, "--set", "about.name=2024", "--set", "about.license=mit").stdout
    assert "0 recordings converted" in summary
    assert heard() == {}
    assert contents(out)["manifest.jsonl"] == before["manifest.jsonl"]
    assert json.loads((out / "dataset.json").read_text())["pipeline"]["about"]["name"] == "2024"


def test_the_hint_about_a_licence_is_a_command_that_works_as_printed(data, tmp_path):
    dataprep.prepare(build(data, {"a.wav": 300}), tmp_path / "Ana's set", jobs=1)
    hint = cli("export", "Ana's set/manifest.jsonl", "first", "--to", "webdataset", cwd=tmp_path).stderr
    command = shlex.split(hint.partition("no licence")[2].split("`")[1].replace("NAME", "mit"))
    cli(*command[1:], "--jobs", 1, cwd=tmp_path)
    assert "no licence" not in cli("export", "Ana's set", "second", "--to", "webdataset", cwd=tmp_path).stderr
    assert hub.DatasetCard.load(tmp_path / "second/README.md").data.license == "mit"
