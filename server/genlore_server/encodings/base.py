"""The interface that the server uses to store, load and export each kind of result."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from pkgutil import resolve_name
from typing import Any

from sqlite_utils import Database

from genlore_api.v1 import runs_pb2
from genlore_core.problem import RunInputs
from genlore_core.results.run import Result
from genlore_core.spec.models import Spec
from genlore_kb.runs.runs import StoredRun
from genlore_server.encodings.result_table import ResultTable
from genlore_server.encodings.tabular import check_format


class ResultHandler(ABC):
    is_resumable = True
    """Whether a server can take over such a run from a process that died. If not, it is cancelled."""
    table_options: Sequence[str] = ()
    """The options that `build_table` accepts."""

    def prepare_deletion(self, db: Database, run: StoredRun) -> None:  # noqa: B027
        """Delete the data that foreign key cascades would miss. Called just before the run is deleted."""

    def prepare_collection(self, db: Database, collection: str) -> None:  # noqa: B027
        """Make the collection ready for another solution. Called first in the write that stores one."""

    def load_current_inputs(self, db: Database, spec: Spec[Any]) -> RunInputs:
        """Load the stored data that a new run of `spec` reads."""
        return RunInputs()

    def record_run_inputs(self, db: Database, run: int, run_inputs: RunInputs) -> None:  # noqa: B027
        """Record the run's inputs, in the transaction that creates the run."""

    def load_run_inputs(self, db: Database, run: StoredRun) -> RunInputs:
        """Load the inputs that the run read, regardless of what has been stored since."""
        return RunInputs()

    @abstractmethod
    def save_solution(self, db: Database, run: StoredRun, result: Result[Any]) -> None:
        """Store the solution. It may yield the write lock until it has written a row that is visible."""

    @abstractmethod
    def populate_message(self, db: Database, run: StoredRun, message: runs_pb2.Run) -> None:
        """Copy the stored solution into `message`."""

    @abstractmethod
    def matches_stored_solution(self, db: Database, run: StoredRun, result: Result[Any]) -> bool:
        """Return whether a replay's `result` has the stored solution."""

    @abstractmethod
    def load_solution(self, db: Database, run: StoredRun) -> Any:
        """Load the solution in the form of `RunInputs.initial_solution`, to evaluate it again."""

    @abstractmethod
    def build_table(self, db: Database, run: StoredRun, options: Mapping[str, str]) -> ResultTable:
        """Return the result as the table that the formats of `tabular.FORMATS` hold."""

    def build_roster_table(
        self, db: Database, run: StoredRun, format: str, options: Mapping[str, str]
    ) -> ResultTable:
        """Return the CSV table of any other `format`, such as `canvas`. Raise `InputError` if unknown."""
        check_format(format)
        raise NotImplementedError

    def build_solution_tables(self, db: Database, solutions: Sequence[StoredRun]) -> Iterator[ResultTable]:
        """Yield the table of each solution of a front, for the kinds that have fronts."""
        raise NotImplementedError


_HANDLERS = {
    "groups": "genlore_server.encodings.groupings.handler:HANDLER",
    "clusters": "genlore_server.encodings.groupings.handler:HANDLER",
    "rules": "genlore_server.encodings.rules.handler:HANDLER",
    "vectors": "genlore_server.encodings.vectors.handler:HANDLER",
    "fronts": "genlore_server.encodings.fronts.handler:HANDLER",
    "experiments": "genlore_server.experiments.handler:HANDLER",
}
"""By `runs.kind`, and one for a front of any kind. They are imported on demand, to keep start-up short."""


def get_result_handler(kind: str) -> ResultHandler:
    handler: ResultHandler = resolve_name(_HANDLERS[kind])
    return handler


def get_solution_handler(run: StoredRun) -> ResultHandler:
    """Return the handler of the run's stored solution, which may be a front."""
    return get_result_handler("fronts" if run.front_size else run.kind)
