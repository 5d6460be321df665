"""The names in zip files, and what GNU tar writes."""

import struct
import subprocess
import zipfile
import zlib

import pytest

from dataprep.corpus.discover import Stated, list_files
from dataprep.sources.archives import catalog
from dataprep.sources.cache import Cache
from dataprep.sources.source import open_source
from tests.helpers import build, need
from tests.sources.files import plan, wav


class _RawName(zipfile.ZipInfo):
    def _encodeFilenameFlags(self):
        return self.filename.encode("latin-1"), self.flag_bits


def write_zip(path, names, encoding, extra=b""):
    path.parent.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w") as archive:
        for name in names:
            info = _RawName(name.encode(encoding, "replace").decode("latin-1"))
            info.extra = extra
            archive.writestr(info, wav(0))
    return path


def listed(path, stated=None, cache=None):
    source = open_source(path, cache)
    names = list_files(source, archives=True, stated=Stated(encoding=stated)).audio
    return sorted(map(source.inner_name, names)), source.notes


@pytest.mark.parametrize(
    ("encoding", "stated", "names", "is_guess"),
    [
        ("cp932", None, ["録音/ソファ.wav", "録音/予定表.wav"], True),  # ソ, 予 and 表 end in the byte of a backslash
        ("gbk", None, [f"数据集/{number:03}.wav" for number in range(50)], True),
        ("big5", None, ["錄音/成功的故事.wav"], True),
        ("cp866", None, ["запись/привет.wav"], True),
        ("cp437", None, ["crème brûlée.wav", "größe.wav"], True),
        ("utf-8", None, ["é.wav"], False),
        ("gbk", "gbk", ["学校.wav"], False),  # these bytes are UTF-8 too
        ("utf-8", "gbk", ["学校.wav"], False),
        ("utf-8", "latin-1", ["café.wav"], False),
        ("cp852", "cp852", ["łódź.wav"], False),
        ("cp850", "cp1252", ["größe/café.wav"], True),
        ("cp1251", "windows-1251", ["запись.wav"], False),
    ],
)
def test_names_in_a_code_page(data, encoding, stated, names, is_guess):
    found, notes = listed(write_zip(data / "a.zip", names, encoding), stated)
    assert found == sorted(names)
    assert any("transcripts.encoding" in note for note in notes) == is_guess


@pytest.mark.parametrize("is_cut", [False, True])
@pytest.mark.parametrize(("written_for", "expected"), [(b"??.wav", "音声.wav"), (b"renamed.wav", "??.wav")])
def test_the_unicode_path_field(data, written_for, expected, is_cut):
    field = struct.pack("<BI", 1, zlib.crc32(written_for)) + "音声.wav".encode()
    path = write_zip(data / "a.zip", ["音声.wav"], "ascii", extra=struct.pack("<HH", 0x7075, len(field)) + field)
    if is_cut:
        path.write_bytes(path.read_bytes()[:-30])
    assert listed(path) == ([expected], [])


def test_an_index_serves_neither_another_encoding_nor_another_release(data, tmp_path, monkeypatch):
    path = write_zip(data / "a.zip", ["学校.wav"], "gbk")
    cache = Cache(tmp_path / "cache")
    assert listed(path, cache=cache)[0] == ["ѧУ.wav"]
    with monkeypatch.context() as earlier:
        earlier.setattr(catalog, "INDEX_VERSION", 1)
        earlier.setattr("dataprep.sources.archives.zip.encoding_of", lambda *_: ("cp437", False))
        assert listed(path, "gbk", cache)[0] == ["╤º╨ú.wav"]
    assert listed(path, "gbk", cache)[0] == ["学校.wav"]


@pytest.mark.parametrize("name", ["a.tar", "a.tar.gz"])
def test_a_sparse_file_with_many_holes_costs_only_itself(data, tmp_path, name):
    folder = build(tmp_path / "files", {"a.wav": wav(0), "z.wav": wav(1)})
    with (folder / "holes.wav").open("wb") as file:
        for number in range(60):
            file.seek(number << 16)
            file.write(b"x" * 512)
    data.mkdir(exist_ok=True)
    options = ["--format=gnu", "--sparse", "--hole-detection=raw", "--sort=name"]
    subprocess.run([need("tar"), *options, "-caf", data / name, "-C", folder, "."], check=True)
    corpus = plan(data)
    assert {source: clip.warnings for source, clip in corpus.clips.items()} == {
        f"{name}/a.wav": (),
        f"{name}/z.wav": (),
    }
    assert list(corpus.details) == [f"{name}/holes.wav"] and "sparse" in corpus.details[f"{name}/holes.wav"]
