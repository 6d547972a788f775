"""The handler that generates a first spec from a roster."""

from genlore_api.v1.starter_pb2 import DraftSpecRequest, DraftSpecResponse
from genlore_core.errors import InputError
from genlore_core.tables.sources import FileSource
from genlore_server.transport.request_context import RequestContext, rpc


@rpc("DraftSpec")
def draft_spec(call: RequestContext, request: DraftSpecRequest) -> DraftSpecResponse:
    """Generate a spec. This accesses no collection, so it needs no permission."""
    from genlore_core.scaffold.spec_generator import generate_spec

    if not request.roster.name:
        raise InputError("roster.name must be the roster's file name, got an empty string")
    if request.HasField("survey") and not request.survey.name:
        raise InputError("survey.name must be the survey's file name, got an empty string")
    roster = FileSource(request.roster.name, request.roster.data)
    survey = FileSource(request.survey.name, request.survey.data) if request.HasField("survey") else None
    return DraftSpecResponse(
        text=generate_spec(
            roster, survey, request.name, request.size, request.roster_table, request.survey_table
        )
    )
