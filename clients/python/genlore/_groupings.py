"""Publishing, importing, repairing, scoring and explaining groupings."""

import uuid
from collections.abc import Iterable, Sequence
from copy import copy
from typing import Any, Unpack

from genlore import _uploads
from genlore._edits import MoveLike, build_move_messages
from genlore._requests import RequestsMixin, RunOptions
from genlore._specs import SpecLike
from genlore._tables import TableLike
from genlore._uploads import Header
from genlore.analyses import Explanation
from genlore.listings import GroupingListing
from genlore.run import Run, RunOrId, collect_input_frames, get_run_id
from genlore_api.v1 import groupings_pb2 as pb


class GroupingsMixin(RequestsMixin):
    def publish(self, run: RunOrId, *, allow_infeasible: bool = False) -> Run:
        """Make a grouping count as history. A repair or a scored edit replaces its parent."""
        request = pb.PublishGroupingRequest(run=get_run_id(run), allow_infeasible=allow_infeasible)
        return self._call_for_run(
            self.knowledge_base.PublishGrouping, request, collect_input_frames(None, run)
        )

    def withdraw(self, run: RunOrId) -> Run:
        """Take a grouping out of the history."""
        request = pb.PublishGroupingRequest(run=get_run_id(run), withdraw=True)
        return self._call_for_run(
            self.knowledge_base.PublishGrouping, request, collect_input_frames(None, run)
        )

    def import_grouping(
        self,
        table: TableLike,
        collection: str,
        *,
        name: str = "",
        id_column: str = "",
        group_column: str = "",
        only: str | Sequence[str] = (),
        groups_per_item: int = 0,
        draft: bool = False,
    ) -> Run:
        """Store a grouping made elsewhere, and publish it unless it is a `draft`.

        Args:
            only: The groups to import, by name, where `*` stands for any text. By default, all of them.
            groups_per_item: The most groups that an item may have. By default 1, unless every item has
                equally many rows.
        """
        request = pb.ImportGroupingRequest(
            collection=collection,
            name=name,
            grouping=self._inline_or_upload(table, lambda: Header(collection=collection)),
            id_column=id_column,
            group_column=group_column,
            group_patterns=[only] if isinstance(only, str) else only,
            groups_per_item=groups_per_item,
            draft=draft,
            request_id=str(uuid.uuid4()),
        )
        self._record_grouping_file(request, table)
        return self._call_for_run(self.knowledge_base.ImportGrouping, request, {})

    def list_groupings(self, collection: str = "", *, published: bool = False) -> GroupingListing:
        """List groupings, newest first."""
        request = pb.ListGroupingsRequest(collection=collection, published_only=published, page_size=200)
        return GroupingListing(
            self._get_handle(),
            lambda client: client._iterate_pages(
                client.knowledge_base.ListGroupings, copy(request), "groupings"
            ),
        )

    def repair(
        self,
        run: RunOrId,
        *,
        max_moves: int | None = None,
        spec: SpecLike | None = None,
        stored: bool = False,
        timeout: float | None = None,
        **options: Unpack[RunOptions],
    ) -> Run:
        """Fit a grouping to its files as they are now, and to `data`. The moves are in `.grouping.moves`.

        Args:
            stored: Use the run's stored spec and tables instead of its files, except for `spec` and `data`.
        """
        inputs = self._build_revision_request(run, spec, stored, options)
        request = pb.RepairRequest(run=get_run_id(run), inputs=inputs, max_moves=max_moves)
        input_frames = _collect_revision_frames(run, spec, options)
        return self._call_for_run(self.solver.Repair, request, input_frames, timeout)

    def score(
        self,
        run: RunOrId | None,
        grouping: TableLike,
        *,
        spec: SpecLike | None = None,
        stored: bool = False,
        **options: Unpack[RunOptions],
    ) -> Run:
        """Evaluate an edited grouping by `run`'s spec, or by `spec`. See `.feasible` on what it returns.

        The run's files are read as they are now, unless `stored`, as in `repair`.
        """
        if run:
            inputs = self._build_revision_request(run, spec, stored, options)
        else:
            inputs = self._build_run_request(spec, False, **options)
        self._record_grouping_file(inputs, grouping)
        message = self._inline_or_upload(
            grouping,
            lambda: Header(collection=self.get_run(run).collection) if run else Header(spec=inputs.spec),
            remaining_bytes=_uploads.MAX_INLINE_BYTES - inputs.ByteSize(),
        )
        request = pb.ScoreRequest(run=get_run_id(run or ""), inputs=inputs, grouping=message)
        input_frames = _collect_revision_frames(run, spec, options)
        return self._call_for_run(self.solver.Score, request, input_frames)

    def explain(
        self, run: RunOrId, item: str, *, limit: int = 5, moves: Iterable[MoveLike] = ()
    ) -> Explanation:
        """Return the cost, for each term, of the best moves of the item with this id, email or name.

        Args:
            moves: Unsaved changes to apply first, as in `evaluate_moves`.
        """
        request = pb.ExplainRequest(
            run=get_run_id(run), item=str(item), limit=limit, moves=build_move_messages(moves)
        )
        return Explanation(self._call_unary(self.solver.Explain, request))


def _collect_revision_frames(
    run: RunOrId | None, spec: SpecLike | None, options: RunOptions
) -> dict[str, Any]:
    """A new spec or an override may replace any of the run's tables, so their frames are not inherited."""
    return collect_input_frames(
        options.get("data"), run if spec is None and not options.get("overrides") else None
    )
