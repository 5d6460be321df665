import random
from collections import Counter, defaultdict

import pytest

from dataprep.corpus.records import PlannedClip, Recording
from dataprep.execution.tasks import make_key
from dataprep.plan.packs import in_packs
from dataprep.settings.schema import AudioSettings
from dataprep.sources.entries import Address, Entry, Place
from dataprep.spill.records import RecordFile
from dataprep.stages.items import Item, in_order_of_reading

HOUR = 3600 * 32_000  # in bytes, as 16 kHz WAV


def plan(sizes, published=(), places=None):
    items = []
    for name, size in sizes.items():
        file = Entry(name, size, mtime=0, place=places and places[name])
        items.append(Item(make_key(name, size), 1, Recording(file, None, (PlannedClip(name),))))
    items.sort(key=lambda item: item.recording.file.name)
    return list(in_packs(in_order_of_reading(items), published, AudioSettings()))


def packs(items):
    names = defaultdict(list)
    for item in items:
        names[item.pack].append(item.recording.file.name)
    return {tuple(members) for members in names.values()}


def corpus(files, size=160_000, extension="wav"):
    return {f"{number:06}.{extension}": size for number in range(files)}


@pytest.mark.parametrize(
    ("sizes", "fewest", "most"),
    [
        (corpus(1800), 50, 100),  # 2.5 hours spread over many workers
        (corpus(1800, size=15_000, extension="opus"), 50, 100),  # as they do where they are a tenth of the size
        (corpus(10_000, size=HOUR), 2500, 5000),  # 10,000 hours get packs of 2 to 4 hours
        (corpus(1), 1, 1),
        ({}, 0, 0),
    ],
)
def test_the_number_of_packs_follows_the_amount_of_audio(sizes, fewest, most):
    items = plan(sizes)
    assert fewest <= len(packs(items)) <= most
    assert [item.recording.file.name for item in items] == sorted(sizes)
    assert [item.pack for item in items] == sorted(item.pack for item in items)


def test_a_huge_recording_has_its_own_pack_and_tiny_ones_are_not_all_in_one():
    items = plan(corpus(3000, size=100) | {"001500-long.wav": 10 * HOUR})
    assert ("001500-long.wav",) in packs(items)
    assert max(Counter(item.pack for item in items).values()) < 500


def test_scattered_new_files_cost_no_published_pack_and_a_lost_file_costs_one():
    sizes = corpus(5000)
    first = plan(sizes)
    sizes |= {f"{number:06}-new.wav": 160_000 for number in random.Random(0).sample(range(5000), 50)}
    second = plan(sizes, first)
    assert packs(first) < packs(second)
    assert len(packs(second)) < 1.05 * len(packs(first))
    del sizes["002500.wav"]
    [lost] = packs(second) - packs(plan(sizes, second))
    assert "002500.wav" in lost


def test_a_pack_that_loses_a_file_is_replaced_by_one():
    sizes = corpus(5000)
    first = plan(sizes)
    del sizes["002500.wav"]
    assert len(packs(plan(sizes, first)) - packs(first)) == 1


def test_runs_that_each_add_a_file_do_not_each_leave_a_pack():
    sizes = corpus(1000)
    first = items = plan(sizes)
    for run in range(40):
        sizes[f"new-{run}.wav"] = 32_000
        items = plan(sizes, items)
        assert packs(plan(sizes, items)) == packs(items)
    assert packs(first) < packs(items)
    assert len(packs(items)) <= len(packs(first)) + 16


def test_a_compressed_archive_is_packed_in_its_own_order():
    sizes = corpus(200)
    names = random.Random(0).sample(list(sizes), 200)
    archive = Entry("corpus.tar.gz", 1, 0)
    places = {name: Place(archive, "compressed tar", Address(offset)) for offset, name in enumerate(names)}
    assert [item.recording.file.name for item in plan(sizes, places=places)] == names


def test_items_with_one_key_share_a_pack():
    """Two rows of a merged dataset may name the same file."""
    [one], [same] = plan({"long.wav": HOUR}), plan({"long.wav": HOUR})
    assert [item.pack for item in in_packs(RecordFile(Item, [one, same]), [], AudioSettings())] == [0, 0]
