"""Create or resume an experiment's parent run, stream its progress, and store its analysis."""

import asyncio
from collections.abc import AsyncGenerator, Sequence
from functools import partial

from sqlite_utils import Database

from genlore_api.v1.experiments_pb2 import RunExperimentRequest, RunExperimentResponse
from genlore_core.experiments.design import Design
from genlore_core.results.run import Result, SearchRecord
from genlore_core.tables.table_sizes import estimate_table_bytes
from genlore_core.version import get_engine_version
from genlore_kb.errors import InvalidStateError
from genlore_kb.runs import owner_lock, results, runs
from genlore_kb.runs.runs import NewRun, StoredRun
from genlore_server.errors import RunFailedError
from genlore_server.experiments.trials import TrialRunner
from genlore_server.experiments.validation import ValidatedProblem, compute_digest, validate_experiment
from genlore_server.runs import recovery, watch
from genlore_server.runs.completion import save_run_result
from genlore_server.runs.requests.submission import Submission, create_run
from genlore_server.transport.request_context import RequestContext

_PROGRESS_INTERVAL_SECONDS = 0.1
_MAX_FILE_NAME_LENGTH = 200


async def stream_experiment_events(
    context: RequestContext, request: RunExperimentRequest
) -> AsyncGenerator[RunExperimentResponse, None]:
    """Run the experiment, yielding progress events and then the finished run."""
    design, problems = await context.run_in_thread(validate_experiment, context, request)
    tables = {table for problem in problems for table in problem.tables.values()}
    context.memory.reserve_buffer(sum(map(estimate_table_bytes, tables)), "the experiment's tables")
    context.memory.release_work_memory()
    run = await context.run_in_thread(_open_experiment_run, context, request, design, problems)
    if not run.has_result:
        runner = TrialRunner(context, run.id, design, problems)
        parallelism = request.parallel or await context.run_in_thread(
            _get_default_parallelism, context, problems
        )
        trials_task = asyncio.ensure_future(
            runner.run_trials(min(parallelism, context.state.settings.workers))
        )
        try:
            while not trials_task.done():
                yield RunExperimentResponse(progress=runner.progress)
                await asyncio.wait([trials_task], timeout=_PROGRESS_INTERVAL_SECONDS)
                if await context.run_in_thread(_is_cancelled, context, run.id):
                    raise RunFailedError(f"experiment {run.id} was cancelled; repeat it to resume it")
            trials_task.result()
        finally:
            trials_task.cancel()
        yield RunExperimentResponse(progress=runner.progress)
        await context.run_in_thread(_store_analysis, context, run, runner)
    yield RunExperimentResponse(run=await context.run_in_thread(watch.load_run_message, context, run.id))


def _get_default_parallelism(context: RequestContext, problems: Sequence[ValidatedProblem]) -> int:
    """Return the worker count, or 1 for local trials with a time limit, which thread contention biases."""
    is_sequential = not context.state.settings.scheduler and any(
        problem.has_time_limit for problem in problems
    )
    return 1 if is_sequential else context.state.queue.executor.get_worker_count()


def _open_experiment_run(
    context: RequestContext,
    request: RunExperimentRequest,
    design: Design,
    problems: Sequence[ValidatedProblem],
) -> StoredRun:
    """Create the parent run, or resume the stored run that has the same design and inputs."""
    cells = [
        (
            problem.config.name,
            problem.fingerprint,
            [(variant.name, variant.overrides) for variant in problem.config.variants],
        )
        for problem in problems
    ]
    fingerprint = compute_digest(design.name, design.seeds.start, design.seeds.stop, design.confidence, cells)
    owner = context.state.queue.owner
    new_run = NewRun(
        collection=design.collection,
        name=design.name,
        kind="experiments",
        action="experiment",
        caller=context.caller,
        engine_version=get_engine_version(),
        spec_text=request.experiment.text,
        spec_file=request.experiment.file_name[-_MAX_FILE_NAME_LENGTH:],
        overrides=request.experiment.overrides,
        seed=design.seeds.start,
        request_id=f"experiment-{fingerprint}",
        owner=owner,
    )

    def start_run(db: Database, run: StoredRun) -> None:
        runs.mark_running(db, run, get_engine_version())

    def resume_run(db: Database, existing_run: StoredRun) -> None:
        if existing_run.has_result:
            return
        if not (existing_run.has_ended or recovery.is_orphan(context.kb, existing_run)):
            raise InvalidStateError(
                f"this experiment is already in progress as run {existing_run.id}; wait for it, or cancel it"
            )
        owner_lock.requeue_run(db, existing_run, owner)
        start_run(db, runs.get_run(db, existing_run.id))

    run, _ = create_run(context, Submission(new_run), start_run, resume_run)
    if not run.has_result:
        context.add_done_callback(partial(_schedule_cancellation, context, run))
    return run


def _schedule_cancellation(context: RequestContext, run: StoredRun) -> None:
    context.state.thread_pool.submit(_cancel_if_unfinished, context, run)


def _cancel_if_unfinished(context: RequestContext, run: StoredRun) -> None:
    with context.kb.write_transaction() as db:
        current_run = runs.get_run(db, run.id)
        if not current_run.has_ended and current_run.attempts == run.attempts:
            runs.finish_run(
                db, run.id, "cancelled", "It was interrupted; repeat the experiment to resume it."
            )


def _is_cancelled(context: RequestContext, run_id: int) -> bool:
    with context.kb.read_transaction() as db:
        return bool(runs.get_run(db, run_id).cancel_requested)


def _store_analysis(context: RequestContext, run: StoredRun, runner: TrialRunner) -> None:
    # These modules import scipy.stats, which is slow to load.
    from genlore_core.experiments.analysis import analyze_samples
    from genlore_core.experiments.samples import Sample, TrialResult

    def load_trial_result(db: Database, trial: StoredRun) -> TrialResult:
        return TrialResult(
            seed=trial.seed,
            run_id=trial.id,
            score=trial.score or 0.0,
            lower_is_better=bool(trial.lower_is_better),
            feasible=bool(trial.feasible),
            evaluations=trial.evaluations,
            seconds=trial.search_seconds,
            terms=results.load_result_summary(db, trial.id).terms,
            convergence=results.load_convergence(db, trial.id),
        )

    samples = []
    with context.kb.read_transaction() as db:
        for problem_index, problem in enumerate(runner.problems):
            results_by_variant = {
                variant.name: [
                    load_trial_result(db, runner.completed_runs[problem_index, variant.name, seed])
                    for seed in runner.design.seeds
                ]
                for variant in problem.config.variants
            }
            samples.append(Sample(problem.config, problem.spec.search.stop.target, results_by_variant))
    experiment = analyze_samples(samples, runner.design.confidence)
    trials = runner.completed_runs.values()
    search_totals = SearchRecord(
        evaluations=sum(trial.evaluations for trial in trials),
        seconds=sum(trial.search_seconds for trial in trials),
    )
    with context.kb.write_transaction() as db:
        save_run_result(db, run, Result(experiment, len(trials), search=search_totals))
