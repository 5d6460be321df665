"""Give each member a name of its own that stays inside its archive, and follow the links among them."""

import posixpath
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from dataprep.sources.archives.base import MAX_FOLDERS, MAX_NAME_BYTES, Contents, Member, Problem
from dataprep.spill.hashes import hash_texts, repeated
from dataprep.spill.records import RecordFile
from dataprep.wording import some

_MOST_LINKS = 8


def settle_names(contents: Contents, is_audio: Callable[[str], bool]) -> Iterable[Member]:
    """The members under their final names. Only links and repeated names need them all in memory."""
    members: Iterable[Member] = RecordFile(Member, _with_safe_names(contents))
    if any(member.link is not None for member in members):
        members = _follow_links(members, contents)
    if len(repeated(hash_texts(member.name for member in members))):
        members = _number_repeats(list(members), contents, is_audio)
    for problem in contents.problems:
        problem.name = "/".join(inside(problem.name)[-MAX_NAME_BYTES:].lstrip("/").split("/")[-MAX_FOLDERS:])
    return members


def inside(name: str) -> str:
    """Without a leading slash or any `..`, as tar itself unpacks it."""
    return "/".join(part for part in name.split("/") if part not in ("", ".", ".."))


def _with_safe_names(contents: Contents) -> Iterator[Member]:
    for member in contents.members():
        member.name = inside(member.name) or "unnamed"
        if len(member.name.encode()) > MAX_NAME_BYTES or member.name.count("/") > MAX_FOLDERS:
            limit = f"{MAX_NAME_BYTES:,} bytes or {MAX_FOLDERS} folders"
            contents.refuse(member.name, f"its name is over the limit of {limit}; shorten it")
        else:
            yield member


def _follow_links(listed: Iterable[Member], contents: Contents) -> list[Member]:
    """A link becomes a second name for its target's bytes. One that leaves the archive is never followed."""
    # tar stores a file that it is given twice as a link to itself.
    members = [member for member in listed if member.link is None or inside(member.link) != member.name]
    by_name = {member.name: member for member in members}
    folders = {folder for name in by_name for folder in _folders_of(name)}
    followed = []
    earlier: dict[str, Member] = {}  # a hard link is to what its name held then, though another may follow
    for member in members:
        linked = earlier.get(inside(member.link or "")) if member.is_hard_link else None
        target = _target_of(linked or member, by_name)
        earlier[member.name] = target or member
        if target is member:
            followed.append(member)
        elif target is not None:
            followed.append(replace(target, name=member.name))
        elif posixpath.normpath(member.link or "") not in folders:  # a folder's files count under their real names
            detail = f"it is a link to {member.link}, which is not in the archive; make the archive with tar -h"
            contents.problems.append(Problem(member.name, detail, is_archive_fault=False))
    return followed


def _target_of(member: Member, by_name: dict[str, Member]) -> Member | None:
    for _ in range(_MOST_LINKS):
        if member.link is None:
            return member
        target = by_name.get(posixpath.normpath(member.link))
        if target is None:
            return None
        member = target
    return None


def _folders_of(name: str) -> list[str]:
    return [".", *(name[:end] for end, character in enumerate(name) if character == "/")]


def _number_repeats(members: list[Member], contents: Contents, is_audio: Callable[[str], bool]) -> list[Member]:
    """The last member of a name keeps it, as it would on disk. The one before becomes a~2.wav, and so on.

    An earlier transcript stays only beside earlier audio. Otherwise the later one has replaced it.
    """
    taken = {member.name for member in members}
    if len(taken) == len(members):
        return members
    numbers: Counter[str] = Counter()
    earlier = []
    for member in reversed(members):
        name = member.name
        numbers[name] += 1
        if numbers[name] == 1:
            continue
        stem, extension = posixpath.splitext(name)
        while f"{stem}~{numbers[name]}{extension}" in taken:
            numbers[name] += 1
        member.name = f"{stem}~{numbers[name]}{extension}"
        taken.add(member.name)
        earlier.append(member)
    audio_stems = {posixpath.splitext(member.name)[0] for member in earlier if is_audio(member.name)}
    transcripts = (member for member in earlier if member.copy is not None)
    replaced = {member.name for member in transcripts if posixpath.splitext(member.name)[0] not in audio_stems}
    shared = sorted(name for name, number in numbers.items() if number > 1)
    contents.notes.append(
        f"several members have the name {some(shared)}. The last one keeps it. Earlier audio is numbered, "
        "as in a~2.wav, and an earlier transcript is used only for that audio."
    )
    return [member for member in members if member.name not in replaced]
