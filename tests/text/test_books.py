"""Books as Project Gutenberg and publishers give them."""

import io
import random

import pytest

from dataprep.text.books.epub import BadBook, epub_text
from dataprep.text.books.gutenberg import gutenberg_text
from tests.text.books import epub_bytes, gutenberg

BODY = """
Produced by the volunteers of
a proofreading team

[Illustration: A door [left] and

a window.]

CHAPTER I

It was _very_ late,[1] and the =lamp=[A] was{12} out [sic].
[Footnote 1: After ten.

Or later.]

[7] Nobody came.

FOOTNOTES:

[A] An oil lamp,
of brass.

Transcriber’s Note: commas
were mended.

End of Project Gutenberg's Late, by Nobody
"""


def test_gutenbergs_text_keeps_only_what_is_read_and_its_lines():
    book = gutenberg(BODY)
    text = gutenberg_text(book)
    assert " ".join(text.split()) == "CHAPTER I It was very late, and the lamp was out [sic]. Nobody came."
    assert text.split("\n").index(" Nobody came.") == book.split("\n").index("[7] Nobody came.")
    assert gutenberg_text(book.replace(" ", "\xa0").replace("\n", " \r\n")) == text
    assert gutenberg_text("A talk about Project Gutenberg.") is None


def test_an_epub_is_read_in_its_order_without_its_notes():
    one = """<h1>One</h1><p><img alt="I" src="i.png"/>t was <i>very</i>

        la&shy;te,<a epub:type="noteref" href="#n">a</a>
        and&nbsp;dark<sup><a href="n.xhtml#b">[2]</a></sup>.<span class="pagenum"><span>[Pg</span> 3]</span></p>
        <aside epub:type="footnote"><aside>In</aside> winter.</aside><div class="x footnote"><p>Or so.</p></div>
        <p>See <a href="#two">the next</a><br/>line &amp; <ruby>字<rt>じ</rt></ruby>.</p>"""
    pages = {"z 1.xhtml": one, "notes.xhtml": "<p>A note.</p>", "a.xhtml": '<nav><p>One</p></nav><p id="two">Café.</p>'}
    book = epub_bytes(pages, aside=["notes.xhtml"])
    assert epub_text(io.BytesIO(book)) == "One\n\nIt was very late, and dark.\n\nSee the next line & 字.\n\nCafé."


def test_an_older_epub_of_gutenbergs_loses_its_licence():
    page = "<pre>" + gutenberg("</pre><p>Nobody came.</p><pre>") + "</pre>"
    assert epub_text(io.BytesIO(epub_bytes({"a.xhtml": page}))).strip() == "Nobody came."


@pytest.mark.parametrize(
    ("book", "cause"),
    [
        (b"", "damaged, or no EPUB"),
        (epub_bytes({"a.xhtml": '<img src="scan.png"/>'}), "holds no text"),
        (epub_bytes({"a.xhtml": "<p>x</p>"}, encrypted=["a.xhtml"]), "DRM"),
    ],
)
def test_a_book_that_cannot_be_read_says_why(book, cause):
    with pytest.raises(BadBook, match=cause):
        epub_text(io.BytesIO(book))


def test_whatever_notes_lie_among_the_words_exactly_the_words_are_read():
    chance = random.Random(0)
    plain = ["{}", "_{}_", "{}[3]", "{} [Illustration]", "{}\n\n[Footnote 2: See [b]\n\nx.]\n\n", "{}\n", "{}{{7}}"]
    marked = ["{}", "<b>{}</b>", '{}<a href="#n">*</a>', "<p>{}</p>", '{}<p role="doc-footnote">x<br/>y</p>', "{}<hr/>"]
    for _ in range(100):
        words = chance.choices(["One,", "két", "三", "it’s", "4."], k=12)
        text, page = (" ".join(chance.choice(forms).format(word) for word in words) for forms in (plain, marked))
        assert epub_text(io.BytesIO(epub_bytes({"a.xhtml": page}, encrypted=["font.otf"]))).split() == words
        assert gutenberg_text(gutenberg(text)).split() == words
