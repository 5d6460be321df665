import io
import json
import shutil
import signal
import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from urllib.parse import urlsplit

import numpy as np
import pytest
import soundfile
from hypothesis import given, settings
from hypothesis import strategies as st

import dataprep
from dataprep.corrections.table import read_table
from dataprep.review.texts import TextBlock, searchable
from tests.helpers import COMMAND, ROOT, build, by_id, cli, noise, samples_of, tone
from tests.review.serving import LOUD, ask, entries, ids, naming, save


def saved(out, name="corrections.csv"):
    return {row.id: row.action or row.text for row in read_table(out / name).corrections}


@contextmanager
def command(*arguments):
    heeding_ctrl_c = ["env", "--default-signal=INT"]  # a shell's background jobs ignore it, and so do their children
    words = [*heeding_ctrl_c, *COMMAND, "review", *map(str, arguments)]
    with subprocess.Popen(words, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process, next(word for line in process.stdout for word in line.split() if word.startswith("http://"))
        finally:
            process.kill()


def test_search_filters_and_orders(out, serve, edit_manifest):
    mismatched = {"warnings": ["transcript_mismatch"], "heard": ""}
    edit_manifest(a={"mismatch": 0.5, "split": "dev"}, b=mismatched | {"mismatch": 4}, c=mismatched | {"mismatch": 9})
    address = serve(out)
    assert ids(address) == ["c", "b", LOUD, "long", "short", "junk", "a"]
    assert ids(address, sort="duration") == ["long", LOUD, "c", "b", "a", "short", "junk"]
    assert ids(address, sort="mismatch", reverse="true")[:3] == ["a", "b", "c"]
    assert ids(address, search="STRASSE die") == ["b"]
    assert ids(address, search="c.wav") == ["c"]
    assert ids(address, search="not audio") == ["junk"]
    assert ids(address, search="cat third") == []
    assert ids(address, split="dev") == ["a"]
    assert ids(address, speaker="bob", show="kept") == ["c", "long"]
    assert ids(address, show="rejected") == ["short", "junk"]
    assert ids(address, warning="clipped") == [LOUD]
    assert ids(address, reason="too_short") == ["short"]
    save(address, "a", text="A zebra.")
    assert ids(address, search="zebra") == ids(address, show="corrected") == ["a"]
    for wrong in ("sort=snr", "start=-1", "show=some", "colour=red"):
        assert ask(address, f"api/entries?{wrong}")[0] == 400


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.text("abAß字 \0", max_size=12), min_size=1, max_size=6), st.text("abs字 ", max_size=6))
def test_the_fast_search_agrees_with_the_plain_one(texts, search):
    words = searchable(search).split()
    for word in words:
        assert TextBlock(texts).containing(word).tolist() == [word in searchable(text) for text in texts]


def test_a_large_manifest_is_paged_and_searched_across_its_blocks(out, serve):
    row = by_id(out)["a"]
    lines = (json.dumps(row | {"id": f"{number:05}", "duration": 1 + number}) + "\n\n" for number in range(6000))
    (out / "manifest.jsonl").write_text("".join(lines))
    address = serve(out)
    assert ids(address, sort="duration", start=4000) == [f"{number:05}" for number in range(1999, 1899, -1)]
    assert ids(address, search="05999") == ["05999"]


def test_audio_is_whole_and_can_be_fetched_from_any_byte(data, tmp_path, serve):
    out, stereo = tmp_path / "stereo", np.stack([noise(140, seed=1), tone(440, 140)], axis=1)
    stereo[: 70 * 16000] = 0
    dataprep.prepare(build(data, {"a.wav": stereo}), out, format="flac", settings={"audio.channels": "keep"}, jobs=1)
    address = serve(out)
    clip = naming(address, "a")
    status, whole = ask(address, f"api/audio?{clip}")
    assert status == 200
    assert np.array_equal(
        soundfile.read(io.BytesIO(whole), dtype="int16")[0], samples_of(out, by_id(out)["a"], "int16")
    )
    for start, stop in ((0, 2), (41, 51), (5_000_003, 5_700_001), (len(whole) - 1, len(whole))):
        assert ask(address, f"api/audio?{clip}", Range=f"bytes={start}-{stop - 1}") == (206, whole[start:stop])
    assert ask(address, f"api/audio?{clip}", Range=f"bytes={len(whole)}-")[0] == 416
    columns = json.loads(ask(address, f"api/waveform?{clip}")[1])
    assert (len(columns), columns[590], columns[610], columns[-1]) == (1200, [0, 0], [-0.5, 0.5], [-0.5, 0.5])
    assert ask(address, f"api/spectrogram?{clip}")[1].startswith(b"\x89PNG")


def test_a_rejected_clip_is_heard_until_it_is_pruned_and_again_after_an_update(out, serve):
    address = serve(out)
    audio = f"api/audio?{naming(address, 'short')}"
    heard = ask(address, audio)
    assert soundfile.info(io.BytesIO(heard[1])).duration == 0.3
    cli("prune", out)
    assert b"was pruned" in ask(address, audio)[1]
    cli("update", out)
    assert ask(address, audio) == heard


def test_a_dataset_of_the_first_release_opens(tmp_path, serve):
    out = shutil.copytree(ROOT / "tests/stored/1/run/dataset", tmp_path / "released")
    address = serve(out)
    assert len(ids(address)) == 18
    assert "run `dataprep update` once" in entries(address, show="rejected")[0]["rejection"]["remedy"]
    assert save(address, "a", action="drop")[0] == 200


def test_a_dataset_without_clips_opens_even_in_a_folder_whose_name_is_not_utf8(out, serve):
    out = out.rename(out.with_name("caf\udce9"))
    (out / "manifest.jsonl").write_text("")
    out.chmod(0o555)
    assert ids(serve(out)) == ["short", "junk"]
    (out / "rejected.jsonl").write_text("")
    address = serve(out)
    assert ids(address) == ids(address, search="a", speaker="ann", warning="clipped") == []
    assert json.loads(ask(address, "api/state")[1])["read_only"].endswith("caf\\xe9 is read-only.")
    assert ask(address, "api/overview")[0] == 200


def test_only_the_page_itself_is_answered(out, serve):
    address = serve(out)
    root, clip = f"http://{urlsplit(address).netloc}/", naming(address, "a")
    for path in ("", "main.js", "api/entries", f"api/audio?{clip}"):
        assert ask(address, path)[0] == 200
        assert ask(address, path, Host="localhost:9000")[0] == 200  # as through a tunnel
        assert ask(root, path)[0] == ask(root, f"wrong%C3%A9/{path}")[0] == 403
        assert ask(address, path, Host="localhost.example")[0] == 403
        assert ask(address, path, Origin="http://other.example")[0] == 403
    change = {"changes": {"action": "drop"}, "expected": {}}
    for origin in (None, "null", "http://127.0.0.1:1", "http://other.example"):
        assert ask(address, f"api/save?{clip}", change, Origin=origin)[0] == 403
        assert ask(address, "api/apply", {}, Origin=origin)[0] == 403
    assert ask(address, f"api/save?{clip}")[0] == 405
    assert save(address, "a", action="delete")[0] == save(address, "a", id_="b")[0] == 400
    assert not (out / "corrections.csv").exists()


def test_nothing_but_the_datasets_clips_is_served(out, original, serve, edit_manifest):
    elsewhere = {id: original / row["audio_filepath"] for id, row in by_id(out).items()}
    (out.parent / "b.wav").write_bytes(elsewhere["b"].read_bytes())
    edit_manifest(
        a={"audio_filepath": str(elsewhere["a"])},
        b={"audio_filepath": "../b.wav"},
        c={"audio_filepath": "dataset.json"},
    )
    address = serve(out)
    assert [ask(address, f"api/audio?{naming(address, id)}")[0] for id in "abc"] == [403, 403, 500]
    for path in ("manifest.jsonl", "../app.py", "..%2Fapp.py", "api/audio?id=long&checksum=0"):
        assert ask(address, path)[0] == 404


def test_two_servers_that_save_at_once_and_are_killed_lose_nothing(many, tmp_path):
    out = tmp_path / "many"
    dataprep.prepare(many, out, jobs=1)
    with command(out) as (_, first), command(out) as (_, second), ThreadPoolExecutor(6) as pool:
        work = [((first, second)[number % 2], id) for number, id in enumerate(by_id(out))]
        statuses = list(pool.map(lambda task: save(*task, text=f"Now {task[1]}.")[0], work))
    assert statuses == [200] * 60
    assert saved(out) == {id: f"Now {id}." for id in by_id(out)}
    assert urlsplit(first).path != urlsplit(second).path


def test_a_table_that_cannot_be_read_is_never_written_over(out, serve):
    (out / "corrections.csv").write_text("id,action\nb,delete\n")
    address = serve(out)
    status, message = save(address, "a", action="drop")
    assert (status, b"row 2 has the action 'delete'" in message) == (409, True)
    assert (out / "corrections.csv").read_text() == "id,action\nb,delete\n"
    (out / "corrections.csv").write_text("id,action\nb,drop\n")
    assert save(address, "a", text=" Two\r\nlines\0 ")[0] == 200
    assert saved(out) == {"b": "drop", "a": "Two lines"}


def test_changes_go_to_the_table_that_the_last_run_named(original, tmp_path, serve):
    (tmp_path / "mine.csv").write_text("id,action\n")
    dataprep.prepare(original.parent / "data", tmp_path / "out", corrections=tmp_path / "mine.csv", jobs=1)
    save(serve(tmp_path / "out"), "a", action="drop")
    assert (saved(tmp_path, "mine.csv"), saved(tmp_path / "out")) == ({"a": "drop"}, {})


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_the_command_listens_on_loopback_and_stops_quietly(out, stop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"port {port} cannot be used" in cli("review", out, "--port", port, status=2).stderr
    with command(out, "--port", port) as (process, address):
        assert address.startswith(f"http://127.0.0.1:{port}/")
        assert b"<title>" in ask(address, "")[1]
        process.send_signal(stop)
        assert process.wait(30) == 0


@pytest.mark.parametrize("format", ["wav", "flac"])
def test_packed_clips_are_served_as_loose_ones_are(original, tmp_path, serve, format):
    settings = {"select.min_duration": 0.5, "audio.format": format}
    dataprep.prepare(original.parent / "data", tmp_path / "packed", pack=True, settings=settings, jobs=1)
    packed = serve(tmp_path / "packed")
    loose = serve(original)
    for id in ("a", "long", "short"):
        clip = naming(loose, id)
        for path in (f"api/audio?{clip}", f"api/waveform?{clip}", f"api/spectrogram?{clip}"):
            assert ask(packed, path) == (200, ask(loose, path)[1])
        whole = ask(loose, f"api/audio?{clip}")[1]
        assert ask(packed, f"api/audio?{clip}", Range="bytes=1001-99999999") == (206, whole[1001:])
        assert ask(packed, f"api/audio?{clip}", Range=f"bytes={len(whole)}-")[0] == 416


def test_a_correction_is_shown_and_changed_on_the_audio_that_it_followed(tmp_path, serve):
    data, out = tmp_path / "data", tmp_path / "out"
    dataprep.prepare(build(data, {"a.wav": 300, "b.wav": 400}), out, jobs=1)
    build(out, {"corrections.csv": "id,text\na,Low.\n"})
    dataprep.prepare(build(data, {"a.wav": 400, "b.wav": 300}), out, jobs=1)
    address = serve(out)
    assert {entry["id"]: entry["changes"]["text"] for entry in entries(address)} == {"a": "", "b": "Low."}
    save(address, "a", text="High.")
    save(address, "b", speaker="ann")
    dataprep.prepare(data, out, jobs=1)
    assert [(row["raw_text"], row["speaker"]) for row in by_id(out).values()] == [("High.", None), ("Low.", "ann")]
