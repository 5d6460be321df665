"""What people call the columns of a transcript table."""

import re
from functools import lru_cache
from typing import NamedTuple

from dataprep.corpus.paths import has_audio_extension
from dataprep.corpus.readers.columns import plain
from dataprep.corpus.times import UNITS

# Within a role, an earlier name wins.
_NAMES = {
    "audio": """audiofilepath audiopath audiofilename audiofile filename filepath wavfilename wavpath wavfile wavname
        path file audio wav clip clipname recording mp3 flac fname datei dateiname fichier archivo arquivo bestand
        файл 文件名 文件 音频 ファイル名""",
    "id": "uttid utteranceid segmentid id clipid audioid fileid recordingid key utt name",
    "text": """normalizedtext textnormalized texttn normalizedtranscription normalizedtranscript transcript
        transcription text sentence transcripts transcriptions rawtext rawtranscription originaltext textoriginal
        utterance wrd words txt word said content 内容 prompt caption phrase script transkript transkription satz
        texte texto testo tekst transcripcion transcricao frase текст 文本 转写 テキスト""",
    "speaker": """speakerid speaker spkid spk clientid speakername talker reader voice who sprecher sprecherin locuteur
        hablante 说话人""",
    "start": "start starttime begin begintime onset offset from tmin segmentstart anfang beginn von debut inicio",
    "end": "end endtime stop stoptime to tmax segmentend ende bis fin",
    "duration": "duration dur length dauer duree duracion",
    "split": "split subset subsets set partition",
    "channel": "channel channelid channelindex chan ch side kanal canal",
    "label": "label labels class classname classlabel category",
    "language": "language locale lang languagecode sprache langue idioma",
    "other": """comment comments note notes remark remarks description title gender sex age accent emotion genre source
        url license licence translation date status reason phonemes phones ipa pinyin summary abstract question answer
        keywords tags topic artist album author copyright location city country device microphone dialect intent
        instruction error message""",
}
_RANKS = {name: (role, rank) for role, names in _NAMES.items() for rank, name in enumerate(names.split())}
# A longer name, such as `Speaker label` or `seg_start`, has the first of these roles that one of its words tells of.
_TELLING_WORDS = {
    "other": {
        *_NAMES["other"].split(),
        *"category class count num len size score domain type confidence rate language lang".split(),
    },
    "start": {"start", "begin", "onset"},
    "end": {"end", "stop"},
    "speaker": {"speaker", "spk", "talker"},
    "audio": {"file", "filename", "filepath", "path", "id"},
    "text": {"text", "transcript", "transcription", "sentence", "utterance"},
}
INFERRED = 1000
_TIME_NAME = re.compile(rf"(.+?)(?:in)?({'|'.join(UNITS)})")


class Meaning(NamedTuple):
    role: str
    rank: int  # the lowest wins among columns of one role
    unit: float | None = None  # in seconds, if the name of a time states it


@lru_cache(maxsize=4096)
def understand(name: str) -> Meaning | None:
    if len(name) > 60 or has_audio_extension(name):
        return None
    for form in (name, name.rpartition(".")[2]):
        if plain(form) in _RANKS:
            return Meaning(*_RANKS[plain(form)])
    timed = _TIME_NAME.fullmatch(plain(name))
    if timed and _RANKS.get(timed[1], ("",))[0] in ("start", "end", "duration"):
        return Meaning(*_RANKS[timed[1]], UNITS[timed[2]])
    words = list(map(plain, re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))))
    if "ss" in words:  # ELAN's `Begin Time - ss.msec` is in seconds
        words = words[: words.index("ss")]
    if len(words) > 4:
        return None
    for role, telling in _TELLING_WORDS.items():
        if telling.intersection(words):
            return Meaning(role, INFERRED, UNITS.get(words[-1]))
    return None


def role_of_name(name: str, exact: bool = False) -> str | None:
    meaning = understand(name)
    return meaning.role if meaning and not (exact and meaning.rank == INFERRED) else None
