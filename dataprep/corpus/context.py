"""What the detector and the readers are given: the corpus as a whole, and one of its files."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from dataprep.corpus.discover import Listing
from dataprep.corpus.layout import Layout
from dataprep.corpus.matching import AudioIndex
from dataprep.corpus.pairing import Mirrors, Pairing, audio_beside
from dataprep.corpus.paths import extension_of, folder_of
from dataprep.corpus.records import Findings
from dataprep.corpus.text.files import TextFile
from dataprep.corpus.wildcards import AudioByPattern
from dataprep.settings.schema import Pipeline, TranscriptSettings
from dataprep.sources.entries import Entry


@dataclass
class Context:
    listing: Listing
    index: AudioIndex
    pipeline: Pipeline
    findings: Findings  # where a reader puts what it finds
    folders: Sequence[str] = ()  # in which the user's modules may lie
    mirrors: Mirrors | None = None  # once it is known which sidecars lie beside their audio
    follow: Callable[["CorpusFile"], object] = field(default=lambda file: None)  # reads a file that another names

    @property
    def settings(self) -> TranscriptSettings:
        return self.pipeline.transcripts

    @cached_property
    def audio_by_pattern(self) -> AudioByPattern:
        return AudioByPattern(self.index.files)

    def namesake_of(self, name: str) -> Pairing | None:
        return audio_beside(name, self.index) or (self.mirrors.audio_for(name) if self.mirrors else None)

    def companion(self, name: str) -> "CorpusFile | None":
        """A file that is read as a part of another, if it is there."""
        entry = self.listing.texts.get(name)
        if entry is None:
            return None
        self.findings.followed.add(name)
        return CorpusFile(entry, self)

    def reject_missing(self, file: str, key: str, folder: str, *, named_by: str, detail: str, id: str = "") -> None:
        """Reject a transcript whose audio is not there. It is named by `key`, in a file that lies in `folder`."""
        if excluded := self.index.find_excluded(key, folder):
            detail = f"{named_by} is for {excluded}, which corpus.exclude leaves out"
            self.findings.reject(file, "excluded", detail, id=id)
        else:
            self.findings.reject(file, "missing_audio", detail, id=id)


class CorpusFile:
    """A file that may hold transcripts. It keeps what was read of it, which the detector and a reader both need."""

    is_named = False  # by the user
    is_followed = False  # another file gave its path

    def __init__(self, entry: Entry, context: Context, namesake: Pairing | None = None) -> None:
        self.entry = entry
        self.name = entry.name
        self.extension = extension_of(entry.name)
        self.context = context
        self.namesake = namesake  # the audio that has its name
        self.parsed: dict[object, Any] = {}

    @property
    def path(self) -> str:
        """As a layout's patterns see it."""
        return self.context.listing.source.inner_name(self.name)

    @property
    def folder(self) -> str:
        """The folder that its paths start from. For a table outside DATA, that is DATA."""
        return "" if self.name.startswith("../") else folder_of(self.name)

    def text(self, layout: Layout | None = None) -> TextFile:
        exact = layout.encoding if layout else None
        text: TextFile | None = self.parsed.get(exact)
        if text is None:
            source, encoding = self.context.listing.source, exact or self.context.pipeline.transcripts.encoding
            text = self.parsed[exact] = TextFile(source, self.entry, encoding, is_exact=bool(exact))
        return text

    def start_only(self) -> "CorpusFile":
        """As if it ended after its first megabyte."""
        file = CorpusFile(self.entry, self.context, self.namesake)
        text = file.parsed[None] = copy(self.text())
        text.is_long = False
        return file

    def guessed_encoding(self, layout: Layout) -> str | None:
        text: TextFile | None = self.parsed.get(layout.encoding)
        return text.guessed if text else None

    def names_audio(self, cell: str) -> bool:
        return self.context.index.knows(cell, self.folder)
