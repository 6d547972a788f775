"""The server's exceptions. `transport/statuses.py` maps them to gRPC statuses."""


class QueueFullError(Exception):
    """The server is at capacity. Nothing was stored, so a retry is safe."""


class QuotaExceededError(QueueFullError):
    """The token of `caller` is at its limit `quota_name`, until one of its runs ends."""

    def __init__(self, caller: str, quota_name: str, limit: int) -> None:
        super().__init__(
            f'the token of "{caller}" has reached its quota of unfinished runs ({quota_name} = {limit}); '
            "wait for one to finish, or cancel one"
        )
        self.caller, self.quota_name, self.limit = caller, quota_name, limit


class OutOfMemoryError(MemoryError):
    """A request's estimate exceeds the memory budget, or one of its allocations has failed."""


class ShuttingDownError(Exception):
    """The server is shutting down."""


class SchedulerUnavailableError(Exception):
    """The connection to the Dask scheduler is lost."""

    def __str__(self) -> str:
        return "the Dask scheduler cannot be reached; genlore is reconnecting, so retry after it restarts"


class UnauthenticatedError(Exception):
    """The call has no token, or an unknown one."""


class TokenExpiredError(UnauthenticatedError):
    """The call's token is past its `expires` time."""


class PermissionDeniedError(Exception):
    """The caller's token lacks the required permission."""


class InfeasibleError(Exception):
    """A run's result violates a constraint."""

    def __init__(self, run_id: int, message: str) -> None:
        super().__init__(message)
        self.run_id = run_id


class RunFailedError(Exception):
    """A run ended without a result."""


class StartupError(Exception):
    """The server's settings are invalid, or its address is in use."""


class CorruptOnStartError(StartupError):
    """The knowledge base is corrupt and cannot be opened."""
