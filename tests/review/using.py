"""What a person does on the review page."""

import pytest

from dataprep.corrections.table import read_table

expect = pytest.importorskip("playwright.sync_api").expect
expect.set_options(timeout=60_000)


def saved(out):
    return {row.id: (row.action, row.text, row.speaker) for row in read_table(out / "corrections.csv").corrections}


def open_at(page, address, id, show=""):
    """Open the page in the order of the ids, and choose a clip."""
    page.goto(f"{address}#sort=id&show={show}")
    choose(page, id)


def choose(page, id):
    page.locator("#rows .id").get_by_text(id, exact=True).click()
    expect(page.locator("#clip-id")).to_have_text(id)


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def wait_until_saved(page):
    page.evaluate("import('./server.js').then(({ inTurn }) => inTurn(() => {}))")
    expect(page.locator("#status")).to_contain_text("Saved in")


def confirm(page, label):
    page.locator("#confirm").get_by_role("button", name=label, exact=True).click()
