"""The interface of an encoding: it receives a `Problem` and creates a `Solver`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Protocol

from genlore_core.errors import DiagnosticCollector, InputError, format_suggestion
from genlore_core.formula.scope import Definitions
from genlore_core.results.groupings import Grouping
from genlore_core.results.run import Result
from genlore_core.spec.models import Encoding, Spec
from genlore_core.tables.table import Table

if TYPE_CHECKING:
    from genlore_core.results.rules import StoredRules
    from genlore_core.search.context import SearchContext


@dataclass(frozen=True)
class RunInputs:
    """What a run reads from the knowledge base. It is recorded, so that a replay reads the same."""

    history: Mapping[int, Grouping] = field(default_factory=dict)
    """The collection's published groupings, by run."""
    history_versions: Mapping[int, Sequence[int]] = field(default_factory=dict)
    """For each run in `history`, the runs of all versions of its grouping."""
    rules: "StoredRules | None" = None
    """The collection's stored rules."""
    initial_solution: Any = None
    """The solution to score, or the grouping to repair."""
    is_repair: bool = False
    is_stored_run: bool = False
    """Whether the run is already stored, and so is exempt from checks that only reject new runs."""
    max_moves: int | None = None
    unsatisfied_ids: frozenset[str] | None = None
    """The items with no preference satisfied in the grouping under repair, or None if it has no score."""
    departed_ids: frozenset[str] = frozenset()
    """The items that earlier repairs removed. Pairs that still name them are dropped."""


@dataclass(frozen=True)
class Problem(Generic[Encoding]):
    spec: Spec[Encoding]
    tables: Mapping[str, Table]
    definitions: Definitions
    run_inputs: RunInputs = field(default_factory=RunInputs)
    diagnostics: DiagnosticCollector = field(default_factory=DiagnosticCollector)
    """Collects each term's errors, so that all of them are reported at once."""
    start_table: Table | None = None
    """The table of `search.start`. A repair or a score ignores it."""

    @property
    def items(self) -> Table:
        if not self.tables:
            raise InputError("`data` must name a table, such as {students: students.csv}", self.spec)
        return next(iter(self.tables.values()))

    def get_table(self, name: str, at: object = None) -> Table:
        if name not in self.tables:
            raise InputError(f'no table "{name}" in data{format_suggestion(name, self.tables)}', at or name)
        return self.tables[name]


class Solver(Protocol):
    """Solves one validated problem. Creating it runs no kernel, and reports every error in the input."""

    def solve(self, context: "SearchContext") -> Result[Any]: ...

    def score(self, context: "SearchContext") -> Result[Any]:
        """Evaluate `run_inputs.initial_solution` without searching."""
