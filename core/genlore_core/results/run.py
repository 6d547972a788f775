"""What every run reports, whatever its encoding."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Generic, NamedTuple, TypeVar

Solution = TypeVar("Solution")

INITIAL_POPULATION_SIZE = "initial_population_size"
"""The key of `SearchRecord.parameters` that is set when the search stopped within generation 0."""


class StopReason(StrEnum):
    """Why a search ended. The values are public, and are stored in `runs.stop_reason`."""

    OPTIMAL = "optimal"
    TARGET = "target"
    IMPOSSIBLE = "impossible"
    STALLED = "stalled"
    SETTLED = "settled"
    SECONDS = "seconds"
    GENERATIONS = "generations"
    EVALUATIONS = "evaluations"
    DEADLINE = "deadline"
    CANCELLED = "cancelled"
    ABANDONED = "abandoned"
    """Its caller disconnected. The run keeps no result, so that a retry can run it in full."""
    SUSPENDED = "suspended"
    """The server is shutting down, and the next one resumes the run."""


class Progress(NamedTuple):
    generation: int = 0
    evaluations: int = 0
    seconds: float = 0.0
    score: float = 0.0
    feasible: bool = False
    compiling: bool = False
    bound: float | None = None
    """The proven limit on the score so far. Only live reports have it."""


class StopPoint(NamedTuple):
    """Where a run stopped, which is where its replay stops."""

    generations: int
    reason: str
    initial_population_size: int | None = None
    """The number of solutions that generation 0 had made, if the search stopped within it."""

    @classmethod
    def from_record(cls, generations: int, reason: str, parameters: Mapping[str, str]) -> "StopPoint":
        initial_population_size = parameters.get(INITIAL_POPULATION_SIZE)
        return cls(generations, reason, int(initial_population_size) if initial_population_size else None)


@dataclass(frozen=True)
class SearchRecord:
    algorithm: str = ""
    parameters: Mapping[str, str] = field(default_factory=dict)
    generations: int = 0
    evaluations: int = 0
    seconds: float = 0.0
    stop_reason: str = ""
    convergence: Sequence[Progress] = ()
    bound: float | None = None
    """A proven limit on the score of every feasible solution, or None if none is known."""
    tier_slacks: Mapping[int, float | None] = field(default_factory=dict)
    """With tiers, by descending priority: how much its terms can still add while no higher tier falls, or
    None if that is unknown. The bounds are derived from it, and it is not stored."""


class Measure(NamedTuple):
    name: str
    value: float
    unit: str = ""


class TermMetric(NamedTuple):
    """A quantity of a term in which the score is linear. The term's displayed value may not be one."""

    value: float
    unit: str
    fitness_per_unit: float
    """Negative if a lower value is better."""
    ideal: float | None = None
    """The value that no solution can improve on, if one is known."""


class TermBound(NamedTuple):
    """A proven limit on a `TermMetric`, over the feasible solutions in which no other term is worse."""

    value: float
    limit: float
    unit: str


@dataclass(frozen=True)
class TermResult:
    label: str
    value: float
    """In the term's own units."""
    weight: float = 1.0
    contribution: float = 0.0
    """What it adds to the score."""
    unit: str = ""
    scaled: float | None = None
    """From 0 (a typical random solution) to 1 (ideal); None for a formula."""
    random: float | None = None
    """`value` for a typical random solution."""
    missing: int = 0
    """Items left out of the term for lack of a value."""
    details: Sequence[Measure] = ()
    items: Sequence[str] = ()
    """The items none of whose preferences it satisfies."""
    term_type: str = ""
    """The key that selects the term, such as `balance`."""
    argument: str = ""
    """That key's value, as `label` shows it."""
    bound: TermBound | None = None
    metric: TermMetric | None = field(default=None, compare=False)
    """What `bound` is derived from. It is not stored."""
    priority: int = 0


@dataclass(frozen=True)
class ConstraintResult:
    label: str
    met: bool
    detail: str = ""
    """A sentence that describes the violation."""
    items: Sequence[str] = ()
    groups: Sequence[str] = ()
    missing: int = 0
    term_type: str = ""
    """Empty for a check that is no term of the spec, such as the group sizes."""
    argument: str = ""


@dataclass(frozen=True)
class Conflict:
    """Constraints that could not be met together."""

    constraints: Sequence[str]
    proved: bool
    """False when there is no proof, and the search only failed to find a feasible solution."""
    reason: str


@dataclass(frozen=True)
class Result(Generic[Solution]):
    solution: Solution
    score: float
    lower_is_better: bool = False
    terms: Sequence[TermResult] = ()
    constraints: Sequence[ConstraintResult] = ()
    conflict: Conflict | None = None
    measures: Sequence[Measure] = ()
    """Statistics of the whole result, such as a silhouette or an accuracy."""
    notes: Sequence[str] = ()
    search: SearchRecord = field(default_factory=SearchRecord)

    @property
    def feasible(self) -> bool:
        return all(constraint.met for constraint in self.constraints)

    @property
    def gap(self) -> float | None:
        """The distance between the score and its bound, as a fraction of the larger of their magnitudes."""
        if (bound := self.search.bound) is None:
            return None
        return abs(bound - self.score) / (max(abs(bound), abs(self.score)) or 1)
