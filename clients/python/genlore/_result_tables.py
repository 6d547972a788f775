"""What every result shares: its conversion to data frames, and its display in a notebook."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from genlore._html import render_heading, render_table
from genlore_api.arrow import build_arrow_array
from genlore_api.v1.inputs_pb2 import InputRows

if TYPE_CHECKING:
    import pyarrow as pa

_RESULT_COLUMNS = ("solution", "id", "group", "round", "role", "name", "position", "value")
"""A result's own columns, which are unrelated to input columns with those names."""


class Records(NamedTuple):
    """A small table, by row."""

    types: Mapping[str, str]
    """The `ColumnType` of each column, by name."""
    rows: Sequence[Sequence[Any]]

    def to_arrow(self) -> "pa.Table":
        columns = zip(*self.rows, strict=True) if self.rows else [()] * len(self.types)
        typed_columns = zip(self.types.values(), columns, strict=True)
        return build_arrow_table(dict(zip(self.types, typed_columns, strict=True)))

    def render_html(self, title: str, notes: Iterable[str] = ()) -> str:
        return render_heading(title, notes) + render_table(self.types, self.rows, len(self.rows))


class TabularResult:
    """A result with `to_arrow`, `to_pandas` and `to_polars`. An empty cell is null."""

    def to_arrow(self) -> "pa.Table":
        """Return the result as a `pyarrow.Table`."""
        raise NotImplementedError

    def to_pandas(self) -> Any:
        """Return the result as a `pandas.DataFrame`. If its rows are those of a frame, it has their index."""
        return convert_to_pandas(self.to_arrow())

    def to_polars(self) -> Any:
        """Return the result as a `polars.DataFrame`."""
        import polars

        return polars.from_arrow(self.to_arrow())


def build_arrow_table(columns: Mapping[str, tuple[str, Sequence[Any]]]) -> "pa.Table":
    import pyarrow as pa

    return pa.table({name: build_arrow_array(cells, type) for name, (type, cells) in columns.items()})


def read_arrow_table(data: bytes) -> "pa.Table":
    from pyarrow import ipc

    return ipc.open_file(data).read_all()


def convert_to_pandas(table: "pa.Table") -> Any:
    """Integers and booleans get a nullable dtype if they have nulls, and not `float64` or `object`."""
    import pandas
    import pyarrow as pa

    nullable_dtypes = {pa.int64(): pandas.Int64Dtype(), pa.bool_(): pandas.BooleanDtype()}
    columns = {
        name: table.select([name]).to_pandas(
            date_as_object=False, types_mapper=nullable_dtypes.get if table[name].null_count else None
        )[name]
        for name in table.column_names
    }
    return pandas.DataFrame(columns)


def get_frame_index(table: Any) -> Any:
    """Return the index of a pandas frame or series, and None for any other table."""
    return table.index if hasattr(table, "iloc") else None


def select_categoricals(table: Any) -> Any:
    """Return a pandas table's categorical columns, with its index, and None for any other table."""
    if get_frame_index(table) is None:
        return None
    return (table.to_frame() if table.ndim == 1 else table).select_dtypes("category")


def restore_categoricals(frame: Any, categoricals: Any, rows: Any) -> None:
    """Replace the text that `frame` has for a column of `categoricals` with its values at `rows`."""
    for name, cells in categoricals.items():
        if name in frame and name not in _RESULT_COLUMNS and frame[name].dtype.kind == "O":
            frame[name] = cells.array[rows]


def restore_index(frame: Any, input_rows: InputRows, input_index: Any, rows: Any = slice(None)) -> Any:
    """Give `frame`, which has the column `id`, the labels of its rows in the input.

    Args:
        frame: The result. It is modified and returned.
        input_rows: The server's description of the input.
        input_index: The input's pandas index, or None if it is unknown.
        rows: The position of each row in the input. By default, they are all of its rows.
    """
    import pandas

    if input_index is not None and len(input_index) == input_rows.row_count:
        index = input_index[rows]
        if index.nlevels == 1 and (input_rows.id_is_index or input_rows.id_column == index.name):
            frame["id"] = pandas.Series(index.array, dtype=index.dtype)
    elif input_index is not None or input_rows.id_is_index:  # after rows were dropped, positions mislead
        index = pandas.Index(frame["id"], name=input_rows.id_column or None)
    else:
        index = pandas.RangeIndex(input_rows.row_count)[rows]
    # pandas refuses to sort, group or merge by a name that both the index and a column have.
    frame.index = index.rename(None) if index.name in frame.columns else index
    return frame
