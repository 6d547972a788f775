import gzip
import io
import uuid
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import feather

from genlore_core.spec.data import TableSpec
from genlore_core.tables.transforms.transform import assign_id_column
from tests.core.tables.helpers import get_contents, get_error_message, has_note, load_tables, read_table
from tests.core.tables.readers.arrow.helpers import read_stream, write_parquet, write_stream

NOON = datetime(2026, 7, 1, 12, tzinfo=UTC)
KEY = uuid.UUID(int=1)
CASES = {
    "int": (pa.array([1, None, -3], pa.int8()), [1, None, -3]),
    "float32": (pa.array([3.3, None, 1e-30], pa.float32()), [3.3, None, 1e-30]),
    "float16": (pa.array(np.array([3.3, 0, 2], np.float16), mask=np.array([0, 1, 0], bool)), [3.3, None, 2]),
    "double": (pa.array([0.1 + 0.2, np.nan, None]), [0.1 + 0.2, None, None]),
    "decimal": (pa.array([Decimal("1.234"), None, Decimal("-5")]), [1.234, None, -5]),
    "null": (pa.nulls(3), [None] * 3),
    "bool": (pa.array([True, None, False]), ["true", None, "false"]),
    "text": (pa.array([" a  b", None, "N/A"]), ["a b", None, None]),
    "numerals": (pa.array(["01001", "2", None]), ["01001", "2", None]),
    "view": (pa.array(["x" * 20, None, "y"], pa.string_view()), ["x" * 20, None, "y"]),
    "bytes": (pa.array(["é".encode(), None, b"b"]), ["é", None, "b"]),
    "uuid": (pa.array([KEY.bytes, None, KEY.bytes], pa.uuid()), [str(KEY), None, str(KEY)]),
    "text categories": (pa.array(["01001", None, "N/A"]).dictionary_encode(), ["01001", None, "N/A"]),
    "int categories": (pa.array([7, None, 2]).dictionary_encode(), ["7", None, "2"]),
    "float categories": (pa.array([7.0, None, 2.5]).dictionary_encode(), ["7", None, "2.5"]),
    "date": (pa.array([date(2026, 1, 2), None, date(1900, 1, 1)]), ["2026-01-02", None, "1900-01-01"]),
    "timestamp": (
        pa.array([datetime(2026, 1, 2), None, datetime(2026, 1, 2, 10, 0, 10, 500_000)], pa.timestamp("ns")),
        ["2026-01-02 00:00:00", None, "2026-01-02 10:00:10.5"],
    ),
    "zoned": (
        pa.array([NOON, None, NOON.replace(month=1)], pa.timestamp("ms", "Europe/Paris")),
        ["2026-07-01 14:00:00+02:00", None, "2026-01-01 13:00:00+01:00"],
    ),
    "utc": (pa.array([NOON, None, None]), ["2026-07-01 12:00:00+00:00", None, None]),
    "time": (pa.array([time(9, 30), None, time(0)]), ["09:30:00", None, "00:00:00"]),
    "duration": (pa.array([timedelta(minutes=1.5), None, timedelta(0)]), [90, None, 0]),
    "list": (pa.array([["b", "a;c", "b", None], None, []]), [["b", "a;c"], None, []]),
    "int list": (pa.array([[2, 1], [1], None], pa.large_list(pa.int64())), [["2", "1"], ["1"], None]),
}
COLUMNS = {name: array for name, (array, _) in CASES.items()}


def write_feather(columns, **options):
    file = io.BytesIO()
    feather.write_feather(pa.table(columns), file, **options)
    return file.getvalue()


@pytest.mark.parametrize(
    ("file", "content"),
    [
        ("t.arrows", write_stream(COLUMNS)),
        ("t.arrow", write_stream(COLUMNS, batch_rows=2)),
        ("t.ipc", write_stream(COLUMNS, "zstd")),
        ("t.feather", write_feather(COLUMNS)),
        ("t.parquet", write_parquet(COLUMNS)),
        ("t.parquet.gz", gzip.compress(write_parquet(COLUMNS, row_group_size=1))),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_declared_types_are_kept(file, content):
    table = read_table(content, file)
    assert get_contents(table) == {name: expected for name, (_, expected) in CASES.items()}
    assert all(table.columns[name].has_dates for name in ("date", "timestamp", "zoned", "utc"))
    assert not table.notes


def test_polars_file_is_read():
    frame = pl.DataFrame(
        {"a": ["x", "y"], "tags": [["p"], ["q", "p"]], "e": pl.Series(["2", "1"], dtype=pl.Categorical)}
    )
    expected = {"a": ["x", "y"], "tags": [["p"], ["q", "p"]], "e": ["2", "1"]}
    assert get_contents(read_table(frame.write_ipc(None).getvalue(), "t.arrow")) == expected


def test_large_integers_keep_their_digits():
    ids = [2**63 + 1, 2**63 + 2]
    table = read_stream({"id": pa.array(ids, pa.uint64()), "key": [Decimal(10**30 + n) for n in (1, 2)]})
    assert table.columns["id"].to_texts() == list(map(str, ids))
    assert table.columns["key"].to_texts() == [str(10**30 + 1), str(10**30 + 2)]


def test_strings_of_numbers_stay_text_until_they_are_cast():
    content = write_stream({"id": ["1", "2", "3"], "gpa": ["3.5", "2", "N/A"]})
    [table] = load_tables("  t: {file: t.arrow, where: id != '2'}", t=content)
    assert get_contents(table) == {"id": ["1", "3"], "gpa": ["3.5", None]}
    assert has_note(table, '"gpa"', "as: number") and not has_note(table, '"id" has')
    [table] = load_tables("  t: {file: t.arrow, read: {gpa: {as: number}}}", t=content)
    assert get_contents(table)["gpa"] == [3.5, 2, None] and not table.notes


def test_client_metadata_marks_the_index_and_untyped_strings():
    schema = pa.schema(
        [
            pa.field("gpa", pa.string(), metadata={"genlore.untyped": "true"}),
            pa.field("id", pa.string(), metadata={"genlore.index": "true"}),
        ]
    )
    table = read_stream(pa.table([["3,5", "2"], ["a", "b"]], schema=schema), format="csv", skip=3)
    assert get_contents(table)["gpa"] == [3.5, 2] and table.columns["id"].is_index


def test_structs_are_flattened_and_other_nested_types_get_a_note():
    table = read_stream(
        {
            "a": [{"b": 1, "c": {"d": "x"}}, None],
            "map": pa.array([[("k", 1)], []], pa.map_(pa.string(), pa.int8())),
            "matrix": [[[1]], [[2]]],
            "image": [b"\xff", b""],
            "month": pa.array(pd.period_range("2026-01", periods=2, freq="M")),
        }
    )
    assert get_contents(table) == {"a.b": [1, None], "a.c.d": ["x", None]}
    for name, cause in (("map", "map<"), ("matrix", "list<"), ("image", "not UTF-8"), ("month", "period")):
        assert has_note(table, f'"{name}" was left out', cause)
    assert "not UTF-8" in get_error_message(read_stream, {"image": [b"\xff"]})


def test_table_without_rows_keeps_its_columns():
    assert get_contents(read_stream(pa.table(COLUMNS).slice(0, 0))) == {name: [] for name in CASES}


@pytest.mark.parametrize(
    ("index", "expected_ids", "expected_columns"),
    [
        (None, ["1", "2"], ["x"]),
        (pd.Index([0, 1]), ["1", "2"], ["x"]),
        (pd.Index([4, 4]), ["1", "2"], ["x"]),
        (pd.RangeIndex(5, 9, 2), ["5", "7"], ["x", "id"]),
        (pd.Index(["ann", "bob"]), ["ann", "bob"], ["x", "id"]),
        (pd.Index(["ann", "bob"], name="who"), ["ann", "bob"], ["x", "who"]),
        (pd.RangeIndex(2, name="who"), ["0", "1"], ["x", "who"]),
        (pd.Index(["a", "a"], name="who"), ["1", "2"], ["x", "who"]),
        (
            pd.MultiIndex.from_arrays([["a", "b"], [1, 2]], names=["who", None]),
            ["a/1", "b/2"],
            ["x", "who", "id"],
        ),
        (pd.MultiIndex.from_arrays([["a", "a"], [1, 1]], names=["who", None]), ["1", "2"], ["x", "who"]),
    ],
)
def test_pandas_index_is_the_id(index, expected_ids, expected_columns):
    table = assign_id_column(read_stream(pd.DataFrame({"x": [8, 9]}, index=index)), TableSpec())
    assert (list(table.ids), list(table.columns)) == (expected_ids, expected_columns)


def test_id_column_takes_precedence_over_the_index():
    frame = pd.DataFrame({"ID": ["p", "q"]}, index=["ann", "bob"])
    assert get_contents(read_stream(frame)) == {"id": ["p", "q"]}
    assert read_stream(frame.rename_axis("who")).id_column is None


@pytest.mark.parametrize(
    "columns",
    [
        {"tea": [True, False, None], "jam": [True, True, False]},
        {"tea": [1, 0, 0], "jam": [1.0, 1.0, None]},
        {"bought": [["tea", "jam"], ["jam"], []]},
    ],
)
def test_one_hot_columns_and_a_list_column_are_baskets(columns):
    table = read_stream({"id": [1, 0, 5], **columns}, format="baskets")
    assert get_contents(table) == {"id": [1, 0, 5], "items": [["tea", "jam"], ["jam"], []]}


def test_events_are_grouped_beside_a_list_column():
    table = read_stream({"a": [1, 1], "b": ["x", "y"], "c": [["p"], []]}, format="baskets", per="a", item="b")
    assert get_contents(table) == {"a": ["1"], "items": [["x", "y"]]}


def test_list_columns_can_be_joined_and_cast():
    roster = write_stream({"id": [1, 2, 3], "name": ["Ann Lee", "Bo Chan", "Cy Roe"]})
    survey = {"id": [1, 2, 9], "friends": [["Cy Roe", "2"], [], ["1"]], "topics": [["b", "a, c"], None, []]}
    [table] = load_tables(
        "  t: {file: t.arrow, join: {file: s.arrow, by: id}, "
        "read: {friends: {as: people}, topics: {as: ranking}}}",
        t=roster,
        s=write_stream(survey),
    )
    assert get_contents(table)["friends"] == [["3", "2"], [], None]
    assert get_contents(table)["topics"] == [["b", "a, c"], None, None]


def test_content_decides_over_the_suffix():
    table = read_table(write_parquet({"a": [1]}), "t.csv")
    assert get_contents(table) == {"a": [1]} and has_note(table, "t.csv is a Parquet file")
    assert "not Parquet" in get_error_message(read_table, "a\n1\n", "t.parquet")
    assert get_contents(read_table("PAR1,b\nx,PAR1", skip=0)) == {"par1": ["x"], "b": ["PAR1"]}
