"""XML, whose records an XPath finds."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from dataprep.corpus.records import UnreadableTranscript


def parse_xml(content: str) -> ElementTree.Element:
    """Names lose their namespaces."""
    if "<!ENTITY" in content:  # they can make a small file huge
        raise UnreadableTranscript("it defines XML entities; save it without them")
    try:
        root = ElementTree.fromstring(re.sub(r"^\s*<\?xml[^>]*>", "", content))
    except ElementTree.ParseError as error:
        raise UnreadableTranscript(f"it is not valid XML: {error}; correct that place") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
        element.attrib = {name.rpartition("}")[2]: value for name, value in element.items()}
    return root


def xml_records(content: str, path: str) -> Iterator[dict[str, str]]:
    """An element's columns are `.` for its text, `tail`, `@name`, `child`, `child/@name` and `ancestor/@name`."""
    root = parse_xml(content)
    parents = {child: parent for parent in root.iter() for child in parent}
    try:
        elements = root.findall("." + path if path.startswith("//") else path.removeprefix(f"/{root.tag}/"))
    except (SyntaxError, TypeError, KeyError) as error:
        raise UnreadableTranscript(f"the layout's records, {path!r}, are no XPath that works ({error})") from None
    for element in elements:
        record = {".": _text(element), "tail": element.tail or ""} | _attributes(element, "")
        for child in element:
            record = {child.tag: _text(child)} | _attributes(child, f"{child.tag}/") | record
        while element in parents:
            element = parents[element]
            record = _attributes(element, f"{element.tag}/") | record
        yield record


def _text(element: ElementTree.Element) -> str:
    """Markup may stand within a word, but an empty element parts two words, and so do two elements that touch."""
    for inner in element.iter():
        for child in inner:
            if not child.tail or not (child.text or len(child)):
                child.tail = " " + (child.tail or "")
    return " ".join("".join(element.itertext()).split())


def _attributes(element: ElementTree.Element, prefix: str) -> dict[str, str]:
    return {f"{prefix}@{name}": value for name, value in element.items()}
