"""The export formats. To add one, write a function that takes a `Job`, and give it a line here."""

# Each function is imported only when it is used, so that `dataprep --help` can list the names at once.
FORMATS = {
    "lhotse": "manifests.lhotse",
    "nemo": "manifests.nemo",
    "audiocraft": "manifests.audiocraft",
    "kaldi": "kaldi.kaldi",
    "fairseq": "fairseq.fairseq",
    "huggingface": "hugging_face.audio_folder",
    "parquet": "hugging_face.parquet",
    "webdataset": "webdataset.webdataset",
    "ljspeech": "tts.ljspeech",
    "piper": "tts.piper",
    "f5": "tts.f5",
    "gpt-sovits": "tts.gpt_sovits",
    "nemo-tts": "tts.nemo_tts",
}

WITH_TRACKS = ("lhotse", "nemo", "huggingface", "parquet", "webdataset")  # the others get the first track alone

# These carry the columns and arrays of passes, and the corpus's own columns.
WITH_COLUMNS = ("lhotse", "nemo", "nemo-tts", "huggingface", "parquet", "webdataset")
