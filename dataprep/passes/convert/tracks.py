"""Decode the tracks of a recording alike, and lay them side by side."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from typing import BinaryIO

from dataprep.audio.read import Decoded, ReadOptions, Track, read_audio
from dataprep.audio.records import BadAudio
from dataprep.audio.tracks import SideBySide
from dataprep.corpus.records import Recording
from dataprep.wording import count

SLACK_SECONDS = 0.05  # codecs pad


def decode_tracks(files: Sequence[BinaryIO], recording: Recording, options: ReadOptions) -> Decoded:
    """What is said of the source, such as its rate, is about the first track."""
    names = [f"the track {name}" for name in recording.tracks]
    if recording.others:
        names = [f"{name} ({file.name})" for name, file in zip(names, recording.files, strict=True)]
    with ExitStack() as opened:

        def decode(number: int, rate: int | None) -> Decoded:
            file, track = (files[number], 0) if recording.others else (files[0], number)
            try:
                return opened.enter_context(read_audio(file, replace(options, rate=rate, stored_track=track)))
            except BadAudio as error:
                raise BadAudio(error.reason, f"in {names[number]}, {error.detail}") from None

        parts = [decode(number, options.rate) for number in range(len(names))]
        if options.rate is None:
            highest = max(part.source_rate for part in parts)
            parts = [one if one.source_rate == highest else decode(number, highest) for number, one in enumerate(parts)]
        joined = _joined(parts, names)
        opened.pop_all()
    return joined


def _joined(parts: list[Decoded], names: list[str]) -> Decoded:
    failures = {channel: error for part in parts for channel, error in part.failures.items()}
    sides = {
        channel: _side_by_side([part.tracks[channel] for part in parts], names)
        for channel in parts[0].tracks
        if channel not in failures
    }
    warnings = {code for part in parts for code in part.warnings}
    return replace(parts[0], tracks=sides, warnings=warnings, failures=failures)


def _side_by_side(tracks: list[Track], names: list[str]) -> Track:
    buffers = [track.buffer for track in tracks]
    first = buffers[0]
    for buffer, name in zip(buffers, names, strict=True):
        if buffer.channels != first.channels:
            detail = f"{names[0]} has {count(first.channels, 'channel')} and {name} has {buffer.channels}"
            raise BadAudio("tracks_differ", f"{detail}; --set audio.channels=mono")
        if abs(buffer.length - first.length) > SLACK_SECONDS * first.rate:
            detail = f"{names[0]} lasts {first.seconds:.3f} s and {name} {buffer.seconds:.3f} s"
            raise BadAudio("tracks_differ", f"{detail}, over {SLACK_SECONDS} s apart; export them alike")
    return Track(SideBySide(buffers), tracks[0].clipping, {code for track in tracks for code in track.warnings})
