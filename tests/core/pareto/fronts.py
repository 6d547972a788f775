"""Solving a spec for its front, and the plain definition of a front to compare it with."""

import json

from genlore_core.engine import compile_problem, solve_problem
from genlore_core.search.context import SearchContext
from genlore_core.spec.loading import SpecText, load_spec
from genlore_core.tables.loading import parse_tables


def compile_spec(spec, run_inputs=None):
    loaded = load_spec(SpecText(spec if isinstance(spec, str) else json.dumps(spec)))
    return compile_problem(loaded, parse_tables(loaded, {}), run_inputs)


def solve_pareto(spec, seed=1, threads=1, replay=None, **search):
    compiled = compile_spec(spec | {"search": {"pareto": True} | search})
    return solve_problem(compiled, SearchContext(seed, threads, replay=replay))


def round_point(point):
    return tuple(round(value, 8) for value in point)


def list_points(result, field="value"):
    return [round_point(getattr(term, field) for term in member.terms) for member in result.solution.members]


def find_front(points, signs):
    """Return the distinct non-dominated points, sorted. A sign is 1 to maximise, and -1 to minimise."""

    def is_at_least_as_good(first, second):
        return all(sign * a >= sign * b for sign, a, b in zip(signs, first, second, strict=True))

    front = []
    for point in set(map(round_point, points)):
        if not any(is_at_least_as_good(other, point) for other in front):
            front = [*(other for other in front if not is_at_least_as_good(point, other)), point]
    return sorted(front)


def build_rows(**columns):
    return {"rows": [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]}
