"""Test dataprep without PyTorch, at one end of the versions that it claims.

python3 .ci/base_install.py newest   the newest Python on this machine, and the newest dependencies
python3 .ci/base_install.py lowest   the oldest Python that we support, and the lowest versions that we state
"""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
TEST_TOOLS = ["pytest", "pytest-xdist", "hypothesis", "openpyxl"]
# Those that depend most on libraries and on Python itself.
TESTS = """tests/audio tests/corpus tests/text tests/settings tests/test_released.py tests/engine/test_update.py
    tests/execution/test_surroundings.py tests/sources tests/conditions tests/stages/test_passes.py
    tests/passes/test_copies.py""".split()


def find_pythons():
    """Each supported version on the path or in pyenv, with a program that runs it."""
    pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser()
    candidates = [shutil.which(f"python3.{minor}") for minor in range(11, 30)]
    candidates += sorted(pyenv.glob("versions/3.*/bin/python"))
    oldest = tuple(map(int, PROJECT["requires-python"].removeprefix(">=").split(".")))
    pythons = {}
    for program in filter(None, candidates):
        answer = subprocess.run([program, "-c", "import sys; print(*sys.version_info[:2])"], capture_output=True)
        version = tuple(map(int, answer.stdout.split()))
        if version >= oldest:
            pythons.setdefault(version, program)
    return pythons


def main(end):
    pythons = find_pythons()
    packages = ["--editable", f"{ROOT}[vad,parquet]"]  # the extras that need no PyTorch
    if end == "newest":
        version = max(pythons)
        packages += ["--upgrade", "--upgrade-strategy=eager"]
    else:
        version = min(pythons)
        stated = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["parquet"]
        packages += [requirement.replace(">=", "==") for requirement in stated]
    print(f"Testing the base install on Python {version[0]}.{version[1]}, with the {end} dependencies", flush=True)
    environment = ROOT / f".venv-{end}"
    python = environment / "bin" / "python"
    subprocess.run([pythons[version], "-m", "venv", environment], check=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *packages, *TEST_TOOLS], check=True)
    subprocess.run([python, "-m", "compileall", "-q", ROOT / "dataprep"], check=True)
    if subprocess.run([python, "-c", "import torch"], capture_output=True).returncode == 0:
        sys.exit("PyTorch was installed, though nothing here should need it.")
    tests = [python, "-m", "pytest", "--quiet", "-n", "auto", "--maxprocesses=4", *TESTS]
    sys.exit(subprocess.run(tests, cwd=ROOT).returncode)


if len(sys.argv) != 2 or sys.argv[1] not in ("newest", "lowest"):
    sys.exit(__doc__)
main(sys.argv[1])
