"""Propose layouts for each file, and ask about what remains open."""

import re
from collections.abc import Iterator
from contextlib import suppress

from msgspec.structs import replace

from dataprep.corpus.context import Context, CorpusFile
from dataprep.corpus.detect.known import Known, known_for
from dataprep.corpus.detect.proposals import SEE_LAYOUT, Proposal, Question
from dataprep.corpus.detect.sidecars import sidecar_proposals
from dataprep.corpus.detect.tables.join import Tables
from dataprep.corpus.detect.tables.roles import SETTABLE_ROLES
from dataprep.corpus.detect.tables.screening import holds_no_transcripts
from dataprep.corpus.detect.tables.unmatched import account_for_unmatched, matches_nothing
from dataprep.corpus.discover import has_name_of_text
from dataprep.corpus.layout import SIDECARS, TIMED_FORMATS, Layout
from dataprep.corpus.paths import folder_of, name_of, split_extension
from dataprep.corpus.readers.books import is_book
from dataprep.corpus.readers.claims import FileReader
from dataprep.corpus.records import UnreadableTranscript
from dataprep.corpus.splits import split_of_kaldi_folder, split_of_table
from dataprep.errors import UsageError
from dataprep.wording import some

_KALDI_FILE = re.compile(r"text(\..*)?|segments|stm|glm|frame_shift|feats_type|audio_format|\w+2\w+(\.txt)?|.*\.scp")
_KALDI = Layout(format="kaldi", remove=["annotation"], screen=True)
_REMARKS = re.compile(r"notes?|info|about|log|description", re.IGNORECASE)


class Detector:
    def __init__(self, context: Context, has_named_tables: bool) -> None:
        """Tables that the user names replace those in DATA."""
        self._context = context
        self._skips_tables = has_named_tables
        self._kaldi: dict[str, list[str]] = {}  # for each folder of Kaldi's, what its files' names start with
        self._tables = Tables()

    def proposals(self, file: CorpusFile) -> list[Proposal]:
        if is_book(file):
            return [Proposal(Layout(format="book"))]
        is_sidecar = file.namesake is not None and file.extension in SIDECARS and not file.is_named
        if is_sidecar and file.extension not in TIMED_FORMATS and (found := sidecar_proposals(file)) is not None:
            return found
        if (found := self._kaldi_proposals(file)) is not None:
            return found
        partial = None
        for known in known_for(file):
            if known.is_partial:
                partial = partial or known
            elif (found := self._if_it_fits(known, file)) is not None:
                return found
        if file.extension in ("lab", *TIMED_FORMATS) and not file.namesake and not file.is_named:
            self._context.findings.strays.append(file.name)
            return []
        if is_sidecar and file.extension in TIMED_FORMATS:
            return sidecar_proposals(file) or []
        if file.is_named or (has_name_of_text(file.name) and (is_sidecar or not self._skips_tables)):
            return self._table_proposals(file, partial)
        return []

    def _table_proposals(self, file: CorpusFile, partial: Known | None) -> list[Proposal]:
        try:
            found = self._tables.proposals(file, partial.layout if partial else None)
        except UnreadableTranscript:
            is_often_binary = file.extension in ("", "data") or holds_no_transcripts(file.name)
            if file.is_named or not is_often_binary:
                raise
            return []
        if file.is_named and self._tables.unmatched:
            self._tables.questions.append(matches_nothing(self._tables.unmatched.pop(), self._context.index.files))
        if file.is_named:
            self.ask(self._tables.questions)
        return found

    def _kaldi_proposals(self, file: CorpusFile) -> list[Proposal] | None:
        """Its wav.scp, or `segments` without one, is offered first and stands for all its files."""
        name, folder, texts = file.name, folder_of(file.name), self._context.listing.texts
        prefix = re.sub(r"(wav\.scp|segments)$", "", name)
        has_text = prefix == folder or prefix + "text" in texts or prefix + "text.txt" in texts
        if prefix != name and has_text and (name.endswith(".scp") or prefix + "wav.scp" not in texts):
            self._kaldi.setdefault(folder, []).append(prefix)
            split = split_of_kaldi_folder(folder) if prefix == folder else split_of_table(name, texts)
            return [] if self._skips_tables else [Proposal(replace(_KALDI, values={"split": split} if split else {}))]
        rests = [name.removeprefix(prefix) for prefix in self._kaldi.get(folder, ()) if name.startswith(prefix)]
        return [] if (prefix != name and has_text) or any(map(_KALDI_FILE.fullmatch, rests)) else None

    def _if_it_fits(self, known: Known, file: CorpusFile) -> list[Proposal] | None:
        """A signature is not enough: the layout must find some of the audio."""
        layout = known.layout
        if layout.format == "none":
            return [Proposal(layout)]
        reader = FileReader(file, layout)
        keys = set()
        with suppress(UnreadableTranscript):
            for row, match in reader.matched(reader.said()):
                clip = row.clip
                has_its_times = clip.start is not None or "start" not in layout.fields
                if match and has_its_times and (clip.text or clip.speaker or clip.label or row.withdrawn):
                    is_table = row.key and not layout.audio and layout.rank is None and not layout.words
                    return [] if is_table and self._skips_tables and not file.is_named else [Proposal(layout)]
                keys.add(row.key)
        has_other_name = file.namesake and len(keys) == 1  # for its own recording
        if has_other_name and layout.format == "lines" and "audio" in layout.fields:
            return [Proposal(replace(layout, fields={k: v for k, v in layout.fields.items() if k != "audio"}))]
        return [Proposal(layout)] if file.extension == "stm" else None

    def late_proposals(self) -> Iterator[tuple[CorpusFile, Proposal]]:
        """What can be judged only when all the other files have been read."""
        tables = self._tables
        yield from account_for_unmatched(tables.unmatched, tables.used_fields, tables.questions, self._context)
        self._find_stray_texts()

    @property
    def questions(self) -> list[Question]:
        return self._tables.questions

    def ask(self, questions: list[Question]) -> None:
        """Raise the first question that matters."""
        for question in filter(self.matters, questions):
            if question.stops:
                raise UsageError(f"{question.message}\n{SEE_LAYOUT}")
            self._context.findings.note(question.message.replace("\n", " Its text is not used. ") + f". {SEE_LAYOUT}")

    def matters(self, question: Question) -> bool:
        claims = self._context.findings.claims
        audio = question.audio
        return audio is None or not all(any(claim.clip.text for claim in claims.find(one)) for one in audio)

    def _find_stray_texts(self) -> None:
        """A .txt file is a sidecar that has lost its audio if others at its depth are sidecars."""
        findings, index = self._context.findings, self._context.index
        depths = {depth for how, uses in findings.uses.items() if how.startswith(".txt") for depth in uses.depths}
        for file in findings.unread:
            stem, extension = split_extension(name_of(file))
            if extension != "txt" or _REMARKS.fullmatch(stem) or holds_no_transcripts(file):
                continue
            if file.count("/") in depths or index.find_excluded(stem, folder_of(file)):
                findings.strays.append(file)

    def check_settings_were_used(self) -> None:
        for role in SETTABLE_ROLES:
            wanted = getattr(self._context.settings, f"{role}_column")
            if wanted is not None and role not in self._tables.chosen_roles:
                uses = self._context.findings.uses
                tables = some([f"{used.first_files[0]} ({how})" for how, used in uses.items()]) or "none"
                raise UsageError(
                    f"no table that names the audio has the column {wanted!r} of transcripts.{role}_column. "
                    f"Give a name from its header, or a number from 1. Tables found: {tables}.\n{SEE_LAYOUT}"
                )
