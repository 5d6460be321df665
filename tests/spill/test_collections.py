"""Each collection must behave as its plain counterpart, with enough in it to spill."""

import random
import subprocess
import sys
from collections import Counter

import pytest

from dataprep.dataset.manifest import Rejection
from dataprep.dataset.rejections import Rejections
from dataprep.spill.hashes import HashIndex, HashSet, are_among, distinct, hash_texts, repeated
from dataprep.spill.records import RecordFile, decode_block, encode_block
from dataprep.spill.sorted_map import SortedMap
from dataprep.spill.sorter import Sorter


def words(number, seed=0):
    """Short, so that many repeat or start alike, and with characters on which orders could differ."""
    choose = random.Random(seed)
    return ["".join(choose.choices('aB-/~ \n"é\uff5e\U0001f600', k=choose.randrange(5))) for _ in range(number)]


@pytest.mark.parametrize("number", [0, 1, 30_000])
def test_a_record_file_gives_back_what_it_got(number):
    records = [(word, word * 30) for word in words(number)]
    file = RecordFile(tuple[str, str], records)
    assert len(file) == number
    assert list(zip(file, file, strict=True)) == list(zip(records, records, strict=True))

    copy = RecordFile(tuple[str, str])
    for block in file.blocks():
        assert decode_block(block, tuple[str, str])
        copy.add_block(block)
    assert (len(copy), list(copy)) == (number, records)


def test_a_record_files_blocks_do_not_depend_on_how_the_records_came():
    records = [word * 30 for word in words(30_000)]
    one_by_one, at_once = RecordFile(str), RecordFile(str)
    for record in records:
        one_by_one.append(record)
    at_once.add_block(encode_block(records))
    blocks = list(RecordFile(str, records).blocks())
    assert len(blocks) > 2
    assert list(one_by_one.blocks()) == list(at_once.blocks()) == blocks


@pytest.mark.parametrize("number", [0, 399, 400, 30_000])
def test_a_sorter_sorts_as_python_does(number):
    records = [(word, place, "x" * 100) for place, word in enumerate(words(number))]
    sorter = Sorter(tuple[str, int, str])
    for record in records:
        sorter.add(record[0], record)
    assert (len(sorter), list(sorter)) == (number, sorted(records))
    assert [record for _, record in sorter.items_as_added()] == records


def test_a_sorter_finds_what_was_added_before_and_after_the_first_search():
    sorter = Sorter(int)
    sorter.add("1", 5)
    sorter.add("01", 6)
    assert (sorter.find("1"), sorter.find("2")) == ([5], [])
    sorter.add("1", 4)
    assert sorter.find("1") == [5, 4]


def test_rejections_are_sorted_by_each_field_in_turn():
    rejections = [Rejection(*fields) for fields in zip(*(words(3000, seed) for seed in range(4)), strict=True)]
    assert list(Rejections(rejections)) == sorted(rejections)


def test_hashes_answer_as_sets_do():
    texts, others = words(3000), words(3000, seed=1)
    hashes, members = hash_texts(texts), set(texts)
    expected = [text in members for text in others]
    hash_set = HashSet(hashes)
    assert [text in hash_set for text in others] == expected
    assert are_among(hash_texts(others), distinct(hashes)).tolist() == expected
    assert repeated(hashes).tolist() == sorted(hash for hash, uses in Counter(hashes).items() if uses > 1)
    assert HashIndex(hashes).places(hashes[7]) == [place for place, text in enumerate(texts) if text == texts[7]]
    wanted = set(others)
    places = HashIndex(hashes).last_places(hash_texts(wanted))
    last_two = [place for place, text in enumerate(texts) if text in wanted and texts[place:].count(text) <= 2]
    assert places.tolist() == last_two
    assert "a" not in HashSet([])


@pytest.mark.parametrize("fill", ["RecordFile(str, ['x' * 1000] * 9000)", "Rejections([long] * 9000)"])
def test_a_full_temporary_folder_names_the_remedy(fill):
    program = f"""
import resource
from dataprep.dataset.manifest import Rejection
from dataprep.dataset.rejections import Rejections
from dataprep.spill.records import RecordFile
long = Rejection("a", "b", "c", "x" * 1000)
resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))
{fill}
"""
    error = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True).stderr.splitlines()[-1]
    assert "DataprepError: a temporary file cannot be written" in error
    assert "Set TMPDIR" in error


def test_records_can_be_read_after_their_collection_is_dropped():
    stored, sorter = SortedMap(int), Sorter(int)
    for number in range(5000):
        stored[f"{number:04}"] = number
        sorter.add(number, number)
    records, items = stored.records(), sorter.items()
    del stored, sorter
    assert list(records) == [number for _, number in items] == list(range(5000))


@pytest.mark.parametrize("number", [0, 100, 12_000])
def test_a_sorted_map_is_a_dict_in_order(number):
    choose = random.Random(0)
    plain, stored = {}, SortedMap(int)
    for place, word in enumerate(words(number)):
        assert (word in stored, stored.get(word)) == (word in plain, plain.get(word))
        if choose.random() < 0.1:
            assert stored.pop(word, None) == plain.pop(word, None)
        else:
            stored[word] = plain[word] = place
    assert (len(stored), bool(stored), list(stored.items())) == (len(plain), bool(plain), sorted(plain.items()))
    for prefix in ("", "a/", "\U0001f600"):
        assert list(stored.records(prefix)) == [plain[word] for word in sorted(plain) if word.startswith(prefix)]
    assert "not UTF-8: \udcff" not in stored
