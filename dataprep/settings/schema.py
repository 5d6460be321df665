"""Every key of a pipeline file, with its type and default. docs/pipelines.md explains them."""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from dataprep.conditions import Condition, parse_condition

PIPELINE_VERSION = 1

Share = Annotated[float, Meta(ge=0, lt=1)]
Hours = Annotated[float, Meta(gt=0)]
Step = dict[str, Any]  # `use`, and the function's own arguments

_HOURS = ("max_hours", "max_hours_per_speaker")


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class CorpusSettings(Section, frozen=True):
    exclude: list[str] = []
    pattern: str | None = None
    archives: bool | Literal["auto"] = "auto"
    tracks: dict[str, str] = {}  # a pattern for each name. The order counts


class TranscriptSettings(Section, frozen=True):
    audio_column: str | int | None = None
    text_column: str | int | None = None
    speaker_column: str | int | None = None
    start_column: str | int | None = None
    end_column: str | int | None = None
    channel_column: str | int | None = None
    label_column: str | int | None = None
    use_times: bool = True
    units_per_second: Annotated[float, Meta(gt=0, le=1e9)] | None = None
    encoding: str | None = None


class AudioSettings(Section, frozen=True):
    sample_rate: Annotated[int, Meta(ge=1000, le=384_000)] | Literal["keep"] = 16000
    channels: Literal["mono", "keep"] = "mono"
    pick_channel: Annotated[int, Meta(ge=0)] | None = None
    format: Literal["wav", "flac"] = "wav"
    keep_truncated: bool = False
    measure: list[Literal["loudness", "snr", "bandwidth"]] = []
    steps: list[Step] = []
    pack: bool = False


class CutSettings(Section, frozen=True):
    method: Literal["none", "fixed", "pauses", "sentences"] = "none"
    max_seconds: Annotated[float, Meta(ge=0.1, le=86400)] = 30.0
    min_pause: Annotated[float, Meta(ge=0, le=3600)] = 0.5
    min_seconds: Annotated[float, Meta(ge=0, le=86400)] = 0.0

    @property
    def is_in_conversion(self) -> bool:
        """Sentences are found before it, and come to it as clips with times."""
        return self.method in ("fixed", "pauses")


class TextSettings(Section, frozen=True):
    use_transcripts: bool = True
    mode: Literal["basic", "strip", "none"] = "basic"
    language: str | None = None
    remove_tags: bool = False
    replace: dict[str, str] = {}
    steps: list[Step] = []
    spell_numbers: bool = False
    alphabet: str | None = None


class ListenSettings(Section, frozen=True):
    check: bool = False
    align: bool = False
    transcribe: bool = False
    quality: bool = False
    ctc_model: str | dict[str, str] = "facebook/wav2vec2-base-960h"  # or one for each language
    asr_model: str = "openai/whisper-small"
    check_model: str = "auto"
    words: bool = False
    speakers: bool = False
    speaker_model: str = "resemblyzer"
    same_voice: Annotated[float, Meta(gt=0, le=1)] = 0.68
    voices: str | None = None


class SelectSettings(Section, frozen=True):
    require_text: bool = False
    drop_duplicates: bool = False
    drop_near_duplicates: bool = False
    drop_warnings: list[str] = []
    where: str | None = None
    # Stored runs have these limits by name. Those on any other column are gathered in `other_limits`.
    min_duration: float | None = None
    max_duration: float | None = None
    min_chars_per_second: float | None = None
    max_chars_per_second: float | None = None
    min_peak_db: float | None = None
    max_peak_db: float | None = None
    min_rms_db: float | None = None
    max_rms_db: float | None = None
    min_clipped_share: float | None = None
    max_clipped_share: float | None = None
    min_loudness: float | None = None
    max_loudness: float | None = None
    min_snr: float | None = None
    max_snr: float | None = None
    min_bandwidth: float | None = None
    max_bandwidth: float | None = None
    max_mismatch: float | None = None
    max_hours: Hours | None = None
    max_hours_per_speaker: Hours | None = None
    other_limits: dict[str, float] = {}

    def limits(self) -> dict[str, float]:
        """The limits that are set on a clip's own columns."""
        keys = (key for key in self.__struct_fields__ if key.startswith(("min_", "max_")) and key not in _HOURS)
        return {key: limit for key in keys if (limit := getattr(self, key)) is not None} | self.other_limits

    def condition(self) -> Condition | None:
        return parse_condition(self.where, "select.where") if self.where and self.where.strip() else None

    def hour_limits(self) -> dict[str, float]:
        """The limits that are set on the size of the training split."""
        return {key: limit for key in _HOURS if (limit := getattr(self, key)) is not None}


class SplitSettings(Section, frozen=True):
    dev: Share = 0.0
    test: Share = 0.0
    seed: int = 0
    by: str = "speaker"
    stratify: str | None = None


class AboutSettings(Section, frozen=True):
    name: str | None = None
    license: str | None = None
    description: str | None = None
    source: str | None = None
    citation: str | None = None


class Pipeline(Section, frozen=True):
    version: int = PIPELINE_VERSION
    corpus: CorpusSettings = CorpusSettings()
    layout: list[dict[str, Any]] = []
    transcripts: TranscriptSettings = TranscriptSettings()
    audio: AudioSettings = AudioSettings()
    cut: CutSettings = CutSettings()
    text: TextSettings = TextSettings()
    listen: ListenSettings = ListenSettings()
    passes: list[Step] = []
    select: SelectSettings = SelectSettings()
    split: SplitSettings = SplitSettings()
    about: AboutSettings = AboutSettings()
