"""Find the copies among any number of fingerprints. SQLite sorts their keys, so only a few pairs are compared."""

import sqlite3
from array import array
from collections.abc import Iterable
from itertools import groupby, islice
from operator import itemgetter

from dataprep.audio.fingerprint import LEAST_SHARED, Fingerprint, is_same_recording
from dataprep.spill.database import explaining_errors, temporary_database

_MOST_COMPARISONS = 8  # for each clip

# A key links a clip only to the next larger one that has it, so a jingle in every clip costs no more than any key.
_LINKS = """
    SELECT clip, larger, shift FROM (
        SELECT clip, size, lag(clip) OVER same AS larger, lag(size) OVER same AS larger_size,
            lag(hop) OVER same - hop AS shift
        FROM keys WHERE key IN (SELECT key FROM keys GROUP BY key HAVING count(*) > 1)
        WINDOW same AS (PARTITION BY key ORDER BY size DESC, clip)
    )
    WHERE larger != clip AND size >= ? * larger_size
    GROUP BY size, clip, larger, shift
    ORDER BY size DESC, clip, count(*) DESC, larger, shift
"""


def group_copies(fingerprints: Iterable[Fingerprint | None]) -> "array[int]":
    """For each, the number of the fullest copy of its recording, which may be its own.

    Each member of a group is compared with that one, so no chain of trims joins clips that have little in common.
    """
    database = temporary_database()
    with explaining_errors():
        count = _store(fingerprints, database)
        groups, shifts = array("q", range(count)), array("q", [0]) * count
        for clip, links in groupby(database.execute(_LINKS, [LEAST_SHARED]), key=itemgetter(0)):
            own = _load(clip, database)
            for _, larger, shift in islice(links, _MOST_COMPARISONS):
                fullest, shift = groups[larger], shifts[larger] + shift
                if is_same_recording(_load(fullest, database), own, shift):
                    groups[clip], shifts[clip] = fullest, shift
                    break
    return groups


def _store(fingerprints: Iterable[Fingerprint | None], database: sqlite3.Connection) -> int:
    database.execute("CREATE TABLE fingerprints (clip INTEGER PRIMARY KEY, content)")
    database.execute("CREATE TABLE keys (key, hop, clip, size)")
    clip = -1
    for clip, found in enumerate(fingerprints):
        if found:
            size = found.size
            database.execute("INSERT INTO fingerprints VALUES (?, ?)", (clip, found.to_bytes()))
            database.executemany(f"INSERT INTO keys VALUES (?, ?, {clip}, {size})", found.keys.tolist())
    return clip + 1


def _load(clip: int, database: sqlite3.Connection) -> Fingerprint:
    (content,) = database.execute("SELECT content FROM fingerprints WHERE clip = ?", [clip]).fetchone()
    return Fingerprint.from_bytes(content)
