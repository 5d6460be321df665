"""Each command that the report or the summary gives is run as it stands, and must do what it says."""

import html
import json
import re
import shlex
import shutil
import subprocess
from typing import NamedTuple

import numpy as np
import pytest
import soxr

import dataprep
from dataprep.cli import commands
from dataprep.cli.parser import parse
from dataprep.dataset.codes import REASONS, WARNINGS
from dataprep.report.page import write_report
from dataprep.report.remedies import Offers, remedy_for_rejection, remedy_for_warning
from tests.helpers import build, by_id, noise, reasons, sndfile_bytes

WORDS = "a few words"
CUT_OFF = sndfile_bytes(noise(2, seed=9))[:30_000]


def clipped(seed):
    return noise(1, seed=seed, level=3).clip(-1, 1)


def low_pass(seed, rate):
    return soxr.resample(soxr.resample(noise(1, seed=seed), 16000, rate), rate, 16000)


# Many clips have two faults, or a copy, so that no command changes simply the clips that its headline counts.
FAULTY = {
    **{f"good{seed}": (noise(1, seed=seed), WORDS) for seed in range(3)},
    "good0-copy": (noise(1, seed=0), WORDS),
    "good1-fast-copy": (noise(1, seed=1), WORDS * 9),
    "fast": (noise(1, seed=3), WORDS * 9),
    "fast-twin": (noise(1, seed=3), WORDS * 9),
    "fast-clipped": (clipped(4), WORDS * 9),
    "clipped": (clipped(5), WORDS),
    "clipped-copy": (clipped(5), WORDS),
    "digits": (noise(1, seed=6), "see 1/2/3 now"),
    "digits-copy": (noise(1, seed=6), WORDS),
    "digits-quieter": (noise(1, seed=6) / 2, WORDS),
    "digits-louder-fast": (noise(1, seed=6) * 2, WORDS * 9),
    "good2-quieter-digits": (noise(1, seed=2) / 2, "see 1/2/3 now"),
    "short": (noise(0.1, seed=7), "a"),
    "short-fast": (noise(0.1, seed=8), WORDS),
    "silent": (noise(1, seed=9, level=1e-4), WORDS),
    "long-untold": (noise(3, seed=10), None),
    "empty": (noise(3, seed=11), "[noise]"),
    "foreign": (noise(1, seed=12), "naïve words"),
    "narrow": (low_pass(13, 9000), WORDS),
    "telephone": (sndfile_bytes(noise(0.5, seed=14), rate=8000), WORDS),  # narrower, and all that its rate allows
    "cut-off": (CUT_OFF, WORDS),
    "cut-off-fast": (CUT_OFF[:-2], WORDS * 9),
}
LIMITS = {"select.max_duration": 2, "audio.measure": ["bandwidth"], "text.spell_numbers": True}
PIPELINES = {
    "default": ("default", {"audio.measure": ["bandwidth"], "text.remove_tags": True, "text.spell_numbers": True}),
    "asr": (
        "asr",
        LIMITS | {"text.alphabet": "abcdefghijklmnopqrstuvwxyz123/", "select.where": "id != 'good2' or text == '`$x'"},
    ),
    "tts": ("tts", LIMITS),
    "codec": ("codec", {"select.max_rms_db": -9, "select.min_duration": 0.5}),
    "copies": ("asr", {"select.drop_near_duplicates": True, "text.spell_numbers": True}),
    "sampled": ("asr", {"select.max_hours": 4 / 3600, "split.dev": 0, "split.test": 0}),
}


class Promise(NamedTuple):
    command: str
    effect: str

    def number(self, verb):
        found = re.search(rf"{verb} (?:at most )?(\d+)", self.effect)
        return int(found[1]) if found else 0


def promises(out):
    """By their headlines."""
    found = {}
    for item in (out / "report.html").read_text().split("<li")[1:]:
        if box := re.search('class="command"><code>(.*?)</code>.*?class="effect">(.*?)</p>', item):
            headline = re.sub("<.*?>", "", re.search("<b>(.*?)</b>", item)[1])
            found[headline] = Promise(*map(html.unescape, box.groups()))
    return found


def promise_for(out, headline):
    (promise,) = (promise for its_headline, promise in promises(out).items() if headline in its_headline)
    return promise


def run(command, out):
    """In this process, which is many times quicker. Returns the ids that came and those that went."""
    before = set(by_id(out))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(out)
        assert commands.update(parse([*shlex.split(command)[1:], "--jobs", "1"])) == 0
    return set(by_id(out)) - before, before - set(by_id(out))


def run_from_report(out, headline):
    return keep(promise_for(out, headline), out)


def keep(promise, out):
    """Run a command, and check its promise. One copy of some samples may take the place of another."""
    came, went = run(promise.command, out)
    if "at most" in promise.effect:
        assert len(came) <= promise.number("(?:adds|keeps)"), promise
    elif "removes" in promise.effect:
        assert len(went) == promise.number("removes"), promise
        assert len(came) == promise.number("adds") or "others may take" in promise.effect, promise
    elif "adds" in promise.effect:
        assert len(came) - len(went) == promise.number("adds") > 0, promise
    return came, went


def prepare(data, out, clips, pipeline="asr", settings=None):
    files = {f"{name}.wav": audio for name, (audio, _) in clips.items()}
    files |= {f"{name}.txt": text for name, (_, text) in clips.items() if text is not None}
    return dataprep.prepare(build(data, files), out, pipeline, settings=settings, jobs=1)


def beside_a_good_clip(data, out, audio, text=WORDS, settings=None):
    return prepare(data, out, {"good": FAULTY["good1"], "it": (audio, text)}, settings=settings)


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    folders = {name: tmp_path_factory.mktemp(name) for name in PIPELINES}
    for name, folder in folders.items():
        prepare(folder / "data", folder / "out", FAULTY, *PIPELINES[name])
    return {name: folder / "out" for name, folder in folders.items()}


@pytest.mark.parametrize("name", PIPELINES)
def test_each_command_alone_changes_the_clips_that_it_promises(prepared, name, tmp_path):
    assert len(promises(prepared[name])) >= 4
    for number, (headline, promise) in enumerate(promises(prepared[name]).items()):
        out = shutil.copytree(prepared[name], tmp_path / str(number))
        keep(promise, out)
        if "rejected as" in headline and "at most" not in promise.effect:
            meant = {id for id, reason in reasons(prepared[name]).items() if headline.endswith(f" {reason}.")}
            still = sum(int(clips) for clips in re.findall(r"(\d+) as ", promise.effect))
            assert len(meant & set(reasons(out))) == still, promise


@pytest.mark.parametrize("name", ["default", "asr", "tts", "copies"])
def test_no_command_undoes_another_in_either_order(prepared, name, tmp_path):
    page = list(promises(prepared[name]).values())
    results = []
    for order in (page, page[::-1]):
        out = shutil.copytree(prepared[name], tmp_path / str(len(results)))
        left_out = set()
        for promise in order:
            # The page that the last command wrote has the count for the dataset as it is now.
            renewed = next((one for one in promises(out).values() if one.command == promise.command), None)
            came, went = keep(renewed, out) if renewed else run(promise.command, out)
            assert not came & left_out, promise
            left_out |= went if "removes" in promise.effect else set()
        results.append(set(by_id(out)))
    assert results[0] == results[1]


def test_the_command_for_narrow_clips_leaves_out_just_those(prepared, tmp_path):
    out = shutil.copytree(prepared["asr"], tmp_path / "out")
    assert run_from_report(out, "far less bandwidth") == (set(), {"narrow"})
    assert reasons(out)["good2"] == "filtered"


def test_a_command_that_would_keep_nothing_lifts_the_next_rule_too(prepared):
    command, effect = promise_for(prepared["tts"], "rejected as no_transcript")
    assert command.endswith("--set select.require_text=false --set select.max_duration=none")
    assert effect.startswith("That adds 1 clip. It also allows too_long")


@pytest.mark.parametrize("settings", [{"select.max_duration": 2}, {"select.where": "duration < 2"}])
def test_the_next_rule_stays_if_it_is_the_users_condition_or_holds_back_other_clips(data, out, settings):
    clips = {name: FAULTY[name] for name in ("good0", "long-untold")}
    clips |= {} if "select.where" in settings else {"long": (noise(3, seed=1), WORDS)}
    assert "alone would keep none. Still rejected: 1 as " in str(prepare(data, out, clips, settings=settings))
    assert "require_text" not in str(promises(out))


def test_no_command_is_given_where_it_would_change_nothing_or_leave_nothing(data, out):
    summary = prepare(data, out, {"a": (clipped(1), WORDS), "b": (clipped(1), WORDS * 9)})
    assert "Without them, no clip would be left." in str(summary)
    assert "Lifting that rule alone would keep none. Still rejected: 1 as duplicate." in str(summary)
    assert promises(out) == {}


def test_clips_that_the_corrections_keep_or_drop_are_not_counted(data, out):
    clips = {name: FAULTY[name] for name in ("good0", "good0-copy", "clipped", "fast", "fast-clipped")}
    prepare(data, out, clips)
    (out / "corrections.csv").write_text("id,action\nfast-clipped,keep\ngood0-copy,keep\nfast,drop\n")
    prepare(data, out, clips)
    assert list(promises(out)) == ["2 clips with the warning clipped."]
    assert run_from_report(out, "warning clipped") == (set(), {"clipped"})
    assert "the corrections keep them" in (out / "report.html").read_text()


def test_the_summarys_commands_work_in_a_shell_from_any_folder(data, tmp_path):
    out = tmp_path / "it's my $HOME"
    summary = str(beside_a_good_clip(data, out, clipped(1)))
    command, effect = re.search("Leave them out with `(.*)`.\n +(.*)", summary).groups()
    assert "select.drop_warnings has gained clipped\n" in subprocess.check_output(
        command, shell=True, cwd="/", text=True
    )
    assert (effect, reasons(out)) == ("That removes 1 clip.", {"it": "clipped"})


@pytest.mark.parametrize(
    ("reason", "audio", "settings"),
    [
        ("truncated", CUT_OFF, None),
        ("too_many_channels", np.tile(noise(1), (9, 1)).T, {"audio.format": "flac", "audio.channels": "keep"}),
    ],
    ids=["truncated", "too_many_channels"],
)
def test_a_file_that_was_not_converted_comes_back(data, out, reason, audio, settings):
    beside_a_good_clip(data, out, audio, settings=settings)
    assert "--set" not in (out / "rejected.jsonl").read_text()
    assert run_from_report(out, f"rejected as {reason}") == ({"it"}, set())


def test_a_loudness_target_is_lowered_from_the_pipelines_own(data, out):
    click = noise(1, level=0.002)
    click[100] = 0.058
    beside_a_good_clip(data, out, click, settings={"audio.steps": [{"use": "normalize_loudness", "lufs": -30}]})
    assert by_id(out)["it"]["warnings"] == ["loudness_limited"]
    run_from_report(out, "warning loudness_limited")
    assert by_id(out)["it"]["warnings"] == []


def test_no_remedy_has_a_placeholder_or_half_a_command():
    remedies = [remedy_for_warning(code, Offers(), "out") for code in WARNINGS]
    remedies += [remedy_for_rejection(code, Offers(), "out") for code in REASONS]
    boxed = {code for remedy in remedies for code in str(remedy).split("`")[1::2]}
    assert "dataprep review out" in boxed
    assert [code for code in boxed if re.search(r"[A-Z]{3}|--set|^dataprep \w+$", code)] == []


def test_the_report_of_an_earlier_releases_dataset_promises_nothing(prepared, tmp_path):
    out = shutil.copytree(prepared["asr"], tmp_path / "out")
    description = json.loads((out / "dataset.json").read_text())
    del description["offers"]
    (out / "dataset.json").write_text(json.dumps(description))
    assert "After <code>dataprep update .</code>" in write_report(out).read_text()
    assert promises(out) == {}
