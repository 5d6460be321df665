"""Batches for `model(**batch)`, compared with what the real processors give for one clip at a time."""

import numpy as np
import pytest
import soxr
import torch

import dataprep
from dataprep import AudioDataset, DataprepError, Vocabulary, augment, make_loader
from tests.helpers import build, noise, sndfile_bytes
from tests.listen.voice import ASR_MODEL, CTC_MODEL

transformers = pytest.importorskip("transformers")
pytestmark = pytest.mark.xdist_group("processors")

CLIPS = {  # language, seconds, text
    "brazil": ("pt-BR", 1.3, "Bom dia."),
    "britain": ("en_GB", 1.0, "Good morning to all"),
    "china": ("cmn_hans_cn", 0.7, "早上好"),
    "java": ("jv", 0.9, "Sugeng enjing"),
    "canton": ("yue", 0.8, "早晨"),
    "paraguay": ("gn", 0.6, "Mba'éichapa"),
    "unstated": ("", 0.5, "Hello"),
    "untold": ("en", 0.5, ""),
    "full": ("en", 30, "a" + " a" * 443),
    "long": ("en", 30.01, "Too long"),
    "wordy": ("en", 2, "a" + " a" * 444),
    "marked": ("en", 1, "say <|endoftext|> now"),
}
TOKENS = {"brazil": "pt", "britain": "en", "china": "zh", "java": "jw", "canton": "zh"}
WHISPER_SIZES = {"d_model": 8, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8, "encoder_layers": 1, "decoder_layers": 1}
CTC_SIZES = {"hidden_size": 16, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}


def prepare(folder, files, **settings):
    dataprep.prepare(build(folder / "data", files), folder / "out", jobs=1, settings={"text.mode": "none"} | settings)
    return folder / "out"


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    """Gives a dataset of the named clips."""
    files = {f"{name}.wav": noise(clip[1], seed=seed) + 0.1 for seed, (name, clip) in enumerate(CLIPS.items())}
    table = "".join(f"{name}.wav,{language},{text}\n" for name, (language, _, text) in CLIPS.items())
    out = prepare(tmp_path_factory.mktemp("clips"), files | {"list.csv": "file,language,text\n" + table})
    return lambda *names: AudioDataset(out, query=f"id in {list(names)}")


def load(name=ASR_MODEL, **options):
    return transformers.AutoProcessor.from_pretrained(name, **options)


@pytest.fixture(scope="module")
def whisper():
    return load()


@pytest.fixture(scope="module")
def wav2vec2():
    return load(CTC_MODEL)


def only_batch(data, **options):
    (batch,) = make_loader(data, shuffle=False, **options)
    return batch


def padded(sequences, value=-100):
    return [ids + [value] * (max(map(len, sequences)) - len(ids)) for ids in sequences]


def alone(processor, samples):
    extractor = getattr(processor, "feature_extractor", processor)
    return extractor(np.asarray(samples), sampling_rate=16000, return_tensors="pt")[extractor.model_input_names[0]][0]


def prompts(batch, processor, key="labels"):
    texts = [processor.tokenizer.decode(ids[ids >= 0]) for ids in batch[key]]
    return [text[: text.index("<|notimestamps|>")] for text in texts]


@pytest.fixture(scope="module")
def own_tokens():
    """Whisper's tokens for an item, from a tokenizer that was set to its language."""
    tokenizer = load().tokenizer

    def own_tokens(item):
        tokenizer.set_prefix_tokens(language=TOKENS[item["id"]], task="transcribe")
        return tokenizer(item["text"]).input_ids

    return own_tokens


@pytest.mark.parametrize("workers", [0, 1])
def test_whisper(clips, whisper, own_tokens, workers):
    data = clips(*TOKENS)
    batch = only_batch(data, processor=whisper, num_workers=workers)
    assert list(batch) == ["input_features", "labels"]
    assert batch["labels"].tolist() == padded([own_tokens(item)[1:] for item in data])
    torch.testing.assert_close(
        batch["input_features"], torch.stack([alone(whisper, item["audio"][0]) for item in data])
    )


def test_whisper_as_the_tokenizer_names_the_language(clips, whisper, own_tokens):
    data = clips(*TOKENS)
    assert only_batch(data, tokenizer=whisper, pad_token_id=-100)["tokens"].tolist() == padded([*map(own_tokens, data)])
    with pytest.warns(UserWarning, match="1 clip without a language"):
        batch = only_batch(clips("unstated"), tokenizer=whisper.tokenizer)
    assert batch["tokens"].tolist() == [whisper.tokenizer("Hello").input_ids]
    spanish = load(language="es")
    assert prompts(only_batch(clips("brazil"), tokenizer=spanish), spanish, "tokens") == ["<|startoftranscript|><|es|>"]


def test_the_processors_language_stands_in(clips, whisper, recwarn):
    for name, message in {"unstated": "without a language.*text.language", "paraguay": "'gn'.*borrow"}.items():
        with pytest.raises(DataprepError, match=message):
            make_loader(clips("brazil", name), processor=whisper)
    spanish = load(language="Spanish", task="translate")
    batch = only_batch(clips("brazil", "paraguay", "unstated"), processor=spanish)
    assert prompts(batch, spanish) == [f"<|{code}|><|translate|>" for code in ("pt", "es", "es")]
    assert not [warning for warning in recwarn if "language" in str(warning.message)]
    with pytest.warns(UserWarning, match="'pt-BR'. They get that language's token"):
        make_loader(clips("brazil"), processor=spanish)
    spanish.tokenizer.add_tokens("<|gn|>", special_tokens=True)
    assert prompts(only_batch(clips("paraguay", "unstated"), processor=spanish), spanish)[0] == "<|gn|><|translate|>"


def test_an_english_only_whisper_has_no_language_token(clips):
    english = load(f"{ASR_MODEL}.en")
    data = clips("britain", "unstated")
    expected = padded([english.tokenizer(item["text"]).input_ids[1:] for item in data])
    english.tokenizer.set_prefix_tokens(language="en", task="transcribe")  # as many recipes do
    assert only_batch(data, processor=english)["labels"].tolist() == expected
    with pytest.warns(UserWarning, match="'pt-BR', but this Whisper knows only English"):
        make_loader(clips("brazil"), processor=english)


def test_nothing_is_cut(clips, whisper):
    with pytest.warns(UserWarning, match="left out") as caught:
        batch = only_batch(clips("full", "long", "wordy", "untold", "marked"), processor=whisper, fields=["id", "text"])
    for fault in ("of more than 30 s (long)", "without text (untold)", "more than 448 tokens (wordy)"):
        assert fault in str(caught[0].message)
    assert (batch["id"], batch["labels"].shape) == (["full", "marked"], (2, 448))
    assert [whisper.tokenizer.decode(ids[ids >= 0], skip_special_tokens=True) for ids in batch["labels"]] == batch[
        "text"
    ]

    with pytest.raises(DataprepError, match=r"no clip .* 30 s when slowed down \(full\)"):
        make_loader(clips("full"), processor=whisper, augment=augment.Speed(0.9, 1))
    with pytest.raises(DataprepError, match=r"the transform made full 60\.00 s long"):
        only_batch(clips("full"), processor=whisper, transform=lambda audio: audio.repeat(1, 2))


def test_batch_seconds_counts_whispers_padding(clips, whisper):
    loader = make_loader(clips(*TOKENS), processor=whisper, batch_seconds=70)
    assert [len(batch["labels"]) for batch in loader] == [2, 2, 1]


def test_a_feature_extractor_alone_takes_crops_and_needs_no_text(clips, whisper):
    data = clips("long", "untold")
    batch = only_batch(data, processor=whisper.feature_extractor, crop_seconds=2)
    assert list(batch) == ["input_features"]
    crops = only_batch(data, crop_seconds=2)["audio"][:, 0]
    torch.testing.assert_close(batch["input_features"], torch.stack([alone(whisper, crop) for crop in crops]))


def test_augmentation_applies(clips, whisper):
    data, changes = clips("brazil", "britain"), [augment.Speed(0.9), augment.Gain(-10)]
    heard = only_batch(data, augment=changes)
    expected = torch.stack([alone(whisper, audio[0]) for audio in heard["audio"]])
    torch.testing.assert_close(only_batch(data, processor=whisper, augment=changes)["input_features"], expected)
    masked = only_batch(data, processor=whisper, augment=[*changes, augment.SpecAugment()])["input_features"]
    for is_changed, length in zip((masked - expected).abs() > 1e-4, heard["lengths"].tolist(), strict=True):
        frames = -(-length // 160)
        assert (is_changed[:, :frames].any(), is_changed[:, frames:].any()) == (True, False)


def test_stereo_at_another_rate(tmp_path, wav2vec2):
    files = {"a.wav": sndfile_bytes(np.stack([noise(1, 44100), noise(1, 44100, seed=1)], axis=1), 44100), "a.txt": "A"}
    out = prepare(tmp_path, files, **{"audio.channels": "keep", "audio.sample_rate": 44100})
    left, right = AudioDataset(out)[0]["audio"].numpy()
    expected = alone(wav2vec2, soxr.resample((left + right) / 2, 44100, 16000))
    torch.testing.assert_close(only_batch(out, processor=wav2vec2)["input_values"], expected[None])


def test_wav2vec2(clips, wav2vec2):
    data = clips("britain", "java", "unstated")
    batch = only_batch(data, processor=wav2vec2)
    assert list(batch) == ["input_values", "labels"]  # this model was trained without a mask
    assert batch["labels"].tolist() == padded([wav2vec2(text=item["text"].upper()).input_ids for item in data])
    expected = torch.nn.utils.rnn.pad_sequence([alone(wav2vec2, item["audio"][0]) for item in data], batch_first=True)
    torch.testing.assert_close(batch["input_values"], expected)
    with pytest.warns(UserWarning, match=r"lacks '\.', 'é', as in brazil"):
        make_loader(clips("brazil", "paraguay"), processor=wav2vec2)


def test_a_ctc_loss_is_finite_for_each_clip_that_stays(tmp_path, wav2vec2):
    files = {f"{letters:02}.wav": noise(0.5, seed=letters) for letters in range(9, 17)}
    out = prepare(tmp_path, files | {name.replace("wav", "txt"): "a" * int(name[:2]) for name in files})
    with pytest.warns(UserWarning, match=r"5 clips with more labels than the model has frames \(12, 13, 14 and 2"):
        loader = make_loader(out, processor=wav2vec2, augment=augment.Speed(1.1), batch_size=1)
    config = transformers.Wav2Vec2Config(**CTC_SIZES, conv_dim=[4] * 7)
    model = transformers.Wav2Vec2ForCTC(config).eval()
    assert [model(**batch).loss.isfinite().item() for batch in loader] == [True] * 3


def test_another_alphabet_and_features_with_time_first(clips):
    data, extractor = clips("china", "brazil"), transformers.SeamlessM4TFeatureExtractor()
    vocabulary = Vocabulary.from_dataset(data)
    batch = only_batch(data, processor=extractor, tokenizer=vocabulary)
    assert batch["labels"].tolist() == padded([vocabulary(item["text"]) for item in data])
    for features, frames, item in zip(batch["input_features"], batch["attention_mask"].sum(dim=1), data, strict=True):
        torch.testing.assert_close(features[:frames], alone(extractor, item["audio"][0])[:frames])
    config = transformers.Wav2Vec2BertConfig(**CTC_SIZES, vocab_size=len(vocabulary))
    assert transformers.Wav2Vec2BertForCTC(config)(**batch).loss.isfinite()

    masked = only_batch(data, processor=extractor, augment=augment.SpecAugment(time_masks=0))["input_features"]
    is_changed = (masked != batch["input_features"]).any(dim=2)
    assert torch.equal(is_changed, batch["attention_mask"].bool())


def test_trainer_trains_and_evaluates(clips, whisper, tmp_path):
    class LoaderTrainer(transformers.Seq2SeqTrainer):
        def get_train_dataloader(self):
            return self.accelerator.prepare(make_loader(clips(*TOKENS), processor=whisper, batch_size=2))

        def get_eval_dataloader(self, dataset=None):
            return make_loader(clips("brazil", "java"), processor=whisper, world_size=1)

    heads = {"encoder_attention_heads": 1, "decoder_attention_heads": 1}
    torch.manual_seed(0)
    model = transformers.WhisperForConditionalGeneration(
        transformers.AutoConfig.from_pretrained(ASR_MODEL, **WHISPER_SIZES, **heads)
    )
    arguments = transformers.Seq2SeqTrainingArguments(tmp_path, num_train_epochs=2, learning_rate=0.02, use_cpu=True)
    trainer = LoaderTrainer(model, arguments)
    before = trainer.evaluate()["eval_loss"]
    assert trainer.train().global_step == 6
    assert trainer.evaluate()["eval_loss"] < before


def test_mistakes_are_named(clips, whisper, wav2vec2):
    other = transformers.Wav2Vec2Processor(wav2vec2.feature_extractor, transformers.ByT5Tokenizer())
    for message, options in {
        "cannot be a str": {"processor": ASR_MODEL},
        "cannot be a WhisperTokenizer": {"processor": whisper.tokenizer},
        "neither Whisper's nor a CTC model's": {"processor": other},
        "a crop would not match its labels": {"processor": whisper, "crop_seconds": 1},
        "makes the whole batch": {"processor": whisper, "features": "log_mel"},
        "padded to 30 s": {"processor": whisper, "batch_seconds": 20},
        "its own 'labels'": {"processor": whisper, "fields": "labels"},
        "mask_time_prob": {"processor": wav2vec2, "augment": augment.SpecAugment()},
    }.items():
        with pytest.raises(DataprepError, match=message):
            make_loader(clips("britain"), **options)
