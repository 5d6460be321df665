"""DATA in an S3 bucket."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from types import SimpleNamespace

import pytest

import dataprep
from dataprep.sources.remote import client
from dataprep.sources.remote.urls import describe_error
from dataprep.sources.source import open_source
from tests.helpers import build, cli, contents, rows, wait_for
from tests.sources import store
from tests.sources.files import plan, speech_files, tar_bytes, wav, zip_bytes

s3fs = pytest.importorskip("s3fs")
pytestmark = pytest.mark.xdist_group("s3")


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with store.seaweed(tmp_path_factory.mktemp("s3")) as port:
        yield port


def _retry(request, *arguments, **options):
    """A server that has just started may refuse a request."""

    def succeeds():
        with suppress(OSError):
            request(*arguments, **options)
            return True
        return False

    wait_for(succeeds)


def _upload(direct, objects):
    """Each request is waited for. One that is given up may land later, on top of a newer version."""
    with ThreadPoolExecutor(16) as threads:
        list(threads.map(lambda path: _retry(direct.pipe_file, path, objects[path]), objects))


@pytest.fixture
def bucket(server, monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
        monkeypatch.delenv(name)
    with store.Relay(server) as relay:
        for name, value in store.environment(relay.server_address[1]).items():
            monkeypatch.setenv(name, value)
        direct = s3fs.S3FileSystem(
            endpoint_url=f"http://127.0.0.1:{server}", use_listings_cache=False, config_kwargs={"read_timeout": 120}
        )
        _retry(direct.makedirs, "speech", exist_ok=True)
        prefix = f"speech/{tmp_path.name}"

        def put(files):
            as_bytes = {name: data.encode() if isinstance(data, str) else data for name, data in files.items()}
            _upload(direct, {f"{prefix}/{name}": data for name, data in as_bytes.items()})

        yield SimpleNamespace(url=f"s3://{prefix}", put=put, relay=relay)
        relay.shutdown()


def test_a_bucket_gives_the_folders_dataset_and_a_rerun_fetches_only_changes(bucket, data, out, tmp_path):
    files = speech_files(3) | {"odd name+é%20.wav": wav(5), "plain": wav(6), ".hidden/a.wav": wav(7), "a.jpg": "JFIF"}
    bucket.put(files)
    printed = cli("prepare", bucket.url + "/", out, "--jobs", 1)
    dataprep.prepare(build(data, files), tmp_path / "local", jobs=1)
    assert rows(out) == rows(tmp_path / "local") and len(rows(out)) == 5
    assert "Found credentials" not in printed.stderr and "Found endpoint" not in printed.stderr

    bucket.put({"clips/1.txt": "This is clap 1.", "clips/2.wav": wav(9)})
    bucket.relay.requests.clear()
    assert "1 recording converted, 4 already done" in cli("update", out).stdout
    assert bucket.relay.fetched() == {"clips/1.txt", "clips/2.wav"}
    assert [row["raw_text"] for row in rows(out)[:2]] == ["This is clip 0.", "This is clap 1."]

    assert "Spared 1 file" in cli("prune", out).stdout  # the only copy of what clips/2.wav was
    cli("prune", out, "--all")
    assert len(list(out.glob("audio/**/*.wav"))) == 5
    before = contents(out)
    (out / rows(out)[0]["audio_filepath"]).unlink()
    cli("verify", out, "--repair")
    assert contents(out) == before

    script = cli("submit", bucket.url, out, "--shards", 2, "--dry-run").stdout
    assert f" {bucket.url} " in script
    written = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    written += (script + printed.stdout + printed.stderr).encode()
    assert store.KEY.encode() not in written and store.SECRET.encode() not in written


def test_a_listing_of_several_pages_and_a_local_table(bucket, data, out):
    bucket.put({f"{number:04}.wav": b"x" for number in range(1005)})
    table = build(data, {"list.csv": "file,text\n1004.wav,The very last.\n"}) / "list.csv"
    printed = str(dataprep.prepare(bucket.url, out, transcripts=table, dry_run=True))
    assert "1,005, of which 1 have text" in printed
    assert any("continuation-token" in request for request in bucket.relay.requests)


def test_archives_through_dropped_connections(bucket, data, out, tmp_path):
    files = {"a.tgz": tar_bytes(speech_files(2) | {"long.wav": wav(3, 30)}, "gz"), "b.zip": zip_bytes(speech_files(2))}
    files |= {"c.tar": tar_bytes({"c.wav": wav(4)}), "list.csv": "file,text\nc.wav,From beside.\n"}
    bucket.put(files)
    bucket.relay.drops = lambda request: request.startswith("GET") and bucket.relay.requests.count(request) in (1, 3)
    dataprep.prepare(bucket.url, out, jobs=1, strict=True)
    dataprep.prepare(build(data, files), tmp_path / "local", jobs=1)
    assert rows(out) == rows(tmp_path / "local") and len(rows(out)) == 6
    bucket.relay.requests.clear()
    assert dataprep.prepare(bucket.url, out, jobs=1).converted == 0
    assert not bucket.relay.fetched()
    assert list(plan(bucket.url + "/c.tar").clips) == ["c.tar/c.wav"]


@pytest.mark.parametrize("name", ["a.txt", "a.zip", "a.parquet"])
def test_an_outage_is_never_taken_for_damage(name, bucket, out, monkeypatch):
    files = {"a.txt": {"a.wav": wav(0), "a.txt": "Hello there."}, "a.zip": {"a.zip": zip_bytes(speech_files(1))}}
    if name == "a.parquet":
        from tests.sources.test_parquet import audio, parquet_bytes

        files[name] = {name: parquet_bytes({"audio": audio("a.wav"), "text": ["Hello there."]})}
    bucket.put(files[name])
    monkeypatch.setattr(client, "_PAUSES", (0,))
    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    bucket.relay.drops = lambda request: request.startswith("GET") and request.endswith(name)
    with pytest.raises(dataprep.DataprepError, match=f"{name} could not be read in 2 tries"):
        dataprep.prepare(bucket.url, out, jobs=1)
    bucket.relay.drops = lambda request: False
    assert "1, of which 1 have text" in str(dataprep.prepare(bucket.url, out, dry_run=True))


def test_audio_that_could_not_be_fetched_is_not_rejected(bucket, out):
    bucket.put({"a.wav": wav(0)})

    def replace_while_it_is_fetched(request):
        if request.endswith("a.wav"):
            bucket.put({"a.wav": wav(1)})

    bucket.relay.drops = replace_while_it_is_fetched
    with pytest.raises(dataprep.DataprepError, match=r"a\.wav changed or went after it was listed"):
        dataprep.prepare(bucket.url, out, jobs=1)
    assert not list(out.glob(".state/journal/*.chunk"))


def test_a_request_is_retried(bucket, monkeypatch):
    bucket.put({"a.wav": wav(0, 5)})
    monkeypatch.setattr(client, "_PAUSES", (0, 0, 0))
    monkeypatch.setattr(s3fs.S3FileSystem, "retries", 1)
    source = open_source(bucket.url)
    (entry,) = source.walk(lambda name: False)
    bucket.relay.drops = lambda request: request.startswith("GET") and bucket.relay.requests.count(request) <= 3
    with source.open(entry) as file:
        assert file.read() == wav(0, 5)


def test_mistakes(bucket, monkeypatch):
    with pytest.raises(dataprep.DataprepError, match="there are no files under s3://speech/"):
        plan(bucket.url + "/missing.tar")
    with pytest.raises(dataprep.DataprepError, match="Check the URL"):
        plan("nonsense://a/b")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-right-one")
    with pytest.raises(dataprep.DataprepError, match="Check your credentials"):
        plan(bucket.url)


@pytest.mark.parametrize("url", ["s3://me:hush@speech/a", "s3://me:hu/hush@speech", "s3://speech/a.tar?Signature=hush"])
def test_a_url_with_a_secret_is_refused_without_repeating_it(url, bucket, out):
    with pytest.raises(dataprep.DataprepError, match="Give the plain URL") as raised:
        dataprep.prepare(url, out)
    assert "hush" not in str(raised.value) and not out.exists() and not bucket.relay.requests


def test_a_librarys_message_loses_its_secrets(monkeypatch):
    monkeypatch.setenv("STORE_TOKEN", "hush-hush-hush")
    error = OSError("403 for 'https://me:pw@store/a.wav?Signature=abc&x=1' with hush-hush-hush")
    assert describe_error(error) == "OSError: 403 for 'https://store/a.wav' with ***"
