"""Finds how much memory the requests of this process may use."""

import os
import resource
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_SERVER_RESIDENT_BYTES = 450 << 20
"""What the server needs for itself: its libraries, compiled kernels, connections and small requests."""
_SERVER_ADDRESS_BYTES = 950 << 20
"""The same in address space, which includes thread stacks and the unused pages of libraries."""
_USABLE_FRACTION = 0.9
"""The remainder covers heap fragmentation, and estimates that are too low."""
_MIN_CAPACITY_BYTES = 128 << 20
MIN_MEMORY_BYTES = 600 << 20


def compute_capacity(max_resident_bytes: int = 0) -> int:
    """Return the bytes that requests may use. `max_resident_bytes=0` selects the machine's memory."""
    machine_bytes = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    free_bytes = min([max_resident_bytes or machine_bytes, *read_cgroup_limits()]) - _SERVER_RESIDENT_BYTES
    if address_limit := get_address_space_limit():
        free_bytes = min(free_bytes, address_limit - _SERVER_ADDRESS_BYTES)
    return max(int(_USABLE_FRACTION * free_bytes), _MIN_CAPACITY_BYTES)


def get_address_space_limit() -> int | None:
    limit, _ = resource.getrlimit(resource.RLIMIT_AS)
    return None if limit == resource.RLIM_INFINITY else limit


def read_cgroup_limits(root: Path = Path("/")) -> list[int]:
    """Return the memory limits of this process's cgroups and of their ancestors."""
    limits = []
    for path in _list_limit_files(root):
        with suppress(OSError, ValueError):  # a cgroup without a limit has no file, or the value "max"
            limits.append(int(path.read_text()))
    return limits


def _list_limit_files(root: Path) -> Iterator[Path]:
    """The ancestors include the mount point, which is a container's own cgroup."""
    memberships, mount_point = root / "proc/self/cgroup", root / "sys/fs/cgroup"
    for line in memberships.read_text().splitlines() if memberships.exists() else ():
        _, controllers, name = line.split(":", 2)
        cgroup = PurePosixPath(name.lstrip("/"))
        for directory in (cgroup, *cgroup.parents):
            if not controllers:  # version 2
                yield from (mount_point / directory / file for file in ("memory.max", "memory.high"))
            elif "memory" in controllers.split(","):
                yield mount_point / "memory" / directory / "memory.limit_in_bytes"
