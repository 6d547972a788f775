"""The islands of a rule list that predicts a class."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from genlore_core.kernels import bitsets
from genlore_core.kernels.arrays import Bools, Floats, Ints, Words
from genlore_core.results.rules import Rule, Rules
from genlore_core.rules.class_labels import get_class_labels, get_class_weights
from genlore_core.rules.index.bitmap_index import MAX_MASK_VALUES, BitmapIndex
from genlore_core.rules.index.genes import SELECTOR
from genlore_core.rules.objective import Objective
from genlore_core.rules.problem import RulesProblem
from genlore_core.rules.rule_list import rule_fitting
from genlore_core.rules.rule_list.histograms import count_by_label
from genlore_core.rules.rule_list.islands import IslandModel, OffspringParams, RuleListParams
from genlore_core.rules.rule_list.ruin_recreate import improve_list
from genlore_core.search.context import SearchContext
from genlore_core.search.interface import OffspringBatch
from genlore_core.search.population import Population
from genlore_core.spec.search import Search

_NO_FOLD = -2  # matches no row: an unlabelled row has fold -1


class TrainingSet(NamedTuple):
    """One island's rows. See `FoldWorkspace` for the fields."""

    bitmap_index: BitmapIndex
    class_rows: Words
    class_fractions: Floats
    class_weights: Floats
    evidence_per_row: float


def pack_class_rows(labels: Ints, class_count: int) -> Words:
    """Return the rows of each class, and last all the rows whose label is not negative."""
    class_rows = bitsets.allocate_bitsets(class_count + 1, len(labels))
    identity = np.arange(max(len(labels), len(class_rows)), dtype=np.int32)
    bitsets.scatter_rows(labels.astype(np.int32), identity, identity, class_rows)
    class_rows[-1] = bitsets.pack_bits(labels >= 0)
    return class_rows


class ClassificationIslands(IslandModel):
    def __init__(
        self,
        problem: RulesProblem,
        objective: Objective,
        search: Search,
        context: SearchContext,
        params: RuleListParams,
    ) -> None:
        self.matcher, self._evidence_factor = problem.matcher, 1.0
        self.classes, self.labels = get_class_labels(problem)
        self.class_weights = get_class_weights(problem, self.classes, self.labels)
        super().__init__(problem, objective, search, context, params, self.labels, len(self.classes))
        fold_counts = self._count_by_fold(self.fold_count)
        total_counts = fold_counts.sum(axis=0)
        self.training_sets = [
            self._build_training_set(_NO_FOLD, total_counts),
            *(
                self._build_training_set(fold, total_counts - counts)
                for fold, counts in enumerate(fold_counts)
            ),
        ]

    def decode_list(self, genome: Ints) -> tuple[Rules, Ints]:
        """Return the list's rules, and the class index of each."""
        antecedents = self.decode_antecedents(genome)
        class_indices = genome[: len(antecedents), 0, SELECTOR]
        conclusions = [self.classes[class_index] for class_index in class_indices.tolist()]
        return Rules.from_rules(map(Rule, antecedents, conclusions)), class_indices

    def set_evidence_factor(self, factor: float) -> None:
        """Multiply the cost of errors by `factor` from the next generation, and restart the stall count."""
        self._evidence_factor = factor
        self.best_fitness[:] = -np.inf

    def match_fold_lists(self, population: Population) -> Iterator[tuple[Bools, Ints, Ints]]:
        """Yield each fold's held-out rows, and for its best list each row's rule and each rule's class."""
        for fold, genome in enumerate(population.genomes[self.island_size :: self.island_size]):
            rules, rule_classes = self.decode_list(genome)
            yield self.row_folds == fold, self.matcher.find_first_matches(rules), rule_classes

    def _count_by_fold(self, fold_count: int) -> Ints:
        """Count rows by [fold, class, bitset of the index]."""
        sample = self.indexed_table.sample
        bits = self.indexed_table.index.bits
        class_count = len(self.classes)
        counts = np.zeros((len(bits), fold_count * class_count), np.int32)
        count_by_label(
            bits, (self.row_folds[sample] * class_count + self.labels[sample]).astype(np.int64), counts
        )
        return counts.T.reshape(fold_count, class_count, len(bits))

    def _build_training_set(self, held_out_fold: int, counts: Ints) -> TrainingSet:
        """Collect the rows outside `held_out_fold`. `counts` has their number by [class, bitset]."""
        sample = self.indexed_table.sample
        labels = np.where(self.row_folds[sample] == held_out_fold, -1, self.labels[sample])
        class_fractions = np.ascontiguousarray(counts / np.maximum(counts.sum(axis=0), 1))
        row_weights = self.class_weights[labels[labels >= 0]]
        mean_weight = row_weights.mean()
        effective_fraction = mean_weight**2 / np.mean(row_weights**2)  # Kish's effective sample size
        return TrainingSet(
            self.indexed_table.index,
            pack_class_rows(labels, len(self.classes)),
            class_fractions,
            self.class_weights / mean_weight,
            effective_fraction,
        )

    def _choose_initial_class(self, island: int, index_in_island: int) -> int:
        """The default class determines the whole list, so the initial lists try the heaviest ones."""
        training_set = self.training_sets[island]
        total_weights = bitsets.count_bits(training_set.class_rows[:-1]) * training_set.class_weights
        return int(np.argsort(-total_weights, kind="stable")[index_in_island % len(self.classes)])

    def _improve_offspring(
        self, batch: OffspringBatch[OffspringParams], offspring: int, donor: Ints, work_budget: int
    ) -> None:
        training_set = self.training_sets[batch.params.islands[offspring]]
        workspace = self._allocate_workspace(training_set)
        genome, rng_state = batch.offspring.genomes[offspring], batch.rng_states[offspring]
        scratch = np.empty((2, *self.genome_shape), np.int64)
        cost = improve_list(
            training_set.bitmap_index, workspace, genome, donor, scratch, work_budget, rng_state
        )
        batch.offspring.fitness[offspring] = -cost
        batch.evaluations[offspring] += workspace.counters[rule_fitting.TOTALS, rule_fitting.EVALUATIONS]

    def _allocate_workspace(self, training_set: TrainingSet) -> rule_fitting.FoldWorkspace:
        program, row_count = self.objective.program, 64 * training_set.class_rows.shape[1]
        rule_capacity, gene_count, _ = self.genome_shape
        training_row_count = bitsets.count_bits(training_set.class_rows[-1])
        counters = np.zeros((rule_fitting.TOTALS + 1, max(self.level_count, MAX_MASK_VALUES) + 8), np.int64)
        counters[rule_fitting.TOTALS, rule_fitting.ROWS] = training_row_count
        return rule_fitting.FoldWorkspace(
            class_rows=training_set.class_rows,
            class_fractions=training_set.class_fractions,
            class_weights=training_set.class_weights,
            is_weighted=bool(np.ptp(training_set.class_weights)),
            evidence_per_row=training_set.evidence_per_row * self._evidence_factor,
            weights=np.ones(3),
            bitsets=bitsets.allocate_bitsets(rule_fitting.GENE_COVERS + gene_count, row_count),
            covers=bitsets.allocate_bitsets(rule_capacity, row_count, zeroed=False),
            correct_rows=bitsets.allocate_bitsets(rule_capacity, row_count, zeroed=False),
            counters=counters,
            code=program.code,
            registers=program.allocate_registers(1),
            violation_register=int(program.outputs[1]) if self.objective.requirements else -1,
            scale=np.count_nonzero(self.labels >= 0) / max(training_row_count, 1),
        )
