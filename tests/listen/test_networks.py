"""Each family of CTC models, as a tiny model with random weights, beside transformers."""

import json

import numpy as np
import pytest
import torch
import transformers

from dataprep.listen.check import MISMATCH_LIMIT, Checker, judge
from dataprep.listen.ctc.alphabet import Alphabet
from dataprep.listen.ctc.frames import frames_from
from dataprep.listen.ctc.listener import Listener
from dataprep.listen.ctc.onnx_network import OnnxCtc, can_run
from dataprep.listen.ctc.torch_network import TorchCtc
from dataprep.listen.models import fetch_model
from dataprep.listen.onnx_graph import Layers
from dataprep.listen.records import RATE, Speech

pytestmark = pytest.mark.xdist_group("listen")

SIZES = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
CONVOLUTIONS = {"conv_dim": [32] * 7, "num_conv_pos_embeddings": 16, "num_conv_pos_embedding_groups": 2}
LARGE = {"feat_extract_norm": "layer", "do_stable_layer_norm": True, "conv_bias": True}  # as XLS-R is
VOCABULARY = ["[PAD]", "[UNK]", "|", *"абвгдежзиклмнопрстуя", "."]


def tiny_model(folder, family, **settings):
    torch.manual_seed(0)
    config = getattr(transformers, f"{family}Config")(vocab_size=len(VOCABULARY), **SIZES, **CONVOLUTIONS, **settings)
    network = getattr(transformers, f"{family}ForCTC")(config)
    with torch.no_grad():
        for parameter in network.parameters():  # so that no bias is zero
            parameter += 0.1 * torch.randn_like(parameter)
    network.save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor(return_attention_mask=settings == LARGE).save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps({piece: number for number, piece in enumerate(VOCABULARY)}))
    (folder / "README.md").write_text("---\nlanguage:\n- ru\n---\n")
    return fetch_model(str(folder), "ctc", "listen.ctc_model")


def noise(seconds):
    return np.random.default_rng(0).normal(0, 0.1, round(seconds * RATE)).astype(np.float32)


@pytest.mark.parametrize(
    ("family", "settings"), [("Wav2Vec2", {}), ("Wav2Vec2", LARGE), ("Hubert", {"feat_proj_layer_norm": False})]
)
def test_our_graph_agrees_with_transformers(tmp_path, family, settings):
    model = tiny_model(tmp_path, family, **settings)
    assert can_run(model)
    [found], [expected] = OnnxCtc(model, 1)([noise(1.01)]), TorchCtc(model, 1, "cpu")([noise(1.01)])
    assert found.shape == expected.shape
    assert np.std(found - expected) < 0.05 * np.std(expected - expected.mean(axis=0))


@pytest.mark.parametrize("kind", ["pickle", "bfloat16", "shards"])
def test_weights_are_read_in_each_format(tmp_path, kind):
    network = transformers.Wav2Vec2ForCTC.from_pretrained(tiny_model(tmp_path, "Wav2Vec2").folder)
    network.bfloat16().float().save_pretrained(tmp_path)

    def logits():
        return OnnxCtc(fetch_model(str(tmp_path), "ctc", "listen.ctc_model"), threads=1)([noise(0.5)])

    expected = logits()
    (tmp_path / "model.safetensors").unlink()
    if kind == "pickle":
        torch.save(network.state_dict(), tmp_path / "pytorch_model.bin")
    elif kind == "bfloat16":
        network.bfloat16().save_pretrained(tmp_path)
    else:
        network.save_pretrained(tmp_path, max_shard_size="50KB")
    np.testing.assert_array_equal(logits(), expected)


@pytest.mark.parametrize("width", [64, 65])
def test_the_largest_products_do_not_overflow(width):
    """They would on a CPU without VNNI, if each weight took all of its 8 bits."""
    graph, weight = Layers(None), np.outer([1, -1, 0.5], np.ones(width)).astype(np.float32)
    session = graph.session([graph.product(graph.input("x"), weight)], threads=1)
    [sums] = session.run(None, {"x": np.ones((8, width), np.float32)})
    np.testing.assert_allclose(sums, np.tile(weight.sum(axis=1), (8, 1)), rtol=0.01)


def test_another_family_and_alphabet_works_through_transformers(tmp_path):
    checker = Checker(tiny_model(tmp_path, "WavLM"), "cpu")
    russian, english = checker.check([Speech(noise(1), "Привет, мир.", "ru"), Speech(noise(1), "Hello.", "en")])
    assert russian.mismatch >= 0 and russian.heard and set(russian.heard) <= {*VOCABULARY, " "}
    assert "knows only Russian" in english.unchecked


def test_batches_give_each_clip_its_own_frames(tmp_path):
    """This is the code that a GPU runs."""
    model = tiny_model(tmp_path, "Wav2Vec2", **LARGE)
    network = TorchCtc(model, 1, "cpu")
    network.room = 4 * RATE
    clips = [noise(1), noise(3), -noise(1), noise(1)[::-1].copy()]
    for batched, clip in zip(network(clips), clips, strict=True):
        np.testing.assert_allclose(batched, network([clip])[0], atol=1e-4)


def test_a_clip_of_any_length_gets_a_frame_for_each_stride(tmp_path):
    clips = [noise(seconds) for seconds in (1, 30, 0.94, 0.1, 11)]
    heard = Listener(tiny_model(tmp_path, "Wav2Vec2"), "cpu", threads=1).hear(clips)
    assert [frames.length for frames in heard] == pytest.approx([len(clip) / 320 for clip in clips], abs=1)


def test_a_vocabulary_of_greek_capitals_with_its_own_delimiter(tmp_path):
    model = tiny_model(tmp_path, "Wav2Vec2")
    pieces = ["[PAD]", "<space>", *"ΟΔΣΜΑ"]
    (tmp_path / "vocab.json").write_text(json.dumps({piece: number for number, piece in enumerate(pieces)}))
    (tmp_path / "tokenizer_config.json").write_text(json.dumps({"word_delimiter_token": {"content": "<space>"}}))
    alphabet = Alphabet(model)
    spoken = [number for piece in [*"ΟΔΟΣ", "<space>", *"ΜΑΣ"] for number in (pieces.index(piece), 0)]
    frames = frames_from(20 * np.eye(len(pieces))[spoken], alphabet.tokens_of(len(pieces)), seconds=0.02)
    check = judge(Speech(noise(1), "Οδός μας."), frames, model, alphabet)
    assert (alphabet.spell("οδός").lacking, check.heard, check.mismatch) == ("", "οδος μας", 0)


def test_a_model_of_word_pieces_is_scored_by_the_letter(tmp_path):
    from tokenizers import SentencePieceBPETokenizer

    model = tiny_model(tmp_path, "Wav2Vec2")
    (tmp_path / "vocab.json").unlink()
    tokenizer = SentencePieceBPETokenizer()
    tokenizer.train_from_iterator(["the river and the rain"] * 5, show_progress=False)
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    alphabet = Alphabet(model)
    assert [alphabet.pieces[token] for token in alphabet.spell("“The-RIVER!”").tokens] == [" the", " river"]

    spoken = [token for word in "the river and the rain".split() for token in (*alphabet.spell(word).tokens, 0, 0)]
    frames = frames_from(20 * np.eye(len(alphabet.pieces))[spoken], np.arange(len(alphabet.pieces)), seconds=0.08)
    texts = ["The river and the rain.", "The river and the river.", "The river and the rain, river."]
    scores = [judge(Speech(noise(1), text), frames, model, alphabet).mismatch for text in texts]
    assert scores[0] == 0 and min(scores[1:]) > MISMATCH_LIMIT
