"""A run, as scripts see it."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING, Any

from genlore._client_handle import ClientHandle
from genlore._output_files import join_file_parts
from genlore._result_tables import (
    TabularResult,
    convert_to_pandas,
    get_frame_index,
    read_arrow_table,
    restore_categoricals,
    restore_index,
    select_categoricals,
)
from genlore._run_html import render_run
from genlore.errors import GenloreError
from genlore_api.arrow import CREATE_TIME_KEY, INPUT_ROWS_KEY, ROW_COLUMN
from genlore_api.v1 import runs_pb2
from genlore_api.v1.inputs_pb2 import InputRows

if TYPE_CHECKING:
    import pyarrow as pa


class Run(TabularResult):
    """Every field of the API's `Run` message is an attribute too; `message` is the message itself."""

    id: str
    name: str
    collection: str
    kind: str
    feasible: bool
    terms: Sequence[runs_pb2.Term]
    constraints: Sequence[runs_pb2.Constraint]
    front: Sequence[runs_pb2.FrontSolution]

    def __init__(
        self,
        message: runs_pb2.Run,
        handle: ClientHandle | None = None,
        input_frames: Mapping[str, Any] | None = None,
    ) -> None:
        """`input_frames` is from `collect_input_frames`."""
        self.message = message
        self._handle = handle or ClientHandle()
        self._input_frames = input_frames or {}

    def __getattr__(self, name: str) -> Any:
        if name == "message" or name.startswith("_"):  # `copy` and `pickle` must not reach the message
            raise AttributeError(name)
        return getattr(self.message, name)

    def __repr__(self) -> str:
        return f"<Run {self.id} of {self.name}: {self.state}, score {self.score}>"

    def _repr_html_(self) -> str:
        return render_run(self.message)

    def to_arrow(self) -> "pa.Table":
        """Return the columns that `export` writes. Groups and clusters are in the input's row order."""
        table = self._read_table()
        return table.select([n for n in table.column_names if n != ROW_COLUMN]).replace_schema_metadata()

    def to_pandas(self) -> Any:
        frame = convert_to_pandas(table := self._read_table())
        if ROW_COLUMN not in frame or (rows := frame.pop(ROW_COLUMN).to_numpy()).min(initial=0) < 0:
            return frame
        input_rows = InputRows.FromString(table.schema.metadata[INPUT_ROWS_KEY])
        input_frame = self._input_frames.get(input_rows.table)
        if input_frame is not None and len(input_frame) == input_rows.row_count:
            restore_categoricals(frame, input_frame, rows)
        return restore_index(frame, input_rows, get_frame_index(input_frame), rows)

    def _read_table(self) -> "pa.Table":
        table = read_arrow_table(self._arrow_file)
        create_time = datetime.fromisoformat(table.schema.metadata[CREATE_TIME_KEY].decode())
        if create_time != self.message.create_time.ToDatetime(UTC):
            raise GenloreError(f"run {self.id} is now another run, so its knowledge base has been replaced")
        if ROW_COLUMN not in table.column_names or self.kind == "vectors":
            return table
        keys = [name for name in ("solution", "round", ROW_COLUMN) if name in table.column_names]
        return table.sort_by([(name, "ascending") for name in keys])

    @cached_property
    def _arrow_file(self) -> bytes:
        request = runs_pb2.ExportRunRequest(run=self.id, format="arrow", input_rows=True)
        with self._handle.connect() as client:
            return join_file_parts(client._call_streaming(client.knowledge_base.StreamRunExport, request))

    def _prefetch(self) -> None:
        """Fetch what the conversions need, so that they make no call."""
        if self.score is not None:
            _ = self._arrow_file

    @property
    def state(self) -> str:
        """queued, running, succeeded, infeasible, cancelled, failed or interrupted."""
        return runs_pb2.Run.State.Name(self.message.state).lower()

    @property
    def score(self) -> float | None:
        return self.message.score if self.message.HasField("score") else None

    @property
    def bound(self) -> float | None:
        """A proven limit on the score, or None if none is known or the result is infeasible."""
        return self.message.bound if self.message.HasField("bound") else None

    @property
    def gap(self) -> float | None:
        """The relative distance from the score to `bound`, which is 0 for a proven optimum."""
        return self.message.gap if self.message.HasField("gap") else None

    @cached_property
    def rounds(self) -> list[dict[str, list[str]]]:
        """For each round, each group's members."""
        rounds: dict[int, dict[str, list[str]]] = {}
        for group in self.message.grouping.groups:
            rounds.setdefault(group.round, {})[group.name] = list(group.members)
        return list(rounds.values())

    @property
    def groups(self) -> dict[str, list[str]]:
        """Each group's members. With several rounds, the names are such as "Round 2: Group 1"."""
        if len(self.rounds) == 1:
            return self.rounds[0]
        return {
            f"Round {group.round}: {group.name}": list(group.members)
            for group in self.message.grouping.groups
        }

    @cached_property
    def names(self) -> dict[str, str]:
        """The name of each item of a grouping that has one, by id."""
        return dict(sorted(self.message.grouping.names.items()))

    @property
    def named_groups(self) -> dict[str, list[str]]:
        """Like `groups`, with each member's name, or its id if it has none."""
        return {
            group: [self.names.get(item, item) for item in members] for group, members in self.groups.items()
        }

    @property
    def roles(self) -> dict[str, dict[str, str]]:
        """For each name in `groups`, the role of each member that a `roles` term gave one, by id."""
        return {
            name: {item: group.roles[item] for item in group.members if item in group.roles}
            for name, group in zip(self.groups, self.message.grouping.groups, strict=True)
        }

    @property
    def values(self) -> list[float]:
        """A vector's values: whole numbers, unless its type is `real`. For `mixed`, see `variables`."""
        vector = self.message.vector
        return (
            list(vector.values)
            if vector.type in ("real", "mixed")
            else [int(value) for value in vector.values]
        )

    @property
    def variables(self) -> dict[str, float | str]:
        """For `type: mixed`: each variable's number or text, by name."""
        return {v.name: getattr(v, v.WhichOneof("value") or "text") for v in self.message.vector.variables}

    @property
    def unplaced(self) -> list[str]:
        return [item.id for item in self.message.grouping.unplaced]


RunOrId = Run | str | int


def get_run_id(run: RunOrId) -> str:
    return run.id if isinstance(run, Run) else str(run)


def collect_input_frames(data: Mapping[str, Any] | None, earlier: RunOrId | None = None) -> dict[str, Any]:
    """Return each pandas table's index and categoricals by name, from `data` or else from `earlier`."""
    kept_frames = earlier._input_frames if isinstance(earlier, Run) else {}
    return {**kept_frames, **{name: select_categoricals(table) for name, table in (data or {}).items()}}
