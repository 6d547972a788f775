"""The ensembles that label synthetic training rows for a list: its teachers, in distillation."""

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from genlore_core.kernels import bitsets
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.memory import reserve_memory
from genlore_core.rules.index.bitmap_index import ATTRIBUTE, ORDERED, BitmapIndex
from genlore_core.rules.rule_list.boosting import BoostingParams, Ensemble, fit_ensemble
from genlore_core.rules.rule_list.classification import ClassificationIslands, TrainingSet, pack_class_rows
from genlore_core.rules.rule_list.synthetic_rows import decode_levels, encode_levels, generate_rows
from genlore_core.rules.significance import get_log_factorials

_PEAK_BYTES_PER_CELL = 16  # of a generated row


@dataclass(frozen=True)
class TeacherParams:
    evidence_factor: float = 300.0
    """The synthetic rows count as this many rows, times the fourth root of the effective sample size.
    On 1,000 rows, a condition must then correct about 0.2% of them."""
    min_synthetic_rows: int = 4096
    max_synthetic_rows: int = 16_384
    """Between these limits, there are two for each row of the table."""
    oversampling: int = 3
    """The rows that are generated for each one that is kept."""
    boosting: BoostingParams = field(default_factory=BoostingParams)


def drop_tautologies(index: BitmapIndex) -> BitmapIndex:
    """Leave out the features that the class is derived from, which an ensemble must not see."""
    attributes, features = index.features[:, ATTRIBUTE], index.antecedent_features
    is_tautology = index.tautologies[attributes[index.consequent_features[0]], attributes[features]]
    return index._replace(antecedent_features=features[~is_tautology])


class Teachers:
    """An ensemble for each island of `student`, fitted to that island's rows."""

    def __init__(
        self,
        student: ClassificationIslands,
        params: TeacherParams,
        raise_if_stopped: Callable[[], None],
        rng: np.random.Generator,
    ) -> None:
        self._student, self._params, self._raise_if_stopped, self._rng = (
            student,
            params,
            raise_if_stopped,
            rng,
        )
        self._index, self._sample = (
            drop_tautologies(student.indexed_table.index),
            student.indexed_table.sample,
        )
        self._row_count = min(
            max(2 * len(self._sample), params.min_synthetic_rows), params.max_synthetic_rows
        )
        cell_count = params.oversampling * self._row_count * len(self._index.antecedent_features)
        reserve_memory(_PEAK_BYTES_PER_CELL * cell_count, "the classifier's synthetic rows")
        self._levels = decode_levels(self._index, len(self._sample))
        self._ensembles: dict[int, Ensemble] = {}

    def predict_held_out_rows(self) -> Floats:
        """Return the probabilities by [class, row], each from the ensemble that held the row out."""
        student = self._student
        probabilities = np.zeros((len(student.classes), len(student.labels)))
        for fold in range(student.fold_count):
            is_held_out = student.row_folds[self._sample] == fold
            levels = self._levels.compress(is_held_out, axis=1)
            probabilities[:, self._sample[is_held_out]] = self._get_ensemble(fold + 1).predict_probabilities(
                levels
            )
        return probabilities

    def build_training_set(self, island: int) -> TrainingSet:
        """Return synthetic rows with the ensemble's classes, sampled by the expected cost of an error."""
        params, row_count, real_set = self._params, self._row_count, self._student.training_sets[island]
        ensemble = self._get_ensemble(island)
        levels = generate_rows(
            self._index, self._select_rows(island)[0], params.oversampling * row_count, self._rng
        )
        self._raise_if_stopped()
        probabilities = ensemble.predict_probabilities(levels)
        second, first = np.sort(probabilities, axis=0)[-2:]
        costs = (first - second) / (probabilities / real_set.class_weights[:, None]).sum(axis=0)
        quantiles = (np.arange(row_count) + 0.5) / row_count
        rows = np.searchsorted(costs.cumsum(), quantiles * costs.sum())
        effective_size = real_set.evidence_per_row * bitsets.count_bits(real_set.class_rows[-1])
        evidence = params.evidence_factor * effective_size**0.25
        return real_set._replace(
            bitmap_index=self._index._replace(
                bits=encode_levels(self._index, levels.take(rows, axis=1)),
                log_factorials=get_log_factorials(row_count + 1),
            ),
            class_rows=pack_class_rows(probabilities.argmax(axis=0)[rows], len(probabilities)),
            class_weights=np.ones(len(probabilities)),
            evidence_per_row=float(costs.mean() * evidence / row_count),
        )

    def _select_rows(self, island: int) -> tuple[Ints, Ints]:
        """Return the levels and the labels of the island's training rows."""
        is_training = bitsets.unpack_bits(
            self._student.training_sets[island].class_rows[-1], len(self._sample)
        )
        return self._levels.compress(is_training, axis=1), self._student.labels[self._sample[is_training]]

    def _get_ensemble(self, island: int) -> Ensemble:
        self._raise_if_stopped()
        if island not in self._ensembles:
            (levels, labels), real_set = self._select_rows(island), self._student.training_sets[island]
            weighted_labels = np.diag(real_set.class_weights * real_set.evidence_per_row).take(labels, axis=1)
            is_ordered = self._index.features[self._index.antecedent_features, ORDERED]
            self._ensembles[island] = fit_ensemble(
                levels, is_ordered, weighted_labels, self._params.boosting, self._rng
            )
        return self._ensembles[island]
