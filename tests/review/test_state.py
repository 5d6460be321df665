"""What the server counts and filters is the dataset with its saved corrections, and Apply makes just that."""

import json
import random
from urllib.parse import urlencode

import pytest

import dataprep
from dataprep.corrections.table import read_table
from dataprep.review.workspace import Workspace
from tests.helpers import build, by_id, cli, reasons, tone
from tests.review.serving import LOUD, answer, ask, entries, ids, naming, save


def update(out, *options):
    cli("update", out, "--jobs", 1, *options)


def confirmed(address, **query):
    selection = {"query": query}
    return {"selection": selection, "fingerprint": answer(address, "count", selection)["fingerprint"]}


def save_many(address, changes, **query):
    return answer(address, "save_many", confirmed(address, **query) | {"changes": changes})


def test_filters_go_by_the_corrections_before_and_after_they_are_applied_and_once_they_are_taken_back(out, serve):
    address = serve(out)
    queries = [
        {"show": "kept"},
        {"reason": "dropped_by_hand"},
        {"speaker": "Cy"},
        {"search": "cy zebra"},
        {"search": "ann cat"},
        {"where": 'speaker == "Cy" and "zebra" in text'},
    ]

    def found():
        return [ids(address, sort="duration", **query) for query in queries], answer(address, "overview")["size"]

    at_first = found()
    save(address, "a", text="A ZEBRA.", speaker="Cy")
    save(address, "b", action="drop")
    save(address, "short", action="keep")
    corrected = found()
    assert corrected[0] == [["long", LOUD, "c", "a", "short"], ["b"], ["a"], ["a"], [], ["a"]]
    update(out)
    assert (found(), answer(address, "state")["has_changes"]) == (corrected, False)
    assert save_many(address, {"action": "", "text": "", "speaker": ""})["state"]["pending"] == 3
    assert found() == at_first
    assert entries(address, search="short")[0]["rejection"]["reason"] == "too_short"


def test_a_clip_that_is_fine_is_done_with_but_changes_no_run(out, serve):
    address = serve(out)
    save_many(address, {"action": "fine"}, speaker="bob")
    assert (set(ids(address, show="fine")), ids(address, show="corrected")) == ({"c", "long", "short"}, [])
    assert set(ids(address, show="uncorrected")) == {"a", "b", LOUD, "junk"}
    assert not answer(address, "state")["has_changes"]
    assert "pending" not in cli("status", out).stdout
    with (out / "corrections.csv").open("a") as table:
        table.write("a,drop\na,fine\n")
    update(out, "--set", "select.max_duration=10")
    assert reasons(out) == {"a": "dropped_by_hand", "short": "too_short", "long": "too_long", "junk": "unreadable"}


def test_an_action_is_refused_once_other_clips_fit_than_were_counted(out, serve):
    address = serve(out)
    drop = confirmed(address, speaker="ann") | {"changes": {"action": "drop"}}
    save(address, "a", speaker="bob")
    save(address, "c", speaker="ann")
    assert ask(address, "api/save_many", drop)[0] == 409
    assert ids(address, reason="dropped_by_hand") == []


def test_undo_outlives_the_server_and_an_update_and_spares_what_was_changed_since(out, serve):
    address = serve(out)
    step = save_many(address, {"speaker": "Cy"}, speaker="bob")["step"]
    answer(address, f"save?{naming(address, 'c')}", {"changes": {"speaker": "Di"}, "expected": {"speaker": "Cy"}})
    update(out)
    address = serve(out)
    undone = answer(address, "undo", step)
    assert (undone["restored"], undone["left"], undone["state"]["undone"]["count"]) == (2, 1, 0)
    assert (set(ids(address, speaker="bob")), ids(address, speaker="Di")) == ({"long", "short"}, ["c"])


def test_what_is_held_after_a_save_is_what_reading_the_table_gives(data, tmp_path):
    out, draw = tmp_path / "out", random.Random(0)
    files = {"a.wav": tone(300, 3), "b.wav": 400, "007.wav": 500, "=c.wav": 600}
    dataprep.prepare(build(data, files), out, settings={"cut.method": "fixed", "cut.max_seconds": 1}, jobs=1)
    table = out / "corrections.csv"
    table.write_text("note;id;action\nmine;b;drop\n;b.wav;keep\n;007;drop\n;gone;drop\n")
    workspace = Workspace(out, table)
    edits, steps = workspace.edits, []
    values = {"action": ["", "drop", "fine"], "text": ["", "=1", "a;b"], "speaker": ["", "007"]}
    for _ in range(40):
        changes = {column: draw.choice(values[column]) for column in draw.sample(list(values), draw.randint(1, 3))}
        if steps and draw.random() < 0.3:
            edits.undo(steps.pop())
        else:
            numbers = workspace.index.has_audio.nonzero()[0]
            steps.append(edits.save_many(numbers[draw.sample(range(len(numbers)), 3)], changes))
        fresh = Workspace(out, table).edits
        assert (edits.changes, edits.unmatched(), fresh.overwritten) == (fresh.changes, fresh.unmatched(), {})
    assert read_table(table).rows[1][0] == "mine"


def test_a_subset_replaces_no_file_and_holds_no_outdated_row(out, serve):
    address = serve(out)
    save(address, "a", text="New.")
    save(address, "c", action="drop")
    before = sorted(out.parent.rglob("*"))
    for name, speaker, status in [("manifest", "bob", 409), ("../up", "bob", 400), ("", "bob", 400), ("x", "ann", 409)]:
        assert ask(address, "api/subset", confirmed(address, speaker=speaker) | {"name": name})[0] == status
    assert sorted(out.parent.rglob("*")) == before
    bob = confirmed(address, speaker="bob") | {"name": "bob.jsonl"}
    assert (answer(address, "subset", bob)["clips"], ask(address, "api/subset", bob)[0]) == (1, 409)
    assert json.loads((out / "bob.jsonl").read_text()) == by_id(out)["long"]


@pytest.mark.parametrize(
    ("column", "bound", "value"), [("duration", "min", 0.3), ("duration", "max", 1.2), ("chars_per_second", "min", 10)]
)
def test_a_limit_keeps_what_its_preview_says(out, serve, column, bound, value):
    address = serve(out)
    save(address, "long", action="keep")
    save(address, "a", action="drop")
    kept = answer(address, f"cut?{urlencode({'column': column, 'bound': bound, 'value': value})}")["kept"]
    update(out, "--set", f"select.{bound}_{column}={value}")
    durations = [row["duration"] for row in by_id(out).values()]
    assert (kept["clips"], kept["seconds"]) == (len(durations), pytest.approx(sum(durations)))


def test_requests_that_make_no_sense_are_refused(out, serve):
    address = serve(out)
    for path in ("cut?column=snr&bound=min&value=1", "cut?column=duration&bound=min&value=nan", "window?after=-1"):
        assert ask(address, f"api/{path}")[0] == 400
    assert ask(address, "api/limit", {"column": "duration=1 x", "bound": "min", "value": 1})[0] == 400
    assert ask(address, "api/undo", [-1, 5])[0] == 400
