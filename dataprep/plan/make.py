"""The plan: every recording in DATA, under a key that changes only when its audio would."""

import glob
import os
import secrets
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from dataprep.corpus.paths import split_extension
from dataprep.corpus.read import read_corpus
from dataprep.corpus.records import Recording
from dataprep.corrections.table import read_table
from dataprep.dataset.manifest import CORRECTIONS, STATE
from dataprep.execution.blocks import map_blocks
from dataprep.listen.records import Model
from dataprep.passes.convert.keys import recording_key, settings_key
from dataprep.passes.listening.models import fetch_models
from dataprep.passes.sequence import declare_passes
from dataprep.passes.speakers.setup import fetch_voice_models
from dataprep.plan.anchors import anchored
from dataprep.plan.merge.read import read_parts
from dataprep.plan.names import check_declarations, check_names_in_use
from dataprep.plan.packs import in_packs
from dataprep.plan.texts import check_texts_are_kept, text_columns
from dataprep.plan.tracks import Tracks
from dataprep.settings.schema import Pipeline
from dataprep.sources.cache import Cache
from dataprep.sources.entries import turn_of
from dataprep.spill.records import Block, RecordFile, decode_block, encode_block
from dataprep.stages.items import Item, in_order_of_reading
from dataprep.stages.overview import Overview, Plan, Request, origin_of

# Roughly the microseconds that a kilobyte takes to convert. Compressed formats hold more sound in each.
_KILOBYTE_COST = {"wav": 3, "aif": 4, "aiff": 4, "sph": 4, "flac": 10, "mp3": 80, "ogg": 100, "opus": 200, "m4a": 80}
_USUAL_KILOBYTE_COST = 30
_CLIP_COST = 300


def make_plan(
    request: Request,
    out: Path,
    *,
    unstamped_origin: str,
    published: Iterable[Item],
    models: dict[str, Model] | None = None,
    may_write: bool = True,
    jobs: int | None = None,
) -> Plan:
    """Look through DATA, and fetch the pipeline's models unless `models` are given.

    `published` are the items of the published plan, whose packs are kept where they can be.
    Unless it `may_write`, what it learns of archives is not kept in `out`.
    """
    pipeline = request.recipe.pipeline
    passes = declare_passes(request.recipe)
    check_declarations(passes)
    tables = [os.fsdecode(table) for table in request.tables]
    corrections = read_table(request.corrections_path(out))
    data = os.fsdecode(request.data)
    cache = source_cache(request, out, may_write=may_write)
    reading = passing_over(corrections.path, data, pipeline)
    own = {name: column for declared in passes for name, column in declared.columns.items()}
    own = {name: column for name, column in own.items() if not column.is_private}
    texts = text_columns(pipeline)
    merged = read_parts(data, out, reading, tables, own)
    if merged:
        corpus, brought = merged
    else:
        folders, brought = request.recipe.folders(), texts
        tracks = Tracks(pipeline, tables)
        corpus = read_corpus(data, out, reading, tables, cache=cache, jobs=jobs, folders=folders, narrow=tracks.narrow)
        tracks.join(corpus)
    check_texts_are_kept(brought, own)
    columns = brought | own
    check_names_in_use(pipeline, passes, columns, corpus.recordings)
    settings = settings_key(request.recipe)
    items, has_turns = _make_items(corpus.recordings, pipeline, settings, jobs)
    if has_turns:
        items = in_order_of_reading(items)
    if pipeline.audio.pack:
        items = in_packs(items, published, pipeline.audio, jobs)
    if corpus.transcripts and not pipeline.text.use_transcripts:
        corpus.notes.append("The transcripts' text is not used, because text.use_transcripts is off.")
    if (out / CORRECTIONS).exists() and not (out / CORRECTIONS).samefile(corrections.path):
        corpus.notes.append(f"{CORRECTIONS} in OUT is not applied, because --corrections names another table.")
    if models is None:
        models = fetch_models(request.recipe, corpus.recordings) | fetch_voice_models(request.recipe)
    overview = Overview(
        request=request,
        root=os.fsencode(corpus.root),
        transcripts=corpus.transcripts,
        notes=corpus.notes + corrections.notes(),
        recordings=len(items),
        settings_key=settings,
        origin=origin_of(request.data),
        unstamped_origin=unstamped_origin,
        models=models,
        corrections=anchored(corrections.corrections, out),
        has_turns=has_turns,
        id=secrets.token_hex(8),
        passes=passes,
        columns=columns,
        tracks=next((recording.tracks for recording in corpus.recordings), ()),
    )
    return Plan(overview, corpus.rejections, items)


def _make_items(
    recordings: RecordFile[Recording], pipeline: Pipeline, settings: bytes, jobs: int | None
) -> tuple[RecordFile[Item], bool]:
    """Also says whether any has a turn."""
    items = RecordFile(Item)
    has_turns = False
    function = partial(_items_of_block, pipeline, settings)
    for block, block_has_turns in map_blocks(function, recordings.blocks(), records=len(recordings), jobs=jobs):
        items.add_block(block)
        has_turns |= block_has_turns
    return items, has_turns


def _items_of_block(pipeline: Pipeline, settings: bytes, block: Block) -> tuple[Block, bool]:
    items = []
    for recording in decode_block(block, Recording):
        if not pipeline.text.use_transcripts:
            recording = replace(recording, clips=tuple(replace(clip, text=None) for clip in recording.clips))
        items.append(Item(recording_key(recording, pipeline, settings), _cost(recording), recording))
    return encode_block(items), any(turn_of(item.recording.file) for item in items)


def source_cache(request: Request, out: Path, *, may_write: bool) -> Cache:
    return Cache(out / STATE / "sources", origin=origin_of(request.data), may_write=may_write)


def passing_over(corrections: Path, data: str, pipeline: Pipeline) -> Pipeline:
    """A table of corrections inside DATA has ids and texts, and would be taken for transcripts."""
    corrections, folder = corrections.resolve(), Path(data).resolve()
    if not (corrections.is_relative_to(folder) and corrections.exists()):
        return pipeline
    exclude = [*pipeline.corpus.exclude, glob.escape(str(corrections.relative_to(folder)))]
    return replace(pipeline, corpus=replace(pipeline.corpus, exclude=exclude))


def _cost(recording: Recording) -> int:
    extension = split_extension(recording.file.name)[1]
    decoding = sum(file.size for file in recording.files) * _KILOBYTE_COST.get(extension, _USUAL_KILOBYTE_COST) // 1000
    return decoding + _CLIP_COST * len(recording.clips)
