"""After any sequence of upkeep, the published clips are whole, no only copy is gone, and no correction has strayed."""

import os
import subprocess
import sys

SEQUENCES = os.environ.get("DATAPREP_SEQUENCES", "4")  # raise it for a long run


def test_random_sequences_lose_nothing(tmp_path):
    """They get a process of their own, which has no threads and so starts its workers far more quickly."""
    command = [sys.executable, "-m", "tests.engine.sequences", tmp_path, SEQUENCES]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-1500:] + result.stderr
    assert f"{SEQUENCES} sequences" in result.stdout
