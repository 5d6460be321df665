"""Settle what several transcripts claim about one audio file. Each field comes from the best one that has it."""

from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from dataprep.corpus.records import Claim, PlannedClip, Remarks, Trust
from dataprep.corpus.resolve.texts import gathered_texts, has_text_in_a_list
from dataprep.corpus.resolve.turns import Turns
from dataprep.corpus.splits import COMMON_VOICE_LEFTOVERS
from dataprep.corpus.text.evidence import unspaced_letters
from dataprep.text.languages import parse_language
from dataprep.text.normalize import normalize_text

_NO_CHANNEL = -1
_WEAK_SPLITS = (None, *COMMON_VOICE_LEFTOVERS)
_ADVICE_ON_REPEATS = (
    "A table gives some clips several texts. To keep them all, as captions, save what `dataprep layout DATA` prints, "
    'add the line texts.captions = { column = "THEIR COLUMN", list = true }, and pass the file to --layout.'
)
_standing_and_content = attrgetter("trust", "distance", "channel", "doubt", "clip.text", "clip.start", "clip.channel")


class _Place(Struct, frozen=True, order=True, gc=False):
    """Claims on the same place become one clip."""

    picked_channel: int
    start: float
    end: float
    channel: int
    voice: int = 0  # counts the speakers to whom one file gives the very same times


def settle(
    audio: str, claims: list[Claim], remarks: Remarks, language: str | None
) -> dict[int | None, list[PlannedClip]]:
    """The file's clips in order of time, for each channel that a wav.scp picks, or under None.

    `language` picks among subtitles in several languages.
    """
    if not claims:
        return {None: [PlannedClip()]}
    if len(claims) == 1:
        return {claims[0].channel: [_flagged(claims[0], remarks)]}
    if _repeat_one_text(claims):
        claims.sort(key=_split_rank)
        return {claims[0].channel: [_merge(audio, claims, remarks)]}
    if len({claim.origin for claim in claims}) > 1 or any(claim.clip.start is None for claim in claims):
        claims = _best_first(claims, language)
    best = claims[0]
    places: dict[_Place, list[Claim]] = {}
    displaced: dict[str, list[Claim]] = {}
    for claim in claims:
        if _go_together(best, claim):
            places.setdefault(_place(claim, places), []).append(claim)
        else:
            displaced.setdefault(claim.origin, []).append(claim)
    kept = [places[place] for place in sorted(places)]
    clips = [_merge(audio, rivals, remarks) for rivals in kept]
    for origin, others in displaced.items():
        if others[0].trust == Trust.WORDS or (others[0].trust == Trust.TURNS and all(clip.speaker for clip in clips)):
            remarks.unused[origin] += 1
        if any(claim.clip.texts for claim in others):
            detail = f"the further texts of {origin} were left out, since the clips are those of {best.origin}"
            remarks.reject(audio, "conflicting_transcript", detail)
        _report_displaced(audio, others, best, clips, remarks, language)
        clips = _with_facts_from(clips, [claim.clip for claim in others])
    by_channel: dict[int | None, list[PlannedClip]] = {}
    for rivals, clip in zip(kept, clips, strict=True):
        by_channel.setdefault(rivals[0].channel, []).append(clip)
    return by_channel


def _repeat_one_text(claims: list[Claim]) -> bool:
    """Whether tables of equal standing give the whole recording the same text, as Common Voice's do."""
    are_alike = len(set(map(_standing_and_content, claims))) == 1
    return are_alike and claims[0].clip.start is None and claims[0].trust == Trust.TABLE


def _flagged(claim: Claim, remarks: Remarks) -> PlannedClip:
    clip = claim.clip
    if claim.doubt is None or clip.text is None:
        return clip
    remarks.doubt(claim.origin, claim.doubt, clip.text, kept=True)
    return clip.warned("suspect_transcript")


def _best_first(claims: list[Claim], language: str | None) -> list[Claim]:
    """Sorting is stable, so each sort only leaves ties to the one above it."""
    believed = {claim.origin for claim in claims if claim.clip.text and not claim.doubt}
    firm = {claim.origin for claim in claims if claim.origin in believed and claim.trust < Trust.WORDS}
    claims.sort(key=_split_rank)
    claims.sort(key=lambda claim: (claim.trust, claim.distance))
    claims.sort(key=lambda claim: _language_rank(claim, language))
    claims.sort(key=lambda claim: claim.clip.text is None)
    claims.sort(key=lambda claim: claim.clip.start is None)  # timed text before the whole recording's
    claims.sort(key=lambda claim: claim.origin not in firm and _has_weak_text(claim))
    claims.sort(key=lambda claim: claim.trust != Trust.NAMED)
    return claims


def _has_weak_text(claim: Claim) -> bool:
    """Segments that have only labels must not displace a transcript either."""
    has_only_a_label = claim.clip.text is None and claim.clip.label is not None
    return claim.doubt is not None or claim.trust >= Trust.WORDS or has_only_a_label


def _split_rank(claim: Claim) -> int:
    """Common Voice lists a clip in train, dev or test, and again in validated."""
    if claim.clip.split not in COMMON_VOICE_LEFTOVERS:
        return 0
    return 1 if claim.clip.split == "validated" else 2


def _language_rank(claim: Claim, wanted: str | None) -> int:
    """Subtitles in the wanted language come first, and those that say they are in another come last."""
    if wanted is None or claim.trust != Trust.SUBTITLES or claim.clip.language is None:
        return 2
    own, other = parse_language(claim.clip.language), parse_language(wanted)
    if own == other:
        return 0
    return 1 if own.code == other.code else 3


def _place(claim: Claim, places: dict[_Place, list[Claim]]) -> _Place:
    clip = claim.clip
    picked = _NO_CHANNEL if claim.channel is None else claim.channel
    channel = _NO_CHANNEL if clip.channel is None else clip.channel
    if clip.start is None:
        return _Place(picked, start=0.0, end=0.0, channel=channel)
    place = _Place(picked, clip.start, clip.end or 0.0, channel)
    while place in places and _are_two_voices(places[place][0], claim):
        place = replace(place, voice=place.voice + 1)
    return place


def _are_two_voices(first: Claim, second: Claim) -> bool:
    speakers = {first.clip.speaker, second.clip.speaker} - {None}
    return first.origin == second.origin and len(speakers) == 2


def _go_together(best: Claim, other: Claim) -> bool:
    """Tables may share a recording's segments among them, but two subtitle files each cover all of it."""
    if (best.clip.start is None) != (other.clip.start is None):
        return False
    if other.origin == best.origin:
        return True
    if (best.clip.channel is None) != (other.clip.channel is None):
        return False
    if best.clip.start is None:
        return True
    trusts = {best.trust, other.trust}
    return trusts == {Trust.NAMED} or trusts <= {Trust.TABLE, Trust.GUESS}


def _same_words(first: str, second: str) -> bool:
    """In scripts without spaces, one transcript may mark the words that another does not."""
    if first == second:
        return True
    space = "" if unspaced_letters(first) else " "
    return space.join(normalize_text(first).split()) == space.join(normalize_text(second).split())


def _report_displaced(
    audio: str, others: list[Claim], best: Claim, clips: list[PlannedClip], remarks: Remarks, language: str | None
) -> None:
    """A transcript that lost is a conflict if it has other words, and was meant to have the same."""
    with_text = [claim for claim in others if claim.clip.text]
    if all(map(_has_weak_text, with_text)):
        for claim in with_text:
            if claim.doubt:
                remarks.doubt(claim.origin, claim.doubt, claim.clip.text or "", kept=False)
        return
    other = with_text[0]
    if _language_rank(best, language) < _language_rank(other, language) - 1 and other.clip.language:
        return
    if _same_words(" ".join(clip.text or "" for clip in clips), " ".join(claim.clip.text or "" for claim in with_text)):
        return
    detail = f"{other.origin} differs from {best.origin}, which was used"
    if best.trust == other.trust == Trust.SUBTITLES and other.clip.language not in (None, best.clip.language):
        detail += f"; to use it instead, --set text.language={other.clip.language}"
    remarks.reject(audio, "conflicting_transcript", detail)


def _with_facts_from(clips: list[PlannedClip], others: list[PlannedClip]) -> list[PlannedClip]:
    """A transcript whose text lost may still know the split and the speakers."""
    first = min(others, key=lambda other: other.start or 0)
    are_timed = first.start is not None
    agreed = PlannedClip(
        speaker=first.speaker if all(other.speaker == first.speaker for other in others) else None,
        split=first.split if all(other.split == first.split for other in others) else None,
        label=None if are_timed else first.label,
        language=first.language if first.text is None or not are_timed else None,  # it may be a translation
        extra=None if are_timed else first.extra,
    )
    turns = Turns(others)
    return [_filled_from(_filled_by_time(clip, turns), agreed) for clip in clips]


def _filled_by_time(clip: PlannedClip, turns: Turns) -> PlannedClip:
    if clip.start is None or clip.end is None:
        return clip
    speaker, is_mixed = turns.speaker(clip.start, clip.end)
    around = turns.at((clip.start + clip.end) / 2) or PlannedClip()
    if is_mixed and not clip.speaker and clip.channel is None:
        clip = clip.warned("overlapping_speech")
    if (around.start, around.end, around.clock) == (clip.start, clip.end, "samples"):
        clip = replace(clip, clock="samples")  # a recogniser wrote these subtitles too
    return _filled_from(clip, PlannedClip(speaker=speaker, split=around.split))


def _merge(audio: str, claims: list[Claim], remarks: Remarks) -> PlannedClip:
    """The first claim's clip, with what it lacks taken from the others."""
    best = claims[0]
    if len(claims) == 1:
        return _flagged(best, remarks)
    if best.clip.text is None or best.doubt:
        best = min(claims, key=lambda claim: (claim.clip.text is None, claim.doubt is not None))
    clip = replace(_flagged(best, remarks), texts=gathered_texts(audio, claims, remarks))
    for claim in claims:
        if claim is best:
            continue
        other = claim.clip
        if clip.text and other.text and not _same_words(clip.text, other.text) and not has_text_in_a_list(claim):
            if claim.doubt and claim.trust != Trust.GUESS:
                remarks.doubt(claim.origin, claim.doubt, other.text, kept=False)
            elif claim.trust == Trust.GUESS and (best.trust != Trust.GUESS or claim.doubt):
                other = replace(other, id="", extra={"other_text": other.text})
            else:
                detail = f"{claim.origin} has {other.text!r}, but {clip.text!r} from {best.origin} was used"
                remarks.reject(audio, "conflicting_transcript", detail, id=other.id)
                clip = replace(clip, warnings=tuple(sorted({*clip.warnings, "conflicting_transcripts"})))
                if claim.origin == best.origin and claim.trust in (Trust.NAMED, Trust.TABLE):
                    remarks.note(_ADVICE_ON_REPEATS)
        if clip.split != other.split and clip.split not in _WEAK_SPLITS and other.split not in _WEAK_SPLITS:
            remarks.note(
                f"{best.origin} and {claim.origin} put the same clips in different splits; the first was followed."
            )
        clip = _filled_from(clip, other)
    return clip


def _filled_from(clip: PlannedClip, other: PlannedClip) -> PlannedClip:
    yields = not clip.split or (clip.split in _WEAK_SPLITS and other.split not in _WEAK_SPLITS)
    return replace(
        clip,
        id=clip.id or other.id,
        speaker=clip.speaker or other.speaker,
        split=(yields and other.split) or clip.split,
        language=clip.language or other.language,
        label=clip.label or other.label,
        extra=(other.extra or {}) | (clip.extra or {}) or None,
    )
