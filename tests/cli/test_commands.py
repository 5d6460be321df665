import contextlib
import fcntl
import os
import pty
import struct
import subprocess
import sys
import termios
import zipfile

import pytest

from tests.helpers import COMMAND, ROOT, SAMPLE, build, cli, contents, need, rows


def test_summary_and_statuses(data, out):
    build(data, {"a.wav": 300, "a.txt": "Hi", "b.wav": 300, "bad\x1b[31m.wav": "no audio"})
    shown = cli("prepare", data, out, "--sample-rate", 8000, "--format", "flac", "--set", "text.mode=none").stdout
    for expected in (
        "Prepared 2 clips",
        "2.0 seconds",
        "1 no_transcript",
        "1 unreadable",
        "1 of 1 matched",
        "make_loader(",
    ):
        assert expected in shown
    assert (rows(out)[0]["sample_rate"], rows(out)[0]["text"], rows(out)[0]["audio_filepath"][-5:]) == (
        8000,
        "Hi",
        ".flac",
    )
    assert "1 rejection" in cli("prepare", data, out, "--strict", status=1).stderr
    refusal = cli("prepare", data, out, "--set", "select.min_duration=5", status=1).stderr
    assert ("left as it is" in refusal, len(rows(out))) == (True, 2)
    assert "2 too_short, as in" in refusal  # and not only the file that was broken all along
    assert (
        "no clip was kept"
        in cli("prepare", data, out.with_name("new"), "--set", "select.min_duration=5", status=1).stderr
    )


def test_options_may_come_first_or_take_several_values(out):
    for arguments in (
        ["--set", "text.mode=none", SAMPLE, out],
        [SAMPLE, out, "--set", "split.dev=0.1", "text.mode=none"],
    ):
        assert "mode none" in cli("prepare", "--dry-run", *arguments).stdout


def test_dry_run_writes_nothing(out):
    shown = cli("prepare", SAMPLE, out, "--dry-run").stdout
    assert "transcripts.csv (columns audio=file, text=text, speaker=speaker): 12 of 12 matched" in shown
    assert ("Would convert 12 recordings" in shown, out.exists()) == (True, False)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nowhere out", "nowhere does not exist"),
        ("data/a.wav out", "is a file"),
        ("theirs out", "holds no audio files"),
        ("data theirs", "did not write (thesis.tex)"),
        ("data data", "never written to"),
        ("data .", "never written to"),
        ("data theirs/thesis.tex/out", "is not a folder"),
        ("data out --pipeline ars", "Did you mean asr?"),
        ("data out --set text.mod=x", "Did you mean text.mode?"),
        ("data out --set text.mode", "KEY=VALUE"),
        ("data out --sample-rate 16", "audio.sample_rate cannot be 16"),
        ("data out --jobs 0", "--jobs cannot be 0"),
        ("data out --transcripts none.csv", "are not a file"),
        ("data out --transcripts theirs/thesis.tex", "gives no text"),
        ("data out --shards 2", "Add --shard I"),
        ("data out --shards 2 --shard 2", "Give 0 to 1"),
    ],
)
def test_a_bad_call_gets_one_message_and_changes_nothing(tmp_path, arguments, message):
    before = contents(build(tmp_path, {"data/a.wav": 300, "theirs/thesis.tex": "precious"}))
    result = cli("prepare", *arguments.split(), status=2, cwd=tmp_path)
    assert message in result.stderr
    assert (result.stdout, contents(tmp_path), (tmp_path / "out").exists()) == ("", before, False)


def test_a_terminal_gets_a_bar(many, out):
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    with subprocess.Popen([*COMMAND, "prepare", many, out], stdout=subprocess.DEVNULL, stderr=theirs):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 4096):
                shown += chunk
    assert b"/60 recordings" in shown
    assert b"left]" in shown


def test_preparing_needs_no_torch_and_the_loader_says_how_to_get_it(out):
    script = f"""
import sys
sys.modules.update(torch=None, torchaudio=None, pandas=None, pyarrow=None, huggingface_hub=None)
import dataprep
print(dataprep.prepare({str(SAMPLE)!r}, {str(out)!r}, "longform").clips)
dataprep.make_loader
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stdout == "12\n"
    assert 'pip install ".[torch]"' in result.stderr


def test_make_takes_any_path(tmp_path):
    data = build(tmp_path / 'it\'s $HOME `x` "y"', {"a.wav": 300})
    command = [need("make"), "-C", ROOT, "prepare", f"VENV={sys.prefix}", f"--assume-old={sys.prefix}/.has-parquet"]
    subprocess.run(
        [*command, f"DATA={data}", "OUT=~/o $x", "JOBS=1"], check=True, env=os.environ | {"HOME": str(tmp_path)}
    )
    subprocess.run([*command, f"OUT={tmp_path}/sample", "PIPELINE=asr"], check=True)
    assert (len(rows(tmp_path / "o $x")), len(rows(tmp_path / "sample"))) == (1, 12)


def test_the_wheel_works_outside_the_checkout(tmp_path):
    subprocess.run([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path / "site")
    result = cli(
        "prepare", SAMPLE, "out", "--pipeline", "tts", cwd=tmp_path, env={"PYTHONPATH": str(tmp_path / "site")}
    )
    assert "Prepared 12 clips" in result.stdout
    assert (tmp_path / "site/dataprep/pipelines/array.sbatch").exists()
