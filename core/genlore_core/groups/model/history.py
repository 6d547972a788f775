"""Selecting the published groupings that a term treats as history."""

from collections.abc import Sequence

from genlore_core.errors import InputError, format_list
from genlore_core.problem import RunInputs
from genlore_core.results.groupings import Grouping


def select_history(
    run_inputs: RunInputs, last: int | None, runs: Sequence[int] | None, at: object
) -> dict[int, Grouping]:
    """Return the `last` most recent groupings, or those of `runs`, or all of them.

    A repair or a scored edit stands for the grouping that it revises: it has that grouping's position in
    time, and the run of any version selects it.
    """
    history = run_inputs.history
    versions = {run: run_inputs.history_versions.get(run, [run]) for run in history}
    selected = list(history)
    if last is not None:
        selected = sorted(selected, key=lambda run: min(versions[run]))[-last:]
    elif runs is not None:
        selected = [run for run in history if set(runs) & set(versions[run])]
        unknown_runs = sorted(set(runs).difference(*versions.values()))
        # A stored run stays usable after one of its groupings is deleted.
        if unknown_runs and not (run_inputs.is_stored_run or run_inputs.is_repair):
            published = f"it has {format_list(list(history))}" if history else "it has none"
            raise InputError(
                f"`runs` names {format_list(unknown_runs)}, but takes only the published groupings of this "
                f"collection; {published}",
                at,
            )
    return {run: history[run] for run in selected}
