import numpy as np
import pytest

from genlore_core.errors import InputError
from tests.core.clusters.helpers import compile_clustering

LINE = {"x": np.arange(10.0)}
INVALID_CELLS = {"id": list("abcde"), "x": ["1", "", "3", "inf", "5"], "kind": ["p", "q", "", "p", "q"]}


@pytest.mark.parametrize(
    ("columns", "count", "options", "message"),
    [
        ({"x": np.array([1, 1, 0.0, -0.0])}, 3, {}, "have only 2 in x; lower `count` to 2"),
        (INVALID_CELLS, 2, {}, r'"x" is infinite on row 4 of points \(d\); correct it'),
        (INVALID_CELLS, 2, {"encoding": {"features": "kind"}}, 'empty on row 3.*`where: kind != ""`'),
        ({"x": np.array([1, 2, 1e200])}, 2, {}, '"x" is too large on row 3'),
        (LINE, 2, {"let": {"r": "1 / x"}, "encoding": {"features": "r"}}, '"r" divides by zero.* for 1'),
        (LINE, 2, {"encoding": {"features": ["xx"]}}, 'did you mean "x"'),
        (LINE, 2, {"encoding": {"features": ["x", "X"]}}, "twice"),
        ({"name": list("abc")}, 2, {}, "no column of numbers"),
        ({"name": [f"n{i}" for i in range(300)]}, 2, {"encoding": {"features": "name"}}, "300 different"),
        (LINE, 3, {"encoding": {"size": [4, 5]}}, "cannot add up to the 10 in points.*include 3 to 4"),
        (LINE, [1, 4], {}, "start the range of `count` at 2"),
        (LINE, [2, 400], {}, "at most 100 numbers"),
        (LINE, [2, 4], {"search": {"algorithm": "k-ary"}}, "only memetic takes a range"),
        (LINE, [2, 4], {"search": {"stop": {"target": 1}}}, "`target` needs one number"),
        (LINE, 2, {"search": {"algorithm": "k-ary", "crossed": 101}}, "cannot exceed the population"),
        (LINE, 1, {"fitness": [{"maximize": "separation"}]}, "two clusters or more"),
        (LINE, 2, {"fitness": [{"minimize": "see"}]}, 'did you mean "sse"'),
        (LINE, 2, {"fitness": [{"balance": "x"}]}, "`balance` is not allowed in `fitness` for clusters"),
        (LINE, 2, {"fitness": [{"apart": "same(x)"}]}, "move it to `constraints`"),
        (LINE, 2, {"constraints": [{"apart": "x"}]}, r"or write same\(x\)"),
        (LINE, 2, {"pairs": {"apart": [(0, 10)]}}, 'the id "11"'),
        (LINE, 3, {"pairs": {"together": [(i, i + 2) for i in range(8)]}}, "leaves 2 sets of rows"),
    ],
)
def test_compile_invalid_input_reports_cause_and_remedy(columns, count, options, message):
    with pytest.raises(InputError, match=message):
        compile_clustering(columns, count, **options)


def test_compile_with_suggested_filter_drops_invalid_rows():
    where = {"where": "x == x and abs(x) < 1e+100 and kind == kind"}
    problem = compile_clustering(INVALID_CELLS, 2, encoding={"features": ["x", "kind"]}, table=where).problem
    assert problem.items.ids == ["a", "e"]


def test_count_range_with_size_bounds_is_narrowed():
    compiled = compile_clustering(LINE, [2, 9], encoding={"size": [2, 4]})
    assert compiled.solver.cluster_counts == range(3, 6)
    assert "allow only 3 to 5 clusters" in compiled.notes[-1]
