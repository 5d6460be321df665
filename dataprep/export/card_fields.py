"""How a card describes the fields: to `datasets`, and to people."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from dataprep.dataset.columns import OF_EVERY_CLIP, Columns
from dataprep.export.arrow import ARROW_NAMES, AUDIO
from dataprep.export.kinds import MIXED, Kind

_MEANINGS = {
    **dict.fromkeys(("audio", "wav", "flac"), "The clip, in 16 bits"),
    **dict.fromkeys(("text", "txt"), "The transcript, normalized"),
    "tracks": "The names of the clip's tracks. The first is its audio, and each other has a field of its own",
    "id": "The clip's name",
    "raw_text": "The transcript as it was found",
    "speaker": "Who speaks",
    "language": "The clip's language",
    "split": "The split's name in the prepared dataset",
    "duration": "The clip's length",
    "label": "The clip's class",
    "source": "The recording that the clip is from",
    "warnings": "What may be wrong with the clip",
    "text_origin": "model, aligned or corrected; empty where the text is the corpus's own",
    "speaker_origin": "model or corrected; empty where the speaker is the corpus's own",
    "loudness": "The integrated loudness",
    "snr": "An estimate of the signal-to-noise ratio",
    "bandwidth": "The highest frequency that holds sound",
    "heard": "What a model heard",
    "mismatch": "How badly the text fits the audio, by a model; 0 is best",
    "words": "Each word with its start and end in seconds, by a model",
    "heard_language": "What a model took the language for",
    "heard_speaker": "Whom the clip sounds like, to a model",
    "speaker_fit": "How much the clip sounds like its speaker's other clips, to a model",
    "speaker_embedding": "A model's vector for the voice, by which a speaker can be recognized",
    "second_voice": "The most of another voice that a model heard in any ten seconds",
    "mos": "The listening quality that a model predicts, from 1 to 5",
}


def feature(kind: Kind) -> dict[str, Any]:
    """As `datasets` reads it in a card's header."""
    if kind is AUDIO or kind is MIXED:
        return {"dtype": "audio" if kind is AUDIO else "json"}
    if isinstance(kind, list):
        return {"list": feature(kind[0])}
    if isinstance(kind, dict):
        return {"struct": [{"name": name, **feature(part)} for name, part in kind.items()]}
    return {"dtype": kind.name if isinstance(kind, np.dtype) else ARROW_NAMES[kind]}


def describe_fields(kinds: dict[str, Kind], columns: Columns) -> Iterator[tuple[str, str, str]]:
    """Each one's name, type and meaning. What lies inside a field is named as in `extra.accent`."""
    for name, kind in kinds.items():
        if name == "json" and isinstance(kind, dict):
            for inner, type_name, meaning in describe_fields(kind, columns):
                yield f"json.{inner}", type_name, meaning
        elif name == "extra":
            yield from ((f"extra.{inner}", _type_name(kind[inner]), "From the corpus") for inner in kind)
        elif kind is AUDIO and name not in ("audio", "wav", "flac"):
            yield name, "audio", "Another track of the clip, sample for sample"
        else:
            yield name, _type_name(kind), _meaning(name.removesuffix(".npy"), columns)


def _type_name(kind: Kind) -> str:
    return f"list of {_type_name(kind[0])}" if isinstance(kind, list) else feature(kind).get("dtype", "struct")


def _meaning(name: str, columns: Columns) -> str:
    column = columns.get(name) or OF_EVERY_CLIP.get(name)
    if column is None:
        return _MEANINGS.get(name, "")
    if column.text:
        state = "normalized" if column.text == "normalized" else "as it was found"
        return ", ".join(filter(None, ["From the corpus", column.language and f"in {column.language}", state]))
    maker = column.made_by.rpartition("@")[0]
    meaning = None if ":" in maker else _MEANINGS.get(name)  # a user's pass may have a `mos` of its own
    parts = [
        meaning or (maker and f"From the pass {maker}"),
        column.unit and f"in {'seconds' if column.unit == 's' else column.unit}",
        column.per_second and f"{column.per_second:g} frames a second",
    ]
    return ", ".join(str(part) for part in parts if part)
