"""A clip keeps its split from one run to the next."""

import pytest

import dataprep
from dataprep.engine.repair import repair
from dataprep.engine.verify import verify
from tests.helpers import build, by_id, rows
from tests.sources.files import tar_bytes, wav


def run(data, out, **settings):
    settings = {"split.dev": 0.2, "split.test": 0.2} | {key.replace("__", "."): v for key, v in settings.items()}
    return str(dataprep.prepare(data, out, settings=settings, jobs=1))


def splits(out, key="checksum"):
    return {row[key]: row["split"] for row in rows(out)}


def spoken(data, speakers):
    table = "file,speaker,text\n" + "".join(f"{n}.wav,{name},Hi there.\n" for n, name in enumerate(speakers))
    return build(data, {f"{n}.wav": wav(n, 0.05) for n in range(len(speakers))} | {"list.csv": table})


@pytest.fixture
def archive(data):
    return build(data, {"ns.tar": tar_bytes({f"{n}.wav": wav(n, 0.05) for n in range(40)})})


@pytest.mark.parametrize("is_from_earlier_release", [False, True])
def test_renaming_an_archive_moves_nothing(archive, out, tmp_path, is_from_earlier_release):
    run(archive, out)
    before = splits(out)
    if is_from_earlier_release:
        next(out.glob(".state/splits-*")).unlink()
    (archive / "ns.tar").rename(archive / "ns-v2.tar")
    assert "To split all anew, change split.seed." in run(archive, out)
    assert splits(out) == before
    run(archive, tmp_path / "new")
    assert splits(tmp_path / "new") != before

    published = (out / "manifest.jsonl").read_bytes()
    (out / "manifest.jsonl").write_bytes(published[:500])
    repair(out, verify(out))
    assert (out / "manifest.jsonl").read_bytes() == published
    by_name = splits(out, "id")
    run(archive, out, audio__sample_rate=8000)
    assert splits(out, "id") == by_name


def test_other_settings_split_as_a_new_out_does(archive, out, tmp_path):
    run(archive, out)
    assert "moved to another split" in run(archive, out, split__seed=1)
    run(archive, tmp_path / "new", split__seed=1)
    assert splits(out) == splits(tmp_path / "new")


def test_more_speakers_move_nothing_and_are_kept_apart(data, out):
    two = ["ann", "bob"] * 15
    run(spoken(data, two), out)
    before = splits(out)
    summary = run(spoken(data, two + [f"s{n % 5}" for n in range(20)]), out)
    assert before.items() <= splits(out).items()
    assert len({(row["speaker"], row["split"]) for row in rows(out) if row["speaker"] not in two}) == 5
    assert "train and test share 2 speakers: ann, bob" in summary


def test_a_clip_that_gets_another_speaker_joins_that_speaker(data, out):
    run(spoken(data, [f"s{n % 6}" for n in range(18)]), out)
    clip, other = (next(row for row in rows(out) if row["split"] == split) for split in ("train", "test"))
    build(out, {"corrections.csv": f"id,speaker\n{clip['id']},{other['speaker']}\n"})
    assert "1 clip moved to another split, 1 of them from train into dev or test" in run(data, out)
    assert by_id(out)[clip["id"]]["split"] == "test"


def test_a_split_that_has_lost_its_speakers_is_filled_again(data, out):
    run(spoken(data, [f"s{n}" for n in range(6)]), out)
    for row in rows(out):
        if row["split"] == "test":
            (data / row["source"]).unlink()
    run(data, out)
    assert set(splits(out).values()) == {"train", "dev", "test"}


@pytest.mark.parametrize("spellings", [("Zo\u00eb", "Zoe\u0308"), ("Zoe\u0308", "Zo\u00eb")])
def test_a_corrected_speaker_is_one_person_however_the_accent_is_stored(data, out, spellings):
    in_corpus, typed = spellings
    spoken(data, [in_corpus, "a", "b", "c", "a"])
    build(out, {"corrections.csv": f"id,speaker\n4,{typed}\n"})
    for seed in range(6):
        assert "4 speakers" in run(data, out, split__seed=seed)
        assert by_id(out)["0"]["split"] == by_id(out)["4"]["split"]
