"""Many clips at once, limits and speakers, in Chromium."""

import numpy as np

import dataprep
from tests.browser import assert_readable_on_a_phone
from tests.helpers import build, by_id, noise, reasons
from tests.review.serving import multiply
from tests.review.using import confirm, expect, open_at, press, saved


def act_on_selection(page, label):
    page.locator("#selection").get_by_role("button", name=label).click()


def test_all_that_match_are_dropped_in_one_step_to_undo(out, serve, page):
    multiply(out, 5003)
    (out / "corrections.csv").write_text("id,action,text\n0001,keep,Mine.\n")
    open_at(page, serve(out), "0000")
    page.get_by_label("Condition", exact=True).fill('id < "5001"')
    press(page, "Enter", "*", "x")
    expect(page.locator("#selected")).to_have_text("All 5,001 that match, except 1")
    act_on_selection(page, "Drop")
    expect(page.locator("#confirm-title")).to_have_text("Drop 5,000 clips?")
    assert len(saved(out)) == 1
    confirm(page, "Drop 5,000 clips")
    expect(page.locator("#apply")).to_have_text("Apply 5,000 changes")
    expect(page.locator("#size")).to_have_text("3 clips, 3.0 seconds, 5,002 rejected")
    assert saved(out) == {f"{n:04}": ("drop", "Mine." if n == 1 else "", "") for n in range(1, 5001)}
    press(page, "u")
    expect(page.locator("#status")).to_have_text("Undid the change to 5,000 clips.")
    assert saved(out) == {"0001": ("keep", "Mine.", "")}


def test_ticked_rows_get_a_speaker_or_become_a_subset(out, serve, page):
    open_at(page, serve(out), "a")
    page.get_by_label("Select a", exact=True).click()
    page.get_by_label("Select c", exact=True).click(modifiers=["Shift"])
    act_on_selection(page, "Subset")
    press(page, *"three")
    confirm(page, "Save 3 clips as a subset")
    expect(page.locator("#status")).to_have_text(f"Saved 3 clips in {out / 'three.jsonl'}.")
    assert (out / "three.jsonl").read_text().splitlines() == (out / "manifest.jsonl").read_text().splitlines()[1:4]

    act_on_selection(page, "Speaker")
    press(page, *"david")
    confirm(page, "Set the speaker of 3 clips")
    expect(page.locator("[name=speaker]")).to_contain_text("david (3)")
    assert saved(out) == dict.fromkeys("abc", ("", "", "david"))


def test_a_limit_is_dragged_heard_and_set(out, serve, page):
    page.goto(serve(out))
    page.get_by_role("button", name="Limits").click()
    expect(page.locator("#limit-value")).to_have_value("0.5")
    expect(page.locator("#left-out-side .sample")).to_have_text(["0.3 sOh."])
    box = page.locator("#plot").bounding_box()
    page.mouse.move(box["x"] + 20, box["y"] + 40)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] * (2.5 - 0.3) / (14 - 0.3), box["y"] + 40, steps=4)
    page.mouse.up()
    expect(page.locator("#sample-audio")).to_have_js_property("currentTime", 4)  # it has played the nearest clip
    expect(page.locator("#keeps")).to_have_text("Keeps 18.0 seconds (82.1%), in 2 clips.")
    page.get_by_role("button", name="Set select.min_duration = 2.5").click()
    expect(page.locator("#update-title")).to_have_text("The dataset is updated")
    press(page, "Escape")
    expect(page.locator("#remove-limit")).to_have_text("Remove the limit of 2.5")
    assert reasons(out) == dict.fromkeys(["a", "b", "c", "short"], "too_short") | {"junk": "unreadable"}
    assert_readable_on_a_phone(page)


class Voice(dataprep.Pass):
    columns = {"speaker_embedding": dataprep.Array()}

    def run(self, clips):
        angles = [np.radians({"x": 0, "y": 60, "z": 90}[clip.fields["id"][0]]) for clip in clips]
        return [{"speaker_embedding": np.array([np.cos(angle), np.sin(angle)], np.float32)} for angle in angles]


def test_speakers_are_named_merged_and_dropped(data, tmp_path, serve, page):
    ids, out = ["x1", "x2", "x3", "y1", "y2", "z1"], tmp_path / "out"
    files = {f"{id}.wav": noise(1, seed=seed) for seed, id in enumerate(ids)}
    table = "file,speaker,text\n" + "".join(f"{id}.wav,voice-{id[0]},Clip {id}.\n" for id in ids)
    settings = {"passes": [{"use": "tests.review.test_many:Voice"}]}
    dataprep.prepare(build(data, files | {"list.csv": table}), out, settings=settings, jobs=1)
    page.goto(f"{serve(out)}#view=speakers")
    x, y, z = (page.locator("#voices article").nth(place) for place in range(3))
    expect(y).to_contain_text("2.0 seconds in 2 clips")
    expect(y.locator(".alike .sample")).to_have_text(["voice-z0.87", "voice-x0.50"])
    assert_readable_on_a_phone(page)

    x.get_by_role("button", name="Drop").click()
    confirm(page, "Drop 3 clips")
    expect(page.locator("#voices h3")).to_have_text(["voice-y", "voice-z", "voice-x"])
    x.get_by_role("button", name="Name").click()
    press(page, *"Ana")
    confirm(page, "Set the speaker of 2 clips")
    y.get_by_title("Merge into Ana").click()
    expect(page.locator("#confirm-note")).to_have_text("This merges them with the 2 clips of Ana.")
    confirm(page, "Set the speaker of 1 clip")
    expect(z).to_have_count(0)
    dataprep.prepare(data, out, settings=settings, jobs=1)
    assert {id: row["speaker"] for id, row in by_id(out).items()} == dict.fromkeys(["y1", "y2", "z1"], "Ana")
