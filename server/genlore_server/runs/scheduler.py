"""Preemptive fair-share scheduling of jobs, with crash isolation.

Workers are assigned one at a time, each to the job whose collection and token have the fewest so far
(max-min fairness). So neither more tokens for one collection, nor more collections for one token, increase a
share. Ties go to the lowest recent usage, which rotates the workers that cannot be divided equally.

When a process dies, the crash count of every run that it had started is incremented, because the run
that caused the crash cannot be identified. Runs with repeated crashes are therefore serialized, and
finally executed alone. A run that did not cause the crashes then finishes.
"""

import math
from collections import Counter, defaultdict, deque
from collections.abc import Hashable
from dataclasses import dataclass, field

from genlore_server.runs.job import Job

SERIALIZE_AFTER_CRASHES = 2
"""Runs with at least this many crashes execute one at a time, concurrently with other runs."""
ISOLATE_AFTER_CRASHES = 4
"""A run with this many crashes executes alone. One more crash marks it as failed."""
TIME_SLICE_SECONDS = 0.25
"""The interval between calls of `record_usage`."""
_USAGE_DECAY = 0.9
"""The fraction of recorded usage that remains after a time slice."""
_MIN_USAGE = 0.01
"""Lower usage is forgotten."""
_PRIORITY_SLICE_COUNT = 4
"""For this many time slices, a share's only running job has priority on the CPUs."""

_ShareKeys = tuple[Hashable, ...]


@dataclass
class RunScheduler:
    """Selects the jobs that execute. It is not thread-safe: callers hold `RunRegistry.lock`.

    Attributes:
        waiting: The jobs that have no thread yet, in order of arrival.
        started: The running and the paused jobs, in starting order.
    """

    waiting: list[Job] = field(default_factory=list)
    started: list[Job] = field(default_factory=list)
    _usage: dict[Hashable, float] = field(default_factory=dict)
    _slice_count: int = 0

    def assign_workers(self, worker_count: int, cpu_count: float = math.inf) -> list[Job]:
        """Pause and resume the started jobs, and return those that the caller must now start.

        Args:
            worker_count: How many jobs may execute.
            cpu_count: How many threads execute in parallel, if the jobs compete for CPUs.
        """
        previous_count = len(self.started)
        selected = self._select_jobs(worker_count)
        running = set(selected).difference(self._list_throttled_jobs(selected, cpu_count))
        for job in self.started:
            job.context.set_paused(job not in running)
        return self.started[previous_count:]

    def record_usage(self) -> None:
        """Charge one time slice to the shares of the running jobs."""
        usage = {key: value * _USAGE_DECAY for key, value in self._usage.items() if value > _MIN_USAGE}
        for job in self.started:
            if not job.context.is_paused:
                job.slice_count += 1
                usage |= {key: usage.get(key, 0.0) + 1 for key in _get_share_keys(job)}
        self._usage = usage
        self._slice_count += 1

    def is_contended(self) -> bool:
        """Return whether the jobs belong to more than one share."""
        return len(set(map(_get_share_keys, [*self.started, *self.waiting]))) > 1

    def count_paused_jobs(self) -> int:
        return sum(job.context.is_paused for job in self.started)

    def _select_jobs(self, worker_count: int) -> list[Job]:
        queues = self._group_jobs()
        assigned_counts: Counter[Hashable] = Counter()
        selected: list[Job] = []

        def get_sort_key(keys: _ShareKeys) -> tuple[list[int], list[float], int]:
            counts = sorted((assigned_counts[key] for key in keys), reverse=True)
            usage = sorted((self._usage.get(key, 0.0) for key in keys), reverse=True)
            return counts, usage, _get_crash_rank(queues[keys][0])

        while queues and len(selected) < worker_count:
            keys = min(queues, key=get_sort_key)
            job = queues[keys].popleft()
            is_runnable = job in self.started or self._try_start(job)
            if is_runnable:
                selected.append(job)
                assigned_counts.update(keys)
            if not (is_runnable and queues[keys]):
                del queues[keys]
        return selected

    def _list_throttled_jobs(self, jobs: list[Job], cpu_count: float) -> list[Job]:
        """While a job has priority, keep only enough of the others to occupy the CPUs, in rotation.

        A short run would otherwise get a small fraction of a CPU, beside a thread per CPU for each worker.
        """
        job_counts = Counter(map(_get_share_keys, jobs))
        other_jobs = deque(
            job
            for job in jobs
            if job.slice_count >= _PRIORITY_SLICE_COUNT or job_counts[_get_share_keys(job)] > 1
        )
        if len(other_jobs) == len(jobs):
            return []
        other_jobs.rotate(self._slice_count)
        while other_jobs and cpu_count > 0:
            cpu_count -= other_jobs.pop().context.threads
        return list(other_jobs)

    def _group_jobs(self) -> dict[_ShareKeys, deque[Job]]:
        """Return each share's jobs. Started ones go first, so that as few as possible are paused."""
        queues: dict[_ShareKeys, deque[Job]] = defaultdict(deque)
        for job in [*self.started, *sorted(self.waiting, key=_get_crash_rank)]:
            if not job.is_blocked:
                queues[_get_share_keys(job)].append(job)
        return queues

    def _try_start(self, job: Job) -> bool:
        """Move `job` from `waiting` to `started`, unless its crashes or its token's quota forbid that."""
        tenant = job.slot.tenant
        started_count = sum(other.slot.tenant.caller == tenant.caller for other in self.started)
        is_over_quota = tenant.quota.max_running is not None and started_count >= tenant.quota.max_running
        if is_over_quota or job.crash_count >= self._get_crash_limit():
            return False
        self.waiting.remove(job)
        self.started.append(job)
        return True

    def _get_crash_limit(self) -> int:
        """Return the exclusive upper bound on the crash count of a run that may start now."""
        if not self.started:
            return ISOLATE_AFTER_CRASHES + 1
        max_crashes = max(job.crash_count for job in self.started)
        if max_crashes >= ISOLATE_AFTER_CRASHES:
            return 0
        if max_crashes >= SERIALIZE_AFTER_CRASHES:
            return SERIALIZE_AFTER_CRASHES
        return ISOLATE_AFTER_CRASHES


def _get_share_keys(job: Job) -> _ShareKeys:
    """Return the shares that `job` is charged to. Replays have their own, so they do not wait behind runs."""
    collection, caller, _ = job.slot.tenant
    return ("collection", collection), ("caller", caller), (collection, caller, job.is_replay)


def _get_crash_rank(job: Job) -> int:
    return max(job.crash_count, SERIALIZE_AFTER_CRASHES - 1)
