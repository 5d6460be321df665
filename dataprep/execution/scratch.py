"""OUT: whether it is ours to write to, and the temporary files of the runs that share it.

Runs and `prune` keep out of each other's way without a lock, which a cluster's file system may lack. Each puts its
mark in .state/tmp and then looks for the other's, so of two that start together at least one sees the other. A mark
that has long been quiet is swept away, and its owner stops if it turns out to be alive after all.
"""

import errno
import os
import secrets
import shutil
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dataprep.dataset.manifest import CORRECTIONS, STATE, read_description
from dataprep.dataset.sharing import note_home
from dataprep.errors import DataprepError, UsageError
from dataprep.logs import log
from dataprep.wording import some

_ABANDONED_SECONDS = 120  # another host's files; SLURM waits this long before it reruns a requeued task
_PRUNING = "pruning"  # ends the name of that command's mark
_PRUNED = "pruned"  # a file in the state folder, which has the time when the last pruning began


def check_out(out: Path, data: Path | None) -> None:
    """`data` is None where it is not on this machine."""
    if data is not None and data.resolve().is_relative_to(out.resolve()):
        raise UsageError(f"{out} is or holds DATA, which is never written to. Choose another folder for the result.")
    existing = next(path for path in (out, *out.absolute().parents) if os.path.lexists(path))
    if not existing.is_dir():
        raise UsageError(f"{existing} is not a folder. Choose another place for the result.")
    if not os.access(existing, os.W_OK | os.X_OK):
        raise UsageError(f"{existing} cannot be written to. Choose another folder, or change its permissions.")
    if existing == out and "pipeline" not in read_description(out):
        # Listed before looking for our mark: a run that starts beside this one makes its mark first.
        names = sorted(
            name for name in os.listdir(out) if not name.startswith(".") and name not in ("lost+found", CORRECTIONS)
        )
        if names and not (out / STATE / "journal").is_dir():
            raise UsageError(
                f"{out} holds files that dataprep did not write ({some(names)}). Choose a new or empty folder."
            )


def claim_out(out: Path) -> None:
    try:
        for name in ("journal", "tmp"):
            (out / STATE / name).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise UsageError(f"{out} cannot be written to: {error.strerror}. Choose another folder.") from None


@contextmanager
def scratch_folder(out: Path) -> Iterator[Path]:
    """A folder for this run's unfinished files. No clip is pruned while it is held, so look at the clips only then."""
    note_home(out)
    has_waited = False
    while True:
        with own_folder(out) as folder:
            if not any(folder.parent.glob(f"*-{_PRUNING}")):
                yield folder
                return
        if not has_waited:
            log.info("Waiting for `dataprep prune` to finish in %s", out)
        has_waited = True
        time.sleep(0.2)


@contextmanager
def own_folder(out: Path) -> Iterator[Path]:
    """It is on OUT's file system, so that its files can be renamed into place."""
    folder = _new_mark(out, ending=_last_pruning(out / STATE))
    folder.mkdir()
    try:
        sweep(folder)
        yield folder
        sweep(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def without_runs(out: Path) -> Iterator[Callable[[], None]]:
    """Make runs wait, or raise if one is at work. Call what this yields often, and just before each deletion."""
    mark = _new_mark(out, ending=_PRUNING)
    is_marked = False

    def hold() -> None:
        nonlocal is_marked
        if is_marked:
            _renew(mark, out)
            return
        with suppress(OSError):  # where not even an empty file fits, no run can start until we have made room
            mark.parent.mkdir(parents=True, exist_ok=True)
            mark.touch()
            is_marked = True
            (out / STATE / _PRUNED).touch()
        _refuse_beside_others(mark, out, now=mark.stat().st_mtime if is_marked else time.time())

    try:
        hold()
        yield hold
    finally:
        with suppress(OSError):
            mark.unlink()


def _renew(mark: Path, out: Path) -> None:
    try:
        os.utime(mark)
    except FileNotFoundError:
        raise DataprepError(
            f"a run has begun in {out}, so pruning stopped. Prune again once it has finished."
        ) from None


def _refuse_beside_others(own: Path, out: Path, *, now: float) -> None:
    if others := _sweep_beside(own, now):
        host, pid, _ = others[0].name.rsplit("@", 2)
        raise DataprepError(
            f"dataprep is at work in {out}, as process {pid} on {host}. Prune once it has finished. "
            f"If that process is gone, delete {others[0]}."
        )


def _new_mark(out: Path, *, ending: str) -> Path:
    return out / STATE / "tmp" / f"{socket.gethostname()}@{os.getpid()}@{secrets.token_hex(4)}-{ending}"


def _last_pruning(state: Path) -> str:
    try:
        return str((state / _PRUNED).stat().st_mtime_ns)
    except FileNotFoundError:
        return "0"


def show_life(scratch: Path) -> None:
    """Tell other hosts that this folder is in use, making it again if a long quiet misled them."""
    try:
        os.utime(scratch)
    except FileNotFoundError:
        scratch.mkdir(exist_ok=True)
        if not scratch.name.endswith(f"-{_last_pruning(scratch.parent.parent)}"):
            raise DataprepError(
                "this run was quiet for so long that `dataprep prune` took it for dead, and may have deleted its "
                "clips. Run the same command again."
            ) from None


def sweep(own: Path) -> None:
    """Remove what killed runs left behind."""
    show_life(own)
    _sweep_beside(own, now=own.stat().st_mtime)  # by the file server's clock


def _sweep_beside(own: Path, now: float) -> list[Path]:
    """Returns the marks of those that are still at work."""
    alive = []
    for mark in own.parent.glob("*@*@*"):
        try:
            is_abandoned = _is_abandoned(mark, now)
        except ValueError:
            continue
        except OSError:  # its owner has just moved a file out of it, or removed it
            is_abandoned = False
        if is_abandoned:
            with suppress(OSError):
                shutil.rmtree(mark) if mark.is_dir() else mark.unlink()
        elif mark != own and mark.exists():
            alive.append(mark)
    return alive


def _is_abandoned(mark: Path, now: float) -> bool:
    host, pid, _ = mark.name.rsplit("@", 2)
    if host == socket.gethostname():
        return not _is_running(int(pid))
    return now - max(path.stat().st_mtime for path in (mark, *mark.glob("*"))) > _ABANDONED_SECONDS


def _is_running(pid: int) -> bool:
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    except PermissionError:
        return True
    with suppress(OSError):  # a zombie answers signals too
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    return True
