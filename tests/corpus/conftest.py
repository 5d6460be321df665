import tomllib

import pytest

from dataprep.corpus.printing import find_layout
from dataprep.settings.load import load_recipe


@pytest.fixture
def read_once(read):
    return read.once


@pytest.fixture
def read(read, data):
    """Each corpus is read again by the layout that is printed for it, which must give the same clips."""

    def read_twice(files, tables=(), **settings):
        corpus = read(files, tables, **settings)
        if not tables and "layout" not in settings:
            changes = {key.replace("__", "."): value for key, value in settings.items()}
            corpus.layout = find_layout(data, load_recipe("default", changes).pipeline)
            stated = read({}, layout=tomllib.loads(corpus.layout)["layout"], **settings)
            assert stated.recordings == corpus.recordings, corpus.layout
        return corpus

    read_twice.once = read
    return read_twice
