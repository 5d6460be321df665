"""Decoding with PyAV's own FFmpeg, which reads nearly everything and goes on past damage."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby, islice
from typing import Any

import av
import numpy as np
from av.audio.stream import AudioStream
from av.container import InputContainer

from dataprep.audio.containers.byte_range import ByteRange, ByteRangeFile
from dataprep.audio.containers.mp3 import FrameRun
from dataprep.audio.decoding.clock import SLIP_SECONDS, Stamped, follow_stamps
from dataprep.audio.records import BLOCK_SAMPLES, Attempt, BadAudio, Block, FastDecoderFailed, check_limits

# Only demuxers that hold their own audio: a playlist would make FFmpeg open other files or URLs.
_DEMUXERS = (
    "aac,ac3,aiff,amr,ape,asf,au,avi,caf,dss,dts,eac3,flac,flv,loas,matroska,mov,mp3,mpc,mpc8,mpeg,mpegts,"
    "mxf,nistsphere,ogg,rm,shn,tak,tta,voc,w64,wav,wv"
)
_DEMUXERS_WITH_TRUE_LENGTHS = ("mov", "avi", "wv", "tta", "ape")
_MISSING_SECONDS = 0.5
_CODECS_WITH_EVEN_FRAMES = ("ac3", "eac3", "mp2")

# Before version 19, PyAV refuses a file whose tags are not UTF-8 unless told otherwise. Since, it has no such option.
_LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "ignore"} if int(av.__version__.split(".")[0]) < 19 else {}


@contextmanager
def open_container(data: ByteRange, *, header: bytes = b"", demuxer: str | None = None) -> Iterator[InputContainer]:
    options = {"format_whitelist": _DEMUXERS, "protocol_whitelist": "none"}
    try:
        container = av.open(ByteRangeFile(data, header), "r", format=demuxer, options=options, **_LENIENT_TAGS)
    except av.FFmpegError as error:
        _raise_if_out_of_memory(error)
        raise BadAudio("unreadable", f"{_describe(data)}; replace it or remove it") from None
    with container:
        yield container


def _describe(data: ByteRange) -> str:
    head = data.read(0, 40).strip()
    if head and all(32 <= byte < 127 or byte in b"\t\r\n" for byte in head):
        return f"it is text, not audio: it starts with {head.decode()!r}"
    return "it is not audio in any known format, or its header is broken"


def _raise_if_out_of_memory(error: av.FFmpegError) -> None:
    """FFmpeg also says that memory ran out when a broken header asks for an absurd size. A trial tells which it is."""
    if isinstance(error, MemoryError):
        np.empty(256 << 20, np.uint8)


def _audio_streams(container: InputContainer) -> list[AudioStream]:
    streams = [stream for stream in container.streams.audio if stream.codec_context is not None]
    if not streams:
        raise BadAudio("no_audio_stream", "it holds no sound that can be decoded; replace it or remove it")
    return streams


def _clock_start(container: InputContainer) -> float:
    """The time stamp that a player shows as zero."""
    return (container.start_time or 0) / av.time_base


def _late_start(container: InputContainer, stream: AudioStream) -> float:
    """How many seconds after the picture the sound starts."""
    if stream.start_time is None or stream.time_base is None:
        return 0.0
    return float(stream.start_time * stream.time_base) - _clock_start(container)


def decode(container: InputContainer, attempt: Attempt) -> Iterator[Block]:
    """Yield the first audio track."""
    stream, *others = _audio_streams(container)
    if others:
        attempt.warnings.add("several_tracks")
    stream.codec_context.thread_count = 1
    if stream.codec_context.name == "flac":
        stream.codec_context.options = {"err_detect": "crccheck+explode"}

    stamped = _as_arrays(_frames(container, stream, attempt))
    blocks = follow_stamps(stamped, attempt, origin=_clock_start(container), late_start=_late_start(container, stream))
    seconds = 0.0
    for block in _gathered(blocks):
        seconds += len(block.frames) / block.rate
        yield block

    if container.format.name.startswith(_DEMUXERS_WITH_TRUE_LENGTHS) and stream.duration and stream.time_base:
        missing = float(stream.duration * stream.time_base) - seconds
        if missing > _MISSING_SECONDS and "truncated" not in attempt.warnings:
            attempt.warnings.add("damaged")


def has_even_stamps(data: ByteRange) -> bool:
    """Whether the sound starts with the picture and each packet follows the last. This decodes only the first few."""
    try:
        with open_container(data) as container:
            stream = _audio_streams(container)[0]
            frames = islice(container.decode(stream), 3)
            packet_seconds = max((frame.samples / frame.sample_rate for frame in frames), default=0.0)
        with open_container(data) as container:
            stream = _audio_streams(container)[0]
            if _late_start(container, stream) > SLIP_SECONDS or stream.time_base is None:
                return False
            tick = float(stream.time_base)
            times = np.array([packet.pts * tick for packet in container.demux(stream) if packet.pts is not None])
    except av.FFmpegError:
        return False
    drift = times - np.arange(len(times)) * packet_seconds
    return bool(len(times) and np.ptp(drift) <= SLIP_SECONDS)


def decode_mp3(data: ByteRange, run: FrameRun) -> Iterator[Block]:
    """Counted frames go to the codec hundreds at a time, which beats both the demuxer and libsndfile."""
    rate, channels, frame_samples, layer = run.kind
    codec: Any = av.CodecContext.create(f"mp{layer}float", "r")
    codec.thread_count = 1
    position = 0
    for offset, size in run.chunks:
        try:
            frames = codec.decode(av.Packet(data.read(offset, size)))
        except av.FFmpegError as error:
            raise FastDecoderFailed from error
        planes = [frame.planes for frame in frames]
        if any(len(frame_planes) != channels for frame_planes in planes):
            raise FastDecoderFailed
        columns = []
        for channel in range(channels):
            joined = b"".join([frame_planes[channel] for frame_planes in planes])
            columns.append(np.frombuffer(joined, np.float32))
        if len(columns[0]) != len(frames) * frame_samples:
            raise FastDecoderFailed
        samples = columns[0][:, None] if channels == 1 else np.stack(columns, axis=1)
        start = max(run.delay - position, 0)
        stop = max(run.samples - run.padding - position, 0)
        yield Block(samples[start:stop], rate)
        position += len(samples)
    if position != run.samples:
        raise FastDecoderFailed


def _frames(container: InputContainer, stream: AudioStream, attempt: Attempt) -> Iterator[av.AudioFrame]:
    """What can be decoded. A failure in the middle is damage, and one at the end is a cut."""
    codec = stream.codec_context.name
    has_started = False
    is_failing = False
    last_sizes: deque[int] = deque(maxlen=2)
    try:
        for packet in container.demux(stream):
            if packet.size:
                last_sizes.append(packet.size)
            try:
                frames = packet.decode()
            except av.FFmpegError as error:
                _raise_if_out_of_memory(error)
                # An MP3 that was taken from a stream starts with frames that lean on earlier ones.
                is_failing = has_started or not codec.startswith("mp3")
                continue
            if is_failing and packet.size:
                attempt.warnings.add("damaged")
                is_failing = False
            has_started = has_started or bool(frames)
            yield from frames
    except av.FFmpegError as error:
        _raise_if_out_of_memory(error)
        is_failing = True

    if is_failing and not has_started:
        raise BadAudio("unreadable", "none of its audio can be decoded; copy or export it again")
    # These codecs hide an incomplete frame, but their frames are of one size, give or take padding.
    ends_short = codec in _CODECS_WITH_EVEN_FRAMES and len(last_sizes) == 2 and last_sizes[1] < last_sizes[0] - 2
    if is_failing or ends_short:
        attempt.truncated("its last part cannot be decoded")


def _as_arrays(frames: Iterator[av.AudioFrame]) -> Iterator[Stamped]:
    for (format, _, rate), alike in groupby(frames, _shape_of_frame):
        is_int16 = format in ("s16", "s16p")
        interleaver = av.AudioResampler("s16" if is_int16 else "flt")
        channels = 0
        for frame in alike:
            if not channels:
                channels = frame.layout.nb_channels
                check_limits(rate=rate, channels=channels)
                lfe = _find_lfe(frame.layout)
            time = frame.time
            try:
                interleaved = interleaver.resample(frame)
            except av.FFmpegError as error:
                _raise_if_out_of_memory(error)
                raise BadAudio("unreadable", f"its {channels} channels cannot be decoded; export it again") from None
            for part in interleaved:
                plane: Any = part.planes[0]
                samples = np.frombuffer(plane, np.int16 if is_int16 else np.float32, count=part.samples * channels)
                yield Stamped(Block(samples.reshape(-1, channels), rate, lfe), time)
                time = None  # a second part follows straight on


def _shape_of_frame(frame: av.AudioFrame) -> tuple[str, str, int]:
    return frame.format.name, frame.layout.name, frame.sample_rate


def _find_lfe(layout: av.AudioLayout) -> int | None:
    if layout.nb_channels <= 2:
        return None
    names = [channel.name for channel in layout.channels]
    return names.index("LFE") if "LFE" in names else None


def _gathered(blocks: Iterator[Block]) -> Iterator[Block]:
    """Codec frames are tiny: gather them, so that later stages work on long arrays."""
    for _, alike in groupby(blocks, _shape_of_block):
        held: list[Block] = []
        samples = 0
        for block in alike:
            held.append(block)
            samples += block.frames.size
            if samples >= BLOCK_SAMPLES // 4:
                yield _joined(held)
                held = []
                samples = 0
        if held:
            yield _joined(held)


def _shape_of_block(block: Block) -> tuple[object, ...]:
    return block.rate, block.frames.shape[1], block.frames.dtype, block.lfe


def _joined(blocks: list[Block]) -> Block:
    return blocks[0]._replace(frames=np.concatenate([block.frames for block in blocks]))
