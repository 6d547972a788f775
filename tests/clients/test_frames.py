from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from genlore import InvalidInput, _table_limits, _tables
from genlore._tables import TableOptions, build_file_message, load_content
from genlore_core import limits
from genlore_core.spec.data import TableSpec
from genlore_core.tables.loading import parse_table
from genlore_core.tables.sources import FileSource
from genlore_kb.database import KnowledgeBase
from genlore_kb.runs import datasets
from tests.core.tables.helpers import get_cells, get_contents


@pytest.fixture(params=["inline", "uploaded"])
def parse_frame(request, tmp_path, monkeypatch):
    def parse(frame, is_items=True, **options):
        content = load_content(frame, lambda: TableOptions("t", options, is_items))
        if request.param == "uploaded":
            monkeypatch.setattr(_tables, "_BATCH_BYTES", 1)
        source = FileSource(content.name, build_file_message(content).data)
        if request.param == "uploaded":
            serialized = datasets.serialize_table(parse_table("t", source))
            with KnowledgeBase(tmp_path / "kb.db").write_transaction() as db:
                source = datasets.load_dataset(db, datasets.save_dataset(db, "c", serialized))
        return parse_table("t", source, TableSpec(**options), is_items=is_items)

    return parse


FLOATS = [3.3, 0.1, 123456.7, 1e-5, None]
TIME = datetime(2026, 1, 2, 10)


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (np.array(FLOATS, np.float32), FLOATS),
        (np.array([3.3], np.float16), [3.3]),
        ([np.float32(3.3)], [3.3]),
        (np.ma.array([3.3, 1], mask=[False, True], dtype=np.float32), [3.3, None]),
        (pd.Series(FLOATS, dtype="Float32"), FLOATS),
        (pl.Series(FLOATS, dtype=pl.Float32), FLOATS),
        (pd.Categorical([1, 2, 3, None]), ["1", "2", "3", None]),
        (pd.Series([1, 2, None], dtype="category"), ["1", "2", None]),
        (pl.Series(["1", "2", None], dtype=pl.Categorical), ["1", "2", None]),
        (pl.Series(["a", "b", "-"], dtype=pl.Enum(["a", "b", "-"])), ["a", "b", "-"]),
        (np.array([TIME, None], "datetime64[ns]"), ["2026-01-02 10:00:00", None]),
        ([np.datetime64(TIME, "ns")], ["2026-01-02 10:00:00"]),
        (pd.Series([TIME, None], dtype="datetime64[ns]"), ["2026-01-02 10:00:00", None]),
        (pl.Series([TIME, None], dtype=pl.Datetime("ns")), ["2026-01-02 10:00:00", None]),
        (np.array([b"ab"]), ["ab"]),
        (pd.Series(["é".encode(), None]), ["é", None]),
        (pl.Series([b"ab", None]), ["ab", None]),
        (pd.Series([TIME, None], dtype="datetime64[ns, UTC]"), ["2026-01-02 10:00:00+00:00", None]),
        ([date(2026, 1, 1), TIME, pd.NaT], ["2026-01-01", "2026-01-02 10:00:00", None]),
        (pd.period_range("2026-01", periods=2, freq="M"), ["2026-01", "2026-02"]),
        (pd.cut(pd.Series([1, 7, None]), [0, 5, 10]), ["(0, 5]", "(5, 10]", None]),
        (pd.Categorical([1, "a", None]), ["1", "a", None]),
        (pd.Categorical([None, None]), [None, None]),
        (pd.Series([1, "a", 2.5, True, None, np.nan, pd.NA]), ["1", "a", "2.5", "true", None, None, None]),
        ([1.5, True], ["1.5", "true"]),
        ([Decimal("1.5"), 2, np.int64(3)], [1.5, 2, 3]),
        (pd.Series([True, None], dtype="boolean"), ["true", None]),
        (pd.Series([1, None], dtype="int64[pyarrow]"), [1, None]),
        (pd.Series([0, 2.5, None], dtype=pd.SparseDtype(float, 0)), [0, 2.5, None]),
        (pl.Series([1, "a"], dtype=pl.Object), ["1", "a"]),
        (pl.Series([1, 2], dtype=pl.Int128), [1, 2]),
        (["3.5", "08", "N/A"], [3.5, 8, None]),
        (pd.Series([["b", "a;c"], [], None, "xy"]), [["b", "a;c"], [], None, ["xy"]]),
        ([{2, 1}, np.array([3]), (4, "a")], [["1", "2"], ["3"], ["4", "a"]]),
        ([np.array(1), np.eye(2, dtype=int)], [["1"], ["1", "0"]]),
        (pl.Series([["a", "b"], None]), [["a", "b"], None]),
    ],
)
def test_dtype_conversion_preserves_values(parse_frame, values, expected):
    assert get_cells(parse_frame({"x": values}).get_column("x")) == expected


def test_invalid_utf_8_bytes_raise():
    with pytest.raises(InvalidInput, match="UTF-8"):
        load_content({"x": [b"\xff"]})


@pytest.mark.parametrize("index", [["ann", "bob"], [2, 3], pd.RangeIndex(2, 4)])
def test_unnamed_index_is_the_id(parse_frame, index):
    assert parse_frame(pd.DataFrame({"x": [5, 6]}, index)).get_column("id").to_texts() == list(
        map(str, index)
    )


@pytest.mark.parametrize(
    ("name", "index", "options"),
    [
        ("x", [0, 1], {}),
        ("x", [0, 0], {}),
        ("x", [TIME, TIME], {}),
        ("ID", [2, 3], {}),
        ("x", [2, 3], {"id": "x"}),
        ("x", [2, 3], {"is_items": False}),
    ],
)
def test_index_adds_no_column_where_it_is_not_the_id(parse_frame, name, index, options):
    assert list(parse_frame(pd.DataFrame({name: [5, 6]}, index), **options).columns) == [name]


def test_index_is_not_a_basket_item(parse_frame):
    table = parse_frame(pd.DataFrame({"x": ["tea", "jam"]}, [2, 3]), format="baskets")
    assert get_cells(table.get_column("items")) == [["tea"], ["jam"]]


LONG = 2**53 + 1
COLUMNS = {
    "id": [LONG, LONG + 1],
    "n": [1, 2],
    "x": [0.1, None],
    "gaps": [None, 3],
    "text": ["a", None],
    "flag": [True, False],
}


@pytest.mark.parametrize(
    "table",
    [
        COLUMNS,
        COLUMNS
        | {"id": np.array(COLUMNS["id"]), "n": np.array([1, 2], np.uint8), "x": np.array([0.1, np.nan])},
        COLUMNS | {"gaps": np.ma.array([9, 3], mask=[True, False]), "text": ["a", pd.NA]},
        [dict(zip(COLUMNS, row, strict=True)) for row in zip(*COLUMNS.values(), strict=True)],
        pd.DataFrame(COLUMNS).set_index("id"),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pl.DataFrame(COLUMNS),
        pl.LazyFrame(COLUMNS),
        pa.table(COLUMNS),
        pa.record_batch(COLUMNS),
    ],
)
def test_every_kind_of_frame_gives_the_same_table(parse_frame, table):
    parsed = parse_frame(table)
    assert parsed.columns["id"].to_texts() == [str(LONG), str(LONG + 1)]
    assert get_contents(parsed) | {"id": COLUMNS["id"]} == COLUMNS | {"flag": ["true", "false"]}


@pytest.mark.parametrize(
    "table",
    [
        3,
        {"id": "abc"},
        [1, 2],
        {"a": [1], "b": [1, 2]},
        np.zeros(3),
        np.zeros((2, 2, 2)),
        sparse.eye(2),
        None,
        {"a": np.float64(1)},
    ],
)
def test_non_tabular_value_raises(table):
    with pytest.raises(InvalidInput):
        load_content(table)


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (pd.DataFrame([[1, 2, 3]], columns=["a", "a", 7]), {"a #1": [1], "a #2": [2], "7": [3]}),
        (pd.DataFrame({("a", "sum"): [1], ("b", ""): [2]}), {"a.sum": [1], "b": [2]}),
        (pd.Series([5, 6], ["p", "q"], name="x"), {"x": [5, 6], "id": ["p", "q"]}),
        (pd.Series([["a"], ["b"]]), {"items": [["a"], ["b"]]}),
        (pl.Series("x", [5, 6]), {"x": [5, 6]}),
        (pa.chunked_array([[5, 6]]), {"value": [5, 6]}),
        (np.array([[1, 2], [3, 4]]), {"x0": [1, 3], "x1": [2, 4]}),
        (np.array([(1, "p")], [("a", int), ("b", "U1")]), {"a": [1], "b": ["p"]}),
        ([{"a": 1}, {}, {"b": "p"}], {"a": [1, None, None], "b": [None, None, "p"]}),
        (pd.DataFrame({"a": ["1.5", "2"], "b": ["01", "10"]}), {"a": [1.5, 2], "b": ["01", "10"]}),
        (pl.DataFrame({"a": ["1.5", "2"], "b": ["01", "10"]}), {"a": [1.5, 2], "b": ["01", "10"]}),
    ],
)
def test_columns_are_named_and_typed(parse_frame, table, expected):
    assert get_contents(parse_frame(table)) == expected


@pytest.mark.parametrize(
    ("index", "expected_id", "expected"),
    [
        (pd.Index(["p", "q"], name="who"), "who", {"who": ["p", "q"]}),
        (pd.Index(["p", "p"], name="who"), None, {"who": ["p", "p"]}),
        (pd.Index([1, 0]), None, {"id": [1, 0]}),
        (pd.to_datetime([TIME, date(2026, 1, 3)]), None, {"id": [str(TIME), "2026-01-03 00:00:00"]}),
        (
            pd.MultiIndex.from_tuples([("p", 1), ("p", 2)], names=["who", None]),
            None,
            {"who": ["p", "p"], "id": ["p/1", "p/2"]},
        ),
        (pd.MultiIndex.from_tuples([(1, 1), (1, 10)]), None, {"id": ["1/1", "1/10"]}),
    ],
)
def test_index_is_kept(parse_frame, index, expected_id, expected):
    table = parse_frame(pd.DataFrame({"x": [5, 6]}, index))
    assert (table.id_column, get_contents(table)) == (expected_id, {"x": [5, 6], **expected})


ONE_HOT = pd.DataFrame({"jam": [True, False, False], "tea": [True, False, True]})


@pytest.mark.parametrize(
    "table",
    [
        ONE_HOT,
        ONE_HOT.astype(int),
        ONE_HOT.astype(float).replace(0, np.nan),
        ONE_HOT.astype(pd.SparseDtype(bool, False)),
        pl.from_pandas(ONE_HOT),
        [["jam", "tea"], [], ["tea"]],
        [{"tea", "jam"}, set(), {"tea"}],
    ],
)
def test_baskets_keep_every_row(parse_frame, table):
    assert get_contents(parse_frame(table, format="baskets")) == {"items": [["jam", "tea"], [], ["tea"]]}


def test_sparse_baskets_may_exceed_the_column_limit(parse_frame, monkeypatch):
    monkeypatch.setattr(_table_limits, "MAX_COLUMNS", 5)
    frame = pd.DataFrame(np.eye(9, dtype=bool), list("abcdefghi")).astype(pd.SparseDtype(bool, False))
    expected = {"items": [[str(index)] for index in range(9)], "id": list("abcdefghi")}
    assert get_contents(parse_frame(frame, format="baskets")) == expected
    with pytest.raises(InvalidInput, match="limit of 5 columns"):
        parse_frame(frame)


def test_limits_equal_the_server_s():
    names = [name for name in vars(_table_limits) if name.startswith("MAX_")]
    assert [getattr(_table_limits, name) for name in names] == [getattr(limits, name) for name in names]


def test_one_hot_frame_is_mined_as_baskets_unless_the_spec_names_a_column(client):
    frame = pd.concat([ONE_HOT] * 20, ignore_index=True)
    spec = {"name": "shop", "data": {"sales": {}}, "encoding": {"type": "rules", "keep": "all"}}
    run = client.mine_rules(spec, data={"sales": frame})
    assert 'if has("jam") then has("tea")' in map(str, run.rules)
    for new_rows in (pd.DataFrame({"jam": [1], "tea": [0]}), [["jam"]]):
        assert [row.prediction for row in client.apply_rules(run, new_rows)] == ["tea"]
    run = client.mine_rules(spec, data={"sales": frame}, overrides={"encoding.then": "tea", "name": "table"})
    assert 'if jam == "true" then tea == "true"' in map(str, run.rules)


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        (
            "postal_code",
            pd.Categorical(["01001", "02002", "05005", "04004", "09009", "07007"] * 20),
            'postal_code in ["01001", "05005", "09009"]',
        ),
        ("tags", [["a", "b"], ["b", "c"], ["a"], ["c"]] * 30, '"a" in tags'),
    ],
)
def test_rules_use_the_frame_s_dtypes(client, name, values, expected):
    spec = {"name": name, "data": {"t": {}}, "encoding": {"type": "rules", "then": 'y == "yes"'}}
    frame = pd.DataFrame({name: values, "y": ["yes", "no"] * 60})
    rule = client.mine_rules(spec, data={"t": frame}, seed=1).rules[0]
    assert (rule.if_text, rule.count, rule.covered) == (expected, 60, 60)
