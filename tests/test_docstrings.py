"""Every `>>>` example in the package runs, in a folder of its own. `names` says what it may take for granted."""

import doctest
import logging
import re
import shutil
from functools import partial
from importlib import import_module

import numpy as np
import pytest
import torch

import dataprep
from tests.helpers import ROOT, SAMPLE, build, noise

pytestmark = pytest.mark.xdist_group("docstrings")

SOURCES = {
    ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__"): path.read_text()
    for path in sorted(ROOT.glob("dataprep/**/*.py"))
}
EXAMPLES = [
    example
    for name, source in SOURCES.items()
    if ">>> " in source
    for example in doctest.DocTestFinder().find(import_module(name))
    if example.examples
]


@pytest.fixture(scope="module")
def datasets(tmp_path_factory):
    folder = tmp_path_factory.mktemp("datasets")
    dataprep.prepare(SAMPLE, folder / "prepared", "asr", jobs=1)
    sounds = build(tmp_path_factory.mktemp("sounds"), {"a.wav": noise(0.3) * np.geomspace(1, 0.01, 4800)})
    for name in ("prepared-noise", "prepared-rooms"):
        dataprep.prepare(sounds, folder / name, jobs=1)
    return folder


@pytest.fixture
def names(datasets, tmp_path, monkeypatch, request):
    shutil.copytree(datasets, tmp_path, dirs_exist_ok=True)
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "recordings").symlink_to(SAMPLE)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(logging.root, "handlers", [])  # an example sets up logging
    request.addfinalizer(partial(logging.root.setLevel, logging.root.level))

    model = torch.nn.Sequential()
    model.encoder = torch.nn.Conv1d(1, 4, 3)
    model.decoder = torch.nn.Conv1d(4, 1, 3)
    loader = dataprep.make_loader("prepared", batch_size=4, features="log_mel")
    batch = next(iter(dataprep.make_loader("prepared", batch_size=4, features="log_mel")))
    modules = {"dataprep": dataprep, "augment": dataprep.augment, "training": dataprep.training}
    modules |= {"np": np, "torch": torch}
    objects = {"model": model, "optimizer": torch.optim.SGD(model.parameters(), lr=0.1)}
    return modules | objects | {"loader": loader, "batch": batch, "audio": batch["audio"][0, :, :16000]}


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_an_example(example, names):
    example.globs = names | example.globs
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.NORMALIZE_WHITESPACE)
    assert not runner.run(example, out=report.append).failed, "".join(report)


def test_no_example_is_passed_over():
    assert [name for name, source in SOURCES.items() if re.search(r"Example:\n(?! *>>> )", source)] == []
    written = sum(len(re.findall(r"^ *>>> ", source, re.MULTILINE)) for source in SOURCES.values())
    assert sum(len(example.examples) for example in EXAMPLES) == written
