"""The folds of a stratified cross-validation."""

import numpy as np

from genlore_core.kernels.arrays import Ints


def assign_folds(strata: Ints, fold_count: int) -> Ints:
    """Return each row's fold, or -1 where `strata` is negative.

    Each stratum's rows are shuffled and spread evenly over the folds. The shuffle does not depend on the
    run's seed, so that runs on one table are compared on the same folds.
    """
    rows = np.random.default_rng(0).permutation(np.flatnonzero(strata >= 0))
    folds = np.full(len(strata), -1)
    folds[rows[np.argsort(strata[rows], kind="stable")]] = np.arange(len(rows)) % fold_count
    return folds
