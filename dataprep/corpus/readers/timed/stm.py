"""NIST's STM, as in TED-LIUM: `recording channel speaker start end <labels> text`."""

import re

from dataprep.corpus.channels import channel_number, first_channel_number
from dataprep.corpus.readers.timed.cues import TimedText
from dataprep.corpus.times import parse_seconds

_LABELS = re.compile(r"^<(?!unk>|sil>)[^<>\s]*>\s*", re.IGNORECASE)
_PRONUNCIATION = re.compile(r"(?<=\w)\(\d\)| ?<sil>| \(\S+-\d+\.\d+-\d+\.\d+\S*\)$")  # TED-LIUM's first releases
_FIELDS = 6


def parse_stm(content: str) -> dict[str, TimedText]:
    """The cues of each recording that the file names."""
    lines = [(number, line.strip()) for number, line in enumerate(content.split("\n"), start=1)]
    rows = [(number, line.split(maxsplit=_FIELDS - 1)) for number, line in lines if line and not line.startswith(";;")]
    first_channel = first_channel_number({row[1] for _, row in rows if len(row) > 1}, usual=1)
    recordings: dict[str, TimedText] = {}
    for number, row in rows:
        timed = recordings.setdefault(row[0], TimedText(clock="samples"))
        _, channel, speaker, start, end, text = row + [""] * (_FIELDS - len(row))
        span = parse_seconds(start), parse_seconds(end)
        if None in span:
            timed.add(None, None, " ".join(row), line=number)
            continue
        text = _PRONUNCIATION.sub("", _LABELS.sub("", text))
        timed.add(*span, text, line=number, speaker=speaker, channel=channel_number(channel, first_channel))
    return recordings
