"""A book is the script of the recording that has its name, or else of those around it that have no text."""

from collections import defaultdict

from dataprep.corpus.context import Context, CorpusFile
from dataprep.corpus.layout import Layout
from dataprep.corpus.paths import any_within, folders_upward, split_extension, within
from dataprep.corpus.records import Claim, PlannedClip, Trust, UnreadableTranscript
from dataprep.text.books.gutenberg import gutenberg_text
from dataprep.wording import some

Book = tuple[CorpusFile, Layout]


def is_book(file: CorpusFile) -> bool:
    if file.extension != "txt" or file.entry.size < 100:
        return file.extension == "epub"
    start = file.text().start[: 1 << 16]
    return "gutenberg" in start.lower() and gutenberg_text(start) is not None


def claim_books(books: list[Book], context: Context) -> None:
    """Once all other transcripts are read. A book with a recording's name goes first, and then the nearest."""
    findings, files = context.findings, context.index.files
    has_text = set(findings.transcribed()) if books else set()
    rivals: dict[tuple[bool, str], list[Book]] = defaultdict(list)
    for file, layout in books:
        folder = next((above for above in folders_upward(file.folder) if any_within(files, above)), "")
        rivals[(True, file.namesake.audio[0]) if file.namesake else (False, folder)].append((file, layout))
    for (is_namesake, folder), found in sorted(rivals.items(), key=lambda pair: pair[0], reverse=True):
        file, layout = min(found, key=lambda book: book[0].extension != "epub")  # its notes are marked as notes
        chapters = file.namesake.audio if file.namesake else within(files, folder)
        audio = [name for name in chapters if name not in has_text]
        names = [other.name for other, _ in found]
        findings.unread += names
        if not audio:
            continue
        if not is_namesake and len({split_extension(name)[0] for name in names}) > 1:
            findings.note(f"{some(names)} are books for the same recordings. Give each a folder with its chapters.")
        elif not context.pipeline.listen.align and not (is_namesake and file.extension != "epub"):
            findings.note(f"{file.name} is a book. To cut the recordings into its sentences, add --align.")
        else:
            findings.unread.remove(file.name)
            _claim(file, layout, audio)
            has_text.update(audio)


def _claim(file: CorpusFile, layout: Layout, audio: list[str]) -> None:
    findings = file.context.findings
    try:
        text = _text_of(file, layout)
    except UnreadableTranscript as error:
        findings.reject(file.name, "unreadable_transcript", str(error))
        return
    warnings = ("encoding_guessed",) if file.guessed_encoding(layout) else ()
    clip = PlannedClip(text=text if text.strip() else None, warnings=warnings, is_script=True)
    for name in audio:
        findings.claim(name, Claim(clip, file.name, Trust.NAMED if file.is_named else Trust.SIDECAR))
    findings.use(file.name, how="a book", matched=len(audio), entries=len(audio))


def _text_of(file: CorpusFile, layout: Layout) -> str:
    from dataprep.text.books.epub import BadBook, epub_text

    if file.extension != "epub":
        text = file.text(layout).read()
        return gutenberg_text(text) or text
    try:
        with file.context.listing.source.open(file.entry) as opened:
            return epub_text(opened)
    except BadBook as error:
        raise UnreadableTranscript(str(error)) from None
