"""Parakeet v3, which comes in one size only."""

import numpy as np
import pytest

from dataprep.listen.models import fetch_model
from dataprep.listen.recognizer import Written
from dataprep.listen.records import Speech
from dataprep.listen.transcribe import Transcriber
from tests.listen.voice import RATE, read_aloud, say

SENTENCE = "Please call the office before Friday."

pytestmark = pytest.mark.xdist_group("parakeet")


@pytest.fixture(scope="module")
def transcriber():
    return Transcriber(fetch_model("nvidia/parakeet-tdt-0.6b-v3", "asr", "listen.asr_model"), "cpu")


def test_it_transcribes_the_languages_that_it_knows(transcriber):
    english, japanese = transcriber.transcribe([Speech(say(SENTENCE), language=name) for name in ("en-GB", "ja")])
    assert (english.text, english.language) == (SENTENCE, "en")
    assert "does not know Japanese" in japanese.refusal


def test_a_batch_has_times_and_no_text_for_silence(transcriber, monkeypatch):
    monkeypatch.setattr(transcriber._recognizer._tokens_of, "room", 2)  # as on a GPU
    samples, [(start, end)] = read_aloud([SENTENCE])
    speech, silence = transcriber._recognizer.write([(samples, None), (np.zeros(RATE // 100, np.float32), None)])
    # Its times at the edges may lie in the silence beside them.
    assert (speech.tokens[0].time, speech.tokens[-2].time) == pytest.approx((start, end), abs=0.45)
    assert silence == Written([], None, "No speech was heard.")
