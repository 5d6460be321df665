import pytest

from tests.measured import prepare_measured
from tests.review.serving import ids


@pytest.fixture(scope="module")
def rated(tmp_path_factory):
    settings = {"select.where": "up_votes != 5"}
    return prepare_measured(tmp_path_factory.mktemp("rated"), "Everything", "Rating", settings=settings)


def test_each_number_sorts_kept_and_rejected_clips(rated, serve):
    address = serve(rated)
    assert ids(address, sort="score") == [f"{number:02}" for number in (11, 10, 9, 8, 7, 6, 5, 4, 2, 1, 0, 3, 12, 13)]
    assert ids(address, sort="column.attention")[:3] == ["02", "03", "01"]
    assert ids(address)[:4] == ["07", "05", "13", "12"]  # a warning, a rejection, and then the worst scores


def test_the_page_offers_the_numbers_and_shows_a_clips_columns(rated, serve, page):
    expect = pytest.importorskip("playwright.sync_api").expect
    page.goto(serve(rated))
    expect(page.locator("#clip-id")).to_have_text("07")
    expect(page.locator("#measure")).to_have_text("attention")
    expect(page.locator("#heard")).to_have_text("slip <u>guessed")
    for fact in ("attention-4.75 stars", "is_evenfalse", "kind007", 'tags["<b>a"]', "codes35 × 2 int16", "up_votes7"):
        expect(page.locator("#facts")).to_contain_text(fact)
    page.locator("select[name=sort]").select_option("score")
    expect(page.locator("#rows tr").first).to_contain_text("0.11")


@pytest.mark.parametrize(
    ("where", "found"),
    [
        ("score > 0.04 and is_even", ["06", "08", "10"]),
        ('kind == "005" or accent == "far north"', ["09", "05"]),  # 05 is rejected
        ('"b" in tags and extra.up_votes < 6', ["02", "05"]),
        ("codes is missing", ["03", "12", "13"]),
    ],
)
def test_a_condition_reads_any_column(rated, serve, where, found):
    assert ids(serve(rated), where=where, sort="id") == found
