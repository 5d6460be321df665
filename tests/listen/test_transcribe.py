"""Transcribing with the real model."""

import numpy as np
import pytest

from dataprep.listen.recognizer import load_recognizer, text_of
from dataprep.listen.records import RATE, Speech
from dataprep.listen.transcribe import Transcriber
from dataprep.listen.whisper.decoding import Decoding
from dataprep.listen.whisper.faults import LOOP, NO_SPEECH, why_invented
from dataprep.listen.whisper.features import log_mel, with_silence
from dataprep.listen.whisper.onnx_network import OnnxWhisper
from dataprep.listen.whisper.tokens import Tokens
from dataprep.listen.whisper.torch_network import TorchWhisper
from tests.listen.made_up import letters, story
from tests.listen.voice import read_aloud, say

pytestmark = pytest.mark.xdist_group("listen")

SENTENCES = [
    "The garden was quiet when she came home.",
    "Please call the office before Friday.",
    "We walked along the river until it grew dark.",
    "This sentence is missing from the book.",
]


@pytest.fixture(scope="module")
def transcriber(asr_model):
    return Transcriber(asr_model, "cpu")


def test_speech_gets_its_text_and_language(transcriber):
    found, told, unknown = transcriber.transcribe(
        [Speech(say(SENTENCES[0]), None, name) for name in (None, "eng", "zu")]
    )
    assert (found.text, found.language) == (SENTENCES[0], "en")
    assert told == found
    assert unknown.text is None and "Zulu" in unknown.refusal and "listen.asr_model" in unknown.refusal


def test_silence_noise_and_music_get_no_text(transcriber):
    time = np.arange(RATE // 2) / RATE
    notes = [
        np.exp(-4 * time) * sum(np.sin(2 * np.pi * pitch * n * time) / n for n in range(1, 6))
        for pitch in (262, 330, 392)
    ]
    sounds = [
        np.zeros(0),
        np.zeros(3 * RATE),
        np.random.default_rng(0).normal(0, 0.1, 3 * RATE),
        np.concatenate(notes * 3) / 4,
    ]
    transcripts = transcriber.transcribe([Speech(sound.astype(np.float32)) for sound in sounds])
    assert [(transcript.text, transcript.refusal) for transcript in transcripts] == [(None, NO_SPEECH)] * len(sounds)


def test_a_long_pause_loses_no_words(transcriber):
    speech, _ = read_aloud(SENTENCES, pause=0.4)
    samples = np.concatenate(
        [speech, say("Good morning."), np.zeros(25 * RATE, np.float32), say("Take the first road on the left.")]
    )
    progress = []
    [transcript] = transcriber.transcribe([Speech(samples, language="en")], progress.append)
    assert letters(transcript.text) == letters("".join(SENTENCES) + "Good morning. Take the first road on the left.")
    assert sum(progress) == pytest.approx(len(samples) / RATE)


def test_over_thirty_seconds_of_speech_is_heard_in_pieces(transcriber):
    samples, _ = read_aloud([*SENTENCES, *story(7, seed=0), "Good morning."], pause=0.6)
    assert len(samples) > 33 * RATE
    [transcript] = transcriber.transcribe([Speech(samples, language="en")])
    assert transcript.text.startswith(SENTENCES[0]) and letters(transcript.text).endswith("goodmorning")
    assert len(letters(transcript.text)) == pytest.approx(len(letters("".join(SENTENCES + story(7, seed=0)))), rel=0.1)


def test_batches_under_torch_give_the_same_texts_and_times(asr_model, as_on_a_gpu):
    pieces = [(say(SENTENCES[2]), None), (np.zeros(RATE, np.float32), None), (say("Good morning."), "en")]
    alone = load_recognizer(asr_model, "cpu", threads=1).write(pieces)
    as_on_a_gpu()
    for one, batched in zip(alone, load_recognizer(asr_model, "cpu", threads=1).write(pieces), strict=True):
        assert (text_of(batched.tokens), batched.refusal) == (text_of(one.tokens), one.refusal)
        times = [[token.time for token in written.tokens if token.text != "."] for written in (one, batched)]
        assert times[0] == pytest.approx(times[1], abs=0.2)
    assert [text_of(one.tokens) for one in alone] == [SENTENCES[2], "", "Good morning."]


@pytest.mark.parametrize("seconds", [2.5, 12, 27.9, 30])
def test_a_short_window_is_heard_much_as_a_whole_one(asr_model, seconds):
    tokens = Tokens(asr_model)
    speech = np.pad(say(SENTENCES[1]), (0, 30 * RATE))[: round(seconds * RATE)]
    text = [tokens.start, *tokens.prompt("en"), *tokens.encode(" " + SENTENCES[1])[0], tokens.end]
    ours, whole = (
        np.exp(network.likelihoods(network.encode([log_mel(speech, 80)]), [text])[0])
        for network in (OnnxWhisper(asr_model, tokens, [], 1), TorchWhisper(asr_model, tokens, [], 1, "cpu"))
    )
    assert np.abs(ours - whole).mean() < 0.1 and whole.mean() > 0.8


@pytest.mark.parametrize(("bands", "seconds"), [(80, 1.3), (128, 30)])
def test_features_are_those_of_transformers(bands, seconds):
    from transformers import WhisperFeatureExtractor

    samples = np.resize(say(SENTENCES[0]), round(seconds * RATE))
    [expected] = WhisperFeatureExtractor(feature_size=bands)(samples, sampling_rate=RATE).input_features
    np.testing.assert_allclose(with_silence(log_mel(samples, bands)), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("text", "no_speech", "reason"),
    [
        ("No, no, no, no, I said.", 0.1, None),
        ("मैं आज सुबह बाज़ार गया और वहाँ से बहुत सारी सब्ज़ियाँ और फल खरीद कर घर वापस आया।", 0.1, None),
        ("I went home and then and then and then and then and then", 0.1, LOOP),
        ("ご視聴ありがとうございました" * 4, 0.1, LOOP),
        ("you", 0.9, NO_SPEECH),
        ("♪ ... ♪", 0.1, NO_SPEECH),
    ],
)
def test_inventions_are_refused(text, no_speech, reason):
    assert why_invented(Decoding(text, [], True, -0.5, no_speech), seconds=5) == reason
