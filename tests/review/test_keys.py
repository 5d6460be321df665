"""Quick work with the keyboard, where each request takes 200 ms, as through a tunnel."""

import pytest

from tests.review.serving import multiply
from tests.review.using import choose, expect, open_at, press, saved, wait_until_saved


@pytest.fixture
def page(page):
    network = page.context.new_cdp_session(page)
    network.send("Network.enable")
    conditions = {"offline": False, "latency": 200, "downloadThroughput": -1, "uploadThroughput": -1}
    network.send("Network.emulateNetworkConditions", conditions)
    return page


def test_each_name_goes_to_its_own_clip(out, serve, page):
    multiply(out, 12)
    open_at(page, serve(out), "0000")
    for _ in range(10):
        press(page, "s", *"Anx", "Backspace", "n", "Enter")
    assert page.inner_text("#clip-id") == "0010"  # the page has not waited
    wait_until_saved(page)
    assert saved(out) == {f"{number:04}": ("", "", "Ann") for number in range(10)}


def test_letters_are_no_commands_after_a_tab_or_where_there_is_nothing_to_edit(out, serve, page):
    open_at(page, serve(out), "junk")
    press(page, "s", *"Adrk", "Enter")
    choose(page, "a")
    press(page, "e", "Tab", *"david", "Tab", *"david", "Enter")
    expect(page.locator("#status")).to_have_text("Saved in corrections.csv: a is by david.")
    assert saved(out) == {"a": ("", "", "david")}
    expect(page.locator("#update")).to_be_hidden()


def test_keys_just_after_a_search_wait_for_its_results(out, serve, page):
    open_at(page, serve(out), "a")
    press(page, "/", *"third", "Enter", "d")
    press(page, "/", *"ann", "Enter", "ArrowDown", "e", "Control+a", *"Dog.", "ArrowLeft", *"sx", "Backspace")
    press(page, "Tab", *"dirk", "Enter")
    expect(page.locator("#status")).to_contain_text("b says")
    assert saved(out) == {"c": ("drop", "", ""), "b": ("", "Dogs.", "dirk")}


def test_keys_after_a_condition_that_is_wrong_do_nothing(out, serve, page):
    open_at(page, serve(out), "a")
    page.get_by_label("Condition", exact=True).fill("duraton > 2")
    press(page, "Enter", "d")
    expect(page.locator("#query-error")).to_contain_text("Did you mean duration?")
    page.get_by_label("Condition", exact=True).fill("duration > 5")
    press(page, "Enter", "k")
    expect(page.locator("#status")).to_contain_text("long is kept")
    assert saved(out) == {"long": ("keep", "", "")}


def test_no_clip_is_skipped_where_the_next_rows_have_yet_to_come(out, serve, page):
    multiply(out, 250)
    page.add_init_script("IntersectionObserver.prototype.observe = () => {}")  # nothing is fetched ahead
    open_at(page, serve(out), "0097", show="uncorrected")
    press(page, *"ddddfd")
    expect(page.locator("#status")).to_contain_text("0102 is dropped")
    assert [(id, action) for id, (action, _, _) in saved(out).items()] == [
        (f"{number:04}", "fine" if number == 101 else "drop") for number in range(97, 103)
    ]
    expect(page.locator("#total")).to_have_text("246 found")
