"""The server's settings, and their validation."""

import os
import re
from dataclasses import asdict, dataclass, field
from pathlib import Path

from pydantic import ByteSize, TypeAdapter, ValidationError

from genlore_api.addresses import is_local_address
from genlore_core import limits
from genlore_server.errors import StartupError
from genlore_server.memory.capacity import MIN_MEMORY_BYTES

_MIN_DEFAULT_WORKERS = 8
"""More workers than CPUs let a short run start at once beside long ones."""
_DEFAULT_DASK_WORKERS = 64
"""With a Dask cluster, a worker thread only waits for a result."""
_MAX_RETENTION_DAYS = 36_500


def get_cpu_count() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class RetentionPolicy:
    """The days after which unused drafts, unused uploads and audit records are deleted. None keeps them."""

    draft_days: float | None = None
    upload_days: float | None = None
    audit_days: float | None = None

    def __post_init__(self) -> None:
        for name, days in asdict(self).items():
            if days is not None and not 0 <= days <= _MAX_RETENTION_DAYS:
                raise StartupError(f"{name} must be from 0 to {_MAX_RETENTION_DAYS:,}, got {days:g}")
        min_audit_days = max(self.draft_days or 0, self.upload_days or 0)
        if self.audit_days is not None and self.audit_days < min_audit_days:
            raise StartupError(
                f"audit_days must be at least {min_audit_days:g}, because the audit log shows which drafts "
                f"and uploads are in use, got {self.audit_days:g}"
            )


def parse_memory_size(text: str) -> int:
    try:
        return int(TypeAdapter(ByteSize).validate_python(text))
    except ValidationError:
        raise StartupError(f'--memory must be a size, such as 8GiB or 1500MB, got "{text}"') from None


@dataclass(frozen=True)
class Settings:
    kb: Path
    listen: str = "127.0.0.1:50051"
    workers: int = 0
    """The maximum number of concurrent runs. 0 selects the default."""
    queue: int = 64
    """The maximum number of runs that wait for a worker."""
    memory: int = 0
    """The bytes that the server may use in total. 0 selects the machine's memory."""
    scheduler: str | None = None
    """The address of a Dask scheduler that executes the runs."""
    max_seconds: float = limits.MAX_RUN_SECONDS
    """The time after which a run stops and returns its best solution."""
    drain_seconds: float = 8
    """How long SIGTERM waits for runs. Container runtimes allow ten seconds."""
    tls_cert: Path | None = None
    tls_key: Path | None = None
    tokens: Path | None = None
    metrics: str | None = None
    """The address at which to serve Prometheus metrics."""
    warm: bool = False
    """Compile the common kernels before listening."""
    retention: RetentionPolicy = field(default_factory=RetentionPolicy)
    embedded: bool = False
    """Whether the server runs in the caller's process. It then never resumes another process's runs."""

    def __post_init__(self) -> None:
        local_workers = max(_MIN_DEFAULT_WORKERS, get_cpu_count())
        default_workers = _DEFAULT_DASK_WORKERS if self.scheduler else local_workers
        object.__setattr__(self, "workers", self.workers or default_workers)
        if 0 < self.memory < MIN_MEMORY_BYTES:
            raise StartupError(
                f"--memory must be at least {MIN_MEMORY_BYTES >> 20}MiB, got {self.memory:,} bytes"
            )
        if bool(self.tls_cert) != bool(self.tls_key):
            raise StartupError("TLS needs both --tls-cert and --tls-key")
        self._validate_address("--listen", self.listen, allow_unix_socket=True)
        if self.metrics:
            self._validate_address("--metrics", self.metrics, allow_unix_socket=False)

    def _validate_address(self, flag: str, address: str, allow_unix_socket: bool) -> None:
        port_match = re.fullmatch(r".+:([0-9]{1,5})", address)
        has_port = port_match is not None and int(port_match[1]) < 2**16
        if not (has_port or (allow_unix_socket and address.startswith("unix:"))):
            raise StartupError(f'{flag} must be HOST:PORT, such as 127.0.0.1:50051, got "{address}"')
        if not (is_local_address(address) or (self.tls_cert and self.tokens)):
            raise StartupError(
                f"refusing to listen on {address}: a non-loopback address requires TLS (--tls-cert and "
                "--tls-key) and tokens (--tokens, a file that `genlore token` writes)"
            )
