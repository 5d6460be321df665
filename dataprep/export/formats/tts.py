"""Formats for training a voice."""

import csv
import re
from collections.abc import Iterator

from dataprep.dataset.manifest import Row
from dataprep.errors import DataprepError
from dataprep.export.columns import column_names
from dataprep.export.formats.manifests import NEMO_NAMES, nemo_entry, speaker_numbers
from dataprep.export.formats.tts_checks import is_latin, rows_for_a_voice
from dataprep.export.job import Job, one_line
from dataprep.export.names import file_name, path_on_one_line
from dataprep.logs import log

_UNKNOWN_SPEAKER = "unknown"

# The five languages of GPT-SoVITS, with what corpora call them.
_SOVITS_LANGUAGES = {
    "yue": r"yue|cantonese|zh-hk|zh-yue",
    "zh": r"zh|zho|chi|cmn|chinese|mandarin",
    "ja": r"ja|jp|jpn|japanese",
    "ko": r"ko|kor|korean",
    "en": r"en|eng|english",
}


def ljspeech(job: Job) -> None:
    """`id|raw text|text`, which Coqui TTS and most VITS recipes split at each pipe."""
    has_speakers = len(job.snapshot.speakers) > 1
    rates = set()
    for split in job.splits:
        with job.create(_table_name(job, split)) as table:
            for row in rows_for_a_voice(job, split, toolkit="Coqui TTS", rate=22050):
                _copy_audio(job, row)
                raw_text = _without_pipes(row.raw_text or job.text(row))
                table.write(f"{file_name(row.id)}|{raw_text}|{_unquoted_text(job, row)}\n")
                rates.add(row.sample_rate)
                if has_speakers:
                    job.warn("by several speakers, whom this format takes for one voice. `--to piper` names them")
                if row.track_channels > 1:
                    job.warn("with several channels, which VITS cannot load. Prepare with `--set audio.channels=mono`")
    if len(rates) > 1:
        log.warning("the clips differ in rate, and Coqui TTS does not resample them. Prepare with --sample-rate 22050")
    elif rates - {22050}:
        log.info("Set the toolkit's sample_rate to %d: Coqui TTS assumes 22050, and does not resample.", rates.pop())


def piper(job: Job) -> None:
    """`file|text`, or `file|speaker|text` if there are several speakers. Piper reads it as CSV."""
    has_speakers = len(job.snapshot.speakers) > 1
    for split in job.splits:
        speakers = set()
        with job.create(_table_name(job, split)) as file:
            table = csv.writer(file, delimiter="|", lineterminator="\n")
            for row in rows_for_a_voice(job, split, toolkit="Piper", rate=22050):
                name = _copy_audio(job, row)
                speaker = one_line(row.speaker or _UNKNOWN_SPEAKER)
                speakers.add(speaker)
                table.writerow([name, speaker, job.text(row)] if has_speakers else [name, job.text(row)])
        if len(speakers) > 1:
            log.info("Train Piper on %s with --model.num_speakers %d.", _table_name(job, split), len(speakers))


def f5(job: Job) -> None:
    """`audio_file|text` under a header, with absolute paths. F5-TTS reads it as CSV."""
    for split in job.splits:
        with job.create(_table_name(job, split)) as file:
            table = csv.writer(file, delimiter="|", lineterminator="\n")
            table.writerow(["audio_file", "text"])
            for row in rows_for_a_voice(job, split, toolkit="F5-TTS", rate=24000):
                table.writerow([_final_path(job, _copy_audio(job, row)), job.text(row)])
                if not 0.3 <= row.duration <= 30:
                    job.warn("under 0.3 or over 30 seconds, which F5-TTS skips in training")


def gpt_sovits(job: Job) -> None:
    """`path|speaker|language|text`, which GPT-SoVITS splits at each pipe."""
    if "|" in str(job.dest):
        raise DataprepError(f"this format cannot hold the | in the path {job.dest}. Choose another folder.")
    for split in job.splits:
        with job.create(f"{file_name(split)}.list") as table:
            for row, language in _with_sovits_language(job, split):
                path = _final_path(job, _copy_audio(job, row))
                speaker = _without_pipes(row.speaker or _UNKNOWN_SPEAKER)
                table.write(f"{path}|{speaker}|{language}|{_unquoted_text(job, row)}\n")


def _with_sovits_language(job: Job, split: str) -> Iterator[tuple[Row, str]]:
    for row in rows_for_a_voice(job, split, toolkit="GPT-SoVITS", rate=32000):
        if row.language and (language := _sovits_language(row.language)):
            yield row, language
        elif row.language:
            job.leave_out(row, f"GPT-SoVITS knows only zh, ja, en, ko and yue, not {row.language}")
        elif is_latin(job.text(row)):
            job.warn("without a language, written as English. Say which in `text.language`")
            yield row, "en"
        else:
            job.leave_out(row, "GPT-SoVITS needs the language. Set `text.language` to its code")


def _sovits_language(language: str) -> str | None:
    tag = language.lower().replace("_", "-")
    for code, names in _SOVITS_LANGUAGES.items():
        if re.fullmatch(f"({names})(-.*)?", tag):
            return code
    return None


def nemo_tts(job: Job) -> None:
    """NeMo's manifest with a number as `speaker`, which is where its TTS models look for one."""
    numbers = speaker_numbers(job)
    names = column_names(job, NEMO_NAMES)
    for split in job.splits:
        entries = (
            nemo_entry(job, row, names) | {"speaker": numbers[row.speaker], "speaker_name": row.speaker}
            for row in rows_for_a_voice(job, split, toolkit="NeMo", rate=22050)
        )
        job.write_jsonl(f"{file_name(split)}.jsonl", entries)


def _table_name(job: Job, split: str) -> str:
    """The toolkits' recipes train on metadata.csv."""
    if split == "train" or len(job.splits) == 1:
        return "metadata.csv"
    return f"metadata_{file_name(split)}.csv"


def _copy_audio(job: Job, row: Row) -> str:
    """Returns the copy's name in the export. It is no link, since tools such as Coqui's resample files in place."""
    name = f"wavs/{file_name(row.id)}.wav"
    job.copy_as_wav(row, name)
    return name


def _final_path(job: Job, name: str) -> str:
    return path_on_one_line(f"{job.dest}/{name}")


def _unquoted_text(job: Job, row: Row) -> str:
    text = job.text(row)
    if "|" in text:
        job.warn("with a | in the text, which this format cannot hold; it became a space")
    return _without_pipes(text)


def _without_pipes(text: str) -> str:
    return one_line(text.replace("|", " "))
