"""Naming this module's step in a pipeline makes soxr go wrong on recordings of 3408 samples, as FAULT says."""

import os

import soxr

from dataprep.execution import watchdog

# A worker runs this file again.
_resample = vars(soxr).setdefault("_original", soxr.resample)


def unchanged(audio):
    return audio


def _faulty_resample(samples, *arguments):
    if len(samples) == 3408:
        if os.environ["FAULT"] == "bug":
            raise TypeError("an unexpected keyword argument")
        sum(range(10**18))  # never returns to the interpreter, like a decoder that is stuck
    return _resample(samples, *arguments)


if "FAULT" in os.environ:
    soxr.resample = _faulty_resample
    watchdog.HANG_CPU_SECONDS = 0.5
