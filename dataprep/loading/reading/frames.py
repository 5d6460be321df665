"""Crop the arrays whose first axis is time together with the audio."""

import math
import warnings
from fractions import Fraction

from dataprep.dataset.columns import Columns

_LARGEST_DENOMINATOR = 10_000  # finds 22050 / 275 again in 80.1818…


class FrameGrid:
    """The places where a crop may start: those where a frame of each array starts, or else every sample."""

    def __init__(self, arrays: Columns, *, sample_rate: int, crop: int | None) -> None:
        rates = {
            name: Fraction(column.per_second).limit_denominator(_LARGEST_DENOMINATOR)
            for name, column in arrays.items()
            if column.per_second and crop
        }
        shared = _common_divisor(list(rates.values())) if rates else Fraction(sample_rate)  # places in a second
        self._samples, self._places = (sample_rate / shared).as_integer_ratio()
        self._frames_in_a_step = {name: int(rate / shared) for name, rate in rates.items()}
        self.frames_in_a_crop = {name: math.ceil((crop or 0) * rate / sample_rate) for name, rate in rates.items()}
        if shared < 1 and shared not in rates.values():
            warnings.warn(
                f"The frames of {' and '.join(rates)} start together only every {float(1 / shared):.3g} s, so crops "
                "start only there. For more varied crops, load arrays whose rates are multiples of each other.",
                stacklevel=3,
            )

    def draw(self, seed: int, spare_samples: int) -> int:
        """The number of a place that lies at most this far into the clip."""
        return seed % (spare_samples * self._places // self._samples + 1)

    def sample_at(self, place: int) -> int:
        return (2 * place * self._samples + self._places) // (2 * self._places)  # the nearest

    def frames_at(self, place: int, name: str) -> tuple[int, int | None]:
        """The range of an array's first axis."""
        if name not in self.frames_in_a_crop:
            return 0, None
        first = place * self._frames_in_a_step[name]
        return first, first + self.frames_in_a_crop[name]


def _common_divisor(rates: list[Fraction]) -> Fraction:
    return Fraction(math.gcd(*(rate.numerator for rate in rates)), math.lcm(*(rate.denominator for rate in rates)))
