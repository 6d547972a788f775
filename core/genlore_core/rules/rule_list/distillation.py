"""A second stage of the search for noisy tables: fitting the lists to an ensemble's predictions.

With few or noisy labels, a list fits chance patterns or stays too short. A boosted ensemble averages that
noise out, and can label any number of synthetic rows (born-again trees; Breiman and Shang, 1996). The stage
runs only if the ensembles beat the first stage's lists on held-out rows, which they do not where the classes
follow a few rules.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from genlore_core.kernels.arrays import Floats
from genlore_core.results.run import StopReason
from genlore_core.rules.rule_list.classification import ClassificationIslands
from genlore_core.rules.rule_list.islands import OffspringParams, RuleListParams
from genlore_core.rules.rule_list.teachers import TeacherParams, Teachers, drop_tautologies
from genlore_core.search.interface import GeneticAlgorithmConfig, MatingPlan, OffspringBatch, Survivors
from genlore_core.search.population import Population, RankKey

_ERROR, _BRIER_SCORE = range(2)  # the rows of an array of losses
_NOTE = "The classes are noisy, so the list was fitted to a boosted ensemble's predictions."


@dataclass(frozen=True)
class DistillationParams:
    max_rows: int = 15_000
    """A larger table has enough labels, and its ensembles would take long."""
    max_classes: int = 3
    """With more, a list's length limits its accuracy, and not the labels' noise."""
    max_features: int = 256
    min_stall_generations: int = 3
    """Of the first stage, after which its lists are compared with the ensembles."""
    min_error_rate: float = 0.02
    """Lists with a lower held-out error rate are final."""
    min_z_score: float = 2.0
    """The standard errors by which the ensembles' held-out Brier score must be lower than the lists'."""
    max_loss_z_score: float = 1.0
    """The second stage is discarded if its held-out error is this many standard errors above the first's."""
    evidence_schedule: tuple[float, ...] = (4, 4, 2, 2, 1)
    """The factor on the cost of errors in each generation of the second stage; the last one stays. Lists
    that grow long and are then pruned have rules that only pay together."""
    teachers: TeacherParams = field(default_factory=TeacherParams)
    lists: RuleListParams = field(
        default_factory=lambda: RuleListParams(
            max_stall_generations=3, min_relative_improvement=0.01, base_work=4e6, max_levels=32
        )
    )


class TwoStageSearch:
    """The selection strategy and operator of a search that may restart on synthetic rows when it stalls."""

    _first_population: Population

    def __init__(
        self, build_model: Callable[[RuleListParams], ClassificationIslands], params: DistillationParams
    ) -> None:
        self._model = self._first_model = self._next_model = build_model(RuleListParams())
        self._build_model, self._params = build_model, params
        self._progress: RankKey | None = None
        self._evidence_factors = list(params.evidence_schedule)
        feature_count = len(drop_tautologies(self._model.indexed_table.index).antecedent_features)
        self._can_distill = (
            not self._model.objective.requirements  # they hold for the table's rows, not for synthetic ones
            and len(self._model.indexed_table.sample) <= params.max_rows
            and len(self._model.classes) <= params.max_classes
            and 0 < feature_count <= params.max_features
        )

    def select_stage(self, population: Population) -> tuple[ClassificationIslands, Population, list[str]]:
        """Return the stage whose lists are the result, its last population, and notes."""
        first_model, model = self._first_model, self._model
        if model is not first_model:
            first_losses = _compute_losses(
                first_model, _predict_with_lists(first_model, self._first_population)
            )
            gains = first_losses - _compute_losses(model, _predict_with_lists(model, population))
            if not _is_significant(-gains[_ERROR], self._params.max_loss_z_score):
                return model, population, [_NOTE]
        return first_model, self._first_population, []

    def build_config(self) -> GeneticAlgorithmConfig[OffspringParams]:
        return replace(self._model.build_config(), strategy=self, operators=[self._generate_offspring])

    def select_parents(self, population: Population, rng: np.random.Generator) -> MatingPlan[OffspringParams]:
        return self._next_model.select_parents(population, rng)

    def select_survivors(self, batch: OffspringBatch[OffspringParams], rng: np.random.Generator) -> Survivors:
        # An interrupted generation is discarded, so the stage changes only here.
        self._model = model = self._next_model
        survivors = model.select_survivors(batch, rng)
        if model is self._first_model:
            self._first_population = survivors.population
            self._progress = survivors.progress  # the costs of the two stages are not comparable
        elif self._evidence_factors:
            model.set_evidence_factor(self._evidence_factors.pop(0))
        stall_count = model.count_stalled_generations()
        if self._can_distill and stall_count >= self._params.min_stall_generations:
            self._can_distill = False
            if student := self._build_student(survivors.population, batch.raise_if_stopped, rng):
                self._next_model = student
                student.set_evidence_factor(self._evidence_factors.pop(0))
                return survivors._replace(has_improved=True)
        is_finished = model.retires_stalled_islands and stall_count >= model.params.max_stall_generations
        return survivors._replace(
            progress=self._progress, stop_reason=StopReason.STALLED if is_finished else None
        )

    def _generate_offspring(self, batch: OffspringBatch[OffspringParams], start: int, stop: int) -> None:
        if self._next_model is self._model:
            self._model.improve_parents(batch, start, stop)
        else:
            self._next_model.initialize_lists(batch, start, stop)

    def _build_student(
        self, population: Population, raise_if_stopped: Callable[[], None], rng: np.random.Generator
    ) -> ClassificationIslands | None:
        """Return the second stage, or None if the ensembles do not beat the lists in `population`."""
        params, model = self._params, self._model
        list_losses = _compute_losses(model, _predict_with_lists(model, population))
        if list_losses[_ERROR].mean() < params.min_error_rate:
            return None
        student = self._build_model(params.lists)
        teachers = Teachers(student, params.teachers, raise_if_stopped, rng)
        gains = list_losses - _compute_losses(model, teachers.predict_held_out_rows())
        if gains[_ERROR].mean() <= 0 or not _is_significant(gains[_BRIER_SCORE], params.min_z_score):
            return None
        student.training_sets = [*map(teachers.build_training_set, range(len(student.training_sets)))]
        return student


def _is_significant(differences: Floats, min_z_score: float) -> bool:
    return bool(differences.mean() > min_z_score * differences.std() / math.sqrt(len(differences)))


def _compute_losses(model: ClassificationIslands, probabilities: Floats) -> Floats:
    """Return each labelled row's weighted error and Brier score, from `probabilities` by [class, row]."""
    labels, probabilities = model.labels[model.labels >= 0], probabilities[:, model.labels >= 0]
    residuals = probabilities - (labels == np.arange(len(probabilities))[:, None])
    losses = np.array([probabilities.argmax(axis=0) != labels, (residuals**2).sum(axis=0)])
    return np.asarray(losses * model.training_sets[0].class_weights[labels])


def _predict_with_lists(model: ClassificationIslands, population: Population) -> Floats:
    """Return held-out probabilities by [class, row]: the weighted classes of the rule's training rows."""
    probabilities = np.zeros((len(model.classes), len(model.labels)))
    for is_held_out, first_matches, rule_classes in model.match_fold_lists(population):
        is_training = (model.labels >= 0) & ~is_held_out
        labels, weights = model.labels[is_training], np.ones((len(model.classes), len(rule_classes)))
        np.add.at(weights, (labels, first_matches[is_training]), model.training_sets[0].class_weights[labels])
        probabilities[:, is_held_out] = (weights / weights.sum(axis=0))[:, first_matches[is_held_out]]
    return probabilities
