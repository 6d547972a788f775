"""Run a module of this package as a subprocess under resource limits. Both sides import this module."""

import os
import subprocess
import sys
from contextlib import suppress


def start_subprocess(module_name: str, *arguments: str) -> subprocess.Popen[bytes]:
    """Start `module_name` in a new interpreter, with pipes for standard input and standard output.

    Unlike `multiprocessing`, this works in a daemonic process and does not import the caller's main module.
    """
    environment = os.environ | {
        "PYTHONPATH": os.pathsep.join(str(path) for path in sys.path if path),
        "OPENBLAS_NUM_THREADS": "1",  # each BLAS thread reserves address space, which is limited
    }
    return subprocess.Popen(
        [sys.executable, "-P", "-m", module_name, *arguments],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=environment,
    )


def set_resource_limits(memory_bytes: int, cpu_seconds: int | None = None) -> None:
    """Limit the address space and the CPU time of the calling process, and disable core dumps."""
    with suppress(ImportError, ValueError):  # not every platform supports these limits
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if cpu_seconds is not None:
            resource.setrlimit(resource.RLIMIT_CPU, (cpu_seconds, cpu_seconds))
        resource.setrlimit(resource.RLIMIT_AS, (memory_bytes, memory_bytes))
