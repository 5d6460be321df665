from tests.helpers import build, by_id, cli

READER = "def read(file):\n    yield {'audio': 'a', 'text': file.read().decode()[::-1]}\n"


def test_the_printed_layout_makes_the_same_dataset(tmp_path, data, out):
    build(data, {"test/a.wav": 300, "list.txt": "a good day"})
    build(tmp_path, {"found.toml": cli("layout", data).stdout})
    cli("prepare", data, out)
    cli("prepare", data, tmp_path / "stated", "--layout", tmp_path / "found.toml")
    assert by_id(tmp_path / "stated") == by_id(out)
    assert by_id(out)["a"]["split"] == "test"


def test_a_reader_is_found_beside_its_layout(tmp_path, data, out):
    build(data, {"a.wav": 300, "x.odd": "yad doog"})
    build(tmp_path / "mine", {"mine.py": READER, "odd.toml": '[[layout]]\nfiles = "*.odd"\nuse = "mine:read"'})
    cli("prepare", data, out, "--layout", tmp_path / "mine/odd.toml")
    assert by_id(out)["a"]["text"] == "good day"


def test_update_reads_the_layout_again_and_says_what_changed(tmp_path, data, out):
    layout = '[[layout]]\nfiles = "t.csv"\nformat = "table"\nfields = {{ audio = "file", text = "{}" }}'
    build(data, {"a.wav": 300, "t.csv": "file,old,new\na.wav,Then.,Now.\n"})
    cli("prepare", data, out, "--layout", build(tmp_path, {"mine.toml": layout.format("old")}) / "mine.toml")
    build(tmp_path, {"mine.toml": layout.format("new")})
    assert 'fields of layout 1 is {"audio":"file","text":"new"}, and was' in cli("update", out).stdout
    assert by_id(out)["a"]["text"] == "now"


def test_a_layout_with_an_open_question_is_refused_until_it_is_answered(tmp_path, data, out):
    table = "file,one,two\na.wav,a good day to you,the rain has come\nb.wav,we went home late,it is very cold\n"
    printed = cli("layout", build(data, {"a.wav": 300, "b.wav": 400, "t.csv": table})).stdout
    assert "# Open:" in printed
    unchanged = build(tmp_path, {"found.toml": printed}) / "found.toml"
    assert "states no layout" in cli("prepare", data, out, "--layout", unchanged, status=2).stderr
