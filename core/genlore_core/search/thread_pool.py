"""A thread pool in which the calling thread also runs tasks."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import Self

from genlore_core.memory import reserve_memory
from genlore_core.search.context import SearchContext

_BYTES_PER_THREAD = 2 << 20
"""A stack, under an address-space limit."""


class ThreadPool:
    def __init__(self, context: SearchContext) -> None:
        self.context = context
        self.pool = ThreadPoolExecutor(max(context.threads - 1, 1), "genlore-search")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.pool.shutdown()

    def run_tasks(self, task: Callable[[int], None], task_count: int) -> None:
        """Call `task` with each index below `task_count`, and wait for all of the calls."""
        if task_count == 1 or self.context.threads == 1:
            for task_index in range(task_count):
                task(task_index)
            return
        task_indices = iter(range(task_count))

        def run_remaining_tasks() -> None:
            with self.context.timer.track_current_thread():
                for task_index in task_indices:
                    task(task_index)

        worker_count = min(task_count, self.context.threads) - 1
        reserve_memory(_BYTES_PER_THREAD * worker_count, "threads")
        # The copied context carries the memory account.
        futures = [self.pool.submit(copy_context().run, run_remaining_tasks) for _ in range(worker_count)]
        try:
            run_remaining_tasks()
        finally:
            wait(futures)
        for future in futures:
            future.result()
