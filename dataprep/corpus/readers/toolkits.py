"""The records of Lhotse, Label Studio, aeneas and speech services. Each becomes plain rows, with one clip to a row."""

from collections.abc import Iterator
from typing import Any

from dataprep.corpus.paths import has_audio_extension
from dataprep.corpus.readers.nested import BROKEN, Record, as_text


def plain_rows(record: Record) -> list[Record] | None:
    """None for a record of no toolkit that is known here."""
    try:
        if "supervisions" in record or record.get("type") == "MixedCut":
            return list(_lhotse_cut(record))
        if "annotations" in record and isinstance(record.get("data"), dict):
            return list(_label_studio_task(record))
        if "annotation_id" in record and "annotator" in record:
            return _label_studio_short_form(record)
        if "fragments" in record:  # aeneas
            return [
                {"start": row["begin"], "end": row["end"], "text": _joined(row["lines"])}
                for row in record["fragments"]
                if row["lines"]
            ]
        if isinstance(record.get("results"), dict | list):
            return _service_results(record["results"])
    except (LookupError, TypeError, ValueError, AttributeError):
        return None  # it only shares a key with them
    return None


def lhotse_file(recording: Record, channel: Any) -> Record:
    """The file of a Lhotse recording that holds a channel, and the channel's number in that file."""
    channels = channel if isinstance(channel, list) else [channel]
    sources = recording["sources"]
    source = next((source for source in sources if channels[0] in source["channels"]), sources[0])
    if source["type"] != "file" or recording.get("transforms"):
        return {BROKEN: f"{recording['id']} is made by a command or a transform, and is no file"}
    picks_one = len(channels) == 1 and len(source["channels"]) > 1
    number = source["channels"].index(channels[0]) if picks_one else None
    return {"audio": source["source"], "channel": None if number is None else f"[{number}]"}


def _lhotse_cut(cut: Record) -> Iterator[Record]:
    """A supervision's times count from the start of its cut."""
    if "recording" not in cut:
        yield {BROKEN: f"the {cut['type']} {cut['id']} is not a part of one recording"}
        return
    for supervision in cut["supervisions"]:
        start = round(float(cut["start"]) + float(supervision["start"]), 9)
        file = lhotse_file(cut["recording"], supervision.get("channel", cut.get("channel")))
        yield {key: value for key, value in supervision.items() if key != "alignment"} | file | {"start": start}


def _label_studio_task(task: Record) -> Iterator[Record]:
    """A region's text and its label are separate results with the same id. The newest annotation counts."""
    audio = next(value for value in [*task["data"].values(), None] if value is None or _is_audio(value))
    annotations = [annotation for annotation in task["annotations"] if not annotation.get("was_cancelled")]
    newest: Record = max(reversed(annotations), key=lambda annotation: annotation.get("updated_at") or "", default={})
    regions: dict[Any, Record] = {}
    for result in newest.get("result", []):
        value = result.get("value", {})
        is_timed = "start" in value
        region = regions.setdefault(result.get("id") if is_timed else None, {"audio": audio})
        if is_timed:
            region.update(start=value["start"], end=value["end"])
        if "text" in value:
            region.setdefault("text", _joined(value["text"]))
        elif names := value.get("labels") or value.get("choices"):
            is_speaker = "speaker" in f"{result.get('from_name')} {names[0]}".lower()
            region.setdefault("speaker" if is_speaker else "label", names[0])
    yield from _spoken_regions(regions.pop(None, {}), list(regions.values()))


def _spoken_regions(whole: Record, regions: list[Record]) -> list[Record]:
    """Where some regions have text, the others mark noise. Without any, the whole recording's text counts."""
    with_text = [region for region in regions if "text" in region]
    if not with_text and "text" in whole:
        return [whole]
    shared = {key: value for key, value in whole.items() if key != "text"}
    return [shared | region for region in with_text or regions] or ([whole] if whole else [])


def _label_studio_short_form(task: Record) -> list[Record] | None:
    """JSON-MIN has a list of regions, and a list of their texts in the same order."""
    regions = next((value for value in task.values() if _are_regions(value)), None)
    texts = task.get("transcription")
    if regions is None or texts is None:
        return None
    audio = next(filter(_is_audio, task.values()), None)
    texts = texts if isinstance(texts, list) else [texts]
    if len(texts) != len(regions):
        return [{BROKEN: f"{audio} has {len(regions)} regions but {len(texts)} texts; export it as full JSON"}]
    return [
        {"audio": audio, "start": region["start"], "end": region["end"], "text": _joined(text)}
        for region, text in zip(regions, texts, strict=True)
    ]


def _are_regions(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, dict) and "start" in item for item in value)


def _is_audio(value: Any) -> bool:
    return isinstance(value, str) and has_audio_extension(value.partition("?")[0] if "://" in value else value)


def _joined(lines: Any) -> str:
    return " ".join(map(as_text, lines)) if isinstance(lines, list) else as_text(lines)


def _service_results(results: Any) -> list[Record]:
    """Amazon, Deepgram and Google all answer under `results`. The first of several alternatives is the likeliest."""
    if isinstance(results, list):
        return [{"text": " ".join(result["alternatives"][0]["transcript"].strip() for result in results)}]
    if segments := results.get("audio_segments") or results.get("utterances"):
        return [{key: value for key, value in row.items() if key not in ("id", "items", "words")} for row in segments]
    if "transcripts" in results:
        return [{"text": results["transcripts"][0]["transcript"]}]
    channels = [channel["alternatives"][0]["transcript"] for channel in results["channels"]]
    if len(channels) == 1:
        return [{"text": channels[0]}]
    return [{"text": text, "channel": str(number)} for number, text in enumerate(channels)]
