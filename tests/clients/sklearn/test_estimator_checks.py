"""scikit-learn's own checks of an estimator, and the package's behaviour without scikit-learn."""

import subprocess
import sys

import pytest
from sklearn.utils import estimator_checks

from genlore.sklearn import MemeticKMeans, RuleListClassifier, RuleListRegressor

ESTIMATORS = [RuleListClassifier(folds=2), RuleListRegressor(folds=2), MemeticKMeans(3)]


@estimator_checks.parametrize_with_checks(ESTIMATORS)
def test_estimator_passes_check(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # otherwise one check is skipped
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_estimator_validates_feature_names(estimator):
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_import_without_scikit_learn_names_extra():
    script = "import sys; sys.modules['sklearn'] = None; import genlore.sklearn"
    error = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr
    assert "ImportError" in error and "pip install 'genlore[sklearn]'" in error
