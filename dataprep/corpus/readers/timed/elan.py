"""ELAN's own files. Its tab-separated exports are read as labels."""

import re
from xml.etree import ElementTree

from dataprep.corpus.readers.markup import parse_xml
from dataprep.corpus.readers.timed.cues import Cue
from dataprep.corpus.times import parse_seconds

Span = tuple[float | None, float | None]

_DEEPEST_TIER = 10


def parse_eaf(content: str) -> list[Cue]:
    document = parse_xml(content)
    spans = _spans(document)
    lines = _line_of_each_annotation(content)
    cues = []
    for tier in document.iter("TIER"):
        annotations = tier.findall("ANNOTATION/*")
        times = [spans.get(annotation.get("ANNOTATION_ID", ""), (None, None)) for annotation in annotations]
        if tier.get("PARENT_REF") and len(set(times)) < len(times):
            continue  # it divides its parent's annotations into words or morphemes
        for annotation, (start, end) in zip(annotations, times, strict=True):
            line = lines.get(annotation.get("ANNOTATION_ID", ""), 1)
            if text := annotation.findtext("ANNOTATION_VALUE", "").strip():
                cues.append(Cue(line, start, end, text, tier.get("PARTICIPANT"), tier.get("TIER_ID", "")))
    return cues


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
