"""DATA on a web, FTP or SFTP server."""

import os
from http.server import SimpleHTTPRequestHandler
from urllib.parse import parse_qs

import pytest

import dataprep
from dataprep.sources.remote import client
from tests.helpers import build, cli, rows
from tests.sources import servers
from tests.sources.files import plan, speech_files, wav, zip_bytes

pytest.importorskip("fsspec")
each_server = pytest.mark.parametrize("serve", [servers.http, servers.ftp, servers.sftp])


@each_server
def test_a_server_gives_the_folders_dataset(serve, data, out, tmp_path):
    files = speech_files(20) | {"long.wav": wav(30, seconds=20), "cover.jpg": b"x" * 400_000}
    for number, name in enumerate(["take 1", "é 音/a&b+c", "100%25 #1?", "x:y;z"], start=20):
        files |= {f"{name}.wav": wav(number), f"{name}.txt": f"This is take {number}."}
    folder = build(data / "my set", files)
    dataprep.prepare(folder, tmp_path / "local", jobs=1)
    with serve(data) as (url, environment):
        printed = cli("prepare", f"{url}/my%20set/", out, "--jobs", 2, env=environment)
        assert rows(out) == rows(tmp_path / "local") and len(rows(out)) == 25
        assert "Connected" not in printed.stderr and "Authentication" not in printed.stderr

        build(folder, {"take 1.wav": wav(40)})
        os.utime(folder / "take 1.wav", (1e9, 1e9))
        assert "1 recording converted, 24 already done" in cli("update", out, env=environment).stdout


@each_server
def test_an_archive_on_a_server_and_a_wrong_path(serve, data, out):
    archive = zip_bytes(speech_files(2) | {"long.wav": wav(3, seconds=40)})
    build(data, {"my set.zip": archive, "pieces/a.zip.001": archive[:5000], "pieces/a.zip.002": archive[5000:]})
    with serve(data) as (url, environment):
        cli("prepare", f"{url}/my%20set.zip", out, "--jobs", 1, "--strict", env=environment)
        assert [row["source"] for row in rows(out)][:2] == ["my set.zip/clips/0.wav", "my set.zip/clips/1.wav"]
        cli("prepare", f"{url}/pieces", out / "../pieces", "--jobs", 1, "--strict", env=environment)
        assert len(rows(out / "../pieces")) == 3
        assert "there are no files" in cli("prepare", f"{url}/no", out / "../no", status=2, env=environment).stderr


@pytest.mark.parametrize("serve", [servers.ftp, servers.sftp])
def test_a_refused_user_is_told_at_once(serve, data, out):
    with serve(build(data, {"a.wav": wav(0)})) as (url, environment):
        url = url.replace("reader@", "").replace("://", "://stranger@")
        assert "Check your credentials" in cli("prepare", url, out, status=1, env=environment).stderr


def test_links_on_an_sftp_server(data, out):
    build(data, {"set/a.wav": wav(0), "other/b.wav": wav(1)})
    for name, target in {"more": "../other", "c.wav": "../other/b.wav", "up": "..", "dead.wav": "no"}.items():
        (data / "set" / name).symlink_to(target)
    with servers.sftp(data) as (url, environment):
        cli("prepare", f"{url}/set", out, "--jobs", 1, env=environment)
    assert [row["source"] for row in rows(out)] == ["a.wav", "c.wav", "more/b.wav"]


def test_the_links_of_a_web_page(data, monkeypatch):
    links = ["?C=N;O=D", "../", "./", "/", "#top", "./a%201.wav", "b&amp;c.wav", "/set/d.wav?v=2", "../e.wav"]
    links += ["%2E%2E/e.wav", "gone/"]
    page = "".join(f'<a href="{link}">link</a>' for link in links)
    names = ["set/a 1.wav", "set/b&c.wav", "set/d.wav", "e.wav"]
    with servers.http(build(data, {"set/index.html": page} | dict.fromkeys(names, wav(0)))) as (url, _):
        assert list(plan(f"{url}/set").clips) == ["a 1.wav", "b&c.wav", "d.wav"]
        build(data, {"a.zip": zip_bytes({"a.wav": wav(0, seconds=20)})})
        monkeypatch.setattr(client, "LARGEST_FETCH", 1000)
        with pytest.raises(dataprep.DataprepError, match="does not serve parts of files"):
            plan(f"{url}/a.zip")


def test_a_server_that_redirects_to_signed_urls(data):
    class Signing(SimpleHTTPRequestHandler):
        def send_head(self):
            path, _, query = self.path.partition("?")
            if "private" in path or (query and parse_qs(query) != {"signature": ["a+b/c="]}):
                return self.send_error(403)
            if query or path.endswith("/"):
                return super().send_head()
            self.send_response(302)
            self.send_header("Location", f"{path}?signature=a%2Bb%2Fc%3D")
            return self.end_headers()

    with servers.http(build(data, {"take 1%.wav": wav(0), "take 1%.txt": "Hello there."}), Signing) as (url, _):
        assert plan(url).clips["take 1%.wav"].text == "Hello there."
        with pytest.raises(dataprep.DataprepError, match="Check your credentials"):
            plan(f"{url}/private.zip")
