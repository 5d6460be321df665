"""Transcripts with one file for each recording: beside it, or in a folder that mirrors the audio's."""

import re
from collections import Counter
from collections.abc import Iterable

from dataprep.corpus import layouts
from dataprep.corpus.discover import split_extension, without_audio_extension
from dataprep.corpus.encoding import Text
from dataprep.corpus.index import AudioIndex, fold, folder_of, name_of, scopes, shared_ending, within
from dataprep.corpus.names import parse_seconds
from dataprep.corpus.records import Claim, Clip, Findings, Trust, UnreadableTranscript
from dataprep.corpus.subtitles import Cue, parse_subtitles
from dataprep.corpus.tables import one_line

SUBTITLES = ("srt", "vtt")
EXTENSIONS = ("txt", "lab", "trn", *SUBTITLES)
_QUALIFIER = re.compile(r"(.+)\.(normalized|original|[a-z]{2,3}(?:[-_][A-Za-z]{2,4})?)")
_TIMED_LINE = re.compile(r"(\d+(?:[.,]\d+)?)([ \t]+)(\d+(?:[.,]\d+)?)[ \t]+(.*)")


def _readings(source: str) -> list[tuple[str, str]]:
    """The audio paths that a sidecar's name may stand for, each with the qualifier that follows it."""
    stem, extension = split_extension(source)
    readings = [(stem, "")]
    qualified = _QUALIFIER.fullmatch(stem) if "." in name_of(stem) else None
    if qualified and without_audio_extension(stem) == stem and (extension in SUBTITLES or len(qualified[2]) > 7):
        readings.append((qualified[1], qualified[2]))
    return readings


def audio_beside(source: str, index: AudioIndex) -> tuple[list[str], str]:
    for stem, qualifier in _readings(source):
        if found := [stem] if stem in index.listing.audio else index.beside(stem):
            return found, qualifier
    return [], ""


def audio_in_mirror(source: str, index: AudioIndex, namesakes: Counter[str]) -> tuple[list[str], str]:
    """txt/ana/1.txt serves wav/ana/1.wav, but never wav/bo/1.wav."""
    for stem, qualifier in _readings(source):
        names = layouts.sidecar_names(name_of(stem))
        found = [audio for name in names for audio in _mirrored(folder_of(stem), name, index, namesakes)]
        if found:
            return found, qualifier
    return [], ""


def _mirrored(folder: str, name: str, index: AudioIndex, namesakes: Counter[str]) -> list[str]:
    named = index.by_name.get(fold(name), [])
    alone = len(set(map(folder_of, named[:9]))) == 1 and namesakes[fold(name)] <= 1
    if len(named) > 8:
        named = index.by_folder_and_name.get(f"{name_of(fold(folder[:-1] + '/')[:-1])}/{fold(name)}", named)
    for scope in scopes(folder):
        own = fold(folder[len(scope) :]).split("/")[:-1]
        if own and fold(f"{scope}{own[0]}/") in index.folders and not alone:
            break  # this branch has audio of its own, so the file is missing from it
        fits = {}
        for audio in within(named, scope):
            theirs = fold(folder_of(audio[len(scope) :])).split("/")[:-1]
            shared = shared_ending(own, theirs)
            is_mirror = len(own) - shared <= 1 and len(theirs) - shared <= 1
            # A name such as 001 is no evidence by itself; p225_001 is.
            if is_mirror or (alone and (len(own) - shared <= 1 or len(name) >= 8)):
                fits[audio] = shared
        if fits:
            best = [audio for audio in fits if fits[audio] == max(fits.values())]
            same_branch = own and fold(f"{scope}{own[0]}/") in index.folders
            return (
                []
                if (same_branch and len(name) < 8) or (len(set(map(folder_of, best))) > 1 and not fits[best[0]])
                else best
            )
    return []


def count_names(sources: Iterable[str]) -> Counter[str]:
    return Counter(fold(split_extension(name_of(source))[0]) for source in sources)


def claim_sidecar(source: str, text: Text, audio: list[str], qualifier: str, findings: Findings, distance: int) -> None:
    extension = split_extension(source)[1]
    cues = parse_subtitles(text.content) if extension in SUBTITLES else _parse_plain(text.content, extension)
    if extension in SUBTITLES and not cues and "-->" not in text.content and text.content.strip() not in ("", "WEBVTT"):
        raise UnreadableTranscript("it has no lines such as 00:00:01,000 --> 00:00:02,000; export it again")
    trust = Trust.SUBTITLES if extension in SUBTITLES else Trust.GUESSED if qualifier == "original" else Trust.SIDECAR
    language = qualifier if extension in SUBTITLES and qualifier else None
    matched = 0
    for cue in cues:
        is_timed = extension in SUBTITLES or cue.start is not None
        if is_timed and (cue.start is None or cue.end is None or cue.end <= cue.start):
            detail = f"in {source}, the times of {cue.text!r} cannot be read or are out of order; correct them"
            findings.reject(without_audio_extension(audio[0]), audio[0], "bad_span", detail)
            continue
        matched += 1
        warnings = () if cue.text.isascii() else text.warnings
        clip = Clip("", cue.start, cue.end, cue.text, cue.speaker, language=language, warnings=warnings)
        for name in audio:
            findings.claim(name, Claim(clip, source, trust, distance))
    findings.use(f".{extension} with the audio's name", source, matched, len(cues))


def _parse_plain(content: str, extension: str) -> list[Cue]:
    lines = [line.strip() for line in content.splitlines() if line.strip()]
    timed = [found for line in lines if (found := _TIMED_LINE.fullmatch(line))]
    if timed and len(timed) == len(lines):
        if all(found[2] == "\t" and not found[1].isdigit() for found in timed):  # Audacity's labels
            return [Cue(parse_seconds(found[1]), parse_seconds(found[3]), found[4]) for found in timed]
        # TIMIT and HTK put sample counts before the words. "0 1 2 go" is just speech.
        if (
            timed[-1][3].isdigit()
            and len(timed[-1][3]) >= 4
            and (timed[0][1] == "0" or (extension == "lab" and lines[1:]))
        ):
            lines = [found[4] for found in timed]
    return [Cue(None, None, one_line("\n".join(lines)))] if lines else []
