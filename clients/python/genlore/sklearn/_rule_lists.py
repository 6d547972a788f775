"""The estimators whose model is an ordered list of rules."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, check_consistent_length, check_is_fitted, column_or_1d

from genlore.errors import InvalidInput
from genlore.rules import RulesRun
from genlore.sklearn._base import GenloreEstimator, KnowledgeBasePath
from genlore.sklearn._tables import (
    append_row_ids,
    choose_column_name,
    parse_reference,
    parse_rows,
    translate_input_errors,
)
from genlore_core.kernels.arrays import Ints
from genlore_core.results.conditions import Condition
from genlore_core.results.rules import Rules
from genlore_core.rules.class_labels import normalize_label
from genlore_core.rules.language.columns import parse_definitions
from genlore_core.rules.language.matcher import Matcher
from genlore_core.rules.language.parser import parse_rule
from genlore_core.spec.rules import MAX_CLASS_WEIGHT

_TIE_MARGIN = 1e-6  # by which the predicted class's probability exceeds any other


class _RuleListEstimator(GenloreEstimator):
    max_conditions: int
    folds: int

    def apply(self, X: Any) -> Ints:
        """Return, for each row of `X`, the index in `rules_` of the rule that decides it."""
        return self._find_first_matches(self._convert_features(X, reset=False))

    def format_rules(self) -> str:
        """Return the list as text, one rule a line. The first rule that matches a row decides it."""
        check_is_fitted(self)
        return "\n".join(map(str, self.rules_))

    def _find_first_matches(self, features: Any) -> Ints:
        with translate_input_errors():
            table = parse_rows(append_row_ids(features), self._parsed_rules, self._reference)
            return Matcher(table).find_first_matches(self._parsed_rules)

    def _validate_target(self, features: Any, y: Any, dtype: Any) -> tuple[str, NDArray[Any]]:
        """Return an unused column name for `y`, and its values."""
        if y is None:
            raise InvalidInput(f"{type(self).__name__} requires y to be passed, but the target y is None")
        values = column_or_1d(check_array(y, ensure_2d=False, dtype=dtype, input_name="y"), warn=True)
        check_consistent_length(range(features.num_rows), values)
        name = getattr(y, "name", None)
        return choose_column_name(features, name if str(name).isidentifier() and name else "y"), values

    def _mine_rules(self, rows: Any, **options: Any) -> RulesRun:
        encoding = {
            "type": "rules",
            "keep": "classifier",
            "max_conditions": self.max_conditions,
            "folds": self.folds,
        }
        with self._open_client() as client:
            run = client.mine_rules(**self._build_run_arguments(rows, encoding | options))
        self.rules_, definitions = run.rules, parse_definitions({})
        self._parsed_rules = Rules.from_rules(parse_rule(str(rule), definitions)[0] for rule in run.rules)
        self._reference = parse_reference(rows, self._parsed_rules)
        return run


class RuleListClassifier(ClassifierMixin, _RuleListEstimator):  # type: ignore[misc]
    """An ordered list of rules that predicts a class: a run with `keep: classifier`.

    Args:
        max_conditions: The maximum number of conditions in one rule.
        class_weight: The cost of an error on each class: "balanced", or a weight by label.
        folds: The folds of the cross-validation that calibrates the probabilities.
        random_state: Determines the run's seed.
        n_jobs: The number of search threads. It does not change the result.
        kb: The knowledge base in which to store the run. By default it is not stored.
        collection: The run's collection in `kb`.

    Attributes:
        classes_: The sorted labels.
        rules_: The rules, in order. The last is the default.
        measures_: The run's statistics by name, such as "held-out accuracy".
        notes_: The run's notes, such as which columns were left out.
        run_id_: The run's id in `kb`, or None.
    """

    def __init__(
        self,
        *,
        max_conditions: int = 3,
        class_weight: str | Mapping[Any, float] | None = None,
        folds: int = 5,
        random_state: Any = None,
        n_jobs: int | None = None,
        kb: KnowledgeBasePath = None,
        collection: str = "rule-list-classifier",
    ) -> None:
        self.max_conditions = max_conditions
        self.class_weight = class_weight
        self.folds = folds
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.kb = kb
        self.collection = collection

    def fit(self, X: Any, y: Any) -> Self:
        """Mine the list from a frame or an array, which may have text, dates and missing values."""
        features = self._convert_features(X, reset=True)
        name, values = self._validate_target(features, y, dtype=None)
        check_classification_targets(values)
        self.classes_, labels = np.unique(values, return_inverse=True)
        if len(self.classes_) < 2:
            raise InvalidInput(f"y must have at least 2 classes, got 1 class: {self.classes_[0]}")
        texts, weights = _format_classes(self.classes_), self._compute_class_weights(labels)
        run = self._mine_rules(
            features.append_column(name, pa.DictionaryArray.from_arrays(labels, texts)),
            then=name,
            class_weight=dict(zip(texts, weights.tolist(), strict=True)) if self.class_weight else None,
        )
        conclusions = [Condition.from_values(name, [text]).text for text in texts]
        self._rule_classes = np.array([conclusions.index(rule.then_text) for rule in self.rules_])
        self._probabilities = self._estimate_probabilities(features, labels, weights)
        self._record_run(run)
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class that the first matching rule concludes, for each row of `X`."""
        rule_indices = self.apply(X)
        return np.asarray(self.classes_[self._rule_classes[rule_indices]])

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """Return the probability of each of `classes_`, weighted by `class_weight`, for each row of `X`."""
        rule_indices = self.apply(X)
        return self._probabilities[rule_indices]

    def _compute_class_weights(self, labels: NDArray[np.int64]) -> NDArray[np.float64]:
        """Return each class's weight, within a spec's limits.

        scikit-learn's `compute_class_weight` would read a label such as "007" as a number.
        """
        option, classes = self.class_weight or {}, self.classes_.tolist()
        if option == "balanced":
            weights = 1 / np.bincount(labels)
        elif isinstance(option, Mapping) and (option.keys() <= set(classes) or option.keys() >= set(classes)):
            weights = np.array([option.get(label, 1) for label in classes], np.float64)
        else:
            raise InvalidInput(
                f'class_weight must be "balanced" or a dict with keys in {classes}, got {option}'
            )
        if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.any()):
            raise InvalidInput(f"class_weight must be finite, not negative and not all zero, got {option}")
        return np.asarray(np.maximum(weights / weights.max(), 1 / MAX_CLASS_WEIGHT))

    def _estimate_probabilities(
        self, features: Any, labels: NDArray[np.int64], weights: NDArray[np.float64]
    ) -> NDArray[np.float64]:
        """Return the probabilities by rule and class.

        A rule's own class has its calibrated probability. The others share the rest in proportion to the
        training rows that the rule decides, plus one row that is divided by the classes' frequencies.
        """
        counts = np.tile(np.bincount(labels) / len(labels), (len(self.rules_), 1))
        np.add.at(counts, (self._find_first_matches(features), labels), 1)
        is_predicted = self._rule_classes[:, None] == np.arange(len(weights))
        counts[is_predicted] = 0
        calibrated = np.array([[rule.probability] for rule in self.rules_])
        others = weights * (1 - calibrated) * counts / counts.sum(axis=1, keepdims=True)
        # scikit-learn requires that `predict` gives the most probable class.
        lower_bound = others.max(axis=1, keepdims=True) * (1 + _TIE_MARGIN)
        weighted = np.where(is_predicted, np.maximum(weights * calibrated, lower_bound), others)
        return np.asarray(weighted / weighted.sum(axis=1, keepdims=True))


def _format_classes(classes: NDArray[Any]) -> list[str]:
    """Return each class's text in the rules. They are numbered if a table would merge or change any."""
    texts = [str(label) for label in classes]
    column = parse_rows(pa.table({"y": pa.array(texts).dictionary_encode()})).get_raw_column("y")
    is_unchanged = sorted(column.labels) == sorted(texts) and not column.has_dates
    if is_unchanged and len(set(map(normalize_label, texts))) == len(texts):
        return texts
    return [f"class {index}: {text!r}" for index, text in enumerate(texts)]


class RuleListRegressor(RegressorMixin, _RuleListEstimator):  # type: ignore[misc]
    """An ordered list of rules that predicts a number: a run with `target` and `keep: classifier`.

    The parameters and attributes are those of `RuleListClassifier`, without `class_weight` and `classes_`.
    """

    def __init__(
        self,
        *,
        max_conditions: int = 3,
        folds: int = 5,
        random_state: Any = None,
        n_jobs: int | None = None,
        kb: KnowledgeBasePath = None,
        collection: str = "rule-list-regressor",
    ) -> None:
        self.max_conditions = max_conditions
        self.folds = folds
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.kb = kb
        self.collection = collection

    def fit(self, X: Any, y: Any) -> Self:
        """Mine the list from a frame or an array, which may have text, dates and missing values."""
        features = self._convert_features(X, reset=True)
        name, values = self._validate_target(features, y, dtype=np.float64)
        if len(values) < 2:
            raise InvalidInput("X must have at least 2 samples, got 1 sample")
        self._record_run(self._mine_rules(features.append_column(name, [values]), target=name))
        return self

    def predict(self, X: Any) -> NDArray[np.float64]:
        """Return the number that the first matching rule concludes, for each row of `X`."""
        rule_indices, rules = self.apply(X), self._parsed_rules
        return np.array([rules.vocabulary[index].low for index in rules.consequents])[rule_indices]
