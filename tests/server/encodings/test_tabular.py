import csv
import io
import json
import math

import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook

from genlore_core.errors import InputError
from genlore_server.encodings import result_table, tabular
from genlore_server.encodings.result_table import ResultTable, infer_text_type

TEXTS = st.text('a1 ,"\r\n%é\\', max_size=4)
CELLS = st.one_of(
    st.none(), st.booleans(), st.integers(-1, 2), st.sampled_from([1.0, 1e-7, math.inf, math.nan]), TEXTS
)
ROWS = st.lists(st.tuples(TEXTS, CELLS, st.none() | st.floats(0.1, 1e30)), max_size=8)
HEADER = ["100%s", 'a "b"', "c,d"]


def write_table(format, table, scratch_path=None):
    tabular.write_table(format, table, file := io.BytesIO(), lambda: scratch_path)
    return file.getvalue()


def drop_non_finite(row):
    return [None if isinstance(cell, float) and not math.isfinite(cell) else cell for cell in row]


@given(ROWS)
def test_text_formats_match_the_standard_library(rows):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(result_table, "BATCH_ROW_COUNT", 3)
        actual = [
            write_table(format, ResultTable.from_rows(HEADER, rows)).decode() for format in ("csv", "json")
        ]
    csv.writer(text := io.StringIO(newline="")).writerows([HEADER, *map(drop_non_finite, rows)])
    lines = (
        json.dumps(dict(zip(HEADER, drop_non_finite(row), strict=True)), ensure_ascii=False) for row in rows
    )
    assert actual == [text.getvalue(), "[\n" + ",\n".join(lines) + "\n]\n"]


def test_large_workbook_equals_small_one_and_leaves_no_files(tmp_path, monkeypatch):
    rows = [("=1+1", 2.5, None), (" <r>a</r>", 3, True), ("<r>b</r>", None, "x & y")]
    expected = write_table("xlsx", ResultTable.from_rows(HEADER, rows))
    monkeypatch.setattr(tabular, "_MAX_CELLS_IN_MEMORY", 0)
    actual = write_table("xlsx", ResultTable.from_rows(HEADER, rows), tmp_path / "scratch")
    sheets = [
        CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_index(0, load_merged_cells=False)
        for data in (actual, expected)
    ]
    assert sheets[0].to_python() == sheets[1].to_python() and actual != expected
    assert [row[0] for row in sheets[0].to_python()[1:]] == [row[0] for row in rows]
    assert not list(tmp_path.iterdir())


def test_workbook_over_the_row_limit_is_refused_before_any_row_is_read():
    table = ResultTable(["id"], ["string"], iter(pytest.fail, None), 1_048_576)
    with pytest.raises(InputError, match=r"at most 1,048,576 rows .* parquet"):
        write_table("xlsx", table)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["1", "-20", ""], "int64"),
        (["1", "01"], "string"),
        (["9223372036854775808"], "string"),
        (["True", "false"], "bool"),
        (["2025-02-28"], "date32"),
        (["2025-02-30"], "string"),
        (["2025-02-28", "2025-02-28 10:30", "2025-02-28T10:30:01.25"], "timestamp[us]"),
        (["2025-02-28T10:30+02:00", "2025-02-28 10:30:00Z"], "timestamp[us, UTC]"),
        (["2025-02-28T10:30+02:00", "2025-02-28T10:30"], "string"),
    ],
)
def test_inferred_type_holds_the_texts(texts, expected):
    assert infer_text_type(texts) == expected
    assert write_table("parquet", ResultTable.from_columns({"x": (expected, texts)}))


def test_double_column_holds_large_integers():
    table = ResultTable.from_columns({"x": ("double", [10**20, 0.5, math.nan, math.inf])})
    assert pq.read_table(io.BytesIO(write_table("parquet", table)))["x"].to_pylist() == [
        1e20,
        0.5,
        None,
        math.inf,
    ]
