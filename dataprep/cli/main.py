"""The entry point: parse, run, and turn failures into one plain message and an exit status."""

import gc
import os
import signal
import sys
import warnings

from dataprep.cli.parser import parse
from dataprep.execution.cpus import ONE_THREAD


def main(argv: list[str]) -> int:
    arguments = parse(argv)

    from dataprep.cli import commands
    from dataprep.errors import DataprepError, Stopped
    from dataprep.logs import is_for_the_user, log, setup_logging

    def stop(number: int, frame: object) -> None:
        raise Stopped(number)

    for handler in setup_logging().handlers:
        handler.addFilter(is_for_the_user)
    warnings.showwarning = lambda message, *place, **options: log.warning("%s", message)
    signal.signal(signal.SIGTERM, stop)
    try:
        status: int = getattr(commands, arguments.command)(arguments)
    except DataprepError as error:
        log.error("%s", error)
        return error.exit_status
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        place = error.filename or getattr(arguments, "dest", None) or getattr(arguments, "out", "the disk")
        log.error("%s: %s. Put that right and run the same command again.", place, error.strerror or error)
        return 1
    except KeyboardInterrupt as interruption:
        name = signal.Signals(getattr(interruption, "number", signal.SIGINT)).name
        log.error("stopped by %s. Finished work is saved: run the same command again to carry on.", name)
        return 1
    return status


def _replace_closed_streams() -> None:
    """Otherwise the next file to be opened would get a stream's number, and messages would be written into it."""
    for number, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            os.set_inheritable(os.open(os.devnull, os.O_RDWR), True)
            setattr(sys, name, os.fdopen(number, "w" if number else "r"))


def run() -> None:
    _replace_closed_streams()
    if sys.getfilesystemencoding() != "utf-8":  # the manifest's paths are UTF-8, whatever the locale says
        os.execve(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]], os.environ | {"PYTHONUTF8": "1"})
    os.environ.update(ONE_THREAD)  # before NumPy is imported, and inherited by the workers
    gc.set_threshold(100_000)  # a plan is millions of objects with no cycles among them
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = main(sys.argv[1:])
    gc.freeze()  # spares a last collection on the way out
    sys.exit(status)
