"""Store and load binary, integer, real, permutation and mixed solutions."""

from collections.abc import Sequence
from itertools import zip_longest

from sqlite_utils import Database

from genlore_core.memory import reserve_memory
from genlore_core.results.vectors import Vector
from genlore_kb.sql import insert_row
from genlore_kb.staging.stages import stage_rows

_BYTES_PER_POSITION = 400


def save_vector(db: Database, run: int, vector: Vector) -> None:
    columns: dict[str, Sequence[object]] = {
        "position": range(1, len(vector.values) + 1),
        "value": vector.values,
        "item": vector.ids,
        "map_x": [x for x, _ in vector.points],
        "map_y": [y for _, y in vector.points],
        "name": vector.names,
        "type": vector.types,
        "choice": [choice or None for choice in vector.choices],
    }
    rows = ((run, *row) for row in zip_longest(*columns.values()))
    stage_rows(db, "vector_values", ("run", *columns), rows)
    insert_row(db, "vectors", {"run": run, "type": vector.type})


def load_vector(db: Database, run: int) -> Vector:
    sql = "SELECT type, (SELECT count(*) FROM vector_values WHERE run = ?1) FROM vectors WHERE run = ?1"
    type, length = db.execute(sql, [run]).fetchone()
    reserve_memory(_BYTES_PER_POSITION * length, "a stored vector")
    sql = """SELECT value, item, map_x, map_y, name, type, coalesce(choice, '') FROM vector_values
        WHERE run = ? ORDER BY position"""
    values, ids, xs, ys, names, types, choices = zip(*db.execute(sql, [run]), strict=True)
    if type == "mixed":
        return Vector(type, list(values), names=names, types=types, choices=choices)
    points = [(x, y) for x, y in zip(xs, ys, strict=True) if x is not None]
    return Vector(type, list(values), [id or "" for id in ids] if any(ids) else [], points)
