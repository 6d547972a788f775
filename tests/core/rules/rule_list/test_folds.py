import numpy as np

from genlore_core.rules.rule_list.folds import assign_folds


def test_assign_folds_spreads_each_stratum_evenly_and_skips_unlabelled_rows():
    strata = np.random.default_rng(1).choice([-1, 0, 1, 2], 503, p=[0.1, 0.6, 0.28, 0.02])
    folds = assign_folds(strata, 5)
    assert ((folds == -1) == (strata == -1)).all()
    for is_selected in (strata >= 0, *(strata == stratum for stratum in range(3))):
        assert np.ptp(np.bincount(folds[is_selected], minlength=5)) <= 1


def test_assign_folds_is_independent_of_periodic_row_order():
    folds = assign_folds(np.zeros(500, np.int64), 5)
    assert all(len(set(folds[offset::5])) == 5 for offset in range(5))
