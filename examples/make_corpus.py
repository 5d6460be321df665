"""Synthesize the sample corpora, examples/corpus and examples/bilingual. Needs espeak-ng."""

import csv
import io
import subprocess
from pathlib import Path

import numpy as np
import soundfile
import soxr

# Each voice is saved in another way, as the files of a real folder are: (extension, rate, channels).
VOICES = {
    "en-us": ("wav", 16000, 1),
    "en-gb": ("flac", 22050, 1),
    "en-us+f3": ("mp3", 44100, 2),
    "en-gb+f4": ("ogg", 48000, 1),
}
SENTENCES = [
    "The ferry leaves at nine.",
    "Don't forget the blue umbrella!",
    "We planted 12 apple trees behind the school last spring.",
    "Is this seat taken?",
    "Turn left after the bridge, then follow the river.",
    "The ticket costs $4.50.",
    "Her lecture on glaciers ran late, but nobody left.",
    "Please close the window.",
    "About 40% of the orchard flowered early.",
    "It's quieter here in winter.",
    'He said "maybe", and went back to his book.',
    "Our flat is on the 3rd floor.",
]
BILINGUAL = [  # split, language, text
    ("train", "en", "The market opens at seven."),
    ("train", "en", "Could you call me tomorrow?"),
    ("train", "en", "We left the keys on the table."),
    ("train", "en", "The train is late again."),
    ("train", "en", "Her garden is full of roses."),
    ("train", "es", "El mercado abre a las siete."),
    ("train", "es", "¿Puedes llamarme mañana?"),
    ("train", "es", "Dejamos las llaves en la mesa."),
    ("dev", "en", "The garden is open tomorrow."),
    ("dev", "es", "El tren llega a las siete."),
]


def say(sentence: str, voice: str, rate: int) -> np.ndarray:
    spoken = subprocess.run(["espeak-ng", "-v", voice, "--stdout", sentence], capture_output=True, check=True)
    samples, own_rate = soundfile.read(io.BytesIO(spoken.stdout))
    return soxr.resample(samples, own_rate, rate)


def write_table(folder: Path, rows: list[tuple[str, ...]]) -> None:
    with (folder / "transcripts.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


def make_corpus(folder: Path) -> None:
    rows = [("file", "speaker", "text")]
    for number, sentence in enumerate(SENTENCES):
        voice = list(VOICES)[number % len(VOICES)]
        extension, rate, channels = VOICES[voice]
        speaker = f"synthetic-{number % len(VOICES) + 1}"
        path = folder / speaker / f"take-{number + 1:02}.{extension}"
        path.parent.mkdir(parents=True, exist_ok=True)
        channel_levels = [0.7, 0.5][:channels]
        soundfile.write(path, np.outer(say(sentence, voice, rate), channel_levels), rate)
        rows.append((str(path.relative_to(folder)), speaker, sentence))
    write_table(folder, rows)


def make_bilingual(folder: Path) -> None:
    folder.mkdir(exist_ok=True)
    rows = [("file", "split", "language", "text")]
    for number, (split, language, sentence) in enumerate(BILINGUAL, 1):
        name = f"take-{number:02}.ogg"
        soundfile.write(folder / name, 0.7 * say(sentence, language, 16000), 16000)
        rows.append((name, split, language, sentence))
    write_table(folder, rows)


if __name__ == "__main__":
    make_corpus(Path(__file__).with_name("corpus"))
    make_bilingual(Path(__file__).with_name("bilingual"))
