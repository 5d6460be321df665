"""Read a corpus as it is: find its files, give each the layouts that are stated or proposed, and say what was found."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass

from msgspec.structs import replace

from dataprep.corpus import accounting
from dataprep.corpus.context import Context, CorpusFile
from dataprep.corpus.detect.detector import Detector
from dataprep.corpus.detect.folders import path_layouts
from dataprep.corpus.detect.known import known_by_extension
from dataprep.corpus.detect.proposals import Proposal
from dataprep.corpus.discover import Listing, Stated, has_name_of_text, list_files
from dataprep.corpus.layout import SIDECARS, Layout, listed, stated_layouts
from dataprep.corpus.matching import AudioIndex
from dataprep.corpus.pairing import Mirrors, Pairing, audio_beside
from dataprep.corpus.paths import extension_of, folder_of
from dataprep.corpus.readers.books import Book, claim_books
from dataprep.corpus.readers.claims import FileReader
from dataprep.corpus.readers.columns import MissingColumn
from dataprep.corpus.records import Findings, Recording, UnreadableTranscript
from dataprep.corpus.resolve.recordings import resolve
from dataprep.corpus.text.files import is_too_large_for, too_much_text
from dataprep.dataset.rejections import Rejections
from dataprep.errors import UsageError
from dataprep.files import StrPath
from dataprep.settings.schema import Pipeline, TranscriptSettings
from dataprep.sources.cache import Cache
from dataprep.sources.entries import Entry
from dataprep.sources.pcm import Pcm
from dataprep.sources.source import Source, open_source
from dataprep.spill.records import RecordFile
from dataprep.wording import some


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
    folders: Sequence[str] = (),
    narrow: Callable[[Listing], None] = lambda listing: None,
) -> Corpus:
    """`tables` replace the tables that the detector would find. `folders` may hold the modules that layouts use.

    `narrow` may take audio out of the listing, before any transcript is read.
    """
    with closing(open_source(data, cache)) as source:
        visit = Visit(source, out, pipeline, tables, jobs=jobs, folders=folders, narrow=narrow)
        listing, findings = visit.context.listing, visit.context.findings
        visit.read_transcripts()
        if not listing.audio:
            raise accounting.no_audio(data, listing)
        visit.check()
        accounting.reject_strays(visit.context)
        accounting.note_unread_files(visit.context)
        recordings = resolve(listing, findings, pipeline, visit.stated or path_layouts(listing), jobs)
    return Corpus(
        root=listing.source.root,
        recordings=recordings,
        rejections=findings.rejections,
        transcripts=accounting.describe_uses(findings, bool(visit.stated)),
        notes=[*accounting.describe_doubts(findings), *findings.notes],
    )


def stated_files(source: Source, pipeline: Pipeline) -> Stated:
    """Which files count as transcripts or as bare samples, whatever their extension."""
    stated = stated_layouts(pipeline.layout)

    def layouts_for(name: str) -> Iterator[Layout]:
        layouts = stated or [known.layout for known in known_by_extension().get(extension_of(name), ())]
        return (layout for layout in layouts if layout.match(source.inner_name(name)) is not None)

    def is_text(name: str) -> bool:
        return extension_of(name) in ("wrd", "ltr") or any(not layout.is_for_audio for layout in layouts_for(name))

    def pcm_of(name: str) -> Pcm | None:
        if not (has_pcm or name.endswith(".pcm")):
            return None
        return next((layout.pcm for layout in layouts_for(name) if layout.format == "pcm"), None)

    has_pcm = any(layout.format == "pcm" for layout in stated)
    key = "".join(str(layout.files) for layout in stated if not layout.is_for_audio)
    return Stated(is_text, pcm_of, key, pipeline.transcripts.encoding)


class Visit:
    """Goes through DATA's text files once. Stated and proposed layouts go to the same readers, in the same order."""

    def __init__(
        self,
        source: Source,
        out: StrPath | None,
        pipeline: Pipeline,
        tables: Sequence[StrPath] = (),
        *,
        jobs: int | None = None,
        folders: Sequence[str] = (),
        narrow: Callable[[Listing], None] = lambda listing: None,
    ) -> None:
        self.stated = stated_layouts(pipeline.layout)
        corpus = pipeline.corpus
        stated = stated_files(source, pipeline)
        listing = list_files(source, out, corpus.exclude, archives=corpus.archives, stated=stated, jobs=jobs)
        narrow(listing)
        findings = Findings(rejections=Rejections(listing.rejections), notes=list(source.notes))
        ignore_zeros = pipeline.transcripts.audio_column is not None or any(one.ignore_zeros for one in self.stated)
        index = AudioIndex(listing, ignore_zeros)
        self.context = Context(listing, index, pipeline, findings, folders or [os.getcwd()], follow=self._read)
        self.detector = Detector(self.context, has_named_tables=bool(tables))
        self.on_proposal: Callable[[CorpusFile, Proposal], None] = lambda file, proposal: None
        self._tables = tables
        self._books: list[Book] = []
        self._outcomes: dict[Layout, str | None] = {}  # for each stated one: None once it has fitted a file, or why not

    def read_transcripts(self) -> None:
        for path in self._tables:
            self._read_named(os.path.realpath(path))
        for file in _files_in_order(self.context):
            self._read(file)
        if not self.stated:
            for file, proposal in self.detector.late_proposals():
                self.context.findings.followed.add(file.name)
                self._obey(file, [proposal])
        claim_books(self._books, self.context)

    def _read_named(self, path: str) -> None:
        context = self.context
        entry = context.listing.source.find_local(path)
        if entry is None:
            raise UsageError(f"the transcripts {path} are not a file. Check the path.")
        context.listing.texts.pop(entry.name, None)
        file = CorpusFile(entry, context, audio_beside(entry.name, context.index))
        file.is_named = True
        used_before = context.findings.files_used()
        self._read(file)
        if context.findings.files_used() == used_before and not self._books:
            raise UsageError(f"{path} gives no text for any audio file. Each row needs a file's name and its text.")

    def _read(self, file: CorpusFile) -> None:
        findings = self.context.findings
        if file.namesake and file.entry.size > 1 << 20 and file.extension in SIDECARS:
            audio = self.context.listing.audio[file.namesake.audio[0]]
            if is_too_large_for(audio, file.entry, self.context.pipeline.listen.align):
                findings.reject(audio.name, "text_too_long", too_much_text(file.name, file.entry.size, audio))
                return
        try:
            proposals = self._proposals(file)
        except UnreadableTranscript as error:
            self._reject(file, error)
            return
        if not proposals:
            findings.unread.append(file.name)
        self._obey(file, proposals)

    def _proposals(self, file: CorpusFile) -> list[Proposal]:
        if not self.stated:
            return self.detector.proposals(file)
        layouts = [one for one in self.stated if not one.is_for_audio and one.match(file.path) is not None]
        if not layouts and file.is_followed:
            layouts = [Layout(format="text")]
        return self.detector.proposals(file) if file.is_named and not layouts else list(map(Proposal, layouts))

    def _obey(self, file: CorpusFile, proposals: list[Proposal]) -> None:
        for proposal in proposals:
            self.on_proposal(file, proposal)
            if proposal.layout.format == "book":
                self._books.append((file, proposal.layout))
                self._outcomes[proposal.layout] = None
                continue
            try:
                problem = FileReader(file, proposal.layout).claim(is_guess=proposal.is_guess)
            except UnreadableTranscript as error:
                self._reject(file, error)
                problem = f"{file.name}: {error}" if isinstance(error, MissingColumn) else None
            if self.stated and self._outcomes.get(proposal.layout, "") is not None:
                self._outcomes[proposal.layout] = problem

    def _reject(self, file: CorpusFile, error: UnreadableTranscript) -> None:
        if file.is_named:
            raise UsageError(f"{file.name} cannot be read: {error}.") from None
        self.context.findings.reject(file.name, "unreadable_transcript", str(error))

    def check(self) -> None:
        """Stop where the user must settle something."""
        if not self.stated or self._tables:
            self.detector.ask(self.detector.questions)
            self.detector.check_settings_were_used()
        elif replace(self.context.settings, encoding=None) != TranscriptSettings():
            self.context.findings.note("The layouts are obeyed; of the `transcripts` settings, only `encoding` counts.")
        unused = []
        for number, layout in enumerate(self.stated, start=1):
            title = f"layout {number} ({some(listed(layout.files))})"
            if problem := self._outcomes.get(layout):
                raise UsageError(f"{title} fits none of its files. {problem}.")
            if layout not in self._outcomes and not is_for_some_audio(layout, self.context.listing):
                unused.append(title)
        message = f"No file fits {some(unused)}. A pattern must match the whole path under DATA, as in docs/layouts.md."
        if unused and len(unused) == len(self.stated):
            raise UsageError(message)
        if unused:
            self.context.findings.note(message)


def is_for_some_audio(layout: Layout, listing: Listing) -> bool:
    paths = map(listing.source.inner_name, listing.audio if layout.is_for_audio else ())
    return any(layout.match(path) is not None for path in paths)


def _files_in_order(context: Context) -> Iterator[CorpusFile]:
    """Of two transcripts of equal rank the first wins: sidecars beside their audio, Kaldi, other sidecars, tables."""
    later = [RecordFile(tuple[Entry, Pairing | None]) for _ in range(3)]
    folders_with_sidecars = set()
    for entry in context.listing.texts.records():
        file = CorpusFile(entry, context, audio_beside(entry.name, context.index))
        if file.namesake and file.extension in SIDECARS:
            folders_with_sidecars.add(folder_of(entry.name))
            yield file
        else:
            is_kaldi = entry.name.endswith(("wav.scp", "segments"))
            later[0 if is_kaldi else 1 if file.extension in SIDECARS else 2].append((entry, file.namesake))
    others = (entry.name for files in later for entry, beside in files if not beside and has_name_of_text(entry.name))
    mirrors = context.mirrors = Mirrors(context.index, beside=sorted(folders_with_sidecars), others=others)
    for files in later:
        for entry, beside in files:
            yield CorpusFile(entry, context, beside or mirrors.audio_for(entry.name))
