"""The state that all calls share: the knowledge base, the run queue and the threads for blocking work."""

import sqlite3

from genlore_kb.database import KnowledgeBase
from genlore_kb.errors import (
    CorruptDatabaseError,
    DatabaseLockedError,
    DiskFullError,
    InvalidStateError,
    ReadOnlyError,
)
from genlore_server.audit.recorder import AuditRecorder
from genlore_server.errors import CorruptOnStartError, StartupError
from genlore_server.memory.server_memory import ServerMemory
from genlore_server.runs.executors.threads import create_executor
from genlore_server.runs.queue import RunQueue
from genlore_server.settings import Settings
from genlore_server.telemetry.events import Telemetry
from genlore_server.transport.auth import ALL_PERMISSIONS, Permissions, TokenStore
from genlore_server.transport.handler_threads import HandlerThreads
from genlore_server.transport.quota import NO_QUOTA, Quota


class ServerState:
    def __init__(self, settings: Settings, telemetry: Telemetry | None = None) -> None:
        self.settings = settings
        self.telemetry = telemetry or Telemetry()
        self.tokens = TokenStore(settings.tokens) if settings.tokens else None
        try:
            self.kb = KnowledgeBase(settings.kb)
        except CorruptDatabaseError as error:
            raise CorruptOnStartError(f"cannot open {settings.kb}: {error}") from None
        except (
            OSError,
            sqlite3.Error,
            InvalidStateError,
            DiskFullError,
            DatabaseLockedError,
            ReadOnlyError,
        ) as error:
            raise StartupError(f"cannot open {settings.kb}: {error}") from None
        self.memory = ServerMemory(settings)
        self.queue = RunQueue(
            self.kb, create_executor(settings), settings, self.telemetry, self._get_quota, self.memory
        )
        self.handler_threads = HandlerThreads()
        self.thread_pool = self.handler_threads.pool
        self.audit = AuditRecorder(self.kb)

    def authenticate(self, authorization: str) -> Permissions:
        """Return the permissions for an `authorization` header. Without a tokens file, grant all."""
        return self.tokens.authenticate(authorization) if self.tokens else ALL_PERMISSIONS

    def close(self) -> None:
        self.handler_threads.close()
        self.queue.close()
        self.memory.problem_cache.clear()
        self.audit.close()
        self.telemetry.tracer.close()
        self.kb.close()

    def _get_quota(self, caller: str) -> Quota:
        return self.tokens.get_quota(caller) if self.tokens else NO_QUOTA
