import json
import math
import re
import shutil

import dataprep
from dataprep.report.plots import histogram
from tests.browser import MARKUP, assert_readable_on_a_phone
from tests.helpers import build, cli, noise, rows, tone


def transcribed(texts):
    files = {f"{number}.wav": noise(1, seed=number) for number in range(len(texts))}
    return files | {f"{number}.txt": text for number, text in enumerate(texts)}


def test_a_copied_report_plays_in_a_browser_and_shows_text_as_text(data, out, tmp_path, page):
    files = transcribed(["a", *["so many words here"] * 7])
    files |= {"<b>loud.wav": tone(level=3).clip(-1, 1), "<b>loud.txt": MARKUP, "<i>bad.wav": MARKUP}
    dataprep.prepare(build(data, files), out, jobs=1)
    first = (out / "report.html").read_bytes()
    (out / "report.html").unlink()
    assert cli("report", out).stderr == ""
    copy = (out / "report.html").rename(tmp_path / "<u>my copy.html")
    shutil.rmtree(out)
    assert copy.read_bytes() == first

    page.context.set_offline(True)
    page.goto(copy.as_uri())
    assert (len(page.requests), page.locator("main script, i, u").count()) == (1, 0)
    assert page.title().startswith("<u>my copy: 9 clips, ")
    assert page.locator("h2").first.inner_text() == "Needs attention"
    assert "dataprep update . --set select.drop_warnings+=clipped" in page.locator(".attention").inner_text()
    assert MARKUP in page.locator(".clip").first.inner_text()
    assert "the lowest speaking rate\n\n0\n" in page.locator(".clip").nth(1).inner_text()
    assert page.get_by_role("img", name="Histogram").count() == 5
    assert page.evaluate("[...document.images].map(image => image.naturalHeight)") == [129] * 5
    page.locator("h1").click()  # a browser plays nothing before a gesture
    played = "a => new Promise(done => { a.onended = () => done(a.currentTime); a.play() })"
    assert page.get_by_label("Play <b>loud").evaluate(played) == 0.5
    assert_readable_on_a_phone(page)


def test_the_title_names_the_dataset_though_the_bytes_do_not(data, tmp_path, page):
    build(data, transcribed(["one"]))
    for name in ("Stimmen für TTS", "other"):
        dataprep.prepare(data, tmp_path / name, jobs=1)
        page.goto((tmp_path / name / "report.html").as_uri())
        assert page.title() == f"{name}: 1 clip, 1.0 seconds, speakers unknown (dataprep report)"
        assert page.locator("h1").inner_text().startswith(name)
    assert (tmp_path / "Stimmen für TTS/report.html").read_bytes() == (tmp_path / "other/report.html").read_bytes()


def test_rejections_are_listed_up_to_a_limit_and_the_rest_are_pointed_to(data, out, page):
    table = "file,text\ngood.wav,here\n" + "".join(f"gone{number:03}.wav,not here\n" for number in range(205))
    files = {f"junk{number}.wav": "not audio" for number in range(21)} | {"good.wav": 440, "list.csv": table}
    dataprep.prepare(build(data, files), out, transcripts=data / "list.csv", jobs=1)
    page.goto((out / "report.html").as_uri())
    junk = page.locator("#rejected-unreadable td:first-child").all_inner_texts()
    assert sorted(junk) == sorted(f"junk{number}.wav" for number in range(21))
    page.get_by_role("link", name="205 rejected as missing_audio").click()
    assert page.locator("#rejected-missing_audio tbody tr:visible").count() == 200
    assert "5 more are in rejected.jsonl" in page.locator("#rejected-missing_audio").inner_text()
    assert "dataprep review . plays" in page.locator("main").inner_text()


def test_the_fastest_clip_is_shown_however_many_others_are_suspicious(data, out, page):
    files = transcribed(["words " * (3 + number % 4) for number in range(12)] + ["words " * 7])
    files |= {f"clipped{number}.wav": noise(1, seed=number, level=3).clip(-1, 1) for number in range(4)}
    files |= {f"silent{number}.wav": noise(0.05, seed=number, level=1e-4) for number in range(4)}
    dataprep.prepare(build(data, files), out, jobs=1)
    page.goto((out / "report.html").as_uri())
    assert page.locator(".clip", has_text="the highest speaking rate").locator("h3").inner_text() == "12"


def test_the_worst_mismatches_come_first_with_their_differences_marked(data, out, page):
    dataprep.prepare(build(data, transcribed(["The cat sat."] * 10)), out, jobs=1)
    edited = rows(out)
    for number, row in enumerate(edited):
        warnings = ["transcript_mismatch"] if number > 1 else []
        row.update(heard="the <i>dog sat" if warnings else "the cat sat", mismatch=number * 2.0, warnings=warnings)
    (out / "manifest.jsonl").write_text("".join(json.dumps(row) + "\n" for row in edited))

    assert "is not the one that was published: it was edited" in cli("report", out).stderr
    page.goto((out / "report.html").as_uri())
    assert "manifest.jsonl has changed since it was published" in page.locator("main").inner_text()
    assert page.locator(".clip h3").all_inner_texts()[:6] == ["9", "8", "7", "6", "5", "4"]
    assert page.locator(".worst td:first-child bdi").all_text_contents() == ["3", "2"]
    assert page.locator(".clip").first.locator("mark").all_inner_texts() == ["cat", "<i>dog"]
    assert_readable_on_a_phone(page)


def test_a_plot_counts_its_clips_and_names_the_outliers_that_it_leaves_out():
    plot = histogram("Duration", "seconds", [1 + number / 1000 for number in range(1000)] + [500, 900, math.nan])
    bars = [int(clips) for clips in re.findall(r"<title>(\d+) clips? from", plot)]
    assert (sum(bars), max(bars) - min(bars) <= 1) == (1000, True)
    assert "Outside the plot: 2 clips over 2.0." in plot
    assert re.findall(r'class="count">(\d+)', plot) == ["0", "5", "10", "15", "20", "25"]


def test_the_page_stays_small_with_the_largest_examples(data, out):
    faults = {"clipped": noise(12, level=3).clip(-1, 1), "silent": noise(12, level=1e-4), "empty": noise(12)}
    files = {f"{name}{number}.wav": samples[number:] for name, samples in faults.items() for number in range(5)}
    files |= {f"empty{number}.txt": "!" * 100_000 for number in range(5)}
    dataprep.prepare(build(data, files), out, sample_rate=48000, jobs=1)
    page = (out / "report.html").read_text()
    assert (page.count("<audio"), len(page) < 9_000_000) == (12, True)
    assert page.count("12.0 s, of which the first 10 are here") == 12
