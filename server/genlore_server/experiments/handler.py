"""Store, load and export the results of an experiment, which is the parent run of its trials."""

from collections.abc import Mapping
from typing import Any, NoReturn, get_args, get_type_hints

from sqlite_utils import Database

from genlore_api.arrow import ColumnType
from genlore_api.v1 import runs_pb2
from genlore_core.errors import InputError, format_suggestion
from genlore_core.results.experiments import PARTS, Experiment
from genlore_core.results.run import Result
from genlore_kb.errors import InvalidStateError
from genlore_kb.runs.runs import StoredRun
from genlore_kb.solutions import experiments
from genlore_server.encodings.base import ResultHandler
from genlore_server.encodings.result_table import ResultTable
from genlore_server.experiments.messages import populate_experiment_message

_COLUMN_TYPES: dict[type, ColumnType] = {int: "int64", float: "double", bool: "bool"}


class ExperimentHandler(ResultHandler):
    is_resumable = False  # the client resumes an experiment by repeating the request
    table_options = ("table",)

    def save_solution(self, db: Database, run: StoredRun, result: Result[Experiment]) -> None:
        experiments.save_experiment(db, run.id, result.solution)

    def populate_message(self, db: Database, run: StoredRun, message: runs_pb2.Run) -> None:
        populate_experiment_message(message.experiment, experiments.load_experiment(db, run.id))

    def load_run_inputs(self, db: Database, run: StoredRun) -> NoReturn:
        raise InvalidStateError(f"run {run.id} is an experiment; use the run id of one of its trials")

    def matches_stored_solution(self, db: Database, run: StoredRun, result: Result[Any]) -> bool:
        self.load_run_inputs(db, run)

    def load_solution(self, db: Database, run: StoredRun) -> Experiment:
        return experiments.load_experiment(db, run.id)

    def build_table(self, db: Database, run: StoredRun, options: Mapping[str, str]) -> ResultTable:
        if (table_name := options.get("table", "cells")) not in PARTS:
            raise InputError(
                f'an experiment has no table "{table_name[:40]}"{format_suggestion(table_name, PARTS)}'
            )
        records = getattr(experiments.load_experiment(db, run.id), table_name)
        annotations = get_type_hints(PARTS[table_name])
        rows = [[*map(_format_table_value, record)] for record in records]
        return ResultTable.from_rows(list(annotations), rows, [*map(_get_column_type, annotations.values())])


def _get_column_type(annotation: Any) -> ColumnType:
    """Map a field's annotation, such as `float | None`."""
    return _COLUMN_TYPES.get((*get_args(annotation), annotation)[0], "string")


def _format_table_value(value: Any) -> Any:
    return (
        ", ".join(f"{key}={setting}" for key, setting in value.items())
        if isinstance(value, Mapping)
        else value
    )


HANDLER = ExperimentHandler()
