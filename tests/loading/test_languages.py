"""Choosing clips by their language, and drawing languages by their hours."""

import json
import math
from collections import Counter
from itertools import islice

import pytest

import dataprep
from dataprep import AudioDataset, DataprepError, make_loader
from tests.helpers import build, noise

# Each language's number of clips and their seconds: 16 s of English, 4 of Portuguese and 1 of Welsh.
CLIPS = {"en": (20, 0.8), "pt-BR": (12, 0.2), "pt_PT": (8, 0.2), "cy": (2, 0.5), "": (1, 0.3)}
STATED = "language is not missing"


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    languages = [language for language, (clips, _) in CLIPS.items() for _ in range(clips)]
    names = {f"{number * 10 % len(languages):02}.wav": language for number, language in enumerate(languages)}
    files = {name: noise(CLIPS[language][1], seed=int(name[:2])) for name, language in names.items()}
    table = "file,language,text\n" + "".join(f"{name},{language},yes\n" for name, language in names.items())
    dataprep.prepare(build(folder / "data", files | {"list.csv": table}), folder / "out", jobs=1)
    return folder / "out"


def ids(batches):
    return [batch["id"] for batch in batches]


@pytest.mark.parametrize(
    "wanted, found",
    [("pt", ["pt-BR", "pt_PT"]), ("pt-pt", ["pt_PT"]), (["English", "cym"], ["en", "cy"])],
)
def test_the_filter(mixed, wanted, found):
    languages = [language for batch in make_loader(mixed, language=wanted) for language in batch["language"]]
    assert Counter(languages) == {language: CLIPS[language][0] for language in found}
    assert len(AudioDataset(mixed, language=wanted)) == len(languages)


@pytest.mark.parametrize(
    "options, hours",
    [
        ({}, [1, 1, 1]),
        ({"temperature": math.inf}, [1, 1, 1]),
        ({"temperature": 2}, [4, 2, 1]),
        ({"temperature": 1}, [16, 4, 1]),
        ({"crop_seconds": 0.25}, [1, 1, 1]),
    ],
)
def test_languages_are_drawn_by_their_hours(mixed, options, hours):
    parts = [AudioDataset(mixed, language=["pt-BR", "en"]), AudioDataset(mixed, language=["cy", "pt-PT"])]
    loader = make_loader(parts, balance="language", batch_seconds=3, audio=False, **options)
    samples = Counter()
    for _ in range(20):
        batches = list(loader)
        assert len(batches) == len(loader)
        for batch in batches:
            assert batch["lengths"].max() * len(batch["id"]) <= 3 * 16000
            for language, length in zip(batch["language"], batch["lengths"].tolist(), strict=True):
                samples[language[:2]] += length
    shares = [samples[language] / samples.total() for language in ("en", "pt", "cy")]
    assert shares == pytest.approx([part / sum(hours) for part in hours], abs=0.005)


def test_ranks_share_a_balanced_epoch_and_resume_it(mixed):
    def loader(**options):
        return make_loader(mixed, query=STATED, batch_seconds=3, **{"balance": "language", "temperature": 3} | options)

    ranks = [loader(rank=rank, world_size=3) for rank in range(3)]
    epochs = [ids(rank) for rank in ranks]
    assert {len(epoch) for epoch in epochs} == {len(ranks[0])}
    drawn = Counter(clip for epoch in epochs for batch in epoch for clip in batch)
    assert drawn == Counter(clip for batch in ids(loader()) for clip in batch)
    assert (drawn.total(), max(drawn.values()) > 1) == (42, True)

    list(islice(ranks[0], 1))
    state = json.loads(json.dumps(ranks[0].state_dict(), allow_nan=False))
    resumed = loader(rank=2, world_size=3, num_workers=1)
    resumed.load_state_dict(state)
    assert ids(resumed) == ids(ranks[2])[1:] != []
    for other in ({"temperature": 2}, {"balance": None, "temperature": None}):
        with pytest.raises(DataprepError, match="saved with weights by language at temperature 3"):
            loader(rank=0, world_size=3, **other).load_state_dict(state)


@pytest.mark.parametrize(
    "options, message",
    [
        ({"language": "pt-AO"}, "no language 'pt-AO'. It has: cy, en, pt-BR, pt_PT"),
        ({"balance": "language"}, "1 clip without a language, such as 33"),
        ({"balance": "speaker"}, "balance cannot be 'speaker'"),
        ({"balance": "language", "weights": [1]}, "Leave one out"),
        ({"balance": "language", "temperature": 0.5}, "an exponent of 0.5 is temperature=2"),
        ({"temperature": 2}, 'Add balance="language"'),
    ],
)
def test_mistakes_are_named(mixed, options, message):
    with pytest.raises(DataprepError, match=message):
        make_loader(mixed, **options)
