"""ELAN's own files. Its tab-separated exports are read as labels."""

import re
from xml.etree import ElementTree

from dataprep.corpus.detect.tiers import Tier, choose_tiers
from dataprep.corpus.readers.timed.cues import TimedText
from dataprep.corpus.records import UnreadableTranscript
from dataprep.corpus.times import parse_seconds

Span = tuple[float | None, float | None]

_DEEPEST_TIER = 10


def parse_eaf(content: str) -> TimedText:
    if "<!ENTITY" in content:  # they can make a small file huge, and ELAN writes none
        raise UnreadableTranscript("it defines XML entities; save it again with ELAN")
    try:
        document = ElementTree.fromstring(re.sub(r"^\s*<\?xml[^>]*>", "", content))
    except ElementTree.ParseError as error:
        raise UnreadableTranscript(f"it is not valid XML: {error}; save it again with ELAN") from None
    spans = _spans(document)
    lines = _line_of_each_annotation(content)
    tiers = []
    for element in document.iter("TIER"):
        tier = Tier(element.get("TIER_ID", ""), element.get("PARTICIPANT"))
        annotations = element.findall("ANNOTATION/*")
        times = [spans.get(annotation.get("ANNOTATION_ID", ""), (None, None)) for annotation in annotations]
        if element.get("PARENT_REF") and len(set(times)) < len(times):
            continue  # it divides its parent's annotations into words or morphemes
        for annotation, (start, end) in zip(annotations, times, strict=True):
            line = lines.get(annotation.get("ANNOTATION_ID", ""), 1)
            tier.timed.add(start, end, annotation.findtext("ANNOTATION_VALUE", ""), line=line)
        tiers.append(tier)
    return choose_tiers(tiers)


def _spans(document: ElementTree.Element) -> dict[str, Span]:
    """The times of each annotation. One that refers to another has that one's."""
    media = document.find("HEADER/MEDIA_DESCRIPTOR")
    origin = 0.0 if media is None else parse_seconds(media.get("TIME_ORIGIN", ""), unit=1e-3) or 0.0
    slots: dict[str | None, float] = {}
    for slot in document.iter("TIME_SLOT"):
        if (seconds := parse_seconds(slot.get("TIME_VALUE", ""), unit=1e-3)) is not None:
            slots[slot.get("TIME_SLOT_ID")] = round(origin + seconds, 9)
    spans = {
        aligned.get("ANNOTATION_ID", ""): (
            slots.get(aligned.get("TIME_SLOT_REF1")),
            slots.get(aligned.get("TIME_SLOT_REF2")),
        )
        for aligned in document.iter("ALIGNABLE_ANNOTATION")
    }
    parents = {child.get("ANNOTATION_ID", ""): child.get("ANNOTATION_REF") for child in document.iter("REF_ANNOTATION")}
    for _ in range(_DEEPEST_TIER):
        spans |= {child: spans[parent] for child, parent in parents.items() if parent and parent in spans}
    return spans


def _line_of_each_annotation(content: str) -> dict[str, int]:
    lines = enumerate(content.split("\n"), start=1)
    return {id: number for number, line in lines for id in re.findall(r'ANNOTATION_ID="([^"]*)"', line)}
