"""A stage that needs all clips, between two that work clip by clip."""

import pytest

import dataprep
from tests.helpers import build, cli, contents, pass_options, passes, rows

TONES = {"a.wav": 600, "b.wav": 200, "c.wav": 400, "d.wav": 500}
CHAIN = ("Codes", "Rank", "Doubled")


def test_it_is_cached_until_any_of_its_input_changes(data, out, heard):
    def twice(**options):
        dataprep.prepare(data, out, settings=passes(*CHAIN), jobs=1, **options)
        return [row["twice"] for row in rows(out)]

    build(data, TONES)
    assert (twice(), heard()) == ([6, 0, 2, 4], {"codes": 4, "rank": 4, "doubled": 4})
    assert (twice(pack=True), heard()) == ([6, 0, 2, 4], {})
    build(data, {"e.wav": 550})
    assert (twice(), heard()) == ([8, 0, 2, 4, 6], {"codes": 1, "rank": 5, "doubled": 2})


def test_shards_by_hand_finish_the_dataset(data, out, tmp_path, heard):
    options = [*pass_options(*CHAIN), "--shards", 3, "--shard"]
    for shard in (2, 0):
        cli("prepare", build(data, TONES) if shard else data, out, *options, shard)
    assert cli("status", out, status=1).stdout.count("  missing") == 1
    assert "Prepared 4 clips" in cli("prepare", data, out, *options, 1).stdout
    assert ("is finished" in cli("status", out).stdout, heard()) == (True, {"codes": 4, "rank": 4, "doubled": 4})
    cli("prepare", data, tmp_path / "local", *pass_options(*CHAIN))
    assert contents(out) == contents(tmp_path / "local")


@pytest.mark.parametrize(
    ("returns", "message"),
    [
        ("[{'n': 1}]", "one dict for each of the 4 clips"),
        ("[{'n': 1}] * 5", "one dict for each of the 4 clips"),
        ("[{'n': len(clip.fields['speaker'] or '')} for clip in clips]", "read the field speaker"),
        ("1 / 0", r"ZeroDivisionError.*whole\.py:5"),
    ],
)
def test_a_fault_names_the_pass(data, out, tmp_path, returns, message):
    source = "from dataprep.stages.interface import CorpusPass\nclass All(CorpusPass):\n    columns = {'n': int}\n"
    source += f"    def run(self, clips):\n        return {returns}\n"
    build(tmp_path, {"whole.py": source, "mine.toml": "[[passes]]\nuse = 'whole:All'"})
    with pytest.raises(dataprep.DataprepError, match=f"the pass whole:All .*{message}"):
        dataprep.prepare(build(data, TONES), out, tmp_path / "mine.toml", jobs=1)
