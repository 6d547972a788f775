"""The solution of a run with `search.pareto`."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from genlore_core.results.run import Result


@dataclass(frozen=True)
class Front:
    members: Sequence[Result[Any]]
    """Feasible and mutually non-dominated, from the best to the worst value of the first term."""
