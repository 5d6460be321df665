"""Clustering on made-up vectors, and naming another model."""

import numpy as np
import onnx
import pytest

from dataprep.errors import UsageError
from dataprep.listen.voices.clustering import Voices, cluster, nearest, unit
from dataprep.listen.voices.encoders import load_encoder
from dataprep.listen.voices.fit import LEAST_FIT, fit_to_groups, sound_groups
from dataprep.listen.voices.models import fetch_voice_model
from tests.helpers import noise, tone


def made_up(speakers, seconds=5.0, seed=0):
    """A vector for each number in `speakers`, as noisy as real ones of that length."""
    random = np.random.default_rng(seed)
    centres = unit(random.normal(size=(max(speakers) + 1, 64)))
    vectors = unit(centres[speakers] + unit(random.normal(size=(len(speakers), 64))) * np.sqrt(1.6 / seconds))
    return Voices(np.float32(vectors * seconds), np.full(len(speakers), seconds, np.float32))


@pytest.mark.parametrize(
    "speakers",
    [[0], [0] * 50, [0, 1, 2], [0] * 200 + [*range(1, 40)] * 2, [*range(130)] * 100],
    ids=["one clip", "one voice", "strangers", "a host and a crowd", "too many to compare all"],
)
def test_clustering_finds_the_speakers(speakers):
    groups = cluster(made_up(speakers), 0.68).tolist()
    assert len(set(groups)) == len(set(speakers)) == len(set(zip(groups, speakers, strict=True)))


def test_one_limit_suits_words_and_long_speech():
    speakers = [0, 1] * 40
    words, speech = made_up(speakers, seconds=1), made_up(speakers, seconds=15)
    assert len(set(cluster(words.beside(speech), 0.68).tolist())) == 2


def test_the_nearest_is_never_the_vector_itself():
    vectors = made_up([*range(1500)] * 2, seconds=15).sums
    assert nearest(vectors)[0].tolist() == [*range(1500, 3000), *range(1500)]


def test_a_misfit_spoils_no_other_clips_fit():
    voices, groups = made_up([0, 0, 0, 1, 2, 3, 4, 5]), np.array([0, 0, 0, 0, 1, 2, 2, -1])
    fits = fit_to_groups(voices, groups, sound_groups(voices, groups, 3), 3)
    assert (fits[:3] > 0.85).all()
    assert (fits[[3, 5, 6]] < LEAST_FIT).all()
    assert np.isnan(fits[[4, 7]]).all()


def save_model(path, bands):
    """Its vector is how much each band varies."""
    helper, kind = onnx.helper, onnx.TensorProto.FLOAT
    graph = helper.make_graph(
        [helper.make_node("ReduceL2", ["feats"], ["embs"], axes=[1], keepdims=0)],
        "spread",
        [helper.make_tensor_value_info("feats", kind, ["batch", "frames", bands])],
        [helper.make_tensor_value_info("embs", kind, None)],
    )
    path.parent.mkdir(exist_ok=True)
    onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], ir_version=8), path)
    return str(path.parent)


def test_another_model_is_fed_filterbanks(tmp_path):
    encode = load_encoder(fetch_voice_model(save_model(tmp_path / "mine" / "spread.onnx", 80)))
    for hertz, band in [(500, 14), (4000, 60)]:  # of 80, on the mel scale from 20 Hz
        beep = np.concatenate([tone(hertz), np.zeros(8000)]) + noise(1, level=0.05)
        vector = encode(np.float32(beep))
        assert abs(vector.argmax() - band) <= 2 and np.linalg.norm(vector) == pytest.approx(1)


def test_a_model_that_cannot_serve_is_refused_with_the_cause(tmp_path):
    (tmp_path / "text.onnx").write_text("no model")
    save_model(tmp_path / "two" / "a.onnx", 80)
    for name, cause in {
        save_model(tmp_path / "narrow" / "a.onnx", 40): "does not take frames of 80 filterbanks",
        save_model(tmp_path / "two" / "b.onnx", 80): "has several: a.onnx, b.onnx",
        str(tmp_path / "text.onnx"): "is no ONNX model",
        "./missing": "neither a file, a folder nor the name of a Hugging Face model",
    }.items():
        with pytest.raises(UsageError, match=cause):
            load_encoder(fetch_voice_model(name))
