"""Shared by the suites. Each has `run_suite(runner)`, which yields a `Row` for each target."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

from genlore import Client, Run

ROOT = Path(__file__).parent.parent
COMMAND = Path(sys.executable).with_name("genlore")
SEEDS = (1, 2, 3)
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

# A child's peak memory starts at its parent's, so commands are started by a process that has next to none.
_LAUNCHER = """
import os, sys, time
started = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(time.perf_counter() - started, usage.ru_maxrss, file=sys.stderr)
sys.exit(status != 0)
"""


class Row(NamedTuple):
    task: str
    target: str
    measured: str
    met: bool | None
    """None for a figure that has no target."""
    peers: str = ""


class Usage(NamedTuple):
    seconds: float
    megabytes: float
    out: str


@dataclass
class BenchmarkRunner:
    client: Client
    data: Path
    """The directory of benchmark data."""
    scratch: Path

    def run_seeds(self, spec: Any, **options: Any) -> list[Run]:
        """One run for each seed on one thread, after a short one that loads the kernels."""
        self.client.watch(self.client.start(spec, **options | {"seconds": 0.05}))
        return [self.client.optimize(spec, **{"seed": seed, "threads": 1} | options) for seed in SEEDS]

    def compute_mean_score(self, spec: Any, **options: Any) -> float:
        return mean(run.message.score for run in self.run_seeds(spec, **options))

    def run_peer(self, script: str, *arguments: object) -> Any:
        """What `benchmarks/peers/<script>.py` prints as JSON, run on one thread in the peers' environment."""
        command = [
            ROOT / ".venv-peers/bin/python",
            ROOT / f"benchmarks/peers/{script}.py",
            *map(str, arguments),
        ]
        process = subprocess.run(
            command, env=os.environ | ONE_THREAD, stdout=subprocess.PIPE, text=True, check=True
        )
        return json.loads(process.stdout.splitlines()[-1])

    def run_command(self, *arguments: object, env: dict[str, str] | None = None) -> Usage:
        """A whole `genlore` command, run in the scratch directory: its wall time and peak memory."""
        return self.run_program(COMMAND, *arguments, env=env)

    def run_program(self, *arguments: object, env: dict[str, str] | None = None) -> Usage:
        command = [sys.executable, "-S", "-c", _LAUNCHER, *map(str, arguments)]
        process = subprocess.run(
            command, cwd=self.scratch, env=os.environ | (env or {}), capture_output=True, text=True
        )
        if process.returncode:
            raise RuntimeError(process.stderr)
        seconds, kilobytes = map(float, process.stderr.split()[-2:])
        return Usage(seconds, kilobytes / 1024, process.stdout)


@contextmanager
def start_process(*command: Any) -> Iterator[str]:
    """A process, and the first line that it prints."""
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline()
        finally:
            process.terminate()


@contextmanager
def start_server(kb: Path) -> Iterator[Client]:
    command = COMMAND, "serve", "--listen", "127.0.0.1:0", "--kb", kb, "--log-level", "error"
    with start_process(*command) as ready, Client(ready.split()[2]) as client:
        yield client
