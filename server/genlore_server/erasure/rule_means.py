"""Measure rules' means again after an erasure. An old mean and the remaining rows would reveal the value."""

import math
from collections.abc import Sequence

from sqlite_utils import Database

from genlore_core.errors import InputError
from genlore_core.results.rules import MEAN_MEASURES, Rules
from genlore_kb.rules import means
from genlore_kb.runs import runs
from genlore_server.erasure.group_statistics import load_items


def update_rule_means(db: Database, run_id: int) -> None:
    """If the run's table can no longer be read, its means become null."""
    if not (stored := means.list_mean_rules(db, run_id)):
        return
    try:
        measures = _measure_means(db, run_id, [(text, formulas) for _, text, formulas in stored])
    except InputError:
        measures = [[math.nan] * len(MEAN_MEASURES)] * len(stored)
    means.replace_means(db, run_id, zip((position for position, _, _ in stored), measures, strict=True))


def _measure_means(
    db: Database, run_id: int, texts: Sequence[tuple[str, dict[str, str]]]
) -> list[list[float]]:
    from genlore_core.rules.language.columns import parse_definitions
    from genlore_core.rules.language.matcher import Matcher  # loads the kernels
    from genlore_core.rules.language.parser import parse_rule

    rules = Rules.from_rules(parse_rule(text, parse_definitions(formulas))[0] for text, formulas in texts)
    statistics = Matcher(load_items(db, runs.get_run(db, run_id))[1]).measure_rules(rules).statistics
    return [[float(statistics[name][index]) for name in MEAN_MEASURES] for index in range(len(rules))]
