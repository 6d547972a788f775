"""The handler that compares two runs."""

from typing import TYPE_CHECKING

from genlore_api.v1.diff_pb2 import DiffRunsRequest, RunDiff
from genlore_server.transport.request_context import RequestContext, rpc

if TYPE_CHECKING:
    from genlore_core.search.context import SearchContext


@rpc("DiffRuns")
async def diff_runs(call: RequestContext, request: DiffRunsRequest) -> RunDiff:
    def build_response(context: "SearchContext") -> RunDiff:
        from genlore_server.diff.runs import diff_stored_runs  # loads numba and SciPy

        with call.kb.read_transaction() as db:
            before, after = (call.get_authorized_run(db, run) for run in (request.before, request.after))
            return diff_stored_runs(db, before, after)

    return await call.run_computation(build_response)
