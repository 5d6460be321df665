"""Earlier releases from git's history, to be timed beside today's code."""

import compileall
import subprocess
import sys
from pathlib import Path


def command_of(release: str, scratch: Path) -> list[str]:
    """It takes the place of `dataprep`."""
    tree = scratch / release
    if not tree.exists():
        archive = ["git", "-C", Path(__file__).parents[1], "archive", release, "dataprep", "pipelines"]
        files = subprocess.run(archive, stdout=subprocess.PIPE, check=True).stdout
        tree.mkdir()
        subprocess.run(["tar", "-xC", tree], input=files, check=True)
        compileall.compile_dir(tree, quiet=1)
    return ["env", "--chdir", str(tree), sys.executable, "-m", "dataprep"]
