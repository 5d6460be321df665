"""From items to the rows of the manifest, step by step. All of this is cheap, so it is redone on every run."""

from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path

from msgspec import UNSET

from dataprep.dataset.columns import COPY_GROUP, Columns, raw_name
from dataprep.dataset.manifest import Row
from dataprep.execution.blocks import map_blocks
from dataprep.publish.duplicates import SAME_RECORDING, SAME_SAMPLES, drop_copies
from dataprep.publish.order import SomeRows, sort_by_id
from dataprep.publish.records import Account, RowTable
from dataprep.publish.select import (
    Selection,
    drop_by_hand,
    drop_failures,
    needs_splits,
    note_on_failures,
    notes_on_limits,
)
from dataprep.publish.split import Splitter, make_splitter
from dataprep.publish.subset import take_subset
from dataprep.settings.load import Recipe
from dataprep.spill.hashes import hash_text
from dataprep.spill.records import Block, RecordFile, decode_block
from dataprep.stages.items import Item
from dataprep.stages.merged import restore_merged_texts
from dataprep.stages.overview import Overview, Plan
from dataprep.stages.rows import join_rows
from dataprep.stages.texts import FurtherTexts, clean_text_of, make_cleaner


def final_rows(plan: Plan, account: Account, jobs: int | None, out: Path, *, may_write: bool = True) -> RowTable:
    """The rows to keep. These steps need to see all of them."""
    pipeline = plan.overview.request.recipe.pipeline
    table = RowTable(sort_by_id(_selected_rows(plan, account, jobs)), jobs)
    if plan.overview.passes:
        account.notes += note_on_failures(account)
    waiting = pipeline.select.condition() if needs_splits(pipeline) else None
    if pipeline.select.drop_duplicates:
        table = drop_copies(table, account, SAME_SAMPLES, waiting)
    if pipeline.select.drop_near_duplicates:
        table = drop_copies(table, account, SAME_RECORDING, waiting)
    table = assign_splits(table, make_splitter(table, pipeline.split, out, may_write=may_write), account)
    if waiting:
        account.unjudged.clear()  # they are counted again
        selection = Selection(pipeline, plan.overview.columns)
        table = RowTable(RecordFile(Row, selection.keep(table.all_rows(), account)), jobs)
    account.notes += notes_on_limits(account, pipeline)
    if pipeline.select.hour_limits():
        table = take_subset(table, pipeline, account)
    return table


def select_from_block(recipe: Recipe, columns: Columns, spent: list[str], block: Block) -> tuple[SomeRows, Account]:
    """These steps look at one row at a time, so workers can share them."""
    pipeline = recipe.pipeline
    items = decode_block(block, Item)
    account = Account()
    rows = gather_rows(items, account)
    rows = without_columns(rows, spent)
    rows = name_picked_channel(rows, pipeline.audio.pick_channel)
    rows = clean_texts(rows, recipe, columns)
    rows = restore_merged_texts(rows, items)
    rows = drop_by_hand(rows, account)
    rows = drop_failures(rows, items, account)
    rows = Selection(pipeline, columns).keep(rows, account)
    return SomeRows.of(list(rows)), account


def _selected_rows(plan: Plan, account: Account, jobs: int | None) -> Iterator[SomeRows]:
    overview = plan.overview
    function = partial(select_from_block, overview.request.recipe, overview.columns, _spent_columns(overview))
    for rows, their_account in map_blocks(function, plan.items.blocks(), records=len(plan.items), jobs=jobs):
        account.add(their_account)
        yield rows


def gather_rows(items: Iterable[Item], account: Account) -> Iterator[Row]:
    for item in items:
        source = item.recording.source
        account.source_hashes.append(hash_text(source))
        account.rejections.extend(item.rejections)
        for id, action in (item.actions or {}).items():
            account.actions[id, source] = action
        if item.rows is None:
            rows, refused = join_rows(item)
            account.rejections.extend(refused)
            yield from rows
        else:
            yield from item.rows


def _spent_columns(overview: Overview) -> list[str]:
    """The private ones that no later step needs."""
    private = [name for one in overview.passes for name, column in one.columns.items() if column.is_private]
    needs_groups = overview.request.recipe.pipeline.select.drop_near_duplicates
    return [name for name in private if not (name == COPY_GROUP and needs_groups)]


def without_columns(rows: Iterable[Row], names: list[str]) -> Iterator[Row]:
    for row in rows:
        for name in names:
            row.unset(name)
        yield row


def name_picked_channel(rows: Iterable[Row], channel: int | None) -> Iterator[Row]:
    for row in rows:
        if channel is not None and row.source_channel is UNSET:
            row.source_channel = channel
        yield row


def clean_texts(rows: Iterable[Row], recipe: Recipe, columns: Columns) -> Iterator[Row]:
    settings = recipe.pipeline.text
    clean = make_cleaner(settings, recipe.text_steps())
    further = FurtherTexts(columns, settings, clean)
    for row in rows:
        row.language = row.language or settings.language
        warnings: list[str] = []
        if row.raw_text is not None:
            row.text, warnings = clean_text_of(row, clean, row.language)
        elif settings.use_transcripts and not any(row.has(raw_name(name)) for name in further.columns):
            warnings = ["no_transcript"]
        row.warnings = row.warnings + warnings
        further.add_to(row)
        row.warnings.sort()
        yield row


def assign_splits(table: RowTable, splitter: Splitter, account: Account) -> RowTable:
    if splitter.note:
        account.notes.append(splitter.note)

    def give_split(row: Row) -> None:
        row.split = row.split or splitter.assign(row)

    return table.changed_by(give_split)
