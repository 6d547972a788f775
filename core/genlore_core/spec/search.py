"""The `search` section: what every algorithm takes, and the algorithms that suit every encoding."""

from typing import Annotated, Literal

from pydantic import Field

from genlore_core import limits
from genlore_core.spec.base import PopulationSize, Probability, SpecModel
from genlore_core.spec.data import SourceOrPath

START_TABLE_KEY = "search.start"
"""The key of `search.start` among the sources of a run."""

WorkLimit = Annotated[int, Field(ge=1, le=2**62)]


class Stop(SpecModel):
    """The search ends at the first of these. With none but `target`, it also ends when it stalls."""

    seconds: Annotated[float, Field(gt=0, le=limits.MAX_RUN_SECONDS)] | None = None
    """Time spent searching; reading and compiling do not count."""
    generations: WorkLimit | None = None
    """Generations after the first."""
    evaluations: WorkLimit | None = None
    """Solutions and moves scored, checked after each generation."""
    stall: WorkLimit | None = None
    """Generations in a row with no improvement."""
    target: float | None = None
    """The score at which the search stops."""


class Search(SpecModel):
    algorithm: str
    seed: Annotated[int, Field(ge=0, lt=2**63)] | None = None
    """The same seed gives the same result. By default one is drawn and recorded."""
    stop: Stop = Field(default_factory=Stop)
    """When to stop. By default, when it stalls."""
    start: SourceOrPath | None = None
    """A solution to start from, in the shape that `--out` writes: a path, or `rows` or a `dataset`."""
    pareto: bool | None = None
    """Return the non-dominated solutions over the fitness terms, in place of the best weighted sum."""


class Memetic(Search):
    """The default: a genetic algorithm that improves every offspring by local search."""

    algorithm: Literal["memetic"] = "memetic"
    population: PopulationSize | None = None
    """The population size. The default depends on the problem."""


class DualPopulation(Search):
    """Yan and Wang's dominant and auxiliary populations, with rates that adapt to fitness."""

    algorithm: Literal["dual-population"]
    population: PopulationSize = 100
    """Solutions in the dominant population; the auxiliary one has as many."""
    dominant_crossover: tuple[Probability, Probability] = (0.9, 0.6)
    """The rate at or below mean fitness, and at the best."""
    dominant_mutation: tuple[Probability, Probability] = (0.1, 0.001)
    """The rate at or below mean fitness, and at the best."""
    auxiliary_crossover: tuple[Probability, Probability] = (0.1, 0.001)
    """The rate at or below mean fitness, and at the best."""
    auxiliary_mutation: tuple[Probability, Probability] = (0.5, 0.1)
    """The rate at or below mean fitness, and at the best."""
