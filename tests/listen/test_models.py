"""Finding models, and the errors when that fails."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from dataprep.errors import DataprepError, UsageError
from dataprep.listen.check import Checker
from dataprep.listen.models import fetch_model
from tests.helpers import build, cli
from tests.listen.voice import CTC_MODEL
from tests.sources import servers


@pytest.fixture
def folder(tmp_path, ctc_model):
    """The model's small files, and weights that are no weights."""
    for path in Path(ctc_model.folder).glob("*.json"):
        (tmp_path / path.name).write_bytes(path.read_bytes())
    (tmp_path / "model.safetensors").write_text("not weights")
    return tmp_path


def without_network(code, **environment):
    """Run Python with the hub's address at a port of ours that takes no connections."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        environment |= {"HF_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}", "NO_PROXY": "127.0.0.1"}
        code = f"from dataprep.listen.models import *\nmodel = fetch_model({CTC_MODEL!r}, 'ctc', 'the.key')\n{code}"
        return subprocess.run(
            [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
        )


def test_a_cached_model_needs_neither_network_nor_torch(ctc_model):
    result = without_network(
        "import sys, dataprep.listen.align, dataprep.listen.transcribe, dataprep.listen.check\n"
        "dataprep.listen.check.Checker(model, 'cpu')\n"
        "print(model.revision, 'torch' in sys.modules)"
    )
    assert result.stdout.split() == [ctc_model.revision, "False"]
    assert len(ctc_model.revision) == 40


def test_no_network_and_no_cache_is_one_clear_error(tmp_path):
    last_line = without_network("", HF_HUB_CACHE=str(tmp_path)).stderr.splitlines()[-1]
    assert f"DataprepError: {CTC_MODEL} is not in the Hugging Face cache" in last_line
    assert "set the.key to a folder" in last_line


def test_a_folder_is_known_by_its_content(folder):
    first = fetch_model(str(folder), "ctc", "the.key")
    (folder / "notes.txt").write_text("Not part of the model.")
    assert fetch_model(str(folder), "ctc", "the.key") == first
    (folder / "model.safetensors").write_text("NOT weights")
    assert fetch_model(str(folder), "ctc", "the.key").revision != first.revision


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("config.json", {"architectures": ["Wav2Vec2ForPreTraining"]}, "is a Wav2Vec2ForPreTraining. Name a CTC model"),
        ("config.json", {"auto_map": {"AutoModelForCTC": "code.Model"}}, "needs code of its own"),
        ("tokenizer_config.json", {"tokenizer_class": "Wav2Vec2PhonemeCTCTokenizer"}, "hears phonemes"),
        ("preprocessor_config.json", {"sampling_rate": 8000}, "does not take 16 kHz"),
        ("config.json", None, "has no config.json"),
        ("model.safetensors", None, "has no weights"),
    ],
)
def test_an_unusable_model_is_named_with_its_setting(folder, name, change, message):
    path = folder / name
    if change:
        path.write_text(json.dumps(json.loads(path.read_text()) | change))
    else:
        path.unlink()
    with pytest.raises(UsageError, match=f"the.key: .*{message}"):
        fetch_model(str(folder), "ctc", "the.key")


def test_other_mistakes(folder):
    with pytest.raises(UsageError, match="Name a Whisper model"):
        fetch_model(str(folder), "asr", "the.key")
    with pytest.raises(UsageError, match="neither a folder nor the name"):
        fetch_model(str(folder / "missing"), "ctc", "the.key")
    with pytest.raises(DataprepError, match=r"model\.safetensors is damaged"):
        Checker(fetch_model(str(folder), "ctc", "the.key"), "cpu")


def test_a_torch_that_transformers_turns_off_is_named(monkeypatch):
    pytest.importorskip("transformers")
    # transformers replaces its own module as it loads, so a second import may give another object.
    from dataprep.listen.torch_setup import set_up_torch, transformers

    monkeypatch.setattr(transformers, "is_torch_available", lambda: False)
    with pytest.raises(UsageError, match=r"Install torch 2\.6 or later"):
        set_up_torch(threads=1)


def test_the_requests_for_a_model_are_not_logged(data, out, tmp_path):
    pytest.importorskip("transformers")
    build(data, {"a.wav": 440, "a.txt": "Hello there."})
    with servers.http(data) as (address, _):
        local = {"HF_ENDPOINT": address, "HF_HOME": str(tmp_path), "HF_HUB_CACHE": str(tmp_path), "HF_HUB_OFFLINE": "0"}
        printed = cli("prepare", data, out, "--check", status=2, env=local | {"NO_PROXY": "127.0.0.1"})
    assert "(HTTP 404)" in printed.stderr and "HTTP Request" not in printed.stderr
