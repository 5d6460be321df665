import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dataprep.corrections.matching import Matcher, merged
from dataprep.corrections.saving import ChangedMeanwhile, ClipEdit, edit_rows, file_version, write_table
from dataprep.corrections.table import read_table
from dataprep.dataset.manifest import Row
from dataprep.errors import UsageError

PLAIN = 'id,action,text,speaker\na,drop,,\n007,,"Grüße, ""Zoë""; schön",19\n'
MEANT = [("a", "drop", "", ""), ("007", "", 'Grüße, "Zoë"; schön', "19")]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "corrections.csv"


def clip(id, source=None, span=(None, None), **fields):
    place = {"source": source or f"{id}.wav", "source_start": span[0], "source_end": span[1]}
    return Row(id=id, audio_filepath="", num_samples=1, sample_rate=1, channels=1, **place, **fields)


def changes_in(path):
    return [(row.id, row.action, row.text, row.speaker) for row in read_table(path).corrections]


def match(path, clips):
    return {clips[place].id: rows for place, rows in Matcher(read_table(path).corrections).match(clips).items()}


def save(path, clip, **changes):
    earlier = match(path, [clip]).get(clip.id, [])
    table = read_table(path)
    edit_rows(table, [ClipEdit(clip, [table.rows[correction.row] for correction in earlier], changes)])
    write_table(table, read_at=file_version(path))


@pytest.mark.parametrize(
    "content",
    [
        PLAIN.encode(),
        PLAIN.replace("\n", "\r\n").encode("utf-8-sig"),
        PLAIN.replace("\n", "\r").encode("cp1252"),
        'id\taction\ttext\tspeaker\na\tdrop\t\t\n007\t\t"Grüße, ""Zoë""; schön"\t19'.encode("utf-16"),
        'sep=;\nID;Action;Text;Speaker;;\na;DROP;;;;\n;;;;;\n\'007;;"Grüße, ""Zoë""; schön";19;;\n'.encode(),
        'My fixes, March\n\nspeaker,note,text,id,action\n,bad,,a,Drop\n19,,"Grüße, ""Zoë""; schön",007\n'.encode(),
        'id, action, text, speaker\na, drop\n\n007, , "Grüße, ""Zoë""; schön", 19\n'.encode(),
        PLAIN.replace("007", "id,action,text,speaker\n007").encode(),
    ],
)
def test_every_spelling_of_a_table_means_the_same(path, content):
    path.write_bytes(content)
    assert changes_in(path) == MEANT


def test_a_workbook_is_read(tmp_path):
    workbook = pytest.importorskip("openpyxl").Workbook()
    sheet = workbook.create_sheet()
    for row in (["id", "action", "text", "speaker"], ["a", "drop"], ["007", None, MEANT[1][2], 19]):
        sheet.append(row)
    workbook.save(tmp_path / "fixes.xlsx")
    assert changes_in(tmp_path / "fixes.xlsx") == MEANT


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,drop\n", "no row names the columns"),
        ("id,txt\na,hello\n", "no row names the columns"),
        ("id,action\na,keep\nb,delete\n", "row 3 has the action 'delete'"),
        ("id,text\na,Hello,world\n", "row 2 seems to have a ',' inside a cell"),
        ("id,action,text,speaker\na,,Hello, world\n", "row 2 seems to have a ',' inside a cell"),
        ('id,text\na,"Hello\nb,world\n', "row 2 has a stray quotation mark"),
        ("id,text,Text\na,one,two\n", "several columns named text"),
        ("id,text\na,one\ntext,id\ntwo,b\n", "row 3 names other columns"),
        ("id,text\na,#NAME?\n", "the text in row 2 is #NAME"),
        ("id,action,span\na,drop,25 Jan\n", "row 2 has the span '25 Jan'"),
        ("id,action,channel\na,drop,left\n", "row 2 has the channel 'left'"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_row(path, content, message):
    path.write_text(content)
    with pytest.raises(UsageError, match=f"corrections.csv cannot be read: .*{message}"):
        read_table(path)


def test_what_a_spreadsheet_would_run_or_rewrite_is_saved_as_text(path):
    save(path, clip("0019", span=(1.25, 3)), text="=1+1", speaker="3-1")
    assert path.read_text("utf-8-sig").splitlines()[1] == "'0019,,'=1+1,'3-1,0019.wav,1.25-3.00 s,"
    assert changes_in(path) == [("0019", "", "=1+1", "3-1")]
    path.write_text("id,text\na,=1+1\nb,'Tis true\n")  # some spreadsheets drop the apostrophe when they save
    assert changes_in(path) == [("a", "", "=1+1", ""), ("b", "", "'Tis true", "")]


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.lists(st.text("'=+-@,;\t\" 01e.:é字", min_size=1).map(str.strip).filter(bool), min_size=3, max_size=3))
def test_any_text_survives_saving(tmp_path_factory, values):
    path = tmp_path_factory.mktemp("table") / "corrections.csv"
    id, text, speaker = values
    save(path, clip(id), text=text, speaker=speaker)
    assert changes_in(path) == [(id, "", text, speaker)]


def test_saving_keeps_the_users_own_rows_columns_link_and_permissions(path, tmp_path):
    real = tmp_path / "real.csv"
    original = "Fixes\nid;action;note\ngone;drop;Straße\na;drop;=B3\nb;keep;\n".encode("cp1252")
    real.write_bytes(original)
    real.chmod(0o664)
    path.symlink_to(real)
    save(path, clip("a"), action="")
    save(path, clip("b"), action="")
    save(path, clip("c"), text="字")
    assert real.read_text("utf-8-sig").splitlines() == [
        "Fixes",
        "id;action;note;source;text",
        "gone;drop;Straße",
        "a;;=B3;a.wav",
        "c;;;c.wav;字",
    ]
    assert (path.is_symlink(), real.stat().st_mode & 0o777) == (True, 0o664)
    assert [copy.read_bytes() for copy in tmp_path.glob("real.csv.cp*")] == [original]


def test_a_table_that_was_saved_after_we_read_it_is_not_written_over(path):
    path.write_text(PLAIN)
    table, version = read_table(path), file_version(path)
    path.write_text(PLAIN + "b,drop,,\n")
    with pytest.raises(ChangedMeanwhile):
        write_table(table, read_at=version)
    assert [file.read_text() for file in path.parent.iterdir()] == [PLAIN + "b,drop,,\n"]


def test_rows_for_one_clip_add_up_and_the_later_one_holds(path):
    path.write_text("id,action,text,speaker\na,drop,first,Ann\na.wav,keep,,\na,,second,\n")
    (rows,) = match(path, [clip("a")]).values()
    assert merged(rows) == {"action": "keep", "text": "second", "speaker": "Ann"}
    save(path, clip("a"), text="", action="")
    assert changes_in(path) == [("a", "", "", "Ann")]


@pytest.mark.parametrize(
    ("row", "meant"),
    [
        ("talk_1,,,", "talk_1"),
        ("talk_1,talk.wav,9.90-20.10 s,", "talk_2"),  # the pieces were numbered anew
        ("talk_1,talk.wav,4.00-8.00 s,", None),  # its id now means other audio
        ("talk,talk.wav,,", None),  # it was one clip, and is now cut
        ("7,007.wav,,", "007"),  # a spreadsheet made a number of the id
        ("007,007.flac,,", "007"),
        ("007,other.wav,,", None),
        ("café,,,", "cafe\u0301"),
        ("old,call.wav,,1", "right"),
        ("old,call.wav,,", None),
        ("old,twice.wav,,", None),  # it fits two clips
        ("left,call.wav,,", "left"),
    ],
)
def test_a_row_finds_its_clip_again_and_never_another(path, row, meant):
    clips = [clip("talk_1", "talk.wav", (0, 8)), clip("talk_2", "talk.wav", (10, 20)), clip("007"), clip("cafe\u0301")]
    clips += [clip("left", "call.wav", source_channel=0), clip("right", "call.wav", source_channel=1)]
    clips += [clip("first", "twice.wav"), clip("second", "twice.wav")]
    path.write_text(f"id,source,span,channel,action\n{row},drop\n")
    for order in (clips, clips[::-1]):
        assert list(match(path, order)) == ([meant] if meant else [])
