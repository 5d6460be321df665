import json
import re

import pytest

from dataprep.stats.gather import gather_stats
from dataprep.stats.show import as_text
from tests.helpers import cli
from tests.measured import prepare_measured

CLIPS = [  # split, speaker, seconds, text, label
    ("train-a", "ann", 1, "Hello, hello world.", "yes"),
    ("train-a", "bob", 2, "the world", "no"),
    ("train-b", "ann", 3, "hello 日本 then", "yes"),
    ("dev", "cyd", 4, "HELLO! new new 日", "no"),
    ("test", None, 10, None, None),
]


def write_manifest(folder, clips, languages=None):
    folder.mkdir()
    with (folder / "manifest.jsonl").open("w") as file:
        for number, (split, speaker, seconds, text, label) in enumerate(clips):
            row = {"id": f"c{number}", "audio_filepath": "gone.wav", "sample_rate": 8000, "channels": 1}
            row |= {"num_samples": 8000 * seconds, "split": split, "speaker": speaker, "text": text, "label": label}
            print(json.dumps(row | {"language": languages and languages[number]}), file=file)
    return folder


def test_the_numbers(out):
    stats = json.loads(cli("stats", write_manifest(out, CLIPS), "--json").stdout)
    assert (stats["clips"], stats["speakers"], stats["hours"]) == (5, 3, pytest.approx(20 / 3600))
    assert list(stats["splits"]) == ["train-a", "train-b", "dev", "test"]
    assert stats["splits"]["train-a"] == {
        "clips": 2,
        "hours": pytest.approx(3 / 3600),
        "speakers": 2,
        "transcribed": 2,
        "words": 5,
        "unseen_word_share": None,
        "unseen_characters": None,
        "labels": {"no": 1, "yes": 1},
    }
    dev, test = stats["splits"]["dev"], stats["splits"]["test"]
    assert (dev["unseen_word_share"], dev["unseen_characters"]) == (0.5, ["!", "E", "L", "O"])
    assert (test["transcribed"], test["speakers"], test["unseen_word_share"]) == (0, 0, None)
    assert [stats["duration"][name] for name in ("min", "p25", "p50", "p75", "max")] == [1, 2, 3, 4, 10]
    letters = "".join(clip[3] or "" for clip in CLIPS).replace(" ", "")
    assert stats["alphabet"] == {letter: letters.count(letter) for letter in letters}
    assert {"character": "本", "count": 1, "example": "c2"} in stats["rare_characters"]
    assert "l" not in [rare["character"] for rare in stats["rare_characters"]]


def test_hours_by_language(out):
    stats = gather_stats(write_manifest(out, CLIPS, ["pt-BR", "en", "en", None, "pt-BR"]))
    assert stats.languages == {"pt-BR": 2, "en": 2}
    assert stats.language_hours == pytest.approx({"pt-BR": 11 / 3600, "en": 5 / 3600})
    assert "Language Clips Hours pt-BR 2 0.003 en 2 0.001 not stated 1 0.001" in " ".join(as_text(stats).split())


def test_in_a_large_text_rare_is_a_share(out):
    clips = [("train", None, 1, "ab " * 30_000, None), ("train", None, 1, "ß" * 5 + "c" * 10, None)]
    stats = json.loads(cli("stats", write_manifest(out, clips), "--json").stdout)
    assert stats["rare_characters"] == [{"character": "ß", "count": 5, "example": "c1"}]


def test_the_text(out):
    printed = cli("stats", write_manifest(out, [*CLIPS, ("train-b", None, 1, "\x1b\u0301", None)])).stdout
    lines = [" ".join(line.split()) for line in printed.splitlines()]
    assert lines[0] == "6 clips, 21.0 seconds, 3 speakers"
    assert "dev 1 0.001 1 1 4 50.0%" in lines
    assert "yes 1 1 0 0" in lines
    assert "Not in train dev has ! E L O" in lines
    assert "U+001B" in printed
    assert "◌\u0301" in printed


@pytest.mark.parametrize("clips", [[], CLIPS[-1:]])
def test_without_clips_or_text(out, clips):
    assert cli("stats", write_manifest(out, clips)).stdout.startswith(f"{len(clips)} clip")


def test_it_agrees_with_what_was_published(prepared):
    stats = json.loads(cli("stats", prepared, "--json").stdout)
    totals = json.loads((prepared / "dataset.json").read_text())["totals"]
    assert (stats["clips"], stats["speakers"]) == (totals["clips"], totals["speakers"])
    assert stats["splits"]["dev"]["hours"] * 3600 == pytest.approx(totals["splits"]["dev"]["seconds"], abs=0.001)


def test_each_number_has_a_line(tmp_path):
    stats = gather_stats(prepare_measured(tmp_path, "Everything"))
    assert list(stats.columns) == ["chars_per_second", "peak_db", "rms_db", "clipped_share", "score", "count"]
    score = stats.columns["score"]
    assert (score.clips, score.percentiles["p50"], score.percentiles["max"]) == (11, 0.06, 0.11)
    assert re.search(r"\nscore +11 +0 .* 0\.11\n", as_text(stats))
