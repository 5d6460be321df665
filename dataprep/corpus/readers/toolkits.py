"""The files of Lhotse, Label Studio and fairseq. Each becomes plain records, with one clip to a record."""

import csv
import posixpath
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from dataprep.corpus.context import CorpusFile
from dataprep.corpus.layout import Layout
from dataprep.corpus.paths import extension_of, folder_of, has_audio_extension, name_of, split_extension
from dataprep.corpus.readers.nested import JSON, Broken, Record, Row, as_text, flat, json_values
from dataprep.corpus.records import UnreadableTranscript
from dataprep.corpus.text.evidence import is_nested


def _converted(
    rows: Iterable[tuple[int, Any]], convert: Callable[[Record], Iterable[Record | Broken]]
) -> Iterator[Row]:
    for place, row in rows:
        try:
            plain = [row] if isinstance(row, Broken) else list(convert(row))
        except (LookupError, TypeError, ValueError, AttributeError):
            plain = [Broken(as_text(row))]
        yield from ((place, record if isinstance(record, Broken) else flat(record)) for record in plain)


def lhotse_rows(file: CorpusFile, layout: Layout) -> Iterator[Row]:
    """Cuts, or supervisions. Those name a recording by its id, and the manifest beside them has its file."""
    name = folder_of(file.name) + name_of(file.name).replace("supervisions", "recordings")
    manifest = file.context.companion(name) if name != file.name else None
    listed = json_values(manifest, layout) if manifest else ()
    recordings = {as_text(row.get("id")): row for _, row in listed if isinstance(row, dict) and "sources" in row}

    def convert(record: Record) -> Iterable[Record | Broken]:
        if "supervisions" in record or record.get("type") == "MixedCut":
            return _lhotse_cut(record)
        with suppress(LookupError):
            return [_in_lhotse_file(record, recordings[as_text(record["recording_id"])], record.get("channel", "0"))]
        return [record]

    return _converted(json_values(file, layout), convert)


def _in_lhotse_file(supervision: Record, recording: Record, channel: Any) -> Record | Broken:
    """With the recording's file that holds the channel, and the channel's number in that file."""
    channels = channel if isinstance(channel, list) else [channel]
    sources = recording["sources"]
    source = next((source for source in sources if channels[0] in source["channels"]), sources[0])
    if source["type"] != "file" or recording.get("transforms"):
        return Broken(f"{recording['id']} is made by a command or a transform, and is no file")
    picks_one = len(channels) == 1 and len(source["channels"]) > 1
    number = source["channels"].index(channels[0]) if picks_one else None
    custom = dict(supervision.get("custom") or {})
    own = {"extra": custom.pop("extra"), "custom": custom} if "extra" in custom else {}  # as our own export has it
    return supervision | own | {"audio": source["source"], "channel": None if number is None else f"[{number}]"}


def _lhotse_cut(cut: Record) -> Iterator[Record | Broken]:
    """A supervision's times count from the start of its cut. Shar stores the cut alone, under its id."""
    if "recording" not in cut:
        yield Broken(f"the {cut['type']} {cut['id']} is not a part of one recording")
        return
    recording, offset = cut["recording"], float(cut["start"])
    if recording["sources"][0]["type"] == "shar":
        recording = {"sources": [recording["sources"][0] | {"type": "file", "source": cut["id"]}]}
    for supervision in cut["supervisions"]:
        plain = {key: value for key, value in supervision.items() if key != "alignment"}
        plain["start"] = round(offset + float(supervision["start"]), 9)
        yield _in_lhotse_file(plain, recording, supervision.get("channel", cut.get("channel")))


def label_studio_rows(file: CorpusFile, layout: Layout) -> Iterator[Row]:
    def convert(task: Record) -> Iterable[Record | Broken]:
        return _label_studio_task(task) if "annotations" in task else _label_studio_short_form(task)

    is_csv = extension_of(file.name) == "csv"
    return _converted(_label_studio_csv(file, layout) if is_csv else json_values(file, layout), convert)


def _label_studio_csv(file: CorpusFile, layout: Layout) -> Iterator[tuple[int, Record]]:
    """Where a recording has regions, its cells hold them as JSON."""
    rows = csv.DictReader(line + "\n" for line in file.text(layout).lines())
    try:
        for row in rows:
            cells = ((name, cell) for name, cell in row.items() if name)
            yield rows.line_num, {name: JSON.decode(cell) if is_nested(cell or "") else cell for name, cell in cells}
    except (csv.Error, ValueError) as error:
        raise UnreadableTranscript(f"it is damaged ({error}); export it again, as JSON") from None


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


def _label_studio_short_form(task: Record) -> list[Record] | list[Broken]:
    """JSON-MIN has a list of regions, and a list of their texts in the same order."""
    regions = next((value for value in task.values() if _are_regions(value)), None)
    texts = task.get("transcription")
    if regions is None or texts is None:
        return [task]
    audio = next(filter(_is_audio, task.values()), None)
    texts = texts if isinstance(texts, list) else [texts]
    if len(texts) != len(regions):
        return [Broken(f"{audio} has {len(regions)} regions but {len(texts)} texts; export it as full JSON")]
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


def fairseq_rows(file: CorpusFile, layout: Layout) -> Iterator[Row]:
    """A folder on the first line, then a file to a line. The words or letters are on the same lines of another."""
    stem = split_extension(file.name)[0]
    other = file.context.companion(stem + ".wrd") or file.context.companion(stem + ".ltr")
    if other is None:
        return
    root, *lines = file.text(layout).lines()
    paths = [line.partition("\t")[0] for line in lines if line.strip()]
    texts = other.text(layout).read().rstrip().split("\n")
    file.text(layout).guessed = other.text(layout).guessed
    if len(paths) != len(texts):  # one lost line would give every later file the wrong text
        raise UnreadableTranscript(
            f"it lists {len(paths):,} files, but {other.name} has {len(texts):,} lines; write both again"
        )
    for number, (path, text) in enumerate(zip(paths, texts, strict=True), start=2):
        words = text.replace(" ", "").replace("|", " ") if other.name.endswith(".ltr") else text
        yield number, {"audio": posixpath.join(root.strip(), path), "text": words}
