"""What is left of a script that several recordings share."""

import random
from itertools import groupby

from dataprep.listen.coverage import Coverage
from dataprep.listen.records import Alignment, Sentence, Unspoken


def alignment_of(sentences, spoken):
    alignment = Alignment([], [], [])
    for is_spoken, run in groupby(range(len(sentences)), key=spoken.__contains__):
        run = list(run)
        if is_spoken:
            alignment.sentences.extend(Sentence(n, n + 0.5, sentences[n], [], "", 0) for n in run)
        else:
            text = " ".join(sentences[n] for n in run)
            alignment.unspoken.append(Unspoken(text, line=2 * run[0] + 1, at=max(run[0] - 0.5, 0)))
    return alignment


def test_only_what_no_recording_speaks_is_left_even_among_refrains():
    chance = random.Random(0)
    for _ in range(300):
        sentences = chance.choices(["No.", "No, no.", "Oh. No."], k=10)
        readings = [set(chance.sample(range(10), chance.randint(1, 5))) for _ in range(chance.randint(1, 4))]
        coverage = Coverage("\n\n".join(f"  {sentence.replace(' ', '   ')}" for sentence in sentences))
        for number, spoken in enumerate(readings):
            coverage.add(str(number), alignment_of(sentences, spoken))
        spoken = set().union(*readings)
        left = sorted((passage for found in coverage.unspoken().values() for passage in found), key=lambda p: p.line)
        assert left == alignment_of(sentences, spoken).unspoken
        assert coverage.words_spoken() == sum(len(sentences[number].split()) for number in spoken)
