import json
import math
import re
import shutil

import pytest

import dataprep
from dataprep.report.page import write_report
from dataprep.report.plots import Limit, histogram, known_values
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
    assert "the lowest speaking rate\n\n0.wav\n" in page.locator(".clip").nth(1).inner_text()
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
    assert page.locator(".clip", has_text="the highest speaking rate").locator("h3").inner_text() == "12.wav"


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
    assert page.locator(".clip h3 bdi").all_inner_texts()[:6] == ["9", "8", "7", "6", "5", "4"]
    assert page.locator(".worst td:first-child bdi").all_text_contents() == ["3", "2"]
    assert (
        "8 clips are over 3, the limit for transcript_mismatch."
        in page.locator("figure", has_text="high is worst").inner_text()
    )
    assert page.locator("svg text.warns").all_text_contents() == ["3"]
    assert page.locator(".clip").first.locator("mark").all_inner_texts() == ["cat", "<i>dog"]
    assert_readable_on_a_phone(page)


@pytest.mark.parametrize(("usual", "long"), [(1000, 2), (147, 3), (40, 8)])
def test_a_plot_sets_its_outliers_apart_and_counts_them(usual, long):
    values = known_values(
        [1 + number / usual for number in range(usual)] + [500, 900, math.nan] * (long // 2) + [70] * (long % 2)
    )
    plot = histogram("Duration", "seconds", values)
    bars = [int(clips) for clips in re.findall(r"<title>(\d+) clips? from", plot)]
    assert (sum(bars), max(bars) - min(bars) <= 1, len(bars) >= 39) == (usual, True, True)
    assert f"Set apart, in grey: {long} clips over 2.0." in plot


def test_a_plot_draws_the_limits_that_are_near_and_names_all():
    limits = [Limit(0.9, False, "select.min_x"), Limit(math.inf, True, "select.max_x"), Limit(3, True, "odd", True)]
    plot = histogram("x", "", known_values([1, 1.5, 2]), limits)
    assert re.findall(r'class="(warns|rejects)">([^<]+)', plot) == [("rejects", "0.9"), ("warns", "3")]
    assert ("select.max_x is inf." in plot, "No clip is over 3, the limit for odd." in plot) == (True, True)


def test_a_long_text_is_folded_without_hiding_the_words_that_differ(data, out, page):
    text = " ".join(f"word{letter}{other}" for letter in "abcdefghijklmno" for other in "abcdefghijklmnopqrst")
    dataprep.prepare(
        build(data, {"take one.flac": noise(12), "list.csv": f"id,file,text\nfirst,take one.flac,{text}"}), out
    )
    (row,) = rows(out)
    row.update(heard=text.replace("wordoa", "slip"), mismatch=9.0, warnings=["transcript_mismatch"])
    (out / "manifest.jsonl").write_text(json.dumps(row))
    page.goto(write_report(out).as_uri())
    card = page.locator(".clip")
    assert card.locator("mark:visible").all_inner_texts() == ["wordoa", "slip"]
    assert ("take one.flac" in card.inner_text(), "wordaa" in card.inner_text()) == (True, False)
    card.get_by_text("Show all 300 words").first.click()
    assert text in card.inner_text()


def test_one_player_stops_the_other_and_a_command_can_be_copied(data, out, page):
    files = {"a.wav": noise(9), "b.wav": noise(9, level=3).clip(-1, 1)}
    dataprep.prepare(build(data, files), out, jobs=1)
    page.context.grant_permissions(["clipboard-read"])
    page.goto((out / "report.html").as_uri())
    page.get_by_role("button", name="Copy").click()
    assert page.evaluate("navigator.clipboard.readText()") == "dataprep update . --set select.drop_warnings+=clipped"
    for name in "ab":
        page.get_by_label(f"Play {name}").evaluate("player => player.play()")
    assert [page.get_by_label(f"Play {name}").evaluate("player => player.paused") for name in "ab"] == [True, False]


def test_hours_are_given_by_speaker_and_language_and_add_up(data, out, page):
    files = {f"{number}.wav": noise(number, seed=number) for number in range(1, 14)}
    lines = [f"{number}.wav,some words,<i>s{number},{'de' if number > 2 else ''}" for number in range(1, 14)]
    dataprep.prepare(build(data, files | {"list.csv": "\n".join(["file,text,speaker,language", *lines])}), out, jobs=1)
    page.goto((out / "report.html").as_uri())
    speakers, languages = (
        page.locator(".contents table", has_text=title).locator("td") for title in ("Speaker", "Language")
    )
    cells = [cell.strip() for cell in speakers.all_inner_texts()]
    assert cells[:2] + cells[-2:] == ["<i>s13", "13.0 seconds", "and 4 more", "10.0 seconds"]
    assert [cell.strip() for cell in languages.all_inner_texts()] == ["de", "1.5 minutes", "unknown", "3.0 seconds"]


def test_the_page_stays_small_with_the_largest_examples(data, out):
    faults = {"clipped": noise(12, level=3).clip(-1, 1), "silent": noise(12, level=1e-4), "empty": noise(12)}
    files = {f"{name}{number}.wav": samples[number:] for name, samples in faults.items() for number in range(5)}
    files |= {f"empty{number}.txt": "!" * 100_000 for number in range(5)}
    dataprep.prepare(build(data, files), out, sample_rate=48000, jobs=1)
    page = (out / "report.html").read_text()
    assert (page.count("<audio"), len(page) < 9_000_000) == (12, True)
    assert page.count("12.0 s, of which the first 10 are here") == 12
