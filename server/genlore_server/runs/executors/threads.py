"""The executor interface, and the default executor, which runs tasks in the queue's own threads."""

import math
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any, Protocol

from genlore_core.results.run import Result
from genlore_server.errors import StartupError
from genlore_server.runs.task import Task
from genlore_server.settings import Settings, get_cpu_count

if TYPE_CHECKING:
    from genlore_server.runs.pausable_context import PausableContext


class Executor(Protocol):
    def execute_task(self, task: Task, context: "PausableContext") -> Result[Any]:
        """Execute the task, blocking one of the queue's worker threads until the result is available."""

    def get_worker_count(self) -> int:
        """Return the number of single-threaded tasks that saturate the executor."""

    def get_capacity(self, is_contended: bool) -> float:
        """Return how many unpaused tasks it may be given. This never blocks.

        Args:
            is_contended: Whether several shares have jobs, so that no task may wait inside the executor.
        """

    def is_available(self) -> bool:
        """Return whether the executor can accept a task now. This never blocks."""

    def close(self) -> None: ...


class ThreadExecutor:
    def execute_task(self, task: Task, context: "PausableContext") -> Result[Any]:
        return task.execute(context)

    def get_worker_count(self) -> int:
        return get_cpu_count()

    def get_capacity(self, is_contended: bool) -> float:
        return math.inf

    def is_available(self) -> bool:
        return True

    def close(self) -> None:
        pass


def create_executor(settings: Settings) -> Executor:
    if not settings.scheduler:
        return ThreadExecutor()
    if not find_spec("distributed"):
        raise StartupError("--scheduler needs Dask: pip install 'genlore[dask]'")
    from genlore_server.runs.executors.dask_executor import DaskExecutor

    return DaskExecutor(settings.scheduler)
