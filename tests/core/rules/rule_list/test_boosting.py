import numpy as np
import pytest

from genlore_core.rules.rule_list.boosting import BoostingParams, fit_ensemble


def test_ensemble_converges_to_weighted_class_frequencies():
    rng = np.random.default_rng(1)
    levels = rng.integers(-1, 2, size=(2, 3000)).astype(np.int16)
    labels = (levels[0] * levels[1] + (rng.random(3000) < 0.4) * rng.integers(3, size=3000)) % 3
    weighted_labels = np.diag([1.0, 2.0, 0.5]).take(labels, axis=1)
    ensemble = fit_ensemble(levels, np.array([1, 0]), weighted_labels, BoostingParams(tree_count=600), rng)
    probabilities = ensemble.predict_probabilities(levels)
    for row in np.unique(levels, axis=1, return_index=True)[1]:
        totals = weighted_labels[:, (levels == levels[:, [row]]).all(axis=0)].sum(axis=1)
        assert probabilities[:, row] == pytest.approx(totals / totals.sum(), abs=0.02)
