"""What an encoding provides to the search with tiers. Tiers are indexed from the highest."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from genlore_core.kernels.arrays import Array, Floats
from genlore_core.objective.tiers import Tier
from genlore_core.search.interface import GeneticAlgorithmConfig

DEFAULT_TOLERANCE = 1e-12
"""The rounding error of a tier's fitness, as a fraction of its magnitude."""
_MAX_ABSOLUTE_TOLERANCE = 1e-9
"""Random solutions can be far worse than good ones, so they add at most this to a tolerance."""


def compute_tolerances(fitness: Floats, typical_magnitudes: Floats, relative_tolerance: float) -> Floats:
    """Return the rounding error of each tier's `fitness`.

    A fitness near 0 may be a difference of larger numbers, for which `typical_magnitudes` stands.
    """
    absolute_tolerances = np.minimum(relative_tolerance * typical_magnitudes, _MAX_ABSOLUTE_TOLERANCE)
    return np.asarray(relative_tolerance * np.abs(fitness) + absolute_tolerances)


class TierValues(NamedTuple):
    """A solution's values, in the order in which they rank it."""

    violation: float
    priority_cost: float
    fitness: Floats
    """For each tier, with its weights divided by its scale."""


class Stage(NamedTuple):
    """Maximise the fitness of tier `len(lower_bounds)`, subject to the constraints and those bounds."""

    lower_bounds: Sequence[float]
    """On the fitness of each higher tier."""
    start: Array | None
    """The incumbent. None for the very first stage, which starts from `search.start` if there is one."""
    requires_values: bool
    """Whether to add the constraint that every lower tier has a value. It is set once one had none."""


class TieredProblem(Protocol):
    @property
    def tiers(self) -> Sequence[Tier]: ...

    def evaluate_genome(self, genome: Array) -> TierValues:
        """Evaluate from scratch. A solution is infeasible if any tier has no value."""

    def compute_tolerances(self, fitness: Floats) -> Floats:
        """Return, for each tier, the largest difference from `fitness` that counts as a tie."""

    def build_stage(self, stage: Stage) -> GeneticAlgorithmConfig[Any]:
        """Configure the spec's algorithm, with `stage.start` in generation 0."""
