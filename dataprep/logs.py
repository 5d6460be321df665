"""One way of logging, for the command line and for training scripts."""

import logging
import os
import re
import sys

from dataprep.files import printable

log = logging.getLogger("dataprep")

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def inert(text: str) -> str:
    """Spell out control characters, so that a file's name cannot drive the terminal."""
    return _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)


def rank_from_environment() -> int | None:
    value = os.environ.get("RANK") or os.environ.get("SLURM_PROCID") or ""
    return int(value) if value.isdecimal() else None


def is_for_the_user(record: logging.LogRecord) -> bool:
    """Installed libraries tell of each request and connection, so only their warnings are. A user's step may log."""
    is_from_library = "-packages/" in record.pathname and record.name.partition(".")[0] != log.name
    return record.levelno >= logging.WARNING or not is_from_library


class _Formatter(logging.Formatter):
    def __init__(self, tag: str) -> None:
        super().__init__()
        self.tag = tag

    def format(self, record: logging.LogRecord) -> str:
        level = f"{record.levelname.lower()}: " if record.levelno >= logging.WARNING else ""
        prefix = f"{self.formatTime(record, '%Y-%m-%d %H:%M:%S')} [{self.tag}] " if self.tag else ""
        return prefix + level + inert(printable(super().format(record)))


def setup_logging(level: int | str = logging.INFO, tag: str | None = None) -> logging.Logger:
    """Send log messages to standard error. Calling it again is harmless.

    Args:
        level: The least level that is shown.
        tag: Shown with the time before each message. The default is the rank, where RANK or SLURM_PROCID gives one.

    Example:
        >>> log = dataprep.training.setup_logging()
        >>> log.info("starting epoch %d", 0)
    """
    if tag is None:
        rank = rank_from_environment()
        tag = "" if rank is None else f"rank {rank}"
    root = logging.getLogger()
    root.handlers = [handler for handler in root.handlers if not isinstance(handler.formatter, _Formatter)]
    handler = logging.StreamHandler(sys.stderr)
    handler.setFormatter(_Formatter(tag))
    root.addHandler(handler)
    root.setLevel(level)
    return root
