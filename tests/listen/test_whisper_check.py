"""Checking with Whisper: comparing texts, and the real model on real Spanish and Russian speech."""

import json
from pathlib import Path

import numpy as np
import pytest

from dataprep.listen.check import MISMATCH_LIMIT
from dataprep.listen.languages import heard_language
from dataprep.listen.records import RATE, Model, Speech
from dataprep.listen.whisper.brief import POSITIONS
from dataprep.listen.whisper.check import WhisperChecker
from dataprep.listen.whisper.comparison import compare, divide
from dataprep.listen.whisper.tokens import Tokens
from tests.listen.prompts import TEXTS, prompt

pytestmark = pytest.mark.xdist_group("listen")


@pytest.fixture(scope="module")
def checker(asr_model):
    return WhisperChecker(asr_model, "cpu")


def opinion_of(checker, clip):
    [opinion] = checker.check([clip])
    return opinion


def distance(text, heard, language):
    return sum(passage.distance for passage in compare(text, heard, language))


@pytest.mark.parametrize(
    ("text", "heard", "language"),
    [
        ("HOLA SENOR, COMO ESTA", "¿Hola, señor! ¿Cómo está?", "es"),
        ("Marque 25 o 1984.", "Marque veinticinco o uno nueve ocho cuatro.", "es"),
        ("marque uno dos tres", "Marque 1, 2, 3.", "es"),
        ("до двадцати пяти лет", "до 25 лет", "ru"),
        ("Appuyez sur # (rire) [bruit] - vite", "Appuyez sur dièse vite !", "fr"),
        ("Vino el Sr. Gómez", "Vino el señor Gómez", "es"),
        ("Composez le dix-neuf, s'il vous plaît", "Euh, composez, composez le dix neuf s’il vous plaît.", "fr"),
        ("uh so i i have a cold", "So, I have a cold.", "en"),
        ("我们今天去了3个学校。", "我們今天 去了三個學校", "zh"),
        ("สวัสดีครับ ผมชื่อสมชาย", "สวัสดี ครับผม ชื่อสมชาย", "th"),
        ("ذَهَبَ الْوَلَدُ", "ذهب الولد", "ar"),
        ("Добро јутро, људи", "Dobro jutro ljudi.", "sr"),
    ],
)
def test_the_way_a_text_is_written_is_no_difference(text, heard, language):
    assert distance(text, heard, language) == 0


@pytest.mark.parametrize(
    ("text", "heard", "language"),
    [
        ("Marque 1", "Marque uno para continuar", "es"),
        ("Marque 25 ahora", "Marque ahora", "es"),
        ("[ruido]", "Alguien habla aquí", "es"),
        ("我们今天去了学校", "我們今天去了圖書館", "zh"),
        ("Es tarde y hace mucho frío.", "Es tarde y hace mucho frío. Es tarde y hace mucho frío.", "es"),
    ],
)
def test_other_words_are_a_difference(text, heard, language):
    assert distance(text, heard, language) >= 8


def test_a_text_is_divided_among_the_pieces_that_were_heard():
    parts = divide("Uno rojo, dos verdes. Tres azules", ["uno rojo", "", "los verdes tres", "azules"], "es")
    assert parts == [" Uno rojo,", "", " dos verdes. Tres", " azules"]


@pytest.mark.parametrize(("language", "stranger"), [("es", "ventana"), ("ru", "холодильником")])
def test_each_kind_of_mistake_is_caught(checker, language, stranger):
    text, samples = TEXTS[language]["conf-onlyperson"], prompt(language, "conf-onlyperson")
    words = text.split()
    wrong = [words[:-2], [*words, stranger, stranger[::-1]], [*words[:-1], stranger]]
    right, *others = (
        opinion_of(checker, Speech(samples, " ".join(one), language)) for one in [text.upper().split(), *wrong]
    )
    assert right.mismatch < MISMATCH_LIMIT < min(other.mismatch for other in others)
    assert heard_language(right.languages, None) == language


def test_a_clip_over_thirty_seconds_is_judged_in_pieces(checker):
    silence = np.zeros(6 * RATE, np.float32)
    samples = np.concatenate([part for name in TEXTS["ru"] for part in (prompt("ru", name), silence)])
    assert len(samples) > 30 * RATE
    first, *rest = TEXTS["ru"].values()
    assert opinion_of(checker, Speech(samples, " ".join([first, *rest]), "ru")).mismatch < MISMATCH_LIMIT
    assert opinion_of(checker, Speech(samples, " ".join(rest), "ru")).mismatch > MISMATCH_LIMIT


@pytest.mark.parametrize("samples", [np.zeros(0), np.full(RATE, np.nan)])
def test_a_text_without_sound_is_a_mismatch_and_has_no_language(checker, samples):
    opinion = opinion_of(checker, Speech(samples.astype(np.float32), TEXTS["es"]["vm-sorry"] + " <|en|>", "es"))
    assert (opinion.mismatch > MISMATCH_LIMIT, opinion.languages) == (True, {})


def test_a_score_near_the_limit_comes_from_a_whole_window(checker, asr_model, monkeypatch):
    samples, right = prompt("es", "conf-extended"), TEXTS["es"]["conf-extended"]
    clips = [Speech(samples, "La ventana ha sido extendida.", "es"), Speech(samples, right, "es")]
    wrong, passed = checker.check(clips)
    monkeypatch.setattr("dataprep.listen.whisper.brief._MARGIN", POSITIONS)
    assert [opinion_of(checker, clip) == found for clip, found in zip(clips, (wrong, passed), strict=True)] == [
        True,
        False,
    ]


def test_batches_under_torch_give_the_same_opinions(checker, asr_model, as_on_a_gpu):
    clips = [
        Speech(prompt("es", "conf-extended"), "La ventana ha sido extendida.", "es"),
        Speech(prompt("es", "vm-sorry"), TEXTS["es"]["vm-sorry"], "es"),
        Speech(prompt("es", "vm-sorry"), None, "ru"),
    ]
    as_on_a_gpu()
    wrong, right, untold = WhisperChecker(asr_model, "cpu").check(clips)
    assert wrong.mismatch == pytest.approx(opinion_of(checker, clips[0]).mismatch, rel=0.15)
    assert right.mismatch < MISMATCH_LIMIT < wrong.mismatch
    assert (untold.mismatch, heard_language(untold.languages, "ru")) == (None, "es")


@pytest.mark.parametrize(
    ("generation", "card", "language", "code", "iso"),
    [
        ({}, "", None, None, None),
        ({}, "", "rw", None, None),
        ({"language": "spanish"}, "", None, "es", "es"),
        ({"language": "<|es|>"}, "", "fr", "fr", "fr"),
        ({"forced_decoder_ids": [[1, 50262], [2, 50359]]}, "", None, "es", "es"),
        ({"language": "sw"}, "", "rw", "sw", "sw"),
        ({"language": "sw"}, "rw", None, "sw", "rw"),
        ({"language": "es"}, "gl", "gl", "es", "gl"),
    ],
)
def test_a_fine_tuned_model_keeps_its_stored_language(asr_model, tmp_path, generation, card, language, code, iso):
    for name in ("config.json", "tokenizer.json"):
        (tmp_path / name).symlink_to(Path(asr_model.folder, name))
    (tmp_path / "generation_config.json").write_text(json.dumps(generation))
    (tmp_path / "README.md").write_text(f"---\nlanguage: {card}\n---\n")
    tokens = Tokens(Model("tuned", "", str(tmp_path)))
    assert tokens.code_for(language) == code
    assert (code and tokens.iso_code(code)) == iso
