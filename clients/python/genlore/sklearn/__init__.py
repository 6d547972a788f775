"""scikit-learn estimators. `fit` is a run on an embedded server, and prediction needs no server."""

try:
    import sklearn  # noqa: F401
except ImportError as error:
    raise ImportError(
        "genlore.sklearn requires scikit-learn; install it with: pip install 'genlore[sklearn]'"
    ) from error

from genlore.sklearn._kmeans import MemeticKMeans
from genlore.sklearn._rule_lists import RuleListClassifier, RuleListRegressor

__all__ = ["MemeticKMeans", "RuleListClassifier", "RuleListRegressor"]
