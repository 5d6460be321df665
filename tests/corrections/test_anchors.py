"""A correction stays with the audio that it was written for."""

import pytest

import dataprep
from dataprep.engine.prune import prune
from tests.helpers import build, by_id, reasons, rows
from tests.sources.files import wav


def run(data, out, **options):
    return str(dataprep.prepare(data, out, jobs=1, **options))


def write_parquet(data, seeds):
    pytest.importorskip("pyarrow")
    from tests.sources.test_parquet import parquet_bytes

    columns = {"audio": [{"bytes": wav(n), "path": None} for n in seeds], "text": [f"Row {n}." for n in seeds]}
    return build(data, {"clips.parquet": parquet_bytes(columns)})


@pytest.mark.parametrize("was_applied", [True, False])
@pytest.mark.parametrize("options", [{}, {"sample_rate": 8000}])
def test_corrections_follow_their_audio_when_a_parquet_file_loses_a_row(data, out, was_applied, options):
    run(write_parquet(data, range(5)), out)
    ids = list(by_id(out))
    build(out, {"corrections.csv": f"id,action,text\n{ids[2]},,Two.\n{ids[3]},drop,\n"})
    if was_applied:
        run(data, out)
        assert prune(out).files == 1
    write_parquet(data, [1, 2, 3, 4])
    for _ in range(2):
        assert "went with their audio" in run(data, out, **options)
        assert [row["raw_text"] for row in rows(out)] == ["Row 1.", "Two.", "Row 4."]

    summary = run(write_parquet(data, [0, 1, 4]), out, **options)
    assert [row["raw_text"] for row in rows(out)] == ["Row 0.", "Row 1.", "Row 4."]
    assert f"has taken the place of what they were written for: row 2 ({ids[2]})." in summary


def test_a_row_can_be_given_to_the_audio_that_replaced_its_own(data, out):
    run(build(data, {"a.wav": wav(0), "b.wav": wav(1)}), out)
    build(out, {"corrections.csv": "id,text\na,Words.\n"})
    assert "are not applied" in run(build(data, {"a.wav": wav(2)}), out)
    for table in ("id,text\n", "id,text\na,Words.\n"):
        run(data, build(out, {"corrections.csv": table}))
    assert by_id(out)["a"]["raw_text"] == "Words."


def test_dropping_one_of_two_copies_never_drops_the_other(data, out):
    build(out, {"corrections.csv": "id,action\ntwin,drop\n"})
    for _ in range(3):
        run(build(data, {"a.wav": wav(0), "twin.wav": wav(0)}), out)
        assert reasons(out) == {"twin": "dropped_by_hand"}
    (data / "twin.wav").unlink()
    for _ in range(2):
        run(data, out)
        assert list(by_id(out)) == ["a"]


def test_a_table_that_is_saved_while_shards_run_is_called_pending(data, out):
    run(build(data, {"a.wav": wav(0), "b.wav": wav(1)}), out, shards=2, shard=0)
    build(out, {"corrections.csv": "id,action\na,drop\n"})
    assert "Corrections are pending" in run(data, out, shards=2, shard=1)
    assert "Corrections are pending" not in run(data, out)
