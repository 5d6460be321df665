"""What the detector has to say about a file."""

from typing import NamedTuple

from dataprep.corpus.layout import Layout

SEE_LAYOUT = "`dataprep layout DATA` shows what was found, as a layout that you can change."


class Proposal(NamedTuple):
    layout: Layout  # its `files` mean nothing yet, unless they have braces
    is_guess: bool = False  # no header or signature says where the text is
    remarks: tuple[str, ...] = ()


class Question(NamedTuple):
    """What only the user can say about a file."""

    file: str
    message: str
    readings: list[Layout]
    audio: list[str] | None = None  # if all of these get text from elsewhere, the answer does not matter
    stops: bool = True
