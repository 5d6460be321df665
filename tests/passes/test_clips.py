"""Each clip holds the audio that its times, clock and channel name, and an upgrade redoes only what it corrects."""

import random

import msgspec
import numpy as np
import pytest
import soundfile

from dataprep.audio.records import BadAudio
from dataprep.corpus.records import PlannedClip, Recording
from dataprep.dataset.clips import ClipStore
from dataprep.passes.convert.clips import Converter
from dataprep.passes.convert.destination import LooseFiles
from dataprep.passes.convert.upgrades import is_outdated
from dataprep.settings.load import load_recipe
from dataprep.sources.folder import Folder, make_entry
from dataprep.stages.outcome import Outcome
from tests.audio.files import encoded, scale, surround, video, without_end_flag, zeroed
from tests.helpers import build, noise, pitch, sndfile_bytes, tone


class Converted:
    def __init__(self, folder, content, clips, settings):
        self.recipe = load_recipe("default", settings)
        self.source = Folder(str(build(folder / "data", {"file.mkv": content})))
        entry = make_entry("file.mkv", (folder / "data" / "file.mkv").stat())
        self.recording = Recording(entry, None, tuple(clips))
        converter = Converter(
            self.recipe,
            LooseFiles(ClipStore(folder), scratch=str(folder), format=self.recipe.pipeline.audio.format),
            str(folder),
            heartbeat=lambda: None,
        )
        with self.source.open(entry) as file, converter.decode([file], self.recording) as decoded:
            self.outcome = converter.write_clips(self.recording, decoded)
        self.samples = [soundfile.read(folder / piece.path)[0] for piece in self.outcome.pieces]
        self.warnings = [piece.warnings for piece in self.outcome.pieces]

    def is_outdated(self, outcome=None, clips=None):
        recording = msgspec.structs.replace(self.recording, clips=tuple(clips or self.recording.clips))
        return is_outdated(outcome or self.outcome, recording, self.source, self.recipe.pipeline)

    def as_released(self, warnings=()):
        """The outcome as the first release would have cached it, in all that an upgrade looks at."""
        pieces = [msgspec.structs.replace(piece, warnings=list(warnings)) for piece in self.outcome.pieces]
        return msgspec.structs.replace(self.outcome, pieces=pieces, revision=0, fill=None)


@pytest.fixture
def convert(tmp_path):
    def convert(content, clips=None, settings=None):
        return Converted(tmp_path, content, clips or [PlannedClip()], settings or {})

    return convert


def cues(stamps, clock):
    """The middle of seconds 1 and 10 of the scale, on the clock that `stamps` gives."""
    return [PlannedClip(start=stamps(second + 0.15), end=stamps(second + 0.85), clock=clock) for second in (1, 10)]


def purity(samples, hertz):
    """The share of the sound that is at this pitch."""
    power = np.abs(np.fft.rfft(samples)) ** 2
    return power[np.abs(np.fft.rfftfreq(len(samples), 1 / 16000) - hertz) < 45].sum() / power.sum()


def assert_right_audio(converted):
    assert [purity(*pair) > 0.97 for pair in zip(converted.samples, [400, 1300], strict=True)] == [True, True]


def true_time(time):
    return time


STAMPS = {
    "small gaps": lambda time: time + 0.08 * int(max(time, 0)),
    "late start": lambda time: time + 1,
    "one long gap": lambda time: time + 2 * (time > 5),
    "slow recorder": lambda time: time * 1.04,
    "fast recorder": lambda time: time * 0.96,
}


@pytest.mark.parametrize("how", ["matroska pcm_s16le", "mp4 aac"])
@pytest.mark.parametrize("name", STAMPS)
def test_each_clock_finds_its_own_audio(convert, name, how):
    content = video(STAMPS[name], *how.split())
    for stamps, clock in [(STAMPS[name], "container"), (true_time, "samples")]:
        converted = convert(content, cues(stamps, clock))
        assert_right_audio(converted)
        assert not any("clock_uncertain" in warnings for warnings in converted.warnings)


def test_an_unknown_clock_is_flagged_only_where_it_matters(convert):
    clips = cues(true_time, None)
    assert convert(video(STAMPS["small gaps"]), clips).warnings == [[], ["clock_uncertain"]]
    assert convert(video(STAMPS["fast recorder"]), clips).warnings == [[], ["clock_uncertain"]]
    assert convert(video(STAMPS["late start"]), clips).warnings == [["clock_uncertain"]] * 2
    assert convert(video(true_time), clips).warnings == [[], []]
    assert convert(video(STAMPS["small gaps"])).warnings == [[]]


def test_stamps_that_only_jitter_put_no_silence_into_speech(convert):
    chance = random.Random(0)
    delays = [chance.uniform(0, 0.15) for _ in range(50)]

    def in_bursts(time):
        burst, place = divmod(round(time * 50), 10)
        return time + delays[burst % 50] * (1 - place / 10) * (place > 0)

    converted = convert(video(in_bursts), [PlannedClip(start=0, clock="container")])
    np.testing.assert_allclose(converted.samples[0], scale(), atol=1e-4)


def test_a_hole_in_a_flac_shifts_no_later_segment(convert):
    content = bytearray(sndfile_bytes(scale(), format="FLAC"))
    content[len(content) // 2 : len(content) // 2 + 4000] = bytes(4000)
    for clock in ("samples", "container", None):
        converted = convert(bytes(content), cues(true_time, clock))
        assert_right_audio(converted)
        assert converted.warnings == [["damaged"]] * 2


def test_each_clip_comes_from_its_own_channel(convert):
    call = sndfile_bytes(np.stack([tone(300, 2), tone(700, 2)], axis=1))
    clips = [
        PlannedClip(start=0, end=1, channel=1),
        PlannedClip(start=0, end=1, channel=0),
        PlannedClip(start=1, channel=2),
        PlannedClip(start=1),
    ]
    converted = convert(call, clips, {"audio.pick_channel": 1})
    assert list(map(pitch, converted.samples)) == [700, 300, 700]
    assert [refusal[:2] for refusal in converted.outcome.refusals] == [(2, "no_such_channel")]
    assert pitch(convert(sndfile_bytes(tone()), [PlannedClip(channel=0)]).samples[0]) == 440
    with pytest.raises(BadAudio, match="no channel 1"):
        convert(sndfile_bytes(tone()), [PlannedClip(channel=1)])


@pytest.mark.parametrize(
    ("name", "clock", "expected"),
    [
        ("small gaps", "container", True),
        ("small gaps", None, True),
        ("small gaps", "samples", False),
        ("late start", "container", False),
        ("late start", "samples", True),
        ("even", "container", False),
    ],
)
def test_an_upgrade_redoes_a_video_only_if_its_clock_was_wrong(convert, name, clock, expected):
    converted = convert(video(STAMPS.get(name, true_time)), cues(true_time, clock))
    assert converted.is_outdated(converted.as_released()) == expected
    assert not converted.is_outdated()


def test_the_same_times_on_another_clock_are_converted_again_where_the_clocks_differ(convert):
    for stamps, expected in [(STAMPS["small gaps"], True), (true_time, False)]:
        converted = convert(video(stamps), cues(true_time, "samples"))
        assert converted.is_outdated(clips=cues(true_time, "container")) == expected


@pytest.mark.parametrize(
    ("kind", "settings", "expected"),
    [
        ("vorbis", {"audio.pick_channel": 1}, True),
        ("vorbis", {"audio.pick_channel": 0}, False),
        ("vorbis", {"audio.channels": "keep"}, True),
        ("vorbis", {}, True),
        ("WAV", {}, True),
        ("WAV", {"audio.channels": "keep"}, False),
    ],
)
def test_an_upgrade_redoes_surround_sound_that_it_changes(convert, kind, settings, expected):
    converted = convert(surround(kind), settings=settings)
    assert converted.is_outdated(converted.as_released()) == expected


def test_an_upgrade_redoes_files_whose_verdict_changes(convert):
    wma = encoded(noise(4, 48000), 48000, "asf", "wmav2")
    microphones = sndfile_bytes(np.outer(noise(1), np.ones(8)), format="FLAC")
    for content, expected in [(zeroed(wma, 0.5), True), (wma, False), (microphones, False)]:
        converted = convert(content)
        assert converted.is_outdated(converted.as_released()) == expected

    opus = encoded(noise(3.3, 48000), 48000, "ogg", "libopus")
    refused = Outcome([], [(0, "truncated", "its last Ogg page is missing or incomplete; copy it again")])
    assert convert(without_end_flag(opus)).is_outdated(refused)
    cut = convert(opus[:-100], settings={"audio.keep_truncated": True})
    assert not cut.is_outdated(refused)
    assert not cut.is_outdated(cut.as_released(["truncated"]))
    assert cut.is_outdated(Outcome([], [(0, "unreadable", "the decoder failed with ValueError(); export it again")]))
