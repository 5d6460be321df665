"""Bare samples of a stated form."""

import io

import numpy as np
import pytest
import soundfile

import dataprep
from dataprep.audio.read import ReadOptions, read_audio
from dataprep.audio.records import as_float
from dataprep.corpus.discover import Stated, list_files
from dataprep.sources.pcm import Pcm
from dataprep.sources.source import open_source
from tests.helpers import build, noise, rows, sndfile_bytes
from tests.sources.files import tar_bytes, wav

SUBTYPES = {"u8": "PCM_U8", "alaw": "ALAW", "mulaw": "ULAW"} | {
    f"{kind}{order}": subtype
    for kind, subtype in {"s16": "PCM_16", "s24": "PCM_24", "s32": "PCM_32", "f32": "FLOAT", "f64": "DOUBLE"}.items()
    for order in ("le", "be")
}


def listing_of(data, pcm):
    stated = Stated(pcm_of=lambda name: pcm if name.endswith(".pcm") else None)
    return list_files(open_source(data), archives=True, stated=stated)


@pytest.mark.parametrize("kind", SUBTYPES)
def test_samples_are_those_that_libsndfile_reads(data, kind):
    form = {"format": "RAW", "subtype": SUBTYPES[kind], "endian": "BIG" if kind.endswith("be") else "LITTLE"}
    raw = sndfile_bytes(np.stack([noise(5), noise(5, seed=1)], axis=1), **form)
    expected, _ = soundfile.read(io.BytesIO(raw), dtype="float32", samplerate=8000, channels=2, **form)
    listing = listing_of(build(data, {"a.tar": tar_bytes({"a.pcm": raw + b"\1"})}), Pcm(8000, kind, channels=2))
    (entry,) = listing.audio.entries()
    with listing.source.open(entry) as file, read_audio(file, ReadOptions(mono=False)) as decoded:
        assert decoded.source_rate == 8000 and not decoded.warnings
        np.testing.assert_array_equal(as_float(np.concatenate(list(decoded.whole().blocks()))), expected)
    assert soundfile.info(listing.source.open_start(entry)).channels == 2


def test_what_is_stated_is_in_the_keys_of_those_files_only(data):
    build(data, {"a.tar": tar_bytes({"a.pcm": bytes(3200)}), "b.wav": wav(0)})
    slow, fast = (list(listing_of(data, Pcm(rate)).audio.entries()) for rate in (8000, 16000))
    assert slow[0].identity() != fast[0].identity()
    assert slow[1].identity() == ("b.wav", len(wav(0)), (data / "b.wav").stat().st_mtime_ns, None)


def test_a_header_wins(data):
    listing = listing_of(build(data, {"a.tar": tar_bytes({"a.pcm": wav(0)})}), Pcm(8000))
    assert listing.source.open(listing.audio["a.tar/a.pcm"]).read() == wav(0)


def test_another_rate_converts_only_those_files_again(data, out):
    build(data, {"a.raw": sndfile_bytes(noise(1), format="RAW", subtype="PCM_16"), "b.wav": wav(0)})
    for rate, converted, seconds in [(16000, 2, 1), (8000, 1, 2)]:
        layout = [{"files": "*.raw", "format": "pcm", "sample_rate": rate}]
        assert dataprep.prepare(data, out, settings={"layout": layout}, jobs=1).converted == converted
        assert [row["duration"] for row in rows(out)] == [seconds, 0.25]
