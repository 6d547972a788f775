"""Every fitness term without tiers can be an objective of `search.pareto`, under every group structure."""

import itertools

import pytest

from genlore_core.engine import solve_problem
from genlore_core.errors import InputError
from genlore_core.pareto import schedule
from genlore_core.search.context import SearchContext
from tests.contracts.examples import FITNESS_EXAMPLES
from tests.core.groups.factories import ReferenceProblem
from tests.core.pareto.fronts import compile_spec, list_points

ENCODINGS = [
    {"size": [2, 3]},
    {"groups": "rooms", "optional": True, "unplaced": "allow"},
    {"count": 2, "split_by": "half"},
]
ROUNDS_ENCODING = {"count": 2, "rounds": 2}
OTHER_TERM = {"maximize": "total(mean(score)**2)"}
QUICK_PERIOD = 7


def choose_encoding(term, default):
    if {"meet", "no_repeats"} & term.keys():
        return ROUNDS_ENCODING
    return ENCODINGS[1] if "Group" in str(term) or "prefer" in term or "affinity" in str(term) else default


@pytest.mark.parametrize(
    ("term", "encoding"),
    [
        pytest.param(
            term, choose_encoding(term, encoding), marks=[pytest.mark.soak] if index % QUICK_PERIOD else []
        )
        for index, (term, encoding) in enumerate(
            zip(FITNESS_EXAMPLES, itertools.cycle(ENCODINGS), strict=False)
        )
        if "criterion" not in term
    ],
    ids=str,
)
def test_the_search_finds_the_enumerated_front(term, encoding, monkeypatch):
    reference = ReferenceProblem(5, 7, 3)
    spec = reference.build_spec(encoding, [term, OTHER_TERM])
    spec["data"]["rooms"] = {"rows": [{"name": name, "min": 2, "max": 4} for name in reference.names]}
    for index, row in enumerate(spec["data"]["people"]["rows"]):
        row["half"] = "ab"[index % 2]

    def solve_spec(**search):
        return solve_problem(compile_spec(spec | {"search": search}, reference.run_inputs), SearchContext(1))

    enumerated = solve_spec(pareto=True)
    assert enumerated.search.stop_reason == "optimal"
    assert enumerated.score == pytest.approx(solve_spec().score)
    monkeypatch.setattr(schedule, "_PARAMS", schedule.ScheduleParams(max_enumerated_count=0))
    searched = solve_spec(pareto=True, stop={"generations": 45})
    assert list_points(searched, "contribution") == list_points(enumerated, "contribution")


@pytest.mark.parametrize("term", [term for term in FITNESS_EXAMPLES if "criterion" in term], ids=str)
def test_a_criterion_with_tiers_is_rejected(term):
    reference = ReferenceProblem(5, 7, 3)
    spec = reference.build_spec(ENCODINGS[1], [term, OTHER_TERM]) | {"search": {"pareto": True}}
    spec["data"]["rooms"] = {"rows": [{"name": name, "min": 2, "max": 4} for name in reference.names]}
    with pytest.raises(InputError, match="remove `pareto`, or each `priority` and `criterion`"):
        compile_spec(spec, reference.run_inputs)
