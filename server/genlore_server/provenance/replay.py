"""Repeat a stored run from the knowledge base alone, and compare the results. Nothing is stored."""

import math
from dataclasses import replace
from typing import TYPE_CHECKING

from genlore_api.v1.provenance_pb2 import ReplayResponse
from genlore_core.errors import InputError
from genlore_core.results.run import StopPoint
from genlore_core.version import get_engine_version
from genlore_kb.database import KnowledgeBase
from genlore_kb.errors import InvalidStateError
from genlore_kb.runs import results, runs
from genlore_kb.runs.runs import StoredRun
from genlore_kb.solutions import fronts
from genlore_server.encodings.base import get_result_handler, get_solution_handler
from genlore_server.runs.requests.inputs import load_stored_task

if TYPE_CHECKING:
    from genlore_core.search.context import SearchContext


def replay_stored_run(kb: KnowledgeBase, run: StoredRun, context: "SearchContext") -> ReplayResponse:
    if run.unreplayable:
        raise InvalidStateError(f"run {run.id} can no longer be replayed: {run.unreplayable}")
    if not run.has_result:
        raise InvalidStateError(f"run {run.id} is {run.state}, and has no result to replay")
    if run.spec is None:
        raise InvalidStateError(f"run {run.id} was not made from a spec, so there is no search to replay")
    if run.action == "solution" and run.engine_version == get_engine_version():
        return _replay_front_solution(kb, run, context)
    if run.front_size and run.engine_version != get_engine_version():
        return _verify_front(kb, run, context)
    if run.kind == "experiments":
        return _replay_trials(kb, run, context)
    context.seed = run.seed
    replay = _repeat_search if run.engine_version == get_engine_version() else _verify_solution
    try:
        return replay(kb, run, context)
    except InputError as error:
        raise InvalidStateError(
            f"engine {run.engine_version} made run {run.id}, and this one refuses it: {error}"
        ) from None


def _repeat_search(kb: KnowledgeBase, run: StoredRun, context: "SearchContext") -> ReplayResponse:
    with kb.read_transaction() as db:
        task = load_stored_task(db, run)
        parameters = results.load_result_summary(db, run.id).parameters
    context.replay = StopPoint.from_record(run.generations, run.stop_reason, parameters)
    result = task.execute(context)
    with kb.read_transaction() as db:
        is_same = (
            get_solution_handler(run).matches_stored_solution(db, run, result) and result.score == run.score
        )
    if is_same:
        return _build_response("REPRODUCED", f"Run {run.id} was reproduced exactly.", result.score)
    difference = f"another solution or score ({result.score!r}, against the stored {run.score!r})"
    return _build_response(
        "DIFFERS", f"Run {run.id} was not reproduced: the replay found {difference}.", result.score
    )


def _verify_solution(kb: KnowledgeBase, run: StoredRun, context: "SearchContext") -> ReplayResponse:
    with kb.read_transaction() as db:
        task = load_stored_task(db, run)
        solution = get_result_handler(run.kind).load_solution(db, run)
    run_inputs = replace(task.run_inputs, initial_solution=solution, is_repair=False, max_moves=None)
    context.replay = None
    result = replace(task, run_inputs=run_inputs, action="score").execute(context)
    prefix = f"{_describe_engine_change(run)} Scored again, its stored result"
    if math.isclose(result.score, run.score or 0, abs_tol=1e-9) and result.feasible == run.feasible:
        return _build_response("VERIFIED", f"{prefix} is verified.", result.score)
    state = "meets" if result.feasible else "breaks"
    difference = f"gets {result.score!r}, against the stored {run.score!r}, and {state} its constraints"
    return _build_response("DIFFERS", f"{prefix} {difference}.", result.score)


def _replay_front_solution(kb: KnowledgeBase, run: StoredRun, context: "SearchContext") -> ReplayResponse:
    """Repeat the search that found the whole front."""
    with kb.read_transaction() as db:
        front = runs.get_run(db, run.parent or 0)
    response = replay_stored_run(kb, front, context)
    response.explanation = (
        f"Run {run.id} is a solution of the front of run {front.id}. {response.explanation}"
    )
    if response.outcome == ReplayResponse.REPRODUCED:
        response.score = run.score or 0
    return response


def _verify_front(kb: KnowledgeBase, run: StoredRun, context: "SearchContext") -> ReplayResponse:
    """Score each solution of a front from another engine version again."""
    with kb.read_transaction() as db:
        solutions = fronts.list_solution_runs(db, run.id)
    for solution in solutions:
        context.raise_if_stopped()
        if (response := replay_stored_run(kb, solution, context)).outcome == ReplayResponse.DIFFERS:
            return response
    explanation = (
        f"{_describe_engine_change(run)} Scored again, all {len(solutions):,} solutions are verified."
    )
    return _build_response("VERIFIED", explanation, run.score or 0)


def _describe_engine_change(run: StoredRun) -> str:
    return (
        f"Run {run.id} is from another engine version ({run.engine_version}; "
        f"this is {get_engine_version()}), so its search cannot be repeated."
    )


def _replay_trials(kb: KnowledgeBase, run: StoredRun, context: "SearchContext") -> ReplayResponse:
    with kb.read_transaction() as db:
        trials = runs.list_trials(db, run.id)
    worst = None
    for trial in trials:
        context.raise_if_stopped()
        response = replay_stored_run(kb, trial, context)
        worst = response if worst is None or response.outcome > worst.outcome else worst
    if worst is None:
        raise InvalidStateError(f"run {run.id} has no trials left to replay")
    prefix = f"All {len(trials):,} trials of run {run.id} were replayed"
    is_exact = worst.outcome == ReplayResponse.REPRODUCED
    worst.explanation = f"{prefix}, and reproduced exactly." if is_exact else f"{prefix}. {worst.explanation}"
    worst.score = run.score or 0
    return worst


def _build_response(outcome: str, explanation: str, score: float) -> ReplayResponse:
    return ReplayResponse(
        outcome=outcome, explanation=explanation, score=score, engine_version=get_engine_version()
    )
