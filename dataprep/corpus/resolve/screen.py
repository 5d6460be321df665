"""Put every text through the same steps: remove annotation, and test whether what is left looks like speech."""

from msgspec.structs import replace

from dataprep.corpus.records import Claim, Doubt, Findings, PlannedClip, Remarks, Trust
from dataprep.corpus.text.annotation import one_line, without_annotation
from dataprep.corpus.text.evidence import CLASS_NAMES, are_class_names, doubt_about, is_plain_sentence
from dataprep.corpus.text.files import ALWAYS_ALLOWED, most_characters, too_much_text
from dataprep.sources.entries import Entry

_FASTEST_SPEECH = 45  # characters a second; an auctioneer reaches about 30
_SHORTEST_CRAMMED = 60  # characters; a short cue's times are too rough to judge


def screen(claim: Claim, audio: Entry, remarks: Remarks, keep_lines: bool) -> Claim:
    """The claim with its finished text, and with the doubt about it, if there is any."""
    clip = claim.clip
    if clip.text is None:
        return claim
    if len(clip.text) > ALWAYS_ALLOWED and len(clip.text) > most_characters(audio.size, keep_lines):
        remarks.reject(audio.name, "text_too_long", too_much_text(claim.origin, len(clip.text), audio))
        return replace(claim, clip=replace(clip, text=None))
    is_crammed = clip.start is not None and _is_crammed(clip.text, clip)
    if not is_crammed and claim.doubt is None and is_plain_sentence(clip.text):
        return claim
    text, speaker = without_annotation(clip.text) if claim.is_annotated else (clip.text, None)
    is_script = keep_lines and clip.start is None
    doubt = claim.doubt or (doubt_about(text, is_script) if claim.screen else None)
    if claim.screen == "except classes" and doubt == CLASS_NAMES:
        doubt = None
    if claim.screen and not doubt and _is_crammed(text, clip):
        doubt = Doubt("more than can be said in its time")
    if doubt and doubt.is_certain and claim.trust == Trust.SIDECAR and clip.start is None:
        remarks.doubt(claim.origin, doubt, text, kept=False)
        text, doubt = "", None
    if not is_script:
        text = one_line(text)
    if text == clip.text and doubt == claim.doubt:
        return claim
    return replace(claim, clip=replace(clip, text=text or None, speaker=clip.speaker or speaker), doubt=doubt)


def _is_crammed(text: str, clip: PlannedClip) -> bool:
    if clip.start is None or clip.end is None:
        return False
    return len(text) > max(_SHORTEST_CRAMMED, (clip.end - clip.start) * _FASTEST_SPEECH)


def sidecars_name_classes(findings: Findings) -> bool:
    """One file that says `sad` may be a transcript. If the others say `happy` and `angry`, none of them is."""
    if Trust.SIDECAR not in findings.trusts:
        return False
    claims = (claim for _, claim in findings.claims.items_as_added())
    return are_class_names(claim.clip.text for claim in claims if claim.trust == Trust.SIDECAR and claim.clip.text)
