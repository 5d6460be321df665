"""Tables with a column for each track. A file is known by its pitch."""

import pytest

import dataprep
from tests.helpers import build, by_id, cli, pitch, reasons, rows, samples_of

TRACKS = {"mix": "mixture_path", "s1": "source_1_path", "s2": "source_2_path"}
HEADER = "mixture_ID,mixture_path,source_1_path,source_2_path,length\n"
FILES = {"mix/a.wav": 300, "s1/a.wav": 400, "s2/a.wav": 500}
ROW = "a,mix/a.wav,s1/a.wav,s2/a.wav,1\n"


def prepare(data, out, settings=(), **keys):
    layout = {"files": "*.csv", "format": "table", "tracks": TRACKS} | keys
    dataprep.prepare(data, out, settings={"layout": [layout], **dict(settings)}, jobs=1)
    return {id: [round(pitch(track)) for track in samples_of(out, row).T] for id, row in by_id(out).items()}


@pytest.mark.parametrize("start", ["", "../", "/elsewhere/Libri2Mix/dev/", "C:\\dev\\"])
def test_a_row_is_one_recording(data, out, start):
    build(data, FILES | {"metadata/dev.csv": HEADER + f"a,{start}mix/a.wav,{start}s1/a.wav,{start}s2/a.wav,1\n"})
    assert prepare(data, out, fields={"id": "mixture_ID"}) == {"a": [300, 400, 500]}
    (row,) = rows(out)
    assert (row["tracks"], row["extra"], reasons(out)) == (list(TRACKS), {"length": "1"}, {})


def test_the_table_pairs_files_whatever_their_names(data, out, tmp_path):
    table = "noisy,clean,text,fr\nx.wav,y.wav,It is cold.,Il fait froid.\ny.wav,z.wav,So it is.,Oui.\n"
    build(data, {"x.wav": 300, "y.wav": 400, "z.wav": 500, "t.csv": table})
    keys = {"tracks": {"noisy": 1, "clean": 2}, "fields": {"text": "text"}, "texts": {"french": "fr"}}
    assert prepare(data, out, **keys) == {"x": [300, 400], "y": [400, 500]}
    texts = [(row["raw_text"], row["raw_french"]) for row in rows(out)]
    assert texts == [("It is cold.", "Il fait froid."), ("So it is.", "Oui.")]
    (tmp_path / "recipe.toml").write_text(cli("recipe", out).stdout)
    dataprep.prepare(data, tmp_path / "again", pipeline=tmp_path / "recipe.toml", jobs=1)
    assert rows(tmp_path / "again") == rows(out)


def test_a_row_that_is_not_whole_is_rejected(data, out):
    table = HEADER + ROW + "b,mix/b.wav,s1/b.wav,s2/b.wav,1\nc,mix/c.wav,,s2/a.wav,1\n"
    table += "d,mix/d.wav,s1/a.wav,s2/a.wav,1\ne,mix/e.wav,s1/a.wav,s1/a.wav,1\n"
    table += "f,mix/f.wav,s1/a.wav,s2/a.wav,1\nf,mix/f.wav,s2/a.wav,s1/a.wav,1\ng,mix/g.wav,gone/h.wav,s2/a.wav,1\n"
    files = dict.fromkeys([f"mix/{name}.wav" for name in "bcefgh"] + ["s2/b.wav"], 300)
    assert prepare(build(data, FILES | files | {"t.csv": table}), out) == {"mix/a": [300, 400, 500]}
    assert reasons(out) == {f"mix/{name}": "missing_track" for name in "bcefgh"} | {"mix/d": "missing_audio"}


def test_a_shared_file_that_may_cross_splits_is_named(data, out):
    table = HEADER + "".join(f"{n},mix/{n}.wav,s1/{n // 2}.wav,s2/a.wav,1\n" for n in range(4))
    files = dict.fromkeys([f"mix/{n}.wav" for n in range(4)] + ["s1/0.wav", "s1/1.wav", "s2/a.wav"], 300)
    prepare(build(data, files | {"t.csv": table}), out)
    assert [row["extra"]["shared_track"] for row in rows(out)] == ["s1/0.wav"] * 2 + ["s1/1.wav"] * 2
    assert "in several splits: s2/a.wav." in (out / "dataset.json").read_text()


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"tracks": {"mix": "mixture_path"}}, "two or more"),
        ({"tracks": {"mix": "mixture_path", "s1": "source_one"}}, "no column 'source_one' for tracks.s1"),
        ({"tracks": {"mix": "mixture_path", "s1": "length"}}, "its track s1 in t.csv, '1'"),
        ({"files": "*.tsv"}, "No row was found"),
        ({"settings": {"corpus.tracks": {"mix": "mix/*", "s1": "s1/*"}}}, "Remove one"),
    ],
)
def test_a_wrong_layout_is_refused(data, out, keys, message):
    with pytest.raises(dataprep.DataprepError, match=message):
        prepare(build(data, FILES | {"t.csv": HEADER + ROW}), out, **keys)
