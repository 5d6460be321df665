"""The review page, used in Chromium as a person would."""

import io
import re
import time

import numpy as np
import soundfile

import dataprep
from tests.browser import MARKUP, assert_readable_on_a_phone
from tests.helpers import build, by_id, cli, reasons, tone
from tests.review.serving import LOUD, multiply, serving
from tests.review.using import choose, expect, open_at, press, saved, wait_until_saved


def wait_for_audio(page, condition):
    page.evaluate(
        f"""() => new Promise((done, fail) => {{
          const audio = document.querySelector("audio");
          setInterval(() => ({condition}) && done(), 10);
          setTimeout(fail, 60000);
        }})"""
    )


def test_each_track_can_be_heard(tmp_path, serve, page):
    data = build(tmp_path / "data", {"noisy/a.wav": 300, "clean/a.wav": 500})
    dataprep.prepare(data, tmp_path / "pairs", settings={"corpus.tracks": {"noisy": "noisy/*", "clean": "clean/*"}})
    page.goto(serve(tmp_path / "pairs"))
    expect(page.locator("#track option")).to_have_text(["noisy", "clean"])
    for name, hertz in (("clean", 500), ("noisy", 300)):
        page.get_by_label("Track").select_option(name)
        expect(page.locator("#spectrogram")).to_have_attribute("src", re.compile(f"track={name}"))
        expect(page.locator("#spectrogram")).to_have_js_property("naturalWidth", 1200)
        wav = page.request.get(page.locator("#audio").evaluate("audio => audio.src")).body()
        np.testing.assert_allclose(soundfile.read(io.BytesIO(wav))[0], tone(hertz, 1), atol=1e-4)


def test_it_opens_on_the_worst_mismatch_and_shows_text_as_text(out, serve, page, edit_manifest):
    flagged = {"warnings": ["transcript_mismatch"]}
    edit_manifest(a=flagged | {"mismatch": 9, "heard": "the <u>dog sat"}, c=flagged | {"mismatch": 4, "heard": "a"})
    address = serve(out)
    page.goto(address)
    expect(page.locator("#clip-id")).to_have_text("a")
    expect(page.locator("#comparison mark")).to_have_text(["cat", "<u>dog"])
    expect(page.locator("#problems")).to_contain_text("transcript_mismatch: The model heard something other")
    press(page, "h")
    expect(page.locator("#text")).to_have_value("the <u>dog sat")
    press(page, "Escape")
    expect(page).to_have_title("voices (dataprep review)")
    assert_readable_on_a_phone(page)

    choose(page, "<b>loud#?")
    expect(page.get_by_label("Correct the text")).to_have_value(MARKUP)
    expect(page.locator("#spectrogram")).to_have_js_property("naturalWidth", 1200)
    expect(page.locator("#list")).to_be_hidden()
    assert_readable_on_a_phone(page)
    assert page.locator("body :is(i, u, script), img:not(#spectrogram)").count() == 0
    assert all(url.startswith((address, "data:")) for url in page.requests)
    page.get_by_role("button", name="List").click()
    page.get_by_label("Search", exact=True).fill("strasse")
    expect(page.locator("#rows .id")).to_have_text(["b"])


def test_a_whole_clip_plays_and_seeks_and_so_does_a_rejected_one(out, serve, page):
    open_at(page, serve(out), "long")
    wait_for_audio(page, "audio.duration === 14 && audio.currentTime > 0")
    press(page, "Space")
    wait_for_audio(page, "audio.paused")
    expect(page.locator("#waveform")).to_be_visible()
    width = page.locator("#pictures").bounding_box()["width"]
    page.locator("#pictures").click(position={"x": width * 0.97, "y": 20})
    wait_for_audio(page, "audio.ended && audio.played.start(audio.played.length - 1) > 13")
    press(page, "ArrowLeft")
    expect(page.locator("#time")).to_have_text("0:12.0 / 0:14.0")

    choose(page, "short")
    expect(page.locator("#problems")).to_contain_text("Rejected as too_short: duration is 0.3")
    wait_for_audio(page, "audio.duration === 0.3 && audio.ended")
    choose(page, "junk")
    expect(page.locator("#problems")).to_contain_text("Rejected as unreadable")
    expect(page.locator("#play")).to_be_hidden()

    (out / by_id(out)["c"]["audio_filepath"]).unlink()
    choose(page, "c")
    expect(page.locator("#no-audio")).to_contain_text("is missing")


def test_correct_drop_keep_undo_and_apply_with_the_keyboard_alone(out, serve, page):
    page.goto(serve(out))
    expect(page.locator("#chosen")).to_be_visible()
    press(page, "/")
    page.keyboard.type("ann")
    expect(page.locator("#rows .id")).to_have_count(2)
    first, second = page.locator("#rows .id").all_inner_texts()
    expect(page.locator("#clip-id")).to_have_text(first)
    press(page, "Enter", "e", "Control+a")
    page.keyboard.type("=Dark red, 2.")
    press(page, "Enter", "s", "d", "r", "u")  # no waiting: the letters must reach the next clip's speaker
    expect(page.locator("#speaker")).to_have_value("dru")
    press(page, "Enter")
    expect(page.locator("#status")).to_have_text(f"Saved in corrections.csv: {second} is by dru.")
    assert saved(out) == {first: ("", "=Dark red, 2.", ""), second: ("", "", "dru")}

    press(page, "/")
    page.keyboard.type("bob")
    expect(page.locator("#rows .id")).to_have_text(["long", "short", "c"])
    press(page, "Enter", "d", "k", "d", "u")
    expect(page.locator("#status")).to_have_text("Undid the change to c.")
    expect(page.locator("#apply")).to_have_text("Apply 4 changes")
    press(page, "Shift+A")
    expect(page.locator("#update-title")).to_have_text("The dataset is updated")
    expect(page.locator("#update-output")).to_contain_text("1 clip added, 1 removed, 2 altered")
    press(page, "Escape")
    expect(page.locator("#apply")).to_have_text("Nothing to apply")
    assert reasons(out) == {"long": "dropped_by_hand", "junk": "unreadable"}
    assert (by_id(out)[first]["raw_text"], by_id(out)[second]["speaker"]) == ("=Dark red, 2.", "dru")

    press(page, "u", "u")  # undo reaches back past the update
    expect(page.locator("#status")).to_have_text("Undid the change to long.")
    expect(page.locator("#apply")).to_have_text("Apply 2 changes")
    assert set(saved(out)) == {first, second}


def test_leaving_a_clip_saves_what_was_typed_and_escape_discards_it(out, serve, page):
    open_at(page, serve(out), "a")
    page.locator("#text").fill("Not wanted.")
    press(page, "Escape")
    expect(page.locator("#text")).to_have_value("The cat sat.")
    page.locator("#text").fill("Wanted.")
    choose(page, "b")
    wait_until_saved(page)
    assert saved(out) == {"a": ("", "Wanted.", "")}
    choose(page, "a")
    page.get_by_role("button", name="Reset").click()
    expect(page.locator("#text")).to_have_value("The cat sat.")
    wait_until_saved(page)
    assert saved(out) == {}


def test_two_tabs_keep_each_others_changes_and_a_clash_is_shown(out, serve, page):
    address, other = serve(out), page.context.new_page()
    for tab in (page, other):
        open_at(tab, address, "a")
    other.locator("#text").fill("From the second tab.")
    page.locator("#text").fill("From the first tab.")
    page.locator("#speaker").fill("cy")
    press(page, "Enter")
    wait_until_saved(page)

    press(other, "Enter")
    expect(other.locator("#unsaved")).to_contain_text("a was not saved: its text was changed to 'From the first tab.'")
    expect(other.locator("#unsaved")).to_contain_text("From the second tab.")
    expect(other.locator("#clip-id")).to_have_text("b")
    assert saved(out) == {"a": ("", "From the first tab.", "cy")}
    other.get_by_role("button", name="Save again").click()
    wait_until_saved(other)
    assert saved(out) == {"a": ("", "From the second tab.", "cy")}
    expect(page.locator("#rows")).to_contain_text("From the second tab.")


def test_a_spreadsheet_that_saves_an_older_table_loses_nothing(out, serve, page):
    open_at(page, serve(out), "a")
    press(page, "d")
    wait_until_saved(page)
    (out / "corrections.csv").write_text("id;action;text\nc;;From the sheet.\nnobody;drop;\n")

    page.goto(serve(out))  # even another server knows
    expect(page.locator("#undone")).to_contain_text("to 1 clip: a.")
    expect(page.locator("#unmatched")).to_have_text("No clip fits 1 row of corrections.csv: row 3 (nobody).")
    page.get_by_role("button", name="Put them back").click()
    expect(page.locator("#undone")).to_be_hidden()
    assert saved(out) == {"c": ("", "From the sheet.", ""), "nobody": ("drop", "", ""), "a": ("drop", "", "")}

    (out / "corrections.csv").write_text("id;action;text\n")
    page.get_by_role("button", name="That was meant").click()
    expect(page.locator("#undone")).to_be_hidden()
    assert saved(out) == {}


def test_without_its_server_the_page_says_so_and_keeps_what_was_typed(out, page):
    with serving(out) as address:
        open_at(page, address, "a")
    page.locator("#text").fill("Typed too late.")
    press(page, "Enter")
    expect(page.locator("#status")).to_have_text("a was not saved: the server does not answer.")
    expect(page.locator("#offline")).to_be_visible()
    expect(page.locator("#unsaved")).to_contain_text("Typed too late.")


def test_a_read_only_dataset_plays_and_says_that_it_cannot_save(out, serve, page):
    before = sorted(out.rglob("*"))
    out.chmod(0o555)
    open_at(page, serve(out), "a")
    expect(page.locator("#read-only")).to_have_text(f"Changes cannot be saved: {out} is read-only.")
    expect(page.locator("#drop")).to_be_disabled()
    wait_for_audio(page, "audio.ended")
    press(page, "d")
    expect(page.locator("#status")).to_contain_text("a was not saved")
    assert sorted(out.rglob("*")) == before


def test_reset_shows_the_text_and_speaker_that_apply_will_bring_back(out, serve, page):
    (out / "corrections.csv").write_text("id,text,speaker\na,A dog stood.,cy\n")
    cli("update", out, "--jobs", 1)
    open_at(page, serve(out), "a")
    expect(page.locator("#before")).to_have_text("Was: The cat sat.")
    press(page, "r")
    assert (page.input_value("#text"), page.input_value("#speaker")) == ("The cat sat.", "ann")
    expect(page.locator("#apply")).to_have_text("Apply 1 change")
    expect(page.locator("[name=speaker] option")).to_have_text(["Any speaker", "bob (3)", "ann (2)", "<i>eve (1)"])


def test_a_tab_stays_on_its_clip_and_sees_a_save_that_came_just_before_its_own(out, serve, page):
    address, other = serve(out), page.context.new_page()
    page.clock.install()
    open_at(page, address, "b", show="uncorrected")
    open_at(other, address, "c")
    page.clock.pause_at(time.time() + 3600)  # no poll from here on
    press(page, "d")
    wait_until_saved(page)
    press(other, "s", "Z", "Enter")
    wait_until_saved(other)
    expect(other.locator("#rows .dropped .id")).to_have_text(["b"])

    press(page, "ArrowDown", "f", "ArrowUp")  # the chosen clip is no longer left to do, and neither is c
    expect(page.locator("#rows .id")).to_have_text([LOUD, "a", "long", "short", "junk"])
    expect(page.locator("#clip-id")).to_have_text("long")
    assert saved(out) == {"b": ("drop", "", ""), "c": ("", "", "Z"), "long": ("fine", "", "")}


def test_a_reload_keeps_the_search_the_place_and_what_can_be_undone(out, serve, page):
    multiply(out, 400)
    open_at(page, serve(out), "0000")
    page.get_by_label("Search", exact=True).fill("cat")
    press(page, "Enter", *["ArrowDown"] * 130, "d")
    wait_until_saved(page)
    expect(page).to_have_url(re.compile("id=0131"))
    page.reload()
    expect(page.locator("#clip-id")).to_have_text("0131")
    expect(page.get_by_label("Search", exact=True)).to_have_value("cat")
    page.get_by_role("button", name="the 31 rows before these").click()
    expect(page.locator("#rows .id").first).to_have_text("0000")
    press(page, "u")
    expect(page.locator("#status")).to_have_text("Undid the change to 0130.")
    assert saved(out) == {}
