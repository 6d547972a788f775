"""Calibrating the probability that a list's rule predicts the right class.

A rule's precision on the rows that it was fitted to is optimistic, and most so for a small rule. The
m-estimate (Cestnik, 1990) shrinks it towards the class's frequency, as if the rule had m more rows. The
cross-validation's lists choose m, by their log loss on held-out rows.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from genlore_core.kernels.arrays import Bools, Floats, Ints

_PRIOR_WEIGHTS = 2.0 ** np.arange(-2, 10.5, 0.5)  # the candidates for m
_BIN_COUNT = 10  # of equal width, for the expected calibration error


class ListOutcomes(NamedTuple):
    """One entry for each rule of a list."""

    fired: Ints
    correct: Ints
    class_frequency: Floats
    """The fraction of the training rows that have the rule's class."""
    held_out_fired: Ints
    held_out_correct: Ints

    @classmethod
    def from_matches(cls, first_matches: Ints, rule_classes: Ints, labels: Ints, is_held_out: Bools) -> Self:
        """Count the outcomes, given each row's first matching rule and its class (-1 if it has none)."""
        is_training, is_correct = (labels >= 0) & ~is_held_out, rule_classes[first_matches] == labels
        fired, correct, held_out_fired, held_out_correct = (
            np.bincount(first_matches[rows], minlength=len(rule_classes))
            for rows in (is_training, is_training & is_correct, is_held_out, is_held_out & is_correct)
        )
        class_sizes = np.bincount(labels[is_training], minlength=labels.max() + 1)
        # Laplace's correction keeps a frequency below 1 in a fold that has only one class.
        frequencies = (class_sizes + 1) / (class_sizes + 1).sum()
        return cls(fired, correct, frequencies[rule_classes], held_out_fired, held_out_correct)

    def estimate_probabilities(self, prior_weight: float | Floats) -> Floats:
        return np.asarray((self.correct + prior_weight * self.class_frequency) / (self.fired + prior_weight))

    def compute_log_losses(self) -> Floats:
        """Return the total held-out log loss for each of `_PRIOR_WEIGHTS`."""
        probabilities = self.estimate_probabilities(_PRIOR_WEIGHTS[:, None])
        misses = self.held_out_fired - self.held_out_correct
        return np.asarray(-np.log(probabilities) @ self.held_out_correct - np.log1p(-probabilities) @ misses)


def calibrate_rules(final_list: ListOutcomes, fold_lists: Sequence[ListOutcomes]) -> tuple[Floats, float]:
    """Return the probability of each rule of `final_list`, and the held-out expected calibration error.

    For that error, each fold's probabilities use the m that the other folds choose.
    """
    losses = np.array([outcomes.compute_log_losses() for outcomes in fold_lists])
    total_losses, excess_by_bin = losses.sum(axis=0), np.zeros(_BIN_COUNT)
    for outcomes, fold_losses in zip(fold_lists, losses, strict=True):
        probabilities = outcomes.estimate_probabilities(_PRIOR_WEIGHTS[np.argmin(total_losses - fold_losses)])
        excess = probabilities * outcomes.held_out_fired - outcomes.held_out_correct
        np.add.at(excess_by_bin, (probabilities * _BIN_COUNT).astype(np.int64), excess)
    error = np.abs(excess_by_bin).sum() / sum(outcomes.held_out_fired.sum() for outcomes in fold_lists)
    return final_list.estimate_probabilities(_PRIOR_WEIGHTS[np.argmin(total_losses)]), float(error)
