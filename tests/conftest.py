import os
import re
import sys
from collections import Counter
from pathlib import Path

import pytest

import dataprep
from dataprep.corpus.read import read_corpus
from dataprep.settings.load import load_recipe
from tests.helpers import ROOT, build, noise

# Commands that the tests start must find this environment and tests.steps, and not the user's job or make flags.
os.environ["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
os.environ["PYTHONPATH"] = str(ROOT)
os.environ.update(HF_DATASETS_OFFLINE="1", OMP_NUM_THREADS="1")
for name in list(os.environ):
    if re.fullmatch(r"(SLURM_|SBATCH_|MAKE).*|RANK|DATA|OUT|PIPELINE|JOBS|SHARDS|ARGS", name):
        del os.environ[name]


@pytest.fixture
def data(tmp_path):
    return tmp_path / "data"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def heard(tmp_path, monkeypatch):
    """Gives how many clips each of the user's passes was run on since it was last called."""
    log = tmp_path / "passes.log"
    log.touch()
    monkeypatch.setenv("PASS_LOG", str(log))

    def heard():
        heard.batches = [line.split() for line in log.read_text().splitlines()]
        log.write_text("")
        return dict(sum((Counter({name: int(clips)}) for name, clips in heard.batches), Counter()))

    return heard


@pytest.fixture
def read(data):
    """Build a corpus and join it, without converting any audio."""

    def read(files, tables=(), **settings):
        pipeline = load_recipe("default", {key.replace("__", "."): value for key, value in settings.items()}).pipeline
        corpus = read_corpus(build(data, files), None, pipeline, tables)
        corpus.recordings, corpus.rejections = list(corpus.recordings), list(corpus.rejections)
        corpus.clips = {clip.id: clip for recording in corpus.recordings for clip in recording.clips}
        corpus.texts = {recording.file.name: recording.clips[0].text for recording in corpus.recordings}
        corpus.reasons = sorted(rejection.reason for rejection in corpus.rejections)
        return corpus

    return read


@pytest.fixture(scope="session")
def many(tmp_path_factory):
    """Sixty transcribed clips of differing lengths, by six speakers, in two splits."""
    names = {f"{'dev' if number % 6 == 5 else 'train'}/{number:02}.wav": number for number in range(60)}
    files = {name: noise(0.2 + number * 0.013, seed=number) for name, number in names.items()}
    table = "".join(f"{name},00{number % 6},Clip number {number}.\n" for name, number in names.items())
    return build(tmp_path_factory.mktemp("many"), files | {"list.csv": "file,speaker,text\n" + table})


@pytest.fixture(scope="session")
def prepared(many, tmp_path_factory):
    out = tmp_path_factory.mktemp("prepared")
    dataprep.prepare(many, out, jobs=1)
    return out


@pytest.fixture(scope="session")
def packed_many(many, tmp_path_factory):
    out = tmp_path_factory.mktemp("packed_many")
    dataprep.prepare(many, out, pack=True, jobs=1)
    return out
