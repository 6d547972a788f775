"""Solve a mixed-integer program with HiGHS, in a worker process.

HiGHS can ignore an interrupt for over a second, whereas a process can be killed at once.
"""

import math
import os
import pickle
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from queue import Empty, SimpleQueue

from genlore_core.exact.model import MipModel, MipOutcome, SolveLimits, SolveStatus
from genlore_core.kernels.arrays import Floats
from genlore_core.memory import reserve_memory
from genlore_core.subprocesses import start_subprocess

IDLE_TIMEOUT_SECONDS = 20.0
"""A worker exits after this long without a request, which releases its memory."""
_POLL_INTERVAL_SECONDS = 0.01
"""The interval between calls of `raise_if_stopped`."""
_WORKER_BYTES = 64 << 20
_BYTES_PER_ENTRY = 700
"""For each variable and coefficient, in the worker and in this process."""

_Request = tuple[MipModel, SolveLimits, Floats | None]


def solve_mip(
    model: MipModel, limits: SolveLimits, raise_if_stopped: Callable[[], None], start: Floats | None = None
) -> MipOutcome:
    """Solve `model` on one thread. The outcome depends only on the arguments.

    The status is UNFINISHED if the worker crashes or exceeds its memory limit.

    Args:
        model: The program to minimise.
        limits: The limits on the work.
        raise_if_stopped: Called every 10 ms. If it raises, the worker is killed. While it blocks, the
            worker pauses.
        start: A warm start, which a relaxation ignores. HiGHS completes the variables that are NaN.
    """
    raise_if_stopped()
    reserve_memory(
        _WORKER_BYTES + _BYTES_PER_ENTRY * (len(model.coefficients) + len(model.costs)), "the exact solver"
    )
    worker = _pool.acquire_worker()
    try:
        future = worker.submit_request((model, limits, start))
        while not wait([future], _POLL_INTERVAL_SECONDS).done:
            worker.may_continue.clear()
            raise_if_stopped()
            worker.may_continue.set()
    except BaseException:
        worker.kill()
        raise
    if future.exception():
        return MipOutcome(SolveStatus.UNFINISHED, -math.inf)
    _pool.release_worker(worker)
    return future.result()


def stop_idle_workers() -> None:
    """Free the memory of the workers that have no request."""
    for worker in _pool.remove_idle_workers():
        worker.kill()


class _Worker:
    """A `highs_process` subprocess, and the thread that does the blocking I/O on its pipes and reaps it."""

    def __init__(self) -> None:
        self.process = start_subprocess("genlore_core.exact.highs_process", str(os.getpid()))
        self.may_continue = threading.Event()
        self.may_continue.set()
        self._requests: SimpleQueue[tuple[_Request, Future[MipOutcome]] | None] = SimpleQueue()
        threading.Thread(target=self._serve_requests, name="highs-worker", daemon=True).start()

    def submit_request(self, request: _Request) -> Future[MipOutcome]:
        future: Future[MipOutcome] = Future()
        self._requests.put((request, future))
        return future

    def kill(self) -> None:
        self.process.kill()
        self.may_continue.set()
        self._requests.put(None)

    def _serve_requests(self) -> None:
        with suppress(BrokenPipeError), self.process:
            while self._forward_next_request():
                pass
            self.process.kill()

    def _forward_next_request(self) -> bool:
        """Wait for one request and set its future. Return whether the worker remains usable."""
        try:
            entry = self._requests.get(timeout=IDLE_TIMEOUT_SECONDS)
        except Empty:
            return not _pool.remove_if_idle(self)
        if entry is None:
            return False
        request, future = entry
        try:
            outcome = self._exchange_messages(request)
            while outcome is None:
                self.may_continue.wait()
                outcome = self._exchange_messages(None)
            future.set_result(outcome)
        except Exception as error:  # a truncated pickle can raise almost any type
            future.set_exception(error)
            return False
        return True

    def _exchange_messages(self, message: _Request | None) -> MipOutcome | None:
        """Send `message` and return the reply. A reply of None asks to continue, and None permits it."""
        assert self.process.stdin and self.process.stdout
        pickle.dump(message, self.process.stdin, pickle.HIGHEST_PROTOCOL)
        self.process.stdin.flush()
        reply: MipOutcome | None = pickle.load(self.process.stdout)
        return reply


class _WorkerPool:
    """The idle workers. Each concurrent caller acquires its own."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock = threading.Lock()
        self._idle_workers: list[_Worker] = []

    def acquire_worker(self) -> _Worker:
        with self._lock:
            while self._idle_workers:
                worker = self._idle_workers.pop()
                if worker.process.poll() is None:
                    return worker
                worker.kill()
        return _Worker()

    def release_worker(self, worker: _Worker) -> None:
        with self._lock:
            self._idle_workers.append(worker)

    def remove_idle_workers(self) -> list[_Worker]:
        with self._lock:
            workers, self._idle_workers = self._idle_workers, []
            return workers

    def remove_if_idle(self, worker: _Worker) -> bool:
        with self._lock:
            is_idle = worker in self._idle_workers
            if is_idle:
                self._idle_workers.remove(worker)
            return is_idle


_pool = _WorkerPool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)  # a forked child has none of the workers' threads
