"""Score how well each clip's text fits its audio."""

from collections.abc import Sequence

from dataprep.execution.gpu_queue import Device
from dataprep.listen.ctc.alphabet import Alphabet
from dataprep.listen.ctc.frames import Frames
from dataprep.listen.ctc.listener import Listener
from dataprep.listen.languages import looks_foreign
from dataprep.listen.matching.fitness import why_foreign, why_unfit
from dataprep.listen.matching.mismatch import MISMATCH_LIMIT as MISMATCH_LIMIT
from dataprep.listen.matching.mismatch import mismatch
from dataprep.listen.matching.placement import place
from dataprep.listen.matching.script import read_words
from dataprep.listen.matching.timing import timed_words
from dataprep.listen.matching.uncovered import weigh_uncovered
from dataprep.listen.records import RATE, Check, Model, Progress, Speech

VERSION = 5

# With less, the speech is in the model's language, and a text in another is simply wrong.
_MOST_DOUBT = 0.25
_SOME_DOUBT = 0.2  # nine in ten studio prompts have less
_UNLIKELY = 0.05  # for a text to be in the model's language


class Checker:
    """Holds a CTC `model` on a `device`. With `words`, each check has the times of the words.

    checker = Checker(fetch_model("facebook/wav2vec2-base-960h", "ctc", "listen.ctc_model"), "cpu")
    [check] = checker.check([Speech(samples, "Hello, world.", "en")])
    """

    def __init__(self, model: Model, device: Device, *, words: bool = False, threads: int = 1) -> None:
        self._model, self._with_words = model, words
        self._listener = Listener(model, device, threads)

    def check(self, clips: Sequence[Speech], progress: Progress | None = None) -> list[Check]:
        """One check for each clip, whose text is the transcript as it is written."""
        alphabet = self._listener.alphabet
        checks: dict[int, Check] = {}
        for number, clip in enumerate(clips):
            if reason := why_unfit(
                self._model, alphabet, read_words(clip.text or "", alphabet, clip.language), clip.language
            ):
                checks[number] = Check(unchecked=reason)
                if progress:
                    progress(len(clip.samples) / RATE)
        waiting = [number for number in range(len(clips)) if number not in checks]
        heard = self._listener.hear([clips[number].samples for number in waiting], progress)
        for number, frames in zip(waiting, heard, strict=True):
            checks[number] = judge(clips[number], frames, self._model, alphabet, with_words=self._with_words)
        return [checks[number] for number in range(len(clips))]


def judge(clip: Speech, frames: Frames, model: Model, alphabet: Alphabet, *, with_words: bool = False) -> Check:
    """Check a clip that has been heard."""
    text = clip.text or ""
    if frames.doubt() > _MOST_DOUBT and (reason := why_foreign(model, alphabet, text, clip.language)):
        return Check(unchecked=reason)
    words = read_words(text, alphabet, clip.language)
    placement = weigh_uncovered(place(words, frames, alphabet, loosely=False), words, frames, alphabet)
    numbers = range(len(words))
    score = mismatch(words, placement, numbers, range(frames.length))
    span = (0.0, len(clip.samples) / RATE)
    times = timed_words(text, words, placement, numbers, frames.seconds, span) if with_words else None
    # A model can follow the letters of a language that it does not know, so a good score does not rule that out.
    is_doubtful = frames.doubt() > _SOME_DOUBT and (
        score > MISMATCH_LIMIT or looks_foreign(text, alphabet.languages, below=_UNLIKELY)
    )
    return Check(heard=frames.text(alphabet), mismatch=score, words=times, is_doubtful=is_doubtful)
