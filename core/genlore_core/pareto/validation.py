"""Checking that a spec can be searched for a Pareto front."""

from typing import Any

from genlore_core import limits
from genlore_core.errors import InputError
from genlore_core.spec.models import Spec
from genlore_core.spec.search import Memetic


def validate_pareto_spec(spec: Spec[Any]) -> None:
    """Raise `InputError` for the first setting that contradicts `search.pareto`."""
    search, location = spec.search, spec.search.get_key_location("pareto")
    if spec.kind == "rules":
        raise InputError(
            "search.pareto does not apply to rules; remove it, and rank by one measure under `fitness` "
            "while `require` under `constraints` bounds the others",
            location,
        )
    if not isinstance(search, Memetic):
        raise InputError(
            f"search.pareto needs the default algorithm, and {search.algorithm} has one objective; "
            "remove `algorithm` or `pareto`",
            location,
        )
    objective_count = sum(term.weight > 0 for term in spec.fitness)
    if not 2 <= objective_count <= limits.MAX_OBJECTIVES:
        raise InputError(
            f"search.pareto needs 2 to {limits.MAX_OBJECTIVES} fitness terms with a weight above 0, got "
            f"{objective_count}; list each objective as a term of its own, or remove `pareto`",
            location,
        )
    if search.stop.target is not None:
        raise InputError(
            "search.stop.target is a score, and search.pareto seeks no single score; remove one of them",
            search.stop.get_key_location("target"),
        )
    if search.population and search.population > limits.MAX_FRONT_SIZE:
        raise InputError(
            f"with search.pareto, search.population is the largest size of the front, and must be at most "
            f"{limits.MAX_FRONT_SIZE:,}, got {search.population:,}",
            search.get_key_location("population"),
        )
