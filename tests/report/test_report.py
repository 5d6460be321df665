import shutil

from playwright.sync_api import sync_playwright

import dataprep
from tests.helpers import build, cli, need, noise, tone

MARKUP = "<img src=x onerror=alert(1)></p><script>document.title='run'</script>&amp;"


def test_a_copied_report_plays_in_a_browser_and_shows_text_as_text(data, out, tmp_path):
    files = {f"{number}.wav": noise(1, seed=number) for number in range(8)} | {
        f"{number}.txt": "so many words here" for number in range(1, 8)
    }
    files |= {"0.txt": "a", "<b>loud.wav": tone(level=3).clip(-1, 1), "<b>loud.txt": MARKUP, "<i>bad.wav": MARKUP}
    dataprep.prepare(build(data, files), out)
    first = (out / "report.html").read_bytes()
    (out / "report.html").unlink()
    cli("report", out)
    copy = (out / "report.html").rename(tmp_path / "copy.html")
    shutil.rmtree(out)
    assert copy.read_bytes() == first
    with sync_playwright() as playwright:
        page, requests = playwright.chromium.launch(executable_path=need("chromium")).new_page(offline=True), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(copy.as_uri())
        assert (requests, page.locator("script, i").count()) == ([copy.as_uri()], 0)
        assert page.locator("h2").first.inner_text() == "Needs attention"
        assert "--set select.drop_warnings=clipped" in page.locator(".attention").inner_text()
        assert MARKUP in page.locator(".clip").first.inner_text()
        assert "little text for its length\n\n0\n" in page.locator(".clip").nth(1).inner_text()
        assert page.locator("svg").count() == 3
        assert page.evaluate("[...document.images].map(image => image.naturalHeight)") == [129] * 6
        page.locator("h1").click()  # a browser plays nothing before a gesture
        played = "a => new Promise(done => { a.onended = () => done(a.currentTime); a.play() })"
        assert page.locator("audio").first.evaluate(played) == 0.5


def test_the_page_stays_small_with_the_largest_examples(data, out):
    faults = {"clipped": noise(12, level=3).clip(-1, 1), "silent": noise(12, level=1e-4), "empty": noise(12)}
    files = {f"{name}{number}.wav": samples[number:] for name, samples in faults.items() for number in range(5)}
    dataprep.prepare(
        build(data, files | {f"empty{number}.txt": "!" * 100_000 for number in range(5)}), out, sample_rate=48000
    )
    page = (out / "report.html").read_text()
    assert (page.count("<audio"), len(page) < 9_000_000) == (12, True)
