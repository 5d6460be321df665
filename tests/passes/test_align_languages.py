"""`--align` where there is no CTC model, on real Spanish and Russian speech."""

import numpy as np
import pytest

import dataprep
from tests.helpers import build, rows
from tests.listen.prompts import TEXTS, prompt
from tests.listen.voice import RATE

pytestmark = pytest.mark.xdist_group("languages")

UNREAD = {"es": "El tren salió tarde aquella noche.", "ru": "Поезд ушёл поздно вечером."}
SETTINGS = {"cut.max_seconds": 8, "listen.asr_model": "openai/whisper-base"}


@pytest.mark.parametrize(("language", "is_stated"), [("es", True), ("ru", False)])
def test_a_book_becomes_its_sentences(data, out, language, is_stated):
    texts = list(TEXTS[language].values())
    readings = [np.pad(prompt(language, name), RATE // 4) for name in TEXTS[language]]
    edges = np.cumsum([0, *map(len, readings)]) / RATE
    build(data, {"book.wav": np.concatenate(readings), "book.txt": " ".join([texts[0], UNREAD[language], *texts[2:]])})
    settings = SETTINGS | ({"text.language": language} if is_stated else {})
    dataprep.prepare(data, out, align=True, settings=settings, jobs=1)
    assert [row["raw_text"] for row in rows(out)] == [texts[0], *texts[2:]]
    for row, number in zip(rows(out), [0, 2, 3], strict=True):
        assert edges[number] <= row["source_start"] < edges[number] + 0.5
        assert edges[number + 1] - 0.7 < row["source_end"] <= edges[number + 1]
        assert row["mismatch"] <= 3 and row["heard"]
    assert sorted(row["reason"] for row in rows(out, "rejected.jsonl")) == ["unaligned_audio", "unspoken_text"]

    build(data, {"book.txt": " ".join(texts)})
    summary = dataprep.prepare(data, out, align=True, settings=settings, jobs=1)
    assert "0 recordings listened to" in str(summary)
    assert [row["raw_text"] for row in rows(out)] == texts
