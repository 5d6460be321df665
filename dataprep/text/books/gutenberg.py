"""Project Gutenberg's plain text, without its boilerplate, notes and markup. Each line keeps its number."""

import re

from dataprep.text.markup import without_emphasis

_START = re.compile(
    r"^\W{0,9}(?:START OF TH(?:E|IS) (?:COPYRIGHTED )?PROJECT GUTENBERG(?:[^*\n]*\n.*\*$|.*)"  # its title may wrap
    r"|END\W{0,9}THE SMALL PRINT.*)",
    re.IGNORECASE | re.MULTILINE,
)
_END = re.compile(r"^[* ]{0,9}END OF (?:TH(?:E|IS) )?(?:COPYRIGHTED )?PROJECT GUTENBERG", re.IGNORECASE | re.MULTILINE)
_REST_OF_PARAGRAPH = r".*(?:\n.+)*"
_NOTE_MARK = r"\[(?:\d{1,4}|[A-Z]|[*†‡]+)\]"
_CREDITS = re.compile(
    rf"\A\s*(?:(?:this )?e-?(?:text|book) )?(?:was )?(?:produced|prepared|transcribed) (?:by|from){_REST_OF_PARAGRAPH}",
    re.IGNORECASE,
)
# In brackets, which may span paragraphs and hold others.
_ASIDE = re.compile(
    r"\[(?:Footnote|Illustration|Sidenote|Picture|Transcriber|Pg|Page \d)(?:[^\[\]]|\[[^\[\]]*\])*+\]", re.IGNORECASE
)
_REMARK = re.compile(rf"(?<=\n\n)(?:Transcriber['’]?s['’]? notes?\b{_REST_OF_PARAGRAPH}|footnotes?:?$)", re.I | re.M)
_NOTE = re.compile(rf"(?<=\n\n)({_NOTE_MARK}) {_REST_OF_PARAGRAPH}")
_MARK = re.compile(rf"{_NOTE_MARK}|\{{\d+[a-z]?\}}")  # a note's, or a page's number
_BOLD = re.compile(r"(?<![\w=])=([^\s=][^=\n]*)(?<!\s)=(?![\w=])")


def gutenberg_text(text: str) -> str | None:
    """None unless the text has the line with which Project Gutenberg starts a book."""
    text = "\n".join(" ".join(line.split()) for line in text.splitlines())
    start = _START.search(text)
    if start is None:
        return None
    end = _END.search(text, start.end())
    body = text[start.end() : end.start() if end else None]
    cited = set(re.findall(rf"(?<=[^\n]){_NOTE_MARK}", body))  # or else the book numbers its own paragraphs
    body = _NOTE.sub(lambda note: _line_ends(note[0]) if note[1] in cited else note[0], body)
    for unspoken in (_CREDITS, _ASIDE, _REMARK, _MARK):
        body = unspoken.sub(lambda found: _line_ends(found[0]), body)
    return _line_ends(text[: start.end()]) + without_emphasis(_BOLD.sub(r"\1", body))


def _line_ends(text: str) -> str:
    return "\n" * text.count("\n")
