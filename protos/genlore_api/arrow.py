"""Typed columns of results, which the server and the client both convert to Arrow."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    import pyarrow as pa

    from genlore_api.v1.rules_pb2 import PredictionColumns

ColumnType = Literal[
    "string", "int64", "double", "bool", "date32", "timestamp[us]", "timestamp[us, UTC]", "list"
]

ROW_COLUMN = "genlore.row"
"""With `ExportRunRequest.input_rows`: the column that has each item's row index in the input table."""
INPUT_ROWS_KEY = b"genlore.input_rows"
"""The key in the schema's metadata of the serialized `InputRows` message that accompanies that column."""
CREATE_TIME_KEY = b"genlore.create_time"
"""The key in the schema's metadata of the run's creation time, in ISO 8601."""


def get_arrow_type(column_type: str) -> "pa.DataType":
    import pyarrow as pa

    if column_type == "list":
        return pa.list_(pa.string())
    return pa.timestamp("us", "UTC") if column_type.endswith("UTC]") else pa.type_for_alias(column_type)


def build_arrow_array(cells: Sequence[Any], column_type: str) -> "pa.Array":
    """Convert `cells`, which are values of `column_type` or their texts. None, NaN and "" become null."""
    import pyarrow as pa

    arrow_type, cell_types = get_arrow_type(column_type), set(map(type, cells)) - {type(None)}
    if column_type == "double" and int in cell_types:  # Arrow refuses an integer over 2**53 as a double
        cells = [float(cell) if isinstance(cell, int) else cell for cell in cells]
    if str not in cell_types and column_type != "string":
        return pa.array(cells, arrow_type, from_pandas=True)
    if cell_types - {str} or "" in cells:
        cells = [None if cell is None else str(cell) or None for cell in cells]
    texts = pa.array(cells, pa.string())
    return texts if column_type == "string" else texts.cast(arrow_type)


def list_outcome_columns(
    outcomes: Sequence["PredictionColumns.Outcome"], prediction_type: Any
) -> dict[str, tuple[ColumnType, list[Any]]]:
    """Return the columns that follow `id` in a table of predictions, with a cell for each of `outcomes`."""
    confidences = [outcome.confidence if outcome.HasField("confidence") else None for outcome in outcomes]
    return {
        "prediction": (prediction_type, [outcome.prediction for outcome in outcomes]),
        "rule": ("string", [outcome.text for outcome in outcomes]),
        "rule_id": ("int64", [outcome.rule.id for outcome in outcomes]),
        "confidence": ("double", confidences),
    }


def list_assignment_columns(assignment: Any, id_type: Any) -> dict[str, tuple[ColumnType, Sequence[Any]]]:
    """Return the columns of a cluster `assignment`, which has `ids`, `groups` and `distances`."""
    return {
        "id": (id_type, assignment.ids),
        "group": ("string", assignment.groups),
        "distance": ("double", assignment.distances),
    }
