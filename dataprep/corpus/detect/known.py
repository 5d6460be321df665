"""Hints about well-known corpora: only what the general join cannot see for itself."""

import re
from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from dataprep.corpus.paths import name_of
from dataprep.corpus.splits import LIBRI_SPLIT, split_of_folder

# Names of audio files that are ids. A speaker counts only if a folder has that name too.
_IDS = re.compile(
    r"""
      (?P<libri>\d+)[-_]\d+[-_]\d+(?:_\d+)?      # LibriSpeech, LibriTTS and MLS
    | (?P<vctk>[ps]\d+)_\d{3}(?:_mic\d)?
    | BAC\d{3}(?P<aishell>S\d{4})W\d{4}
    | LJ\d{3}-\d{4} | common_voice_[\w-]+_\d+
    """,
    re.VERBOSE,
)
_DATE = re.compile(r"(19|20)\d\d.[01]\d.[0-3]\d(?!\d)")
_SPEECH_COMMAND = re.compile(r"([0-9a-f]{8})_nohash_\d+")
_SPEAKER_FOLDER = re.compile(
    r"""
      /(?i:DR\d/(?P<timit>[MF][A-Z]{3}\d))/$
    | /(?P<aishell3>SSB\d{4})/$
    | /audio/(?P<hifi_tts>\d+)_(?:clean|other)/\d+/$
    | /cmu_us_(?P<arctic>[a-z]+)_arctic/
    | /by_book/(?:fe)?male/(?P<m_ailabs>[^/]+)/
    | /(?P<voxceleb>id\d{5})/[\w-]{11}/$
    """,
    re.VERBOSE,
)
_LANGUAGE_FOLDER = re.compile(r"/mls_([a-z]+)(?:_opus)?/|/([a-z]{2,3}_(?:han[st]_)?(?:[a-z]{2}|\d{3}))/audio/")
_MLS_LANGUAGES = {
    "english": "en", "german": "de", "dutch": "nl", "french": "fr",
    "spanish": "es", "italian": "it", "portuguese": "pt", "polish": "pl",
}  # fmt: skip

# Files that hold no transcripts, though their lines may start with an audio file's name.
_NOT_TRANSCRIPTS = re.compile(
    r"""(?:readme|licen[cs]e|copying|changes|changelog|credits|citation|authors|notice|requirements|makefile|md5|sha\d+
        |checksums?|speakers|chapters|books|speaker-info|spkrinfo|spkrsent|metainfo|clip_durations|reported
        |(?:un)?validated_sentences|rejected|lexicon|utt2(?!spk|lang)\w+|spk2\w+|reco2\w+)(?:[-_.].*|sums?.*)?
      | .*\.(?:book\.tsv|info\.json|scp) | (?:.*[-_])?recordings(?:[-_].*)?\.jsonl\.gz""",
    re.VERBOSE,
)
_LIKELY_LABELS = re.compile(r"label|annot|class|categor|tags|emotion|gender|genre|speaker|spk|lang|protocol|truth")
_LIKELY_TRANSCRIPTS = re.compile(r"trans|metadata|manifest|prompt|^text\b|^txt\.done|sentences|utterances")


class PathHints(Struct, frozen=True, gc=False):
    id: str | None = None
    speaker: str | None = None
    split: str | None = None
    language: str | None = None
    label: str | None = None


def hints_from_path(folder: str, stem: str, data_name: str) -> PathHints:
    """What the place of an audio file says about it. `data_name` is the name of DATA itself."""
    hints = _hints_from_folder(folder, data_name)
    found = _IDS.fullmatch(stem)
    if not found:
        command = "_nohash_" in stem and _SPEECH_COMMAND.fullmatch(stem)
        return replace(hints, speaker=command[1], label=name_of(folder[:-1]) or None) if command else hints
    speaker = found[found.lastgroup] if found.lastgroup else None
    if speaker and f"/{speaker}/" not in f"/{data_name}/{folder}":
        return hints
    if found["libri"] and _DATE.match(stem):  # 2024/2024-01-15.wav is not by speaker 2024
        return hints
    return PathHints(stem, speaker, hints.split, "en" if stem.startswith("LJ") else hints.language)


@lru_cache(maxsize=64)
def _hints_from_folder(folder: str, data_name: str) -> PathHints:
    parts = [] if folder.startswith("../") else folder.lower().split("/")
    split = next(filter(None, map(split_of_folder, reversed(parts))), None)
    if split is None and LIBRI_SPLIT.fullmatch(data_name):  # a DATA named just `test` is seldom a test set
        split = data_name
    path = f"/{data_name}/{folder}"
    speaker = None
    language = "en" if LIBRI_SPLIT.fullmatch(split or "") else None
    if found := _SPEAKER_FOLDER.search(path):
        speaker = found[found.lastgroup or 0]
        language = "en" if found["timit"] else language
    if named := _LANGUAGE_FOLDER.search(path):
        language = named[2] or _MLS_LANGUAGES.get(named[1])
    return PathHints(speaker=speaker, split=split, language=language)


def lists_reported_audio(file: str) -> bool:
    """Common Voice's spontaneous speech comes with a list of the clips that listeners reported, as for privacy."""
    return name_of(file).startswith("ss-reported-audios")


def is_already_cut(column_names: list[str]) -> bool:
    """UrbanSound8K's times tell where each clip lay in the recording that it was taken from."""
    return "slice_file_name" in column_names


def is_named_like_labels(file: str) -> bool:
    return bool(_LIKELY_LABELS.search(name_of(file).lower()))


def holds_no_transcripts(file: str) -> bool:
    return bool(_NOT_TRANSCRIPTS.fullmatch(name_of(file).lower()))


def is_named_like_transcripts(file: str) -> bool:
    return bool(_LIKELY_TRANSCRIPTS.search(name_of(file).lower()))


def unwritten_header(file: str, row: list[str]) -> list[str] | None:
    """The column names of known tables that have no header, given one of their rows."""
    name = name_of(file).lower()
    if len(row) == 3 and (name.endswith(".trans.tsv") or re.fullmatch(r"LJ\d{3}-\d{4}", row[0])):
        return ["id", "original_text", "normalized_text"]
    if len(row) == 7 and row[6].strip() in ("MALE", "FEMALE", "OTHER"):  # FLEURS
        return ["sentence_id", "file_name", "text", "lowercase", "characters", "num_samples", "gender"]
    if len(row) == 4 and re.fullmatch(r"ZH|JA|JP|EN|KO|YUE", row[2].strip().upper()):  # GPT-SoVITS
        return ["path", "speaker", "language", "text"]
    if len(row) == 2 and name in ("utt2spk", "utt2lang"):
        return ["id", name[4:]]
    return None


def sidecar_names(stem: str) -> list[str]:
    """The audio names that a sidecar may serve: VCTK has one text for two microphones."""
    return [stem, f"{stem}_mic1", f"{stem}_mic2"]
