import re

import pytest

from dataprep.report.page import write_report
from tests.helpers import by_id, reasons
from tests.measured import prepare_measured
from tests.report.test_remedies import run_from_report


def test_each_number_is_plotted_and_a_score_shows_its_worst_clips(tmp_path):
    out = prepare_measured(tmp_path, "Everything", "Rating")
    page = (out / "report.html").read_text()
    titles = re.findall("<figcaption>(.*?)<", page)
    assert titles[3:] == ["attention (low is worst)", "peak_db", "clipped_share", "score"]
    assert '<th scope="col">kind</th>' in page
    assert "Median 0.06, from 0.00 to 0.11." in page
    worst = page.split("The clips with the lowest attention")[1].split("<h2>")[0]
    assert re.findall("<h3><bdi>(.*?)<", worst) == ["13", "12", "11"]
    assert "Guess: </span><bdi><mark>slip</mark> &lt;u&gt;guessed" in worst
    assert write_report(out).read_text() == page


@pytest.mark.parametrize(
    ("reason", "settings"),
    [
        ("filtered", {"select.where": "up_votes > 2"}),
        ("out_of_range", {"select.min_score": 0.05, "select.max_up_votes": 8}),
        ("poorly_rated", {"select.min_attention": -3}),
    ],
)
def test_the_reports_command_lifts_a_condition_or_a_limit_on_any_column(tmp_path, reason, settings):
    out = prepare_measured(tmp_path, "Everything", "Rating", settings=settings)
    assert set(reasons(out).values()) == {reason}
    run_from_report(out, f"rejected as {reason}")
    assert len(by_id(out)) == 14


def test_a_failed_pass_is_explained_with_its_error(tmp_path):
    page = (prepare_measured(tmp_path, "Picky") / "report.html").read_text()
    (advice,) = (item.split("</li>")[0] for item in page.split("<li ") if "rejected as pass_failed" in item)
    assert ("Correct the pass" in advice, "--set" in advice, "ZeroDivisionError" in page) == (True, False, True)
