"""Say what was read and how, and account for the files and settings that were of no use."""

import re

from dataprep.corpus.context import Context
from dataprep.corpus.detect import known as layouts
from dataprep.corpus.detect.sidecars import ONLY_SIDECARS
from dataprep.corpus.detect.tables.roles import SETTABLE_ROLES
from dataprep.corpus.discover import Listing
from dataprep.corpus.paths import folder_of, name_of, split_extension
from dataprep.corpus.records import Findings
from dataprep.errors import UsageError
from dataprep.files import StrPath
from dataprep.sources.archives.kinds import is_archive
from dataprep.wording import count, some

_REMARKS = re.compile(r"notes?|info|about|log|description", re.IGNORECASE)
_UNREAD_FORMATS = "cha ctm dfxp doc docx json3 lrc md nlp odt pdf rtf smi srv3 sub trs ttml xml yaml yml".split()
_EXAMPLE_CHARACTERS = 50


def describe_uses(findings: Findings) -> list[str]:
    """A line for each way in which transcripts were read."""
    lines = []
    for how, uses in findings.uses.items():
        are_sidecars = how.startswith(".")
        if are_sidecars or uses.files > len(uses.first_files):
            where = f"{count(uses.files, 'file')} like {uses.first_files[0]}"
        else:
            where = ", ".join(uses.first_files)
        lines.append(f"{where} ({how}): {uses.matched:,} of {uses.entries:,} matched")
    return lines


def describe_doubts(findings: Findings) -> list[str]:
    """A line for each cause for which text was doubted."""
    lines = []
    for (looks_like, kept), doubted in findings.doubts.items():
        example = " ".join(doubted.example[:200].split())
        example = f", such as {_shortened(example)!r}" if example else ""
        outcome = "It is marked suspect_transcript." if kept else "It is not used."
        lines.append(f"Text in {some(list(doubted.files))} looks like {looks_like}{example}. {outcome}")
    return lines


def _shortened(text: str) -> str:
    return text if len(text) <= _EXAMPLE_CHARACTERS else text[:_EXAMPLE_CHARACTERS] + "…"


def no_audio(data: StrPath, listing: Listing) -> UsageError:
    if listing.rejections:
        first = listing.rejections[0]
        return UsageError(f"{data} holds no audio that can be read. {first.source}: {first.detail}.")
    if listing.datasets:
        dataset = listing.datasets[0]
        return UsageError(
            f"{data} holds no audio files but those of the prepared dataset {dataset}. Name that as DATA."
        )
    if listing.excluded:
        return UsageError(f"{data} holds no audio files but those that corpus.exclude leaves out. Check its patterns.")
    if listing.archives:
        archive = listing.archives[0].name
        remedy = "Open them with --set corpus.archives=true" if is_archive(archive) else "Unpack them first"
        return UsageError(f"{data} holds no audio files, only archives such as {archive}. {remedy}.")
    return UsageError(f"{data} holds no audio files. Check the path, and that its disk is mounted.")


def account_for_strays(strays: list[str], context: Context) -> None:
    """Reject the sidecars whose audio is missing. A .txt file is a sidecar if others at its depth are."""
    findings = context.findings
    depths = {depth for how, uses in findings.uses.items() if how.startswith(".txt") for depth in uses.depths}
    passed_over = []
    for file in strays:
        if file in findings.followed:
            continue
        stem, extension = split_extension(file)
        is_remark = _REMARKS.fullmatch(name_of(stem)) or layouts.holds_no_transcripts(file)
        is_like_others = extension == "txt" and file.count("/") in depths and not is_remark
        has_lost_audio = extension == "txt" and context.index.find_excluded(name_of(stem), folder_of(file))
        if extension in ONLY_SIDECARS or is_like_others or has_lost_audio:
            detail = f"there is no audio with its name in {folder_of(file) or 'its folder'} or a folder like it"
            context.reject_missing(file, name_of(stem), folder_of(file), named_by=file, detail=detail, id=stem)
        else:
            passed_over.append(file)
    if passed_over:
        findings.note(f"These files name none of the audio, and were passed over: {some(passed_over)}.")


def check_settings_were_used(context: Context) -> None:
    findings = context.findings
    for role in SETTABLE_ROLES:
        wanted = getattr(context.settings, f"{role}_column")
        if wanted is not None and role not in findings.chosen_roles:
            tables = some([f"{uses.first_files[0]} ({how})" for how, uses in findings.uses.items()]) or "none"
            raise UsageError(
                f"no table that names the audio has the column {wanted!r} of transcripts.{role}_column. "
                f"Give a name from its header, or a number from 1. Tables found: {tables}."
            )


def note_unread_files(context: Context) -> None:
    listing, findings = context.listing, context.findings
    if listing.datasets:
        findings.note(f"Prepared datasets among the recordings were passed over: {some(sorted(listing.datasets))}.")
    unopened = sorted(archive.name for archive in listing.archives)
    if readable := [name for name in unopened if is_archive(name)]:
        findings.note(f"Archives are not opened: {some(readable)}. To open them, add --set corpus.archives=true.")
    if unreadable := [name for name in unopened if not is_archive(name)]:
        findings.note(f"Archives other than tar and zip are not opened: {some(unreadable)}. Unpack them to use them.")
    if misnamed := listing.misnamed_audio():
        findings.note(f"Files like {some(misnamed)} were passed over: audio needs a header and a usual extension.")
    documents = [
        entry.name
        for extension, entry in sorted(listing.others.items())
        if extension in _UNREAD_FORMATS and not layouts.holds_no_transcripts(entry.name)
    ]
    if not documents:
        return
    if sum(1 for _ in findings.transcribed()) < len(listing.audio):
        findings.note(
            f"Files like {some(documents)} are not read. If they are transcripts, save them as CSV, SRT or text."
        )
