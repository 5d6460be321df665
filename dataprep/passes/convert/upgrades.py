"""Which cached recordings an upgrade converts again: those that one of its corrections affects, and no others.

To add a correction, raise REVISION and add a function to CORRECTIONS. It should judge by the outcome where it can,
because it is asked about every cached recording, and open the file only for the few that it cannot rule out.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from dataprep.audio.containers import ogg, packets
from dataprep.audio.containers.byte_range import ByteRange
from dataprep.audio.containers.tags import after_tags
from dataprep.audio.decoding import clock
from dataprep.audio.decoding.channels import NotLfe, find_lfe
from dataprep.audio.decoding.decode import decode
from dataprep.audio.records import Attempt, BadAudio
from dataprep.corpus.records import Recording
from dataprep.passes.convert.times import fill_for, is_clock_uncertain
from dataprep.settings.schema import Pipeline
from dataprep.sources.source import Source
from dataprep.stages.outcome import Outcome

REVISION = 1


@dataclass(frozen=True)
class _Cached:
    outcome: Outcome
    recording: Recording
    source: Source
    pipeline: Pipeline

    def warnings(self) -> set[str]:
        return {code for piece in self.outcome.pieces for code in piece.warnings}

    def was_refused_with(self, detail_start: str) -> bool:
        return any(detail.startswith(detail_start) for _, _, detail in self.outcome.refusals)

    @contextmanager
    def open(self) -> Iterator[ByteRange]:
        with self.source.open(self.recording.file) as file:
            data = ByteRange.of(file)
            yield data.part(after_tags(data))


def is_outdated(outcome: Outcome, recording: Recording, source: Source, pipeline: Pipeline) -> bool:
    """Whether converting the recording now would give another result than the cached one."""
    if outcome.revision >= REVISION:
        # The clock is no part of the cache's key, since it matters to so few files.
        return outcome.fill is not None and outcome.fill != fill_for(recording)
    cached = _Cached(outcome, recording, source, pipeline)
    try:
        return any(affects(cached) for revision, affects in CORRECTIONS if revision > outcome.revision)
    except (BadAudio, OSError):
        return True  # converting it will report the cause


def _our_fault_was_blamed_on_the_file(cached: _Cached) -> bool:
    return cached.was_refused_with("the decoder failed with")


def _ogg_lacks_only_its_end_flag(cached: _Cached) -> bool:
    if cached.was_refused_with("its last Ogg page"):
        faults = {"truncated"}
    elif cached.outcome.source_format == "ogg":
        faults = cached.warnings() & {"truncated", "damaged"}
    else:
        return False
    if not faults:
        return False
    attempt = Attempt(keep_truncated=True)
    with cached.open() as data:
        ogg.find_links(data, attempt)
    return not faults <= attempt.warnings


def _damage_went_unnoticed(cached: _Cached) -> bool:
    format = cached.outcome.source_format
    if format not in ("asf", "avi", "flv", "mp4", "mpegts", "rm", "tta") or not cached.outcome.pieces:
        return False
    attempt = Attempt(keep_truncated=True, format=format)
    with cached.open() as data:
        packets.check_container(data, attempt)
    return not attempt.warnings <= cached.warnings()


def _picked_channel(cached: _Cached) -> int | None:
    channel = cached.recording.channel
    return cached.pipeline.audio.pick_channel if channel is None else channel


def _ogg_channels_were_out_of_order(cached: _Cached) -> bool:
    if cached.outcome.source_format != "ogg" or cached.outcome.source_channels <= 2:
        return False
    with cached.open() as data:
        order = ogg.wav_order(data)
    if order is None:
        return False
    channel = _picked_channel(cached)
    if channel is None:
        return cached.pipeline.audio.channels == "keep"
    return channel < len(order) and order[channel] != channel


def _lfe_was_mixed_in(cached: _Cached) -> bool:
    is_mixed = cached.pipeline.audio.channels == "mono" and _picked_channel(cached) is None
    if cached.outcome.source_channels <= 2 or not is_mixed:
        return False
    with cached.open() as data:
        first_block = next(decode(data, Attempt(keep_truncated=True, use_ffmpeg=True)), None)
    try:
        return first_block is not None and find_lfe(first_block) is not None
    except NotLfe:
        return False


def _clock_was_not_followed(cached: _Cached) -> bool:
    """The first release filled the long gaps in the time stamps, whatever the clips' clock, and never warned."""
    fill = fill_for(cached.recording)
    if fill is None or cached.outcome.source_format not in clock.FORMATS_WITH_A_CLOCK:
        return False
    from dataprep.audio.decoding import ffmpeg  # slow to import

    attempt = Attempt(keep_truncated=True, fill=fill, use_ffmpeg=True)
    with cached.open() as data:
        if ffmpeg.has_even_stamps(data):
            return False
        for _ in decode(data, attempt):
            pass
    if fill == "long":
        return any(is_clock_uncertain(clip, attempt.slips) for clip in cached.recording.clips)
    are_long = [slip.seconds > clock.LONG_GAP_SECONDS for slip in attempt.slips]
    return any(are_long) if fill == "none" else not all(are_long)


# The revision that made each correction, and whether it affects a recording.
CORRECTIONS: list[tuple[int, Callable[[_Cached], bool]]] = [
    (1, _our_fault_was_blamed_on_the_file),
    (1, _ogg_lacks_only_its_end_flag),
    (1, _damage_went_unnoticed),
    (1, _ogg_channels_were_out_of_order),
    (1, _lfe_was_mixed_in),
    (1, _clock_was_not_followed),
]
