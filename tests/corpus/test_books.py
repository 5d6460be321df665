"""Which recordings a book is the script of."""

import pytest

from dataprep.corpus.read import read_corpus
from dataprep.settings.load import load_recipe
from tests.helpers import build
from tests.sources.files import plan, zip_bytes
from tests.text.books import epub_bytes, gutenberg

TEXT = gutenberg("It was _very_ late,[1] and dark.\n\n[Footnote 1: Or so.]")
EPUB = epub_bytes({"a.xhtml": "<p>Nobody came.</p>"})
LATE, NOBODY = "It was very late, and dark.", "Nobody came."


def scripts(data, **settings):
    corpus = plan(data, listen__align=True, **settings)
    return {name: clip.text and clip.text.strip() for name, clip in corpus.clips.items()}


@pytest.mark.parametrize(
    ("books", "expected"),
    [
        ({"pg1.txt": TEXT}, [LATE, LATE, LATE]),
        ({"text/pg1.txt": TEXT, "text/pg1.epub": EPUB}, [NOBODY, NOBODY, NOBODY]),
        ({"pg1.txt": TEXT, "b/other.epub": EPUB}, [LATE, LATE, NOBODY]),
        ({"a/1.epub": EPUB, "a/2.txt": TEXT}, [NOBODY, LATE, None]),
        ({"book.epub": EPUB, "a/2.txt": "Its own text."}, [NOBODY, "Its own text.", NOBODY]),
        ({"one.txt": TEXT, "two.epub": EPUB}, [None, None, None]),
    ],
)
def test_a_book_serves_its_namesake_or_the_nearest_audio_without_text(data, books, expected):
    assert list(scripts(build(data, {"a/1.wav": 300, "a/2.wav": 400, "b/3.wav": 500} | books)).values()) == expected


def test_a_book_that_is_not_used_is_named_with_the_cause(data):
    build(data, {"1.wav": 300, "book.epub": EPUB})
    corpus = plan(data)
    assert corpus.clips["1.wav"].text is None and any(
        "book.epub" in note and "--align" in note for note in corpus.notes
    )
    assert "no EPUB" in plan(build(data, {"book.epub": EPUB[:99]}), listen__align=True).details["book.epub"]
    assert "Give each a folder" in plan(build(data, {"pg2.txt": TEXT}), listen__align=True).notes[0]


def test_a_book_in_an_archive_one_that_is_stated_and_one_that_is_named(data, tmp_path):
    wav = (build(data / "loose", {"1.wav": 300, "script.md": NOBODY}) / "1.wav").read_bytes()
    build(data, {"a.zip": zip_bytes({"1.wav": wav, "book.epub": EPUB})})
    assert scripts(data / "a.zip") == {"a.zip/1.wav": NOBODY}
    assert scripts(data / "loose", layout=[{"files": "*.md", "format": "book"}]) == {"1.wav": NOBODY}
    pipeline = load_recipe("default", {"listen.align": True}).pipeline
    (recording,) = read_corpus(
        data / "loose", None, pipeline, [build(tmp_path, {"x.epub": EPUB}) / "x.epub"]
    ).recordings
    assert recording.clips[0].text == NOBODY
