"""Aligning a script to what a recognizer wrote, as it is done in languages without a CTC model."""

import pytest

from dataprep.listen.align import align_to_dictation
from tests.listen.made_up import dictated

FIRST, LAST = "El jardín estaba tranquilo aquella tarde.", "Caminamos junto al río hasta la noche."


def align(script, *parts, language=None):
    return align_to_dictation(dictated(*parts), script, language, min_seconds=0, max_seconds=30)


def texts(alignment):
    return [sentence.text for sentence in alignment.sentences]


@pytest.mark.parametrize(
    ("written", "heard"),
    [
        (
            ["Marque el veintitrés para hablar.", "¿Tiene 2 mensajes?"],
            ["Marque el 23 para ablar", "tiene dos mensages"],
        ),
        (["Ещё никто не пришёл домой.", "Осталось пять минут."], ["Еще никто не пришел домой,", "осталось 5 минут."]),
        (["Les enfants jouaient dehors.", "Appuyez ici !"], ["Les enfant jouait dehors.", "Appuyer ici."]),
        (["今天我們在家裡看書。", "他明天來嗎？"], ["今天|我们|在|家里|看书", "她|明天|来|吗"]),
    ],
)
def test_other_spellings_do_no_harm(written, heard):
    alignment = align(" ".join(written), heard[0], 0.5, heard[1])
    assert texts(alignment) == written
    assert [sentence.heard for sentence in alignment.sentences] == [text.replace("|", "") for text in heard]


@pytest.mark.parametrize(
    "middle",
    [
        ["Llame a la panadería antes del viernes."],
        ["Llame a la oficina."],
        ["Llame a la oficina", 0.2, [2.5], 0.2, "antes del viernes."],
    ],
)
def test_a_misread_sentence_makes_no_clip(middle):
    wanted = "Llame a la oficina antes del viernes."
    alignment = align(f"{FIRST} {wanted} {LAST}", FIRST, 0.5, *middle, 0.5, LAST, language="es")
    assert texts(alignment) == [FIRST, LAST]
    assert [passage.text for passage in alignment.unspoken] == [wanted]
    [speech] = alignment.unaligned
    assert speech.heard.startswith("Llame a la")


def test_a_letter_that_was_not_written_does_not_move_the_cut():
    first, second = align(f"{FIRST} Autenticación del agente.", FIRST, 0.5, "tenticación del agente.").sentences
    assert (first.end, second.start) == (3.05, 3.25)


def test_the_wrong_script_is_refused():
    assert "recording starts “El jardín" in align("Nadie en el pueblo recordaba quién plantó eso.", FIRST).refusal
    assert "No speech" in align(FIRST, [0.3]).refusal
