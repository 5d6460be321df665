"""The errors that a user is meant to read: each names the file, the cause and the remedy."""

import difflib
import traceback
from collections.abc import Iterable
from importlib.util import find_spec


class DataprepError(Exception):
    """The work could not be done. The message names the file, the cause and the remedy.

    Example:
        >>> try:
        ...     dataprep.prepare("nowhere", "out")
        ... except dataprep.DataprepError as error:
        ...     print(error)
        nowhere does not exist. Name the folder or archive that holds the recordings.
    """

    exit_status = 1


class UsageError(DataprepError, ValueError):
    """The call or the pipeline file is wrong."""

    exit_status = 2


class PlanOutdated(DataprepError):
    """The plan no longer fits what it was made from, so the next run must make a new one."""


class Stopped(KeyboardInterrupt):
    """A signal asked us to stop."""

    def __init__(self, number: int) -> None:
        self.number = number


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Name the choice nearest to a mistyped word, or else all of them."""
    known = sorted(choices)
    nearest = difflib.get_close_matches(word, known, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from: {', '.join(known)}."


def install_hint(extra: str) -> str:
    return f'Install it with `pip install ".[{extra}]"` in the dataprep checkout.'


def require_torch(user: str) -> None:
    if find_spec("torch") is None:
        raise ImportError(f"{user} needs PyTorch. {install_hint('torch')} Your own build of torch works too.")


def torchaudio_hint(torch_version: str, error: Exception) -> str:
    """For a torchaudio that is installed, but cannot be imported."""
    return (
        f"torchaudio does not load beside torch {torch_version}: {error}. "
        "Install both from the same index: PyPI's torchaudio does not work with a CPU-only build of torch."
    )


def raised_at(error: BaseException) -> str:
    """The error and its innermost line, as in "ValueError() at model.py:12"."""
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{error!r} at {place.filename}:{place.lineno}"
