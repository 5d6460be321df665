import dataprep
from tests.measured import measured, values_of

__all__ = ["measured"]


def test_columns_with_gaps_keep_their_types(measured):
    table = dataprep.read_manifest(measured)
    assert table.dtypes[["score", "count", "is_even"]].astype(str).tolist() == ["float64", "Int64", "boolean"]
    assert {name: table[name][5] for name in values_of(5)} == values_of(5)
    assert table.loc[3, list(values_of(3))].isna().all()
