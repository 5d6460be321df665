"""Read a corpus as it is: find the audio, offer each text file to the readers, and say what was found."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass

from dataprep.corpus import accounting
from dataprep.corpus.context import Context
from dataprep.corpus.detect import known as layouts
from dataprep.corpus.detect.sidecars import ONLY_SIDECARS, SIDECARS
from dataprep.corpus.detect.tables.join import Leftovers, join_table
from dataprep.corpus.detect.tables.questions import ask_open_questions
from dataprep.corpus.detect.tables.records import Table
from dataprep.corpus.detect.tables.unmatched import account_for_unmatched, matches_nothing
from dataprep.corpus.discover import list_files
from dataprep.corpus.matching import AudioIndex
from dataprep.corpus.pairing import Mirrors, Pairing, audio_beside
from dataprep.corpus.paths import extension_of, folder_of
from dataprep.corpus.readers.claims import claim_sidecar, claim_stm
from dataprep.corpus.readers.kaldi import KaldiFolder, is_kaldi_file, kaldi_folders
from dataprep.corpus.records import Findings, Recording, UnreadableTranscript
from dataprep.corpus.resolve.recordings import resolve
from dataprep.corpus.text.files import is_too_large_for, too_much_text
from dataprep.dataset.rejections import Rejections
from dataprep.errors import UsageError
from dataprep.files import StrPath
from dataprep.settings.schema import Pipeline
from dataprep.sources.cache import Cache
from dataprep.sources.entries import Entry
from dataprep.sources.source import open_source
from dataprep.spill.records import RecordFile
from dataprep.spill.sorter import Sorter


@dataclass
class Corpus:
    root: str
    recordings: RecordFile[Recording]
    rejections: Rejections
    transcripts: list[str]  # a line for each kind of file that was used
    notes: list[str]


def read_corpus(
    data: StrPath,
    out: StrPath | None,
    pipeline: Pipeline,
    tables: Sequence[StrPath] = (),
    *,
    cache: Cache | None = None,
    jobs: int | None = None,
) -> Corpus:
    """`tables` replace the tables in DATA; same-name transcripts still serve the audio that they leave out."""
    with closing(open_source(data, cache)) as source:
        listing = list_files(source, out, pipeline.corpus.exclude, archives=pipeline.corpus.archives, jobs=jobs)
        findings = Findings(rejections=Rejections(listing.rejections), notes=list(source.notes))
        index = AudioIndex(listing, ignore_zeros=pipeline.transcripts.audio_column is not None)
        _read_transcripts(data, tables, Context(listing, index, pipeline, findings))
        recordings = resolve(listing, findings, pipeline, jobs)
    return Corpus(
        root=listing.source.root,
        recordings=recordings,
        rejections=findings.rejections,
        transcripts=accounting.describe_uses(findings),
        notes=[*accounting.describe_doubts(findings), *findings.notes],
    )


def _read_transcripts(data: StrPath, named_tables: Sequence[StrPath], context: Context) -> None:
    listing = context.listing
    for path in named_tables:
        _read_named_table(path, context)
    kaldi = kaldi_folders(listing)
    if not named_tables:
        for folder in sorted(kaldi):
            KaldiFolder(folder, context).join()
    files = (entry for entry in listing.texts.records() if not (kaldi and is_kaldi_file(entry.name, kaldi)))
    leftovers = Leftovers()
    tables = _read_sidecars(files, context, leftovers)
    for table in tables:
        if not named_tables or (table.namesake and extension_of(table.name) in SIDECARS):
            with _rejecting_if_unreadable(table.entry, context):
                join_table(table, context, leftovers)
    if not listing.audio:
        raise accounting.no_audio(data, listing)
    ask_open_questions(leftovers.questions, context)
    account_for_unmatched(leftovers.unmatched, context)
    accounting.account_for_strays(leftovers.strays, context)
    accounting.check_settings_were_used(context)
    accounting.note_unread_files(context)


def _read_named_table(path: StrPath, context: Context) -> None:
    real_path = os.path.realpath(path)
    entry = context.listing.source.find_local(real_path)
    if entry is None:
        raise UsageError(f"the transcripts {path} are not a file. Check the path.")
    context.listing.texts.pop(entry.name, None)
    leftovers = Leftovers()
    namesake = audio_beside(entry.name, context.index)
    used_before = context.findings.files_used()
    try:
        if extension_of(entry.name) == "stm":
            claim_stm(entry, namesake, context)
        else:
            join_table(Table(entry, named=True, namesake=namesake), context, leftovers)
    except UnreadableTranscript as error:
        raise UsageError(f"{real_path} cannot be read: {error}.") from None
    if leftovers.unmatched:
        raise matches_nothing(leftovers.unmatched[0], context.index.files, context)
    if context.findings.files_used() == used_before:
        raise UsageError(f"{real_path} gives no text for any audio file. Each row needs a file's name and its text.")


def _read_sidecars(files: Iterable[Entry], context: Context, leftovers: Leftovers) -> Iterable[Table]:
    """Returns the other files, which may be tables, in the order of their names."""
    tables = Sorter(Table)

    def read(entry: Entry, namesake: Pairing | None) -> None:
        extension = extension_of(entry.name)
        audio = context.listing.audio[namesake.audio[0]] if namesake and entry.size > 1 << 20 else None
        if audio and extension in SIDECARS and is_too_large_for(audio, entry, context.pipeline.listen.align):
            context.findings.reject(audio.name, "text_too_long", too_much_text(entry.name, entry.size, audio))
        elif extension == "stm":
            claim_stm(entry, namesake, context)
        elif namesake and extension in SIDECARS and claim_sidecar(entry, namesake, context):
            return
        elif extension in ONLY_SIDECARS and not namesake:
            leftovers.strays.append(entry.name)
        else:
            tables.add(entry.name, Table(entry, namesake=namesake))

    folders_with_sidecars = set()
    others = RecordFile(Entry)
    for entry in files:
        namesake = audio_beside(entry.name, context.index)
        if namesake and extension_of(entry.name) in SIDECARS:
            folders_with_sidecars.add(folder_of(entry.name))
        if namesake:
            with _rejecting_if_unreadable(entry, context):
                read(entry, namesake)
        else:
            others.append(entry)
    mirrors = Mirrors(context.index, beside=sorted(folders_with_sidecars), others=(entry.name for entry in others))
    for entry in others:
        with _rejecting_if_unreadable(entry, context):
            read(entry, mirrors.audio_for(entry.name))
    return tables


@contextmanager
def _rejecting_if_unreadable(entry: Entry, context: Context) -> Iterator[None]:
    try:
        yield
    except UnreadableTranscript as error:
        if extension_of(entry.name) not in ("", "data") and not layouts.holds_no_transcripts(
            entry.name
        ):  # such files are binary as often as not
            context.findings.reject(entry.name, "unreadable_transcript", str(error))
