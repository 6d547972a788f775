"""Holds the declared memory against the peak that tracemalloc measures, with NumPy and numba."""

import gc
import json
import tracemalloc
from collections import Counter

import pytest

from genlore_core import engine, limits
from genlore_core.errors import InputError
from genlore_core.memory import current_account
from genlore_core.search.context import SearchContext
from genlore_core.spec.loading import SpecText, load_spec
from genlore_core.tables.loading import parse_tables
from genlore_core.tables.sources import FileSource

GROUPS = {"type": "groups", "size": 4}
BALANCE = [{"balance": "gpa"}]
LET = {f"v{index}": f"gpa * y + {index} * gpa" for index in range(40)}
MAX_OVERESTIMATE = 4
"""An embedded server relies on this factor."""


class PeakAccount:
    def __init__(self):
        self.charges, self.peak_bytes = Counter(), 0

    def get_charge(self, purpose):
        return self.charges[purpose]

    def add_charge(self, byte_count, purpose):
        self.charges[purpose] += byte_count
        self.peak_bytes = max(self.peak_bytes, self.charges.total())


def build_roster(row_count):
    lines = (
        f"p{n},{n * 37 % 1009 / 8},{n * n % 97},t{n % 300},{'ab'[n % 7 > 2]}\n" for n in range(row_count)
    )
    return FileSource("people.csv", ("id,gpa,y,team,side\n" + "".join(lines)).encode())


def compile_spec(sections, roster):
    spec = {"data": {"people": "people.csv"}, "search": {"stop": {"generations": 1}}} | sections
    spec = load_spec(SpecText(json.dumps(spec)))
    return engine.compile_problem(spec, parse_tables(spec, {"people": roster}))


def measure_run(sections, roster):
    """Return the estimated and the measured peak, in bytes."""
    account = PeakAccount()
    token = current_account.set(account)
    gc.collect()
    tracemalloc.start()
    try:
        engine.solve_problem(compile_spec(sections, roster), SearchContext(seed=1, threads=2))
        return account.peak_bytes, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
        current_account.reset(token)


@pytest.mark.soak
@pytest.mark.parametrize(
    ("row_count", "sections"),
    [
        pytest.param(30_000, {"encoding": GROUPS, "fitness": BALANCE}, id="items"),
        pytest.param(8000, {"encoding": GROUPS, "let": LET, "fitness": [{"balance": list(LET)}]}, id="let"),
        pytest.param(3000, {"encoding": GROUPS | {"rounds": 12}, "fitness": BALANCE}, id="rounds"),
        pytest.param(
            6000,
            {"encoding": {"type": "groups", "count": 6000, "groups_per_item": 5}, "fitness": BALANCE},
            id="groups_per_item",
        ),
        pytest.param(
            15_000,
            {"encoding": {"type": "groups", "size": 3}, "fitness": [{"apart": "same(gpa)"}]},
            id="pairs",
        ),
        pytest.param(1500, {"encoding": GROUPS, "fitness": [{"together": "same(team)"}]}, id="gain table"),
        pytest.param(
            3000,
            {
                "encoding": GROUPS,
                "fitness": BALANCE,
                "search": {"algorithm": "agrupos", "population": 300, "stop": {"generations": 2}},
            },
            id="population",
        ),
        pytest.param(
            30_000, {"encoding": {"type": "clusters", "count": 5, "features": ["gpa", "y"]}}, id="clusters"
        ),
        pytest.param(30_000, {"encoding": {"type": "rules", "then": "side"}}, id="rules"),
        pytest.param(
            20_000,
            {
                "encoding": {"type": "real", "bounds": [-1, 1]},
                "fitness": [{"minimize": "sum(cos(y * i) * x)"}],
            },
            id="vector",
        ),
    ],
)
def test_estimate_bounds_the_measured_peak(row_count, sections):
    roster = build_roster(row_count)
    engine.solve_problem(compile_spec(sections, roster), SearchContext(seed=1))  # loads the kernels
    estimated_bytes, measured_bytes = measure_run(sections, roster)
    assert measured_bytes <= estimated_bytes <= MAX_OVERESTIMATE * measured_bytes


def test_derived_columns_count_against_the_cell_limit(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 100 * (5 + len(LET)))
    sections = {"encoding": GROUPS, "let": LET | {"constant": "2 * 3"}, "fitness": BALANCE}
    compile_spec(sections, build_roster(100))
    with pytest.raises(InputError, match=r"40 columns of 104 values, .* 4,680 cells, and the limit is 4,500"):
        compile_spec(sections, build_roster(104))
