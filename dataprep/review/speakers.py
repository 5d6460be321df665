"""The speakers: how much each has said, a few clips to hear, and whose voices are most like theirs."""

from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from dataprep.dataset.arrays import BadArray, read_array
from dataprep.dataset.columns import SPEAKER_EMBEDDING
from dataprep.review.index import Numbers, ReviewIndex
from dataprep.review.outlook import Outlook

_FIT = "speaker_fit"
_CLIPS_A_MEAN = 32
_SAMPLES = 3
_LIKEST = 2


class Speaker(NamedTuple):
    name: str
    clips: Numbers  # the kept ones, or all where none is kept
    kept: int
    seconds: float


class Speakers:
    def __init__(self, out: Path, index: ReviewIndex) -> None:
        self._out = out
        self._index = index
        self._means: dict[bytes, NDArray[np.float32] | None] = {}  # by the numbers of the clips

    def all(self, outlook: Outlook) -> list[Speaker]:
        """Those with the most speech come first."""
        codes = outlook.columns["speaker"]
        names = self._index.categories["speaker"].values()
        order = np.argsort(codes, kind="stable")
        groups = np.split(order, np.cumsum(np.bincount(codes, minlength=len(names))))
        speakers = []
        for name, clips in zip(names, groups, strict=False):
            if name and len(clips):
                kept = clips[outlook.is_kept[clips]]
                speakers.append(Speaker(name, kept if len(kept) else clips, len(kept), outlook.seconds_of(kept)))
        return sorted(speakers, key=lambda speaker: (-speaker.seconds, speaker.name))

    def samples(self, speaker: Speaker) -> list[int]:
        """From the most typical clip to the least, where that is known."""
        clips = speaker.clips
        if _FIT in self._index.measures:
            fits = self._index.measures[_FIT][clips]
            judged = int(np.isfinite(fits).sum()) or len(clips)
            clips = clips[np.argsort(-fits, kind="stable")[:judged]]
        numbers: list[int] = _spread(clips, _SAMPLES).tolist()
        return numbers

    def likest(self, shown: list[Speaker], speakers: list[Speaker]) -> dict[str, list[tuple[Speaker, float]]]:
        """For each shown speaker with kept clips, the others with the nearest mean embedding, and their cosines."""
        if SPEAKER_EMBEDDING not in self._index.declared or not self._index.declared[SPEAKER_EMBEDDING].is_array:
            return {}
        known = [(speaker, mean) for speaker in speakers if speaker.kept and (mean := self._mean(speaker)) is not None]
        known = [(speaker, mean) for speaker, mean in known if mean.shape == known[0][1].shape]
        means = np.array([mean for _, mean in known])
        names = {speaker.name for speaker in shown}
        likest = {}
        for place, (speaker, mean) in enumerate(known):
            if speaker.name in names:
                cosines = means @ mean
                others = [other for other in np.argsort(-cosines)[: _LIKEST + 1] if other != place][:_LIKEST]
                likest[speaker.name] = [(known[other][0], float(cosines[other])) for other in others]
        return likest

    def _mean(self, speaker: Speaker) -> NDArray[np.float32] | None:
        """Of unit length. A few dozen clips give it closely, and spare reading a million."""
        numbers = _spread(speaker.clips, _CLIPS_A_MEAN)
        key = numbers.tobytes()
        if key not in self._means:
            voices = []
            for number in numbers.tolist():
                clip = self._index.clip(number)
                if clip.has(SPEAKER_EMBEDDING) and (place := clip.get(SPEAKER_EMBEDDING)):
                    with suppress(BadArray):  # `verify` reports that, and the other clips will do
                        voices.append(read_array(self._out, place))
            is_usable = len({voice.shape for voice in voices}) == 1 and voices[0].ndim == 1
            total: Any = np.sum(voices, axis=0, dtype=np.float32) if is_usable else np.zeros(1, np.float32)
            self._means[key] = total / np.linalg.norm(total) if total.any() else None
        return self._means[key]


def _spread(numbers: Numbers, most: int) -> Numbers:
    return numbers[np.linspace(0, len(numbers) - 1, min(most, len(numbers))).astype(np.intp)]
