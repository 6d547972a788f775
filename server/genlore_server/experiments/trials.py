"""Run an experiment's trials. A trial's request id is a digest of its inputs, so stored trials are reused."""

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import count, product

from genlore_api.v1.experiments_pb2 import ExperimentProgress
from genlore_api.v1.inputs_pb2 import RunRequest
from genlore_core.experiments.design import Design, Variant
from genlore_core.tables.table import Table
from genlore_kb.runs import runs
from genlore_kb.runs.runs import StoredRun
from genlore_server.errors import OutOfMemoryError, QueueFullError, RunFailedError
from genlore_server.experiments.validation import ValidatedProblem, compute_digest
from genlore_server.runs import recovery, watch
from genlore_server.runs.completion import OUT_OF_MEMORY, can_restart
from genlore_server.runs.requests.request_key import RequestKey
from genlore_server.runs.requests.submission import submit_run
from genlore_server.transport.request_context import RequestContext

_QUEUE_RETRY_INTERVAL_SECONDS = 0.2
_TABLE_CACHE_SIZE = 2
"""The number of instances whose tables stay in memory, for the variants to reuse."""


class TrialRunner:
    """Submit each trial as a child run of the experiment, and collect the completed runs."""

    def __init__(
        self,
        context: RequestContext,
        experiment_id: int,
        design: Design,
        problems: Sequence[ValidatedProblem],
    ) -> None:
        self.context = context
        self.experiment_id = experiment_id
        self.design = design
        self.problems = problems
        self.progress = ExperimentProgress(run=str(experiment_id), trials=design.trial_count)
        self.completed_runs: dict[tuple[int, str, int], StoredRun] = {}
        """Keyed by problem index, variant name and seed."""
        self._get_cached_tables = lru_cache(_TABLE_CACHE_SIZE)(self._get_tables)

    async def run_trials(self, parallelism: int) -> None:
        pending_trials = self._iterate_trials()
        workers = [asyncio.ensure_future(self._run_worker(pending_trials)) for _ in range(parallelism)]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()

    def _iterate_trials(self) -> Iterator[tuple[int, int, Variant]]:
        """Interleave the variants, so that changes in machine load affect them equally."""
        for problem_index, problem in enumerate(self.problems):
            yield from product([problem_index], self.design.seeds, problem.config.variants)

    async def _run_worker(self, pending_trials: Iterator[tuple[int, int, Variant]]) -> None:
        for problem_index, seed, variant in pending_trials:
            run, is_reused = await self._submit_with_retry(problem_index, seed, variant)
            if not is_reused:
                async for progress in watch.watch_progress(self.context, run.id):
                    self.progress.compiling = progress.compiling
                run = await self.context.run_in_thread(self._load_run, run.id)
            if not _is_completed(run):
                problem_name = self.problems[problem_index].config.name
                description = f"{variant.name} on {problem_name}, seed {seed}"
                reason = run.error or "it was cancelled"
                error_type = OutOfMemoryError if run.stop_reason == OUT_OF_MEMORY else RunFailedError
                raise error_type(
                    f"run {run.id} ({description}) did not finish: {reason}. "
                    "Repeat the experiment to resume it"
                )
            self.completed_runs[problem_index, variant.name, seed] = run
            self.progress.done += 1
            self.progress.reused += is_reused
            self.progress.compiling = False

    async def _submit_with_retry(
        self, problem_index: int, seed: int, variant: Variant
    ) -> tuple[StoredRun, bool]:
        while True:
            try:
                return await self.context.run_in_thread(self._submit_trial, problem_index, seed, variant)
            except QueueFullError:
                await asyncio.sleep(_QUEUE_RETRY_INTERVAL_SECONDS)

    def _submit_trial(self, problem_index: int, seed: int, variant: Variant) -> tuple[StoredRun, bool]:
        """Return the trial's run, and whether it is a reused, completed run."""
        problem, kb = self.problems[problem_index], self.context.kb
        trial_digest = compute_digest(problem.fingerprint, variant.name, variant.overrides, seed)
        for attempt in count(1):  # skip attempts that failed or have a partial result
            request_key = RequestKey(f"trial-{trial_digest}-{attempt}")
            with kb.read_transaction() as db:
                existing_run = runs.find_run_by_request_id(db, self.design.collection, request_key.id)
            if existing_run and _is_completed(existing_run):
                return existing_run, True
            if existing_run and recovery.is_orphan(kb, existing_run):
                recovery.cancel_stored_run(kb, existing_run.id)
            elif not (existing_run and existing_run.has_ended) or can_restart(existing_run):
                break
        task = problem.build_variant_task(variant, self._get_cached_tables(problem_index, seed))
        request = RunRequest(seed=seed, threads=1)
        return submit_run(self.context, task, request, request_key, self.experiment_id), False

    def _get_tables(self, problem_index: int, seed: int) -> Mapping[str, Table]:
        return self.problems[problem_index].get_tables(seed)

    def _load_run(self, run_id: int) -> StoredRun:
        with self.context.kb.read_transaction() as db:
            return runs.get_run(db, run_id)


def _is_completed(run: StoredRun) -> bool:
    return run.state in ("succeeded", "infeasible")
