"""Dictating and cutting at sentences, on words whose true times are known."""

import numpy as np
import pytest

from dataprep.audio.buffer import Excerpt
from dataprep.audio.records import Audio
from dataprep.listen.dictation import Dictator
from dataprep.listen.recognizer import load_recognizer, text_of
from dataprep.listen.sentences import cut_sentences
from dataprep.listen.whisper.recognizer import frames_looked_at
from tests.listen.made_up import dictated
from tests.listen.voice import RATE, read_aloud


@pytest.mark.parametrize(
    ("parts", "limits", "texts"),
    [
        (["Ask Dr.", 0.4, "Lee now.", 0.3, "Is he in?"], (0, 9), ["Ask Dr. Lee now.", "Is he in?"]),
        (["Yes.", 0.3, "It is so.", 0.3, "We can go."], (1, 9), ["Yes. It is so.", "We can go."]),
        (["Yes.", 3, "It is so."], (1, 9), ["Yes.", "It is so."]),
        (["It is so. We can go.", 0.4, "Come on now."], (0, 9), ["It is so. We can go.", "Come on now."]),
        (["If you", 0.5, "must go,", 0.3, "take a coat."], (0, 3), ["If you must go,", "take a coat."]),
        (["So", 0.3, [0.3], 0.3, "we left."], (0, 9), ["So we left."]),
        (["你|好|吗？", 0.3, "很|好。"], (0, 9), ["你好吗？", "很好。"]),
    ],
)
def test_where_clips_end(parts, limits, texts):
    found = cut_sentences(dictated(*parts), min_seconds=limits[0], max_seconds=limits[1])
    assert [clip.text for clip in found.clips] == texts
    assert not found.unwritten


def test_speech_without_a_pause_is_still_cut_to_the_limit():
    text = " ".join(["on"] * 24)
    found = cut_sentences(dictated(text), min_seconds=0, max_seconds=3)
    assert " ".join(clip.text for clip in found.clips) == text
    assert max(clip.end - clip.start for clip in found.clips) <= 3


def test_speech_without_text_is_in_no_clip():
    found = cut_sentences(dictated("Well,", 0.4, [2], 0.4, "we left."), min_seconds=5, max_seconds=30)
    assert [(clip.start, clip.end) for clip in found.clips] == [(0.35, 1.05), (3.55, 4.65)]
    assert found.unwritten == [(1.2, 3.4)]


def test_a_step_that_looks_far_away_does_not_turn_time_back():
    attention = np.full((4, 1, 100), 0.001, np.float32)
    for step, frame in enumerate([10, 30, 50, 70]):
        attention[step, 0, frame - 2 : frame + 3] = [0.05, 0.1, 0.2, 0.1, 0.05]
    attention[2, 0, 3] = 0.4
    assert frames_looked_at(attention) == [10, 30, 50, 70]


@pytest.mark.parametrize(("delay", "texts"), [(0, ["It had gone.", "We left."]), (0.1, ["It had gone. We left."])])
def test_a_last_word_that_is_timed_in_the_pause_stays_with_its_sentence(delay, texts):
    dictation = dictated("It had", 0.5, "gone. We left.")
    phrase = dictation.phrases[1]
    phrase.tokens[0] = phrase.tokens[0]._replace(time=phrase.start + delay)
    assert [clip.text for clip in cut_sentences(dictation, min_seconds=0, max_seconds=9).clips] == texts


def test_no_word_is_lost_or_doubled_between_windows(asr_model):
    sentences = ["The garden was quiet when she came home.", "Please call the office before Friday."]
    sentences += ["We walked along the river until it grew dark.", "My brother keeps his money in a box."]
    sentences += ["Nobody knew the answer.", "It was raining when the train arrived.", "Would you like some tea?"]
    sentences += ["The children played outside all day."]
    samples, spans = read_aloud(sentences, pause=1.9)
    assert len(samples) > 31 * RATE
    heard = []
    dictator = Dictator(load_recognizer(asr_model, "cpu", 1), heard.append)
    dictation = dictator.dictate(Excerpt.of(Audio(samples[None], RATE)), "en")
    tokens = [token for phrase in dictation.phrases for token in phrase.tokens]
    assert text_of(tokens) == " ".join(sentences)
    for sentence, (start, end) in zip(sentences, spans, strict=True):
        inside = [token for token in tokens if start - 0.2 < token.time < end and token.text not in ".?"]
        assert text_of(inside) == sentence[:-1]
    assert sum(heard) == pytest.approx(len(samples) / RATE)
