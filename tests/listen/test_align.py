"""Aligning with the real model, and on made-up hearings of long and awkward readings."""

import textwrap
import tracemalloc

import msgspec
import numpy as np
import pytest

from dataprep.listen.align import Aligner, align_script, script_refusal
from dataprep.listen.records import RATE, Hearing
from tests.listen.made_up import hearing_of, letters, story
from tests.listen.voice import read_aloud

pytestmark = pytest.mark.xdist_group("listen")


@pytest.fixture
def align(ctc_model, alphabet):
    def align(script, spoken=None, *, min_seconds=0, max_seconds=30, errors=0.0):
        hearing = hearing_of(spoken or script, alphabet, errors)
        return align_script(hearing, ctc_model, script, "en", min_seconds=min_seconds, max_seconds=max_seconds)

    return align


def texts(alignment):
    return [sentence.text for sentence in alignment.sentences]


class OnDemand:
    """Samples that remember their longest read."""

    def __init__(self, samples):
        self.samples, self.longest = samples, 0

    def __len__(self):
        return len(self.samples)

    def __getitem__(self, span):
        self.longest = max(self.longest, len(self.samples[span]))
        return self.samples[span]


def test_a_reading_is_cut_into_its_sentences(ctc_model):
    spoken = [
        "The garden was quiet when she came home.",
        "Please call the office before Friday.",
        "This sentence is missing from the book.",
        "We walked along the river until it grew dark.",
        "Mister Brown had twenty five horses.",
    ]
    samples, spans = read_aloud(spoken, pause=0.9)
    script = (
        f"A preface that no one reads.\n\n{spoken[0]}\n“Please call the\noffice before Friday!”\n"
        f"{spoken[3]}\nNor was this ever read aloud. Mr. Brown had 25 horses.\n"
    )
    recording, progress = OnDemand(samples), []
    hearing = Aligner(ctc_model, "cpu").hear(recording, progress.append)
    assert recording.longest <= 14 * RATE < len(samples)
    assert sum(progress) == pytest.approx(len(samples) / RATE)

    stored = msgspec.json.decode(msgspec.json.encode(hearing), type=Hearing)
    alignment = align_script(stored, ctc_model, script, None, min_seconds=0, max_seconds=10)
    assert texts(alignment) == [
        spoken[0],
        "“Please call the office before Friday!”",
        spoken[3],
        "Mr. Brown had 25 horses.",
    ]
    for sentence, (start, end) in zip(alignment.sentences, spans[:2] + spans[3:], strict=True):
        assert start - 0.4 < sentence.start <= start and end <= sentence.end < end + 0.4
        assert [word for word, _, _ in sentence.words] == sentence.text.split()
        assert sentence.start + sentence.words[0][1] == pytest.approx(start, abs=0.15)
    unspoken = [(passage.line, passage.text) for passage in alignment.unspoken]
    assert unspoken == [(1, "A preface that no one reads."), (7, "Nor was this ever read aloud.")]
    [extra] = alignment.unaligned
    assert "missing from the book" in extra.heard
    assert (extra.start, extra.end) == pytest.approx(spans[2], abs=0.4)


@pytest.mark.parametrize("seed", range(3))
def test_every_word_and_all_speech_is_accounted_for(align, seed):
    sentences = story(80, seed)
    roles = np.random.default_rng(seed).choice(["both", "script", "speech"], len(sentences), p=[0.8, 0.1, 0.1])
    script, spoken, both = (
        [sentence for sentence, role in zip(sentences, roles, strict=True) if role in wanted]
        for wanted in ({"both", "script"}, {"both", "speech"}, {"both"})
    )
    alignment = align(textwrap.fill(" ".join(script), 70), " ".join(spoken))
    assert texts(alignment) == both
    assert " ".join(part.text for part in alignment.unspoken) == " ".join(s for s in script if s not in both)
    assert letters("".join(part.heard for part in alignment.unaligned)) == letters(
        "".join(s for s in spoken if s not in both)
    )


def test_a_chapter_is_found_in_the_whole_book_despite_misheard_letters(align):
    book = story(1500, seed=4)
    alignment = align(" ".join(book), " ".join(story(40, seed=5) + book[700:760]), errors=0.02)
    assert set(texts(alignment)) <= set(book[700:760])
    assert len(alignment.sentences) >= 58


def test_a_text_that_repeats_is_aligned_in_little_memory(align):
    sentences = story(5, seed=6) * 40
    tracemalloc.start()
    alignment = align(" ".join(sentences))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert texts(alignment) == sentences
    assert peak < 50e6  # one path through all of it would take 2 GB


def test_a_misread_sentence_makes_no_clip(align):
    before, after = story(2, seed=7)
    alignment = align(
        f"{before} She opened the window wide. {after}", f"{before} She opened the cupboard wide. {after}"
    )
    assert texts(alignment) == [before, after]
    assert [part.text for part in alignment.unspoken] == ["She opened the window wide."]
    assert [part.heard for part in alignment.unaligned] == ["she opened the cupboard wide"]


def test_unread_headings_and_page_numbers_make_no_clips(align):
    first, second = story(2, seed=8)
    script = f"IV\n\n{first}\n\n217\n\n[Illustration]\n\n* * *\n\n{second}"
    assert texts(align(script, f"hm. {first} oh well. {second}")) == [first, second]


def test_short_sentences_join_and_long_ones_are_cut_at_clauses(align):
    clauses = [
        "When the river had frozen over,",
        "the children carried their lamps to the other side,",
        "and never came back.",
    ]
    script = f"Yes. It was winter then. {' '.join(clauses)}"
    assert texts(align(script)) == ["Yes.", "It was winter then.", " ".join(clauses)]
    alignment = align(script, min_seconds=1, max_seconds=3.5)
    assert texts(alignment) == ["Yes. It was winter then.", *clauses]
    assert all(1 <= sentence.end - sentence.start <= 3.5 for sentence in alignment.sentences)


def test_a_script_without_punctuation_is_cut_at_its_lines_or_pauses(align):
    sentences = story(12, seed=9)
    lines = [sentence.lower().rstrip(".") for sentence in sentences]
    assert texts(align("\n".join(lines))) == lines
    alignment = align(" ".join(lines), " ".join(sentences), max_seconds=8)
    assert " ".join(texts(alignment)) == " ".join(lines)
    assert all(text.endswith(tuple(lines)) for text in texts(alignment))


def test_the_wrong_book_is_refused(align):
    alignment = align(" ".join(["Chapter one.", *story(50, seed=10)]), " ".join(["Chapter one.", *story(50, seed=11)]))
    assert not alignment.sentences
    assert "fits only 0% of the speech" in alignment.refusal


def test_other_refusals(align, ctc_model):
    assert align("Some words.", "...").refusal == "No speech is heard in the recording."
    assert script_refusal(ctc_model, " \n---\n", None) == "The script has no words."
    spanish = "En un lugar de la costa vivía un pescador con sus tres hijas."
    assert "listen.ctc_model" in script_refusal(ctc_model, spanish, None)
    assert "Spanish" in script_refusal(ctc_model, spanish, "spa")


def test_a_word_takes_no_letter_from_quick_speech_beyond_a_pause(align):
    opening = "The garden was quiet when she came home."
    alignment = align(f"{opening} And here is a long pause", f"{opening} and here is a long paus..e g")
    assert texts(alignment)[0] == opening
    assert all(end - start < 1 for sentence in alignment.sentences for _, start, end in sentence.words)
