"""The manual's examples run, and its tables match the code. `console` blocks need a cluster or an install."""

import os
import re
import socket
import subprocess
import sys

import pytest

import dataprep
from dataprep import training
from dataprep.dataset.manifest import STORED_FIELDS
from dataprep.settings.keys import SETTINGS
from tests.helpers import ROOT, SAMPLE, cli

PATHS = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
PAGES = {path.name: path.read_text() for path in PATHS}
BLOCKS = {name: re.findall(r"```(python|sh|toml)\n(.*?)```", text, re.DOTALL) for name, text in PAGES.items()}


@pytest.mark.parametrize("page", [name for name, blocks in BLOCKS.items() if blocks])
def test_examples_run(page, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "Makefile").symlink_to(ROOT / "Makefile")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    torchrun = {"RANK": "0", "WORLD_SIZE": "1", "MASTER_ADDR": "127.0.0.1", "MASTER_PORT": port}
    make = f'make() {{ command make VENV={sys.prefix} --assume-old={sys.prefix}/.has-{{parquet,torch}} "$@"; }}\n'
    scripts = {"sh": make, "python": ""}
    for language, code in BLOCKS[page]:
        if named := re.match(r"# (\S+\.(?:py|toml))\n", code):
            (tmp_path / named[1]).write_text(code)
        else:
            scripts[language] += code
    environment = (
        os.environ
        | torchrun
        | {"TMPDIR": str(tmp_path), "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    )
    for command in (["bash", "-ec", scripts["sh"]], [sys.executable, "-c", scripts["python"]]):
        subprocess.run(command, cwd=tmp_path, env=environment, check=True, timeout=120)


def test_the_tables_are_complete():
    for key in SETTINGS:
        measurement = re.sub(r"^select.m(in|ax)_", "", key)
        assert f"`{key}`" in PAGES["pipelines.md"] or f"`{measurement}`" in PAGES["pipelines.md"]
    assert all(f"`{field}`" in PAGES["dataset.md"] for field in STORED_FIELDS)
    assert all(name in PAGES["training.md"] for name in training.__all__)
    assert all(f"dataprep.{name}" in "".join(PAGES.values()) and getattr(dataprep, name) for name in dataprep.__all__)


def test_links_lead_somewhere():
    assert len(PAGES) == len(PATHS), "two pages have the same name"
    for path in PATHS:
        for target, anchor in re.findall(r"\]\((?!https://)([^)#]*)#?([^)]*)\)", PAGES[path.name]):
            page = path.parent / target if target else path
            assert page.exists(), f"{path.name}: {target}"
            assert not anchor or anchor in anchors_of(page), f"{path.name}: {target}#{anchor}"


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", re.sub(r"\]\(.*?\)", "", page.read_text()), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_readme_leads_to_every_page():
    unlisted = [path.name for path in PATHS[1:] if f"({path.relative_to(ROOT)})" not in PAGES["README.md"]]
    assert unlisted == ["index.md"]  # which puts the README into the site


def test_the_readme_shows_what_a_run_prints(tmp_path):
    shown = re.search(r"```text\n(.*?)```", PAGES["README.md"], re.DOTALL)[1]
    assert cli("prepare", SAMPLE, "prepared", cwd=tmp_path).stdout.startswith(shown)
