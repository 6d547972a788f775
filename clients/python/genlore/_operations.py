"""The list of collections, the audit log and retention."""

from collections.abc import Iterator
from datetime import datetime

from genlore._connection import Connection
from genlore.run import RunOrId, get_run_id
from genlore_api.v1 import operations_pb2 as pb

_PAGE_SIZE = 500


class OperationsMixin(Connection):
    def list_collections(self) -> list[pb.Collection]:
        """List the collections that you may read, by name, with their counts and last change."""
        response = self._call_unary(self.knowledge_base.ListCollections, pb.ListCollectionsRequest())
        return list(response.collections)

    def list_audit_records(
        self,
        collection: str = "",
        *,
        caller: str = "",
        method: str = "",
        action: str = "",
        outcome: str = "",
        run: RunOrId = "",
        dataset: str = "",
        rule: str | int = "",
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Iterator[pb.AuditRecord]:
        """List the audit records that match every argument given, newest first. A naive time is local."""
        audit_filter = pb.AuditFilter(
            collection=collection,
            caller=caller,
            method=method,
            action=action.lower(),
            outcome=outcome.upper(),
            run=get_run_id(run),
            dataset=dataset,
            rule=str(rule),
            start_time=since and since.astimezone(),
            end_time=until and until.astimezone(),
        )
        request = pb.ListAuditRecordsRequest(filter=audit_filter, page_size=_PAGE_SIZE)
        return self._iterate_pages(self.knowledge_base.ListAuditRecords, request, "records")

    def prune(
        self,
        collection: str = "",
        *,
        draft_days: float | None = None,
        upload_days: float | None = None,
        audit_days: float | None = None,
        confirm: bool,
    ) -> pb.PruneResponse:
        """Delete the drafts, uploads and audit records past these ages. `confirm=False` only previews it."""
        request = pb.PruneRequest(
            collection=collection,
            draft_days=draft_days,
            upload_days=upload_days,
            audit_days=audit_days,
            confirm=confirm,
        )
        report: pb.PruneResponse = self._call_unary(self.knowledge_base.Prune, request)
        return report
