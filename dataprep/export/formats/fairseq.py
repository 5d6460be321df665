"""The files that fairseq's wav2vec 2.0 and HuBERT recipes read."""

from collections import Counter

import msgspec

from dataprep.export.job import Job
from dataprep.export.names import file_name, path_on_one_line


def fairseq(job: Job) -> None:
    """Four files for each split, and one dictionary for all, so that no split has an unknown letter."""
    letters = Counter[str]()
    for split in job.splits:
        letters += _write_split(job, split)
    with job.create("dict.ltr.txt") as dictionary:
        for letter in sorted(letters, key=lambda letter: (-letters[letter], letter)):
            dictionary.write(f"{letter} {letters[letter]}\n")


def _write_split(job: Job, split: str) -> Counter[str]:
    """Returns how often each letter was written."""
    letters = Counter[str]()
    name = file_name(split)
    with (
        job.create(f"{name}.tsv") as tsv,
        job.create(f"{name}.wrd") as wrd,
        job.create(f"{name}.ltr") as ltr,
        job.create(f"{name}.ids") as ids,
    ):
        root = str(job.dest) if job.snapshot.has_packs or job.snapshot.tracks else job.store.folder
        tsv.write(path_on_one_line(root) + "\n")
        for row in job.rows(split):
            text = job.text(row)
            if "|" in text:
                job.warn("with a | in the text, which fairseq reads as a space")
            words = text.replace("|", " ").split()
            spelled = [letter for word in words for letter in (*word, "|")]
            letters.update(spelled)
            path = job.audio_path(row).removeprefix(f"{root}/")
            tsv.write(f"{path_on_one_line(path)}\t{row.num_samples}\n")
            wrd.write(" ".join(words) + "\n")
            ltr.write(" ".join(spelled) + "\n")
            ids.write(msgspec.json.encode(row.id).decode() + "\n")
    return letters
