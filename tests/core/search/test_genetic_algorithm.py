"""The loop, on OneMax: maximise the number of ones."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from genlore_core.kernels.rng import create_generator
from genlore_core.results.run import StopPoint, StopReason
from genlore_core.search.context import SearchContext
from genlore_core.search.genetic_algorithm import run_genetic_algorithm
from genlore_core.search.interface import (
    ImprovementThreshold,
    OperatorSet,
    Proof,
    Survivors,
    plan_without_parents,
)
from genlore_core.search.population import RankKey
from genlore_core.search.selection.dual_population import build_dual_population_algorithm
from genlore_core.spec.search import DualPopulation

BIT_COUNT = 24


def make_operator(apply_to_genome):
    def operator(batch, start, stop):
        for index in range(start, stop):
            rng = create_generator(batch.rng_states[index])
            apply_to_genome(batch, index, batch.offspring.genomes[index], rng)

    return operator


@make_operator
def initialize_genome(batch, index, genome, rng):
    genome[:] = rng.random(BIT_COUNT) < 0.3


@make_operator
def cross_parents(batch, index, genome, rng):
    first, second = batch.population.genomes[batch.parents[index]]
    cut = rng.integers(BIT_COUNT) if rng.random() < batch.params.crossover[index] else BIT_COUNT
    genome[:] = np.append(first[:cut], second[cut:])


@make_operator
def flip_bits(batch, index, genome, rng):
    genome ^= rng.random(BIT_COUNT) < batch.params.mutation[index]


@make_operator
def count_ones(batch, index, genome, rng):
    batch.offspring.fitness[index] = genome.sum()
    batch.evaluations[index] += 1


def run_search(context=None, config_changes=None, **stop):
    search = DualPopulation(algorithm="dual-population", population=10, stop=stop)
    operators = OperatorSet(initialize_genome, cross_parents, flip_bits, count_ones)
    config = build_dual_population_algorithm(search, np.dtype((np.bool_, (BIT_COUNT,))), operators, 3)
    return run_genetic_algorithm(replace(config, **config_changes or {}), search, context or SearchContext(1))


@pytest.mark.parametrize(
    ("stop", "reason"),
    [
        ({"generations": 3}, "generations"),
        ({"evaluations": 70}, "evaluations"),
        ({"target": 15}, "target"),
        ({"stall": 2}, "stalled"),
        ({"seconds": 1e-6}, "seconds"),
    ],
)
def test_each_limit_stops_the_search(stop, reason):
    best, _, record = run_search(**stop)
    assert record.stop_reason == reason
    assert record.evaluations == 20 * (record.generations + 1)
    scores = [point.score for point in record.convergence]
    assert scores == sorted(scores) and scores[-1] == best.sum() >= stop.get("target", 0)
    assert record.generations == 3 or reason not in ("generations", "evaluations")


def test_reaching_the_upper_bound_ends_a_timed_search():
    assert run_search(None, {"fitness_upper_bound": 14}, seconds=60).record.stop_reason == "optimal"


def test_gains_below_the_threshold_count_as_a_stall():
    record = run_search(None, {"improvement_threshold": ImprovementThreshold(BIT_COUNT)}, stall=6).record
    assert record.generations == 6
    assert record.convergence[-1].score > record.convergence[0].score


def test_a_strategy_supplies_params_progress_and_improvement():
    class ScriptedStrategy:
        def select_parents(self, population, rng):
            return plan_without_parents(1, "custom params")

        def select_survivors(self, batch, rng):
            progress = RankKey.from_values(100.0 + batch.generation)
            return Survivors(batch.offspring, progress, has_improved=batch.generation <= 3)

    received_params = []
    operators = [lambda batch, start, stop: received_params.append(batch.params)]
    record = run_search(None, {"strategy": ScriptedStrategy(), "operators": operators}, stall=2).record
    assert (record.generations, record.convergence[-1].score) == (5, 105)
    assert received_params == ["custom params"] * 5


def test_an_interrupted_generation_is_discarded():
    context = SearchContext(1, threads=3)

    def interrupt_search(batch, start, stop):
        if batch.generation == 4 and start == 3:
            context.interrupt_reason = StopReason.CANCELLED
            batch.raise_if_stopped()

    result = run_search(context, {"operators": (cross_parents, flip_bits, count_ones, interrupt_search)})
    assert (result.record.stop_reason, result.record.generations) == ("cancelled", 3)
    assert (result.population.genomes == run_search(generations=3).population.genomes).all()


@pytest.mark.parametrize("threads", [1, 3])
def test_the_time_limit_interrupts_generation_0_and_the_run_replays(threads):
    context, finished_tasks = SearchContext(1, threads), []
    context.timer.get_elapsed_seconds = lambda: 0.5 * len(finished_tasks)
    initializers = (initialize_genome, count_ones, lambda batch, start, stop: finished_tasks.append(start))
    best, population, record = run_search(context, {"initializers": initializers}, seconds=1)
    assert (record.stop_reason, record.generations) == ("seconds", 0)
    size = int(record.parameters["initial_population_size"])
    assert record.evaluations == len(population) == size <= 3 * (threads + 1)
    assert best.sum() == population.fitness.max()
    stop_point = StopPoint.from_record(record.generations, record.stop_reason, record.parameters)
    replayed = run_search(SearchContext(1, 2, replay=stop_point), seconds=1)
    assert (replayed.population.genomes == population.genomes).all() and (replayed.best == best).all()


def test_progress_reports_have_the_proven_bound():
    exact_search = SimpleNamespace(proof=Proof(), defers_stall=False, schedule_task=lambda *_: False)
    for changes, expected_bound in (({}, None), ({"exact_search": exact_search}, BIT_COUNT)):
        reports = []
        context = SearchContext(1, on_progress=reports.append)
        *_, record = run_search(context, changes | {"fitness_upper_bound": BIT_COUNT}, generations=1)
        assert {report.bound for report in reports if not report.compiling} == {expected_bound}
        assert record.bound == expected_bound
