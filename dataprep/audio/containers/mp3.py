"""Counting an MP3's frames, which is the only way to know its length."""

import re
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from dataprep.audio.containers.byte_range import ByteRange
from dataprep.audio.containers.tags import after_tags, before_tags
from dataprep.audio.records import Attempt

_KILOBITS = {  # by (is MPEG-1, layer)
    (True, 1): (32, 64, 96, 128, 160, 192, 224, 256, 288, 320, 352, 384, 416, 448),
    (True, 2): (32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    (True, 3): (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    (False, 1): (32, 48, 56, 64, 80, 96, 112, 128, 144, 160, 176, 192, 224, 256),
    (False, 2): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
    (False, 3): (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
}
_RATES = {3: (44100, 48000, 32000), 2: (22050, 24000, 16000), 0: (11025, 12000, 8000)}  # by version
_SUMMARIES = (b"Xing", b"Info", b"VBRI")
_FRAMES_TO_TRUST = 4  # chance does not line up this many headers
_TRAILING_JUNK = 2048
_CHUNK = 1 << 17
_DECODER_DELAY = 529


class FrameKind(NamedTuple):
    rate: int
    channels: int
    samples: int  # in one frame
    layer: int


class _Frame(NamedTuple):
    size: int
    kind: FrameKind


@dataclass
class FrameRun:
    """Frames of one kind from one encoding. Joined files have several."""

    start: int
    end: int
    kind: FrameKind
    frames: int = 0
    declared: int | None = None
    has_gaps: bool = False
    delay: int = 0  # samples at the start and at the end that the encoder added
    padding: int = 0
    chunks: list[tuple[int, int]] = field(default_factory=list)  # (offset, size), each of whole frames

    @property
    def samples(self) -> int:
        return self.frames * self.kind.samples


@lru_cache(maxsize=4096)
def _parse(header: bytes) -> _Frame | None:
    """The frame that starts with these four bytes, if they are a header."""
    if len(header) < 4 or header[0] != 0xFF or header[1] < 0xE0:
        return None
    version = header[1] >> 3 & 3
    layer = 4 - (header[1] >> 1 & 3)
    bit_rate_index = header[2] >> 4
    rate_index = header[2] >> 2 & 3
    padding = header[2] >> 1 & 1
    channels = 1 if header[3] >> 6 == 3 else 2
    if version not in _RATES or layer == 4 or bit_rate_index in (0, 15) or rate_index == 3:
        return None

    is_mpeg1 = version == 3
    rate = _RATES[version][rate_index]
    samples = {1: 384, 2: 1152, 3: 1152 if is_mpeg1 else 576}[layer]
    bytes_per_second = _KILOBITS[is_mpeg1, layer][bit_rate_index - 1] * 125
    slot_bytes = 4 if layer == 1 else 1
    slots = samples * bytes_per_second // rate // slot_bytes + padding
    return _Frame(slots * slot_bytes, FrameKind(rate, channels, samples, layer))


def starts_frames(data: ByteRange, offset: int) -> bool:
    """Whether several frames follow each other from here."""
    for seen in range(_FRAMES_TO_TRUST):
        frame = _parse(data.read(offset, 4))
        if frame is None:
            return seen > 0 and offset == data.size
        offset += frame.size
    return True


def next_frames(data: ByteRange, offset: int) -> int | None:
    return next((found for found in data.find(b"\xff", offset) if starts_frames(data, found)), None)


def _summary(frame: bytes) -> int | None:
    """The frame count in a Xing, Info or VBRI frame: 0 if it gives none, and None for a frame of audio."""
    for offset in (13, 21, 36):
        name = frame[offset : offset + 4]
        if name in _SUMMARIES and len(frame) >= offset + 18 and not any(frame[6:offset]):
            if name == b"VBRI":
                return int.from_bytes(frame[offset + 14 : offset + 18])
            return int.from_bytes(frame[offset + 8 : offset + 12]) if frame[offset + 7] & 1 else 0
    return None


def _encoder_margins(frame: bytes) -> tuple[int, int]:
    """The samples to drop at each end, from the LAME tag in a summary frame."""
    tag = re.search(rb"(?:LAME|Lav[fc]).{17}(...)", frame, re.DOTALL)
    if tag is None:
        return 0, 0
    delay, padding = divmod(int.from_bytes(tag[1]), 4096)
    return delay + _DECODER_DELAY, max(padding - _DECODER_DELAY, 0)


def _extend(run: FrameRun, data: ByteRange) -> None:
    """Take frames into the run until something else comes. This is the hot loop."""
    sizes: dict[bytes, int] = {}  # by header
    while True:
        chunk = data.read(run.end, _CHUNK)
        limit = len(chunk)
        offset = frames = 0
        while True:
            header = chunk[offset : offset + 4]
            size = sizes.get(header)
            if size is None:
                frame = _parse(header)
                if frame is None or frame.kind != run.kind:
                    break
                size = sizes[header] = frame.size
            if offset + size > limit:
                break
            # A summary frame is blank after its header, which one byte rules out for most frames.
            if not chunk[offset + 7] and _summary(chunk[offset : offset + size]) is not None:
                break
            offset += size
            frames += 1
        if frames:
            run.chunks.append((run.end, offset))
        run.end += offset
        run.frames += frames
        if limit < _CHUNK or not frames:
            return


def find_runs(data: ByteRange, attempt: Attempt) -> list[FrameRun]:
    """All the frames of a file, past any tags and junk."""
    data = data.part(0, before_tags(data))
    runs: list[FrameRun] = []
    start = after_tags(data)
    offset = start if starts_frames(data, start) else next_frames(data, start)
    while offset is not None and offset < data.size:
        header = data.read(offset, 4)
        frame = _parse(header)
        ends_in_body = frame is not None and offset + frame.size > data.size
        ends_in_header = frame is None and len(header) < 4 and header[0] == 0xFF
        if ends_in_body or ends_in_header:
            attempt.truncated("its last frame is incomplete")
            break
        if frame is None:
            offset = _skip_junk(data, offset, runs[-1], attempt)
            continue
        first_frame = data.read(offset, frame.size)
        declared = _summary(first_frame)
        if declared is not None:
            run = FrameRun(start=offset, end=offset + frame.size, kind=frame.kind, declared=declared or None)
            run.delay, run.padding = _encoder_margins(first_frame)
            runs.append(run)
        elif runs and runs[-1].kind == frame.kind:
            runs[-1].end = offset
            runs[-1].has_gaps = True
        else:
            runs.append(FrameRun(start=offset, end=offset, kind=frame.kind))
        _extend(runs[-1], data)
        offset = runs[-1].end
    for run in runs:
        _check_count(run, attempt, is_last=run is runs[-1])
    return [run for run in runs if run.frames]


def _check_count(run: FrameRun, attempt: Attempt, *, is_last: bool) -> None:
    # Encoders differ on whether the summary counts itself, so one frame more or less is right.
    if run.declared is None or abs(run.frames - run.declared) > 1:
        run.padding = 0  # this is not the end that the encoder wrote
    if run.declared and run.frames < run.declared - 1:
        if is_last and not run.has_gaps:
            attempt.truncated(f"its header declares {run.declared:,} frames, but {run.frames:,} are there")
        else:
            attempt.warnings.add("damaged")


def _skip_junk(data: ByteRange, offset: int, run: FrameRun, attempt: Attempt) -> int | None:
    past_tags = after_tags(data, offset)
    if past_tags > offset:
        return past_tags
    found = next_frames(data, offset)
    is_short_tail = found is None and data.size - offset <= _TRAILING_JUNK
    if not is_short_tail and run.frames != run.declared:
        attempt.warnings.add("damaged")
    return found
