import itertools

import numpy as np
import pytest
from scipy.optimize import Bounds, LinearConstraint, milp

from genlore_api.v1.provenance_pb2 import ReplayResponse
from genlore_core.errors import InputError
from tests.core.groups.factories import compile_spec, solve_spec

ALLOYS = {"Steel": (1, 1), "Titanium": (3, 3.5), "Tin": (0.5, 0.2)}
DATA = {
    "alloys": {"rows": [{"name": name, "price": p, "strength": s} for name, (p, s) in ALLOYS.items()]},
    "rates": {
        "rows": [
            {"alloy": name.lower(), "wall": wall, "rate": (len(name) * wall) % 7}
            for name in ALLOYS
            for wall in range(2, 6)
        ]
    },
}
VARIABLES = {
    "wall": {"integer": [2, 5]},
    "alloy": {"choice": "alloys.name"},
    "lid": {"choice": ["tin", "oak"]},
    "gauge": {"choice": [0.5, 2, 7.25]},
}
FORMULAS = {
    "wall * alloys.price[alloy] - gauge": lambda w, a, lid, g: w * ALLOYS[a][0] - g,
    "strength[alloy] * (wall - 3.2) ** 2": lambda w, a, lid, g: ALLOYS[a][1] * (w - 3.2) ** 2,
    "rates.rate[alloy, wall] + (alloy == lid)": lambda w, a, lid, g: len(a) * w % 7 + (a.lower() == lid),
    'sum(price * (name == alloy)) - 2 * (lid != "OAK")': lambda w, a, lid, g: (
        ALLOYS[a][0] - 2 * (lid != "oak")
    ),
    'gauge if alloy in ["steel", "tin"] else wall': lambda w, a, lid, g: w if a == "Titanium" else g,
}


def build_spec(variables, formula, *conditions, **sections):
    return {
        "data": DATA,
        "encoding": {"type": "mixed", "variables": variables},
        "fitness": [{"maximize": formula}],
        "constraints": [{"require": condition} for condition in conditions],
    } | sections


@pytest.mark.parametrize("real_variables", [{}, {"x": {"real": [-1, 2]}}])
@pytest.mark.parametrize("formula", FORMULAS)
def test_optimum_matches_enumeration(formula, real_variables):
    full_formula = f"({formula}) - abs(x - 0.5)" if real_variables else formula
    search = {"stop": {"generations": 300}}
    result = solve_spec(
        build_spec(VARIABLES | real_variables, full_formula, "wall + gauge <= 10", search=search)
    )
    candidates = itertools.product(range(2, 6), ALLOYS, ["tin", "oak"], [0.5, 2, 7.25])
    expected = max(FORMULAS[formula](*values) for values in candidates if values[0] + values[3] <= 10)
    assert result.score == pytest.approx(expected, abs=1e-6)
    assert FORMULAS[formula](*[*result.solution.variables.values()][:4]) == pytest.approx(expected)
    assert result.search.bound is None or result.search.bound >= expected - 1e-9


@pytest.mark.parametrize("seed", range(6))
def test_linear_program_is_proved_and_matches_scipy(seed):
    rng = np.random.default_rng(seed)
    is_integer, costs = np.arange(8) % 2, rng.uniform(-5, 9, 8).round(3)
    rows, limits = rng.uniform(0, 9, (4, 8)).round(2), rng.uniform(40, 90, 4).round(1)

    def format_sum(coefficients):
        return " + ".join(f"{coefficient} * v{index}" for index, coefficient in enumerate(coefficients))

    variables = {f"v{i}": {"integer" if flag else "real": [-1, 9]} for i, flag in enumerate(is_integer)}
    conditions = [f"{format_sum(row)} {'<=' if i else '=='} {limits[i]}" for i, row in enumerate(rows)]
    result = solve_spec(build_spec(variables, format_sum(costs), *conditions))
    constraint = LinearConstraint(rows, [limits[0], *[-np.inf] * 3], limits)
    expected = milp(
        -costs,
        constraints=constraint,
        integrality=is_integer,
        bounds=Bounds(-1, 9),
        options={"mip_rel_gap": 0},
    )
    assert result.feasible and result.search.stop_reason == "optimal"
    assert result.score == pytest.approx(-expected.fun, abs=1e-5)


def test_infeasible_linear_program_names_its_conflict():
    variables = {"n": {"integer": [0, 9]}, "x": {"real": [0, 0.2]}}
    result = solve_spec(build_spec(variables, "n", "n <= 8", "n + x == 3.5"))
    assert result.conflict.constraints == ["require: n + x == 3.5"]


@pytest.mark.parametrize("seed", range(3))
def test_constraints_of_very_different_scales_do_not_hide_a_narrow_optimum(seed):
    """A compression spring (Sandgren, 1990), whose best known volume is 2.65856."""
    gauges = [0.009, 0.018, 0.035, 0.072, 0.135, 0.207, 0.225, 0.244, 0.263, 0.283, 0.307, 0.331, 0.394, 0.5]
    variables = {"n": {"integer": [1, 70]}, "D": {"real": [0.6, 3]}, "d": {"choice": gauges}}
    stress = "8000 * ((4 * D - d) / (4 * D - 4 * d) + 0.615 * d / D) * D / (pi * d ** 3) <= 189000"
    geometry = "1000 / k + 1.05 * (n + 2) * d <= 14 and d >= 0.2 and D >= 3 * d and 50 <= k <= 560"
    definitions = {"k": "11.5e6 * d ** 4 / (8 * n * D ** 3)"}
    spec = build_spec(variables, "-pi ** 2 * D * d ** 2 * (n + 2) / 4", stress, geometry, let=definitions)
    assert solve_spec(spec, seed=seed).score == pytest.approx(-2.65856, abs=1e-4)


@pytest.mark.parametrize(
    ("variables", "formula", "message"),
    [
        ({}, "alloy * 2", '"alloy" is text; compare it'),
        ({}, 'alloy == "stel"', '"stel" is not a choice of "alloy"; did you mean "Steel"'),
        ({}, "sum(x)", 'unknown name "x"'),
        ({}, "wal", 'did you mean "wall"'),
        ({}, "alloys.price[lid]", 'alloys has no "price" for "oak"'),
        ({}, "rates.rate[alloy]", "rates has the same key on"),
        ({}, "rates.rate[alloy, wall + 1]", "a key must be a constant or the name"),
        ({"a": {"integer": [1.2, 1.8]}}, "a", "no integer lies from 1.2 to 1.8"),
        ({"a": {"real": [0, "wall"]}}, "a", 'unknown name "wall"'),
        ({"a": {"real": [0, 1], "integer": [0, 1]}}, "a", "a variable has one of"),
        ({"a": {"choice": [1, 1.0]}}, "a", "must differ"),
        ({"a": {"choice": []}}, "a", "has 0 choices"),
        ({"a b": {"real": [0, 1]}}, "1", "a name that a formula can use"),
    ],
)
def test_invalid_spec_is_reported_with_its_location(variables, formula, message):
    with pytest.raises(InputError, match=rf"spec:1:\d+: .*{message}"):
        compile_spec(build_spec(VARIABLES | variables, formula))


def test_named_values_reach_the_client_the_export_and_the_report(client):
    variables = VARIABLES | {"x": {"real": [0, 1.5]}}
    run = client.optimize(build_spec(variables, 'wall + price[alloy] + (lid == "oak") + gauge + x'))
    assert run.variables == {
        "wall": 5,
        "alloy": "Titanium",
        "lid": "oak",
        "gauge": 7.25,
        "x": pytest.approx(1.5),
    }
    assert client.export(run, format="csv").decode().split() == [
        "name,value",
        *(f"{name},{value}" for name, value in run.variables.items()),
    ]
    assert "<b>Titanium</b>" in client.export(run, format="html").decode()
    assert client.replay(run).outcome == ReplayResponse.REPRODUCED
