"""Read the parts' manifests into a corpus, in which each clip is one recording."""

import os
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from dataprep.corpus.discover import exclusion_test
from dataprep.corpus.paths import folder_of, folders_upward
from dataprep.corpus.read import Corpus
from dataprep.corpus.records import Earlier, PlannedClip, Recording, Texts
from dataprep.dataset.arrays import arrays_of
from dataprep.dataset.clips import AUDIO_FOLDER
from dataprep.dataset.columns import HEARD_SPEAKER, Columns, added_columns, further_texts, raw_name
from dataprep.dataset.manifest import Rejection, Row, find_manifest, read_description
from dataprep.dataset.published import manifest_problem
from dataprep.dataset.rejections import Rejections
from dataprep.dataset.rows import read_rows
from dataprep.errors import DataprepError, UsageError
from dataprep.files import printable
from dataprep.passes.convert.remaining import Comparison, compare_pipelines
from dataprep.plan import state
from dataprep.plan.merge.columns import merged_columns, notes_on_columns
from dataprep.plan.merge.files import LostClip, PartFiles, loose_name
from dataprep.plan.merge.find import find_parts
from dataprep.plan.merge.notes import Part, notes_on
from dataprep.settings.schema import Pipeline
from dataprep.sources.source import Source, open_source
from dataprep.spill.records import RecordFile
from dataprep.wording import count, some

_CHECKSUM_IN_NAME = re.compile(r"-[0-9a-f]{8}(?=\.\w+$)")
_REDONE_WARNINGS = ("no_transcript", "empty_text")  # publishing gives these again where they still apply


def read_parts(
    data: str, out: Path, pipeline: Pipeline, tables: list[str], own: Columns
) -> tuple[Corpus, Columns] | None:
    """None unless DATA holds prepared datasets and nothing else. Also gives their columns, but for our `own`."""
    if not os.path.isdir(data):
        return None
    source = open_source(data)
    folders, beside = find_parts(source, out, exclude=pipeline.corpus.exclude, tables=tables)
    if not folders:
        return None
    corpus, parts = _read_parts(source, folders, pipeline)
    columns = merged_columns(parts, own)
    corpus.notes += notes_on_columns(parts, columns)
    corpus.rejections.extend(beside.rejections)  # such as a link to a part that is not there
    if beside.texts:
        corpus.notes.append(f"Files beside the prepared datasets are not read: {some(sorted(beside.texts))}.")
    return corpus, columns


def clips_of_parts(data: str, out: Path, pipeline: Pipeline) -> Iterator[Recording]:
    """Each clip that a dataset in DATA has now, excluded or not. There are none if DATA holds raw recordings."""
    if not os.path.isdir(data):
        return
    source = open_source(data)
    folders, _ = find_parts(source, out, exclude=pipeline.corpus.exclude, tables=())
    for folder in folders:
        corpus = _empty_corpus(source)
        with suppress(DataprepError):  # a broken line hides only the rows after it
            _read_part(source, folder, replace(pipeline, corpus=replace(pipeline.corpus, exclude=[])), corpus)
        yield from corpus.recordings


def _empty_corpus(source: Source) -> Corpus:
    return Corpus(source.root, RecordFile(Recording), Rejections(), transcripts=[], notes=[])


def _read_parts(source: Source, folders: list[str], pipeline: Pipeline) -> tuple[Corpus, list[Part]]:
    corpus = _empty_corpus(source)
    parts = [_read_part(source, folder, pipeline, corpus) for folder in folders]
    if not corpus.recordings:
        names = some([part.name for part in parts])
        raise UsageError(f"no clip of {names} was found. Check it with `dataprep verify`, and check corpus.exclude.")
    _check_tracks(parts, pipeline)
    corpus.transcripts += (f"{part.name} (a prepared dataset): {count(part.clips, 'clip')}" for part in parts)
    corpus.notes += notes_on(parts, pipeline)
    if unsplit := _unsplit_parts(source, dict(zip(folders, parts, strict=True))):
        corpus.recordings = RecordFile(Recording, (_without_split(clip, unsplit) for clip in corpus.recordings))
    return corpus, parts


def _check_tracks(parts: list[Part], pipeline: Pipeline) -> None:
    holders = {tracks: part.name for part in parts for tracks in sorted(part.tracks)}
    if pipeline.corpus.tracks:
        holders.setdefault(tuple(pipeline.corpus.tracks), "corpus.tracks")
    if len(holders) > 1:
        kinds = "; ".join(f"{name} has {', '.join(tracks) or 'none'}" for tracks, name in holders.items())
        raise UsageError(
            f"only datasets with the same tracks can be merged: {kinds}. Give them the same names, in one order."
        )


def _unsplit_parts(source: Source, parts: dict[str, Part]) -> set[str]:
    """Those in which "train" is only the default, so that the pipeline's own split applies to them.

    Beside a part that is held out, a corpus that calls itself "train" means it.
    """
    unsplit = [folder for folder, part in parts.items() if not part.holds_clips_out]
    if len(unsplit) < len(parts):
        unsplit = [folder for folder in unsplit if not _corpus_names_a_split(Path(source.root, folder))]
    return set(map(printable, unsplit))


def _corpus_names_a_split(dataset: Path) -> bool:
    return any(clip.split for item in state.published_items(dataset) for clip in item.recording.clips)


def _without_split(recording: Recording, parts: set[str]) -> Recording:
    if recording.earlier is None or recording.earlier.part not in parts:
        return recording
    (clip,) = recording.clips
    return replace(recording, clips=(replace(clip, split=None),))


def _read_part(source: Source, folder: str, pipeline: Pipeline, corpus: Corpus) -> Part:
    """Add the clips of one part to the corpus."""
    manifest = find_manifest(Path(source.root, folder))
    prefix = printable(folder)
    description = read_description(manifest.parent)
    comparison = compare_pipelines(description.get("pipeline", {}), pipeline)
    part = Part(prefix.removesuffix("/") or printable(source.name), comparison, added_columns(description))
    if problem := manifest_problem(manifest):
        corpus.notes.append(f"{printable(problem)}. It was taken as it is.")
    is_excluded = exclusion_test(pipeline.corpus.exclude)
    files = PartFiles(source.root, folder)
    for row in read_rows(manifest):
        for _, place in arrays_of(row, part.columns):
            place["path"] = printable(os.path.join(manifest.parent, place["path"]))
        name = loose_name(row, part.comparison.old_format)
        path = os.path.join(folder, name)
        if pipeline.corpus.exclude and any(map(is_excluded, [path, *filter(None, folders_upward(folder_of(path)))])):
            detail = f"{printable(path)} is left out by corpus.exclude"
            corpus.rejections.append(Rejection(prefix + row.id, row.source, "excluded", detail))
            continue
        try:
            file = files.entry_of(row, name)
        except LostClip as error:
            detail = f"{error}; restore it with `dataprep verify --repair` on {part.name}"
            corpus.rejections.append(Rejection(prefix + row.id, row.source, "missing_audio", detail))
            continue
        if row.has(HEARD_SPEAKER) and (heard := row.get(HEARD_SPEAKER)):
            row.set(HEARD_SPEAKER, _speaker(heard, prefix))
        earlier = Earlier(
            row=row,
            part=prefix,
            name=prefix + _CHECKSUM_IN_NAME.sub("", name.removeprefix(f"{AUDIO_FOLDER}/")),
            steps_done=part.comparison.steps_done,
            was_cut=part.comparison.was_cut,
            text_is_final=part.comparison.text_is_final,
        )
        clip = _clip(row, prefix, text=_starting_text(row, part.comparison, pipeline), texts=_starting_texts(row, part))
        recording = Recording(file, None, (clip,), earlier=earlier, tracks=tuple(row.tracks or ()))
        corpus.recordings.append(recording)
        part.add(row, recording, pipeline)
    return part


def _starting_text(row: Row, comparison: Comparison, pipeline: Pipeline) -> str | None:
    """The part's finished text, unless the pipeline needs the raw one. Aligning finds sentences by punctuation."""
    is_a_script = pipeline.listen.align and row.duration > pipeline.cut.max_seconds
    if row.raw_text is not None and (comparison.needs_raw_text or is_a_script):
        return row.raw_text
    return row.text


def _starting_texts(row: Row, part: Part) -> Texts:
    starts = {name: raw_name(name) if part.comparison.needs_raw_text else name for name in further_texts(part.columns)}
    return {name: row.get(start) for name, start in starts.items() if row.get(start) is not None}


def _clip(row: Row, prefix: str, *, text: str | None, texts: Texts) -> PlannedClip:
    """The part's name goes before the id and the speaker, since another part may use the same ones."""
    return PlannedClip(
        id=prefix + row.id,
        text=text,
        texts=texts or None,
        speaker=None if row.speaker is None else _speaker(row.speaker, prefix),
        split=row.split,
        language=row.language,
        warnings=tuple(code for code in row.warnings if code not in _REDONE_WARNINGS),
        extra=row.extra or None,
        label=row.label if isinstance(row.label, str) else None,
    )


def _speaker(name: str, prefix: str) -> str:
    return unicodedata.normalize("NFC", prefix + name)
