"""What is known of each column that is measured. Whatever shows, selects or copies columns reads this."""

from collections.abc import Mapping
from typing import Any, Literal

import msgspec

from dataprep.errors import DataprepError

ColumnType = Literal[
    "float", "int", "str", "bool", "list", "list[float]", "list[int]", "list[str]", "list[bool]", "array"
]


class Column(msgspec.Struct, frozen=True, omit_defaults=True):
    """dataset.json holds one for each column that a pass has added. A clip may lack a value, or have null."""

    type: ColumnType
    per_second: float | None = None  # of an array whose first axis is time
    needs: tuple[str, ...] = ()  # the fields that a value depends on, beside the samples
    has_times: bool = False  # its values hold times within the clip
    made_by: str = ""  # the pass, and a hash of its code and arguments
    unit: str = ""
    # For a score that tells which clips to hear first:
    worst: Literal["high", "low"] | None = None
    worst_title: str = ""  # what the report calls those clips
    warning: str = ""  # the code that they get, which is also the reason where a limit rejects them
    limit: float | None = None  # a clip whose value is worse than this gets that warning
    is_other_text: bool = False  # another reading of the clip, to be shown beside its text
    is_private: bool = False  # for later passes and publishing alone: the dataset does not get it
    # For a further text that a layout names, such as a translation:
    text: Literal["normalized", "raw"] | None = None
    language: str = ""  # or else it is in the clip's

    @property
    def is_number(self) -> bool:
        return self.type in ("float", "int")

    @property
    def is_class(self) -> bool:
        return self.type == "str" and not self.is_other_text and not self.text

    @property
    def is_array(self) -> bool:
        return self.type == "array"

    def warns_of(self, value: Any) -> bool:
        if self.limit is None or value is None:
            return False
        return bool(value > self.limit if self.worst == "high" else value < self.limit)

    def depends_on(self, field: str) -> bool:
        return field in self.needs or (field == "text" and not {"raw_text", "chars_per_second"}.isdisjoint(self.needs))


Columns = dict[str, Column]

# Two columns of --speakers. By the first, a voice is found again under another name.
HEARD_SPEAKER = "heard_speaker"
SPEAKER_EMBEDDING = "speaker_embedding"

# The private columns of select.drop_near_duplicates.
FINGERPRINT = "audio_fingerprint"
COPY_GROUP = "copy_group"

# Every clip has these. The speaking rate is not stored, since it follows from the text and the duration.
OF_EVERY_CLIP: Columns = {
    "duration": Column("float", unit="s"),
    "chars_per_second": Column("float", needs=("text",)),
    "peak_db": Column("float", unit="dB"),
    "rms_db": Column("float", unit="dB"),
    "clipped_share": Column("float"),
}

# Formats 1 and 2 may have any of these without saying so.
OF_OLDER_FORMATS: Columns = {
    "loudness": Column("float", unit="LUFS"),
    "snr": Column("float", unit="dB"),
    "bandwidth": Column("float", unit="Hz"),
    "heard": Column("str", needs=("text",), is_other_text=True),
    "mismatch": Column(
        "float",
        needs=("text",),
        worst="high",
        worst_title="Texts that fit their audio worst",
        warning="transcript_mismatch",
        limit=3.0,
    ),
    "words": Column("list", needs=("text",), has_times=True),
    "heard_language": Column("str", warning="language_mismatch"),
}


def raw_name(text: str) -> str:
    """The column that holds a further text as it was found."""
    return f"raw_{text}"


def further_texts(columns: Columns) -> Columns:
    return {name: column for name, column in columns.items() if column.text == "normalized"}


def added_columns(description: Mapping[str, Any]) -> Columns:
    """Those that a dataset.json declares."""
    try:
        return msgspec.convert(description.get("columns", {}), Columns)
    except msgspec.ValidationError as error:
        raise DataprepError(f"the columns in dataset.json are damaged: {error}. Run `dataprep update OUT`.") from None


def all_columns(description: Mapping[str, Any]) -> Columns:
    """Each column that a clip of the dataset may have. Some may have no value in any clip."""
    return OF_EVERY_CLIP | OF_OLDER_FORMATS | added_columns(description)
