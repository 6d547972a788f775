"""The result handler for binary, integer, real, permutation and mixed vectors."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlite_utils import Database

from genlore_api.arrow import ColumnType
from genlore_api.v1 import runs_pb2
from genlore_core.problem import RunInputs
from genlore_core.results.run import Result
from genlore_core.results.vectors import Vector
from genlore_core.tables.table import Table
from genlore_kb.runs.runs import StoredRun
from genlore_kb.solutions import vectors
from genlore_server.encodings.base import ResultHandler
from genlore_server.encodings.groupings.rosters import load_items
from genlore_server.encodings.result_table import ResultTable, infer_id_type

_VALUE_FIELDS = {int: "integer", float: "real", str: "text"}


class VectorHandler(ResultHandler):
    def load_run_inputs(self, db: Database, run: StoredRun) -> RunInputs:
        return RunInputs(initial_solution=self.load_solution(db, run) if run.action == "score" else None)

    def save_solution(self, db: Database, run: StoredRun, result: Result[Vector]) -> None:
        vectors.save_vector(db, run.id, result.solution)

    def populate_message(self, db: Database, run: StoredRun, message: runs_pb2.Run) -> None:
        stored, vector = vectors.load_vector(db, run.id), message.vector
        vector.type = stored.type
        vector.values.extend(stored.values)
        vector.ids.extend(stored.ids)
        vector.map_x.extend(x for x, _ in stored.points)
        vector.map_y.extend(y for _, y in stored.points)
        for name, value in stored.variables.items():
            setattr(vector.variables.add(name=name), _VALUE_FIELDS[type(value)], value)

    def matches_stored_solution(self, db: Database, run: StoredRun, result: Result[Vector]) -> bool:
        return vectors.load_vector(db, run.id).values == result.solution.values

    def load_solution(self, db: Database, run: StoredRun) -> Vector:
        return vectors.load_vector(db, run.id)

    def build_table(self, db: Database, run: StoredRun, options: Mapping[str, str]) -> ResultTable:
        return next(self.build_solution_tables(db, [run]))

    def build_solution_tables(self, db: Database, solutions: Sequence[StoredRun]) -> Iterator[ResultTable]:
        stored = [vectors.load_vector(db, run.id) for run in solutions]
        items = load_items(db, solutions[0]) if stored[0].ids else None
        if items is not None and set(stored[0].ids) != set(items.ids):  # the ids are another table's
            items = None
        value_type = _get_value_type(stored)
        return (_build_table(vector, value_type, items) for vector in stored)


def _get_value_type(solutions: Sequence[Vector]) -> ColumnType:
    if any(isinstance(value, str) for vector in solutions for value in vector.variables.values()):
        return "string"
    return "double" if solutions[0].type in ("real", "mixed") else "int64"


def _build_table(vector: Vector, value_type: ColumnType, items: Table | None) -> ResultTable:
    columns: dict[str, tuple[ColumnType, Sequence[Any]]]
    if vector.type == "mixed":
        columns = {
            "name": ("string", [*vector.variables]),
            "value": (value_type, [*vector.variables.values()]),
        }
        return ResultTable.from_columns(columns)
    columns = {
        "position": ("int64", [*range(1, len(vector.values) + 1)]),
        "value": (value_type, vector.values if vector.type == "real" else [*map(int, vector.values)]),
    }
    if vector.ids:
        columns["id"] = infer_id_type(items), vector.ids
    return replace(ResultTable.from_columns(columns), items=items)


HANDLER = VectorHandler()
