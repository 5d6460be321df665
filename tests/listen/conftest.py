import pytest

from dataprep.listen.ctc.alphabet import Alphabet
from dataprep.listen.models import fetch_model
from tests.listen.voice import ASR_MODEL, CTC_MODEL


@pytest.fixture(scope="session")
def ctc_model():
    return fetch_model(CTC_MODEL, "ctc", "listen.ctc_model")


@pytest.fixture(scope="session")
def asr_model():
    return fetch_model(ASR_MODEL, "asr", "listen.asr_model")


@pytest.fixture(scope="session")
def alphabet(ctc_model):
    return Alphabet(ctc_model)


@pytest.fixture
def as_on_a_gpu(monkeypatch):
    """Once it is called, Whisper is loaded as for a GPU: by transformers, and for batches."""

    def switch():
        monkeypatch.setattr("dataprep.listen.whisper.onnx_network.can_run", lambda model: False)
        monkeypatch.setattr("dataprep.listen.whisper.torch_network.room_on", lambda device, bytes_each: 3)

    return switch
