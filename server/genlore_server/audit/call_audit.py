"""Collects what one call accesses, and turns that into audit events."""

import re
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from sqlite_utils import Database

from genlore_api.v1.inputs_pb2 import Table
from genlore_kb.admin import audit_log
from genlore_kb.admin.audit_log import AuditEvent
from genlore_kb.admin.hashes import HASH_LENGTH
from genlore_kb.sql import get_timestamp
from genlore_server.audit.actions import ACTIONS_BY_METHOD, WRITE_ACTIONS

_DATASET_ID = re.compile(f"[0-9a-f]{{{HASH_LENGTH}}}")
_MAX_COLLECTION_LENGTH = 1000
"""Longer than any collection's name. It bounds the memory that a refused call's record holds."""


@dataclass
class _Resources:
    runs: set[int] = field(default_factory=set)
    datasets: set[str] = field(default_factory=set)
    rules: set[int] = field(default_factory=set)


class CallAudit:
    """The audit state of one call. It is thread-safe.

    Attributes:
        is_denied: Whether the call was refused with a status that hides the denial from the caller.
        is_saved: Whether `save_change` has recorded the call.
    """

    def __init__(self, method: str = "", caller: str = "") -> None:
        self.method = method
        self.caller = caller
        self.action = ACTIONS_BY_METHOD.get(method, "read")
        self.is_denied = False
        self.is_saved = False
        self._lock = threading.Lock()
        self._resources: dict[str, _Resources] = {}
        self._requested_datasets: list[str] = []

    @property
    def has_unsaved_change(self) -> bool:
        return self.action in WRITE_ACTIONS and not self.is_saved

    def inspect_request(self, request: Any) -> None:
        """Note the uploads that the request names. A preview is a read, and a read of a file an export."""
        inputs = getattr(request, "inputs", request)
        tables = [getattr(request, name, None) for name in ("table", "grouping")]
        tables += inputs.tables.values() if hasattr(getattr(inputs, "tables", None), "values") else ()
        self._requested_datasets = [
            table.dataset
            for table in tables
            if isinstance(table, Table) and _DATASET_ID.fullmatch(table.dataset)
        ]
        if not getattr(request, "confirm", True):
            self.action = "read"
        elif self.action == "read" and getattr(request, "format", None):
            self.action = "export"

    def add_resources(
        self,
        collection: str,
        runs: Iterable[int] = (),
        datasets: Iterable[str] = (),
        rules: Iterable[int] = (),
    ) -> None:
        """Note that the call accesses the collection, and these ids in it."""
        with self._lock:
            resources = self._resources.setdefault(collection[:_MAX_COLLECTION_LENGTH], _Resources())
            resources.runs.update(runs)
            resources.datasets.update(datasets)
            resources.rules.update(rules)

    def add_collections(self, collections: Iterable[str]) -> None:
        for collection in set(collections):
            self.add_resources(collection)

    def save_change(self, db: Database) -> None:
        """Record the call's first change in the transaction that makes it, so that both commit or neither."""
        if not self.is_saved:
            for event in self.build_events("OK"):
                audit_log.insert_record(db, event, get_timestamp())
            self.is_saved = True

    def build_events(self, outcome: str) -> list[AuditEvent]:
        """Return one event for each collection, so that no record names another collection's ids."""
        # A failed request's ids are unverified text.
        requested_datasets = self._requested_datasets if outcome == "OK" else ()
        with self._lock:
            return [
                AuditEvent(
                    self.caller,
                    self.method,
                    self.action,
                    "PERMISSION_DENIED" if self.is_denied else outcome,
                    collection.encode(errors="replace").decode(),  # YAML can spell a lone surrogate
                    tuple(sorted(resources.runs)),
                    tuple(sorted(resources.datasets.union(requested_datasets))),
                    tuple(sorted(resources.rules)),
                )
                for collection, resources in (self._resources or {"": _Resources()}).items()
            ]
