"""`search.start`, for every encoding and algorithm."""

import random

import numpy as np
import pytest

from genlore_core.errors import InputError
from tests.core.clusters.helpers import solve_clustering
from tests.core.groups.factories import compile_spec, make_people, solve_spec
from tests.core.rules.helpers import mine_rules
from tests.core.vectors.helpers import PERMUTATION, compile_vectors, solve_vectors

SHORTEST = {"seconds": 1e-9}


def make_vector_start(values, **search):
    rows = [{"position": index + 1, "value": value} for index, value in enumerate(values)]
    return {"start": {"rows": rows}} | search


def make_grouping_start(groups, **search):
    rows = [{"id": item, "group": name} for name, items in groups.items() for item in items]
    return {"start": {"rows": rows}} | search


def get_members(result):
    return {group.name: list(group.members) for group in result.solution.groups}


@pytest.mark.parametrize("algorithm", ["memetic", "simple", "dual-population"])
@pytest.mark.parametrize("vector_type", ["binary", "integer", "real", "permutation"])
def test_a_vector_that_no_search_would_find_is_kept(vector_type, algorithm):
    rng, encoding = random.Random(0), {"type": vector_type}
    hidden = [rng.randint(0, 1) for _ in range(40)]
    if vector_type == "permutation":
        hidden = rng.sample(range(1, 41), 40)
    elif vector_type != "binary":
        encoding["bounds"] = [-9, 9]
    search = make_vector_start(hidden, algorithm=algorithm, stop=SHORTEST)
    result = solve_vectors(
        encoding, "count(x != hidden) > 0", tables={"t": {"hidden": hidden}}, search=search
    )
    assert (result.solution.values, result.score, result.notes) == (hidden, 0, [])


def test_the_search_continues_from_a_vector():
    """The fitness is flat except near the start."""
    encoding, formula = {"type": "real", "length": 8, "bounds": [-1e3, 1e3]}, "min(sum((x - i) ** 2), 1)"
    assert solve_vectors(encoding, formula, search={"stop": {"generations": 200}}).score == 1
    search = make_vector_start([index + 1.1 for index in range(8)], stop={"generations": 200})
    assert solve_vectors(encoding, formula, search=search).score < 1e-9


def test_an_outdated_vector_is_completed_by_id():
    table = {"id": ["a", "b", "c", "d"], "w": [1, 2, 3, 4]}
    rows = [{"position": 1, "value": 7, "id": "B"}, {"position": 2, "value": 2, "id": "gone"}]
    rows += [{"position": 3, "value": 3, "id": "a"}, {"position": 4, "value": "", "id": "d"}]
    encoding = {"type": "integer", "bounds": [0, 5]}
    compiled = compile_vectors(encoding, "sum(w * x)", tables={"t": table}, search={"start": {"rows": rows}})
    assert compiled.solver.problem.start.tolist() == [3, 5, 2, 2]
    assert [note.rpartition(": ")[2] for note in compiled.notes] == ["gone.", "c, d.", "b."]
    compiled = compile_vectors(
        PERMUTATION, "sum(w * x)", tables={"t": table}, search={"start": {"rows": rows}}
    )
    assert compiled.solver.problem.start.tolist() == [2, 1, 4, 3]


def test_an_infeasible_start_is_noted():
    encoding = {"type": "binary", "length": 3}
    result = solve_vectors(encoding, "sum(i * x)", ["sum(x) >= 1"], search=make_vector_start([0, 0, 0]))
    assert result.solution.values == [1, 0, 0]
    assert "does not meet require: sum(x) >= 1" in result.notes[0]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"id": "a", "group": "A"}], 'needs a column "value"'),
        ([{"position": 9, "value": 1}], "no entry of this spec"),
        ([{"position": 1, "value": 1}, {"position": 1, "value": 0}], "more than once"),
        ([{"position": 1, "value": "heavy"}], "not a number"),
    ],
)
def test_a_vector_of_the_wrong_shape_is_refused(rows, message):
    with pytest.raises(InputError, match=f"search.start: .*{message}") as caught:
        compile_vectors({"type": "binary", "length": 2}, "sum(x)", search={"start": {"rows": rows}})
    assert caught.value.diagnostics[0].location.line


def make_grouping_spec(groups, **search):
    return {
        "data": {"people": make_people(24, key=[0, 1, 2, 3, 4, 5])},
        "encoding": {"type": "groups", "size": 4},
        "fitness": [{"minimize": "total(distinct(key)) > 6"}],
        "search": make_grouping_start(groups, **search),
    }


PERFECT_GROUPS = {f"Team {key}": [f"p{index}" for index in range(key, 24, 6)] for key in range(6)}


@pytest.mark.parametrize("algorithm", ["memetic", "agrupos", "dual-population"])
def test_a_grouping_is_kept_with_its_names(algorithm):
    result = solve_spec(make_grouping_spec(PERFECT_GROUPS, algorithm=algorithm, stop=SHORTEST))
    assert (get_members(result), result.notes) == (PERFECT_GROUPS, [])


def test_an_outdated_grouping_is_completed():
    groups = PERFECT_GROUPS | {"Team 0": ["p0", "p6", "p12", "leaver"]}
    result = solve_spec(make_grouping_spec(groups, stop=SHORTEST))
    assert get_members(result) == PERFECT_GROUPS
    assert [note.rpartition(": ")[2] for note in result.notes] == ["leaver.", "p18."]


def test_a_grouping_of_other_items_is_refused():
    with pytest.raises(InputError, match=r"search\.start: none of the grouping's ids"):
        compile_spec(make_grouping_spec({"A": ["x", "y"]}))


@pytest.mark.parametrize("algorithm", ["memetic", "k-ary"])
def test_a_clustering_is_never_worsened(algorithm):
    points, fitness = np.random.default_rng(0).normal(size=(200, 6)), [{"minimize": "sse"}]
    best = solve_clustering(points, 12)
    search = make_grouping_start(get_members(best), algorithm=algorithm, stop=SHORTEST)
    result = solve_clustering(points, 12, fitness=fitness, search=search, seed=2)
    assert get_members(result) == get_members(best)


@pytest.mark.parametrize("start_count", [1, 3, 7])
def test_a_partial_clustering_is_completed(start_count):
    points = np.repeat([[0, 0], [9, 0], [0, 9]], 10, axis=0) + np.random.default_rng(0).normal(size=(30, 2))
    groups = {
        f"c{index}": [str(row) for row in range(1 + index, 25, start_count)] for index in range(start_count)
    }
    result = solve_clustering(points, 3, search=make_grouping_start(groups))
    assert result.score == pytest.approx(solve_clustering(points, 3).score)
    assert len(result.notes) >= 1 + (start_count != 3)


def test_rules_have_no_start():
    with pytest.raises(InputError, match="does not apply to rules"):
        mine_rules([{"a": "x", "b": "y"}] * 3, search={"start": "rules.csv"})


def test_mixed_variables_start_by_name_and_take_tiers():
    variables = {"k": {"integer": [0, 9]}, "r": {"real": [0, 3]}, "c": {"choice": ["zinc", "none"]}}
    encoding = {"type": "mixed", "variables": variables}
    fitness = [{"maximize": "min(k + r, 5.5)", "priority": 1}, {"minimize": '2 * k + r + (c == "none")'}]
    rows = [{"name": "c", "value": "None"}, {"name": "R", "value": "0.25"}, {"name": "k", "value": "9"}]
    compiled = compile_vectors(encoding, fitness, search={"start": {"rows": rows}})
    assert (compiled.solver.problem.start.tolist(), compiled.notes) == ([9, 0.25, 1], [])
    result = solve_vectors(encoding, fitness, search={"start": {"rows": rows}})
    assert result.solution.variables == {"k": 3, "r": pytest.approx(2.5), "c": "zinc"}
    assert result.search.stop_reason == "optimal"


def test_a_front_includes_a_start_that_nothing_dominates():
    hidden = [random.Random(index).randint(0, 1) for index in range(60)]
    fitness = [{"minimize": "count(x != hidden) > 0"}, {"minimize": "sum(x)"}]
    search = make_vector_start(hidden, pareto=True, stop=SHORTEST)
    result = solve_vectors({"type": "binary"}, fitness, tables={"t": {"hidden": hidden}}, search=search)
    assert hidden in [member.solution.values for member in result.solution.members]
