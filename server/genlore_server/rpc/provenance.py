"""Handlers that trace the provenance of a result and replay a run."""

from functools import partial

from genlore_api.v1.inputs_pb2 import File
from genlore_api.v1.provenance_pb2 import GetProvenanceRequest, Provenance, ReplayRequest, ReplayResponse
from genlore_kb.runs.runs import StoredRun
from genlore_server.encodings.rules.filters import get_authorized_rule
from genlore_server.provenance import graph
from genlore_server.provenance.prov import serialize_prov_json
from genlore_server.provenance.replay import replay_stored_run
from genlore_server.runs import watch
from genlore_server.runs.requests.inputs import validate_thread_count
from genlore_server.transport.request_context import RequestContext, rpc


@rpc("GetProvenance")
def get_provenance(call: RequestContext, request: GetProvenanceRequest) -> Provenance:
    with call.kb.read_transaction() as db:
        if request.HasField("rule"):
            provenance = graph.trace_rule(db, get_authorized_rule(call, db, request.rule))
        else:
            provenance = graph.trace_run(db, call.get_authorized_run(db, request.run).id)
    if request.prov_json:
        name = f"{provenance.nodes[0].id.replace('/', '-')}.prov.json"
        provenance.prov_json.CopyFrom(File(name=name, data=serialize_prov_json(provenance)))
    return provenance


@rpc("Replay")
async def replay_run(call: RequestContext, request: ReplayRequest) -> ReplayResponse:
    def get_run() -> StoredRun:
        with call.kb.read_transaction() as db:
            return call.get_authorized_run(db, request.run)

    validate_thread_count(request.threads)
    run = await call.run_in_thread(get_run)
    response = await call.run_computation(
        partial(replay_stored_run, call.kb, run), run.seed, request.threads, is_replay=True
    )
    response.run.CopyFrom(await call.run_in_thread(watch.load_run_message, call, run.id))
    return response
