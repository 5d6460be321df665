"""Run `dataprep update` for the page's Apply button."""

import subprocess
import sys
import threading
from pathlib import Path
from typing import Literal

import msgspec


class UpdateProgress(msgspec.Struct, frozen=True):
    state: Literal["idle", "running", "done", "failed"] = "idle"
    output: str = ""


class Applier:
    """The update is a process of its own: it starts workers and handles signals, which a server's thread cannot."""

    def __init__(self, out: Path) -> None:
        self.progress = UpdateProgress()
        self._command = [sys.executable, "-P", "-m", "dataprep", "update", str(out)]
        self._starting = threading.Lock()

    def start(self, options: list[str]) -> bool:
        """Returns False, and does nothing, while an update is running."""
        with self._starting:
            if self.progress.state == "running":
                return False
            self.progress = UpdateProgress("running")
            threading.Thread(target=self._run, args=(options,), daemon=True).start()
            return True

    def _run(self, options: list[str]) -> None:
        output = ""
        try:
            with subprocess.Popen(
                self._command + options, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT
            ) as update:
                for line in update.stdout or ():
                    output += line.decode(errors="replace")
                    self.progress = UpdateProgress("running", output)
        except OSError as error:
            self.progress = UpdateProgress("failed", f"The update could not be started: {error}")
        else:
            self.progress = UpdateProgress("failed" if update.returncode else "done", output)
