"""Say what was read and how, and account for the files and settings that were of no use."""

from collections import Counter

from dataprep.corpus.context import Context
from dataprep.corpus.discover import Listing
from dataprep.corpus.paths import extension_of, folder_of, name_of, split_extension
from dataprep.corpus.readers.claims import GUESS
from dataprep.corpus.records import Findings
from dataprep.corpus.text.evidence import read_as_speech
from dataprep.errors import UsageError
from dataprep.files import StrPath
from dataprep.sources.archives.kinds import is_archive
from dataprep.wording import count, some

_EXAMPLE_CHARACTERS = 50
_MOST_EXAMPLES = 3


def describe_uses(findings: Findings, is_stated: bool) -> list[str]:
    """A line for each way in which transcripts were read."""
    lines = []
    for how, uses in findings.uses.items():
        are_sidecars = how.startswith(".")
        if are_sidecars or uses.files > len(uses.first_files):
            where = f"{count(uses.files, 'file')} like {uses.first_files[0]}"
        else:
            where = ", ".join(dict.fromkeys(uses.first_files))
        outcome = f"{uses.matched:,} of {uses.entries:,} matched" if uses.entries else "nothing to take"
        line = f"{where} ({how.removesuffix(GUESS)}): {outcome}"
        if lost := sum(findings.unused[file] for file in set(uses.weak_files)):
            line += f", but not used for {count(lost, 'recording')} of which the corpus says more"
        # Same-name files hold classes too, such as "door slam", which only sentences cannot be.
        is_bare = how.startswith((".txt", ".lab", ".trn")) and not is_stated
        if uses.examples and (how.endswith(GUESS) or (is_bare and not read_as_speech(uses.examples))):
            line += f". The text is a guess, such as {_shortened(uses.examples[0])!r}; see `dataprep layout DATA`"
        lines.append(line)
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
    if misnamed := listing.misnamed_audio():
        return UsageError(f"{data} holds no audio files with a header and a usual extension. {_bare_samples(misnamed)}")
    if unread := describe_unread(listing, list(listing.texts)):
        mounted = ", and that the audio's disk is mounted" if listing.texts else ""
        return UsageError(f"{data} holds no audio files, only {unread}. Check the path{mounted}.")
    return UsageError(f"{data} holds no audio files. Check the path, and that its disk is mounted.")


def _bare_samples(examples: list[str]) -> str:
    return f"If files like {some(examples)} hold bare samples, state their rate and type: see `dataprep layout DATA`."


def reject_strays(context: Context) -> None:
    for file in dict.fromkeys(context.findings.strays):
        if file not in context.findings.followed:
            stem, folder = split_extension(file)[0], folder_of(file)
            detail = f"there is no audio with its name in {folder or 'its folder'} or a folder like it"
            context.reject_missing(file, name_of(stem), folder, named_by=file, detail=detail, id=stem)


def unread_texts(findings: Findings) -> list[str]:
    mentioned = findings.followed.union(findings.strays)
    return [file for file in findings.unread if file not in mentioned]


def describe_unread(listing: Listing, texts: list[str]) -> str:
    """How many there are of each kind, with examples."""
    counts = Counter(map(extension_of, texts)) + listing.other_counts
    examples = {extension: [entry.name] for extension, entry in listing.others.items()}
    for file in texts:
        if len(names := examples.setdefault(extension_of(file), [])) < _MOST_EXAMPLES:
            names.append(file)
    kinds = []
    for extension, number in sorted(counts.items()):
        kind = count(number, f".{extension} file" if extension else "other file")
        more = ", …" if number > len(examples[extension]) else ""
        kinds.append(f"{kind} ({', '.join(examples[extension])}{more})")
    return ", ".join(kinds)


def note_unread_files(context: Context) -> None:
    listing, findings = context.listing, context.findings
    if listing.datasets:
        findings.note(f"Prepared datasets among the recordings were passed over: {some(sorted(listing.datasets))}.")
    unopened = sorted(archive.name for archive in listing.archives)
    if readable := [name for name in unopened if is_archive(name)]:
        findings.note(f"Archives are not opened: {some(readable)}. To open them, add --set corpus.archives=true.")
    if unreadable := [name for name in unopened if not is_archive(name)]:
        findings.note(f"Archives other than tar and zip are not opened: {some(unreadable)}. Unpack them to use them.")
    if unread := describe_unread(listing, unread_texts(findings)):
        findings.note(f"Not read: {unread}. To have any of them read, see `dataprep layout DATA`.")
    if misnamed := listing.misnamed_audio():
        findings.note(f"Audio needs a header and a usual extension. {_bare_samples(misnamed)}")
