import pickle
import tempfile

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from genlore import Client
from genlore.sklearn import RuleListClassifier, RuleListRegressor
from tests.clients.sklearn.helpers import compute_churn, generate_customers

TRAINING_ROWS, NEW_ROWS = generate_customers(600, 1), generate_customers(300, 2)
NUMBERS = np.arange(90.0).reshape(-1, 1)


def test_classifier_keeps_column_types_and_matches_apply_rules(tmp_path):
    model = RuleListClassifier(random_state=0, kb=tmp_path / "kb.db")
    model.fit(TRAINING_ROWS, compute_churn(TRAINING_ROWS))
    for text in ('joined >= "202', 'plan == "20"', 'spend == ""', 'col("home city") == "Oslo"', "churned =="):
        assert text in model.format_rules()
    assert model.score(NEW_ROWS, compute_churn(NEW_ROWS)) > 0.98
    new_rows = NEW_ROWS.assign(id=range(300)).reset_index(drop=True)
    new_rows.loc[:9, "home city"] = "Graz"
    with Client.local(tmp_path / "kb.db") as client:
        expected = client.apply_rules(model.run_id_, new_rows).to_pandas()
    assert model.predict(new_rows).astype(str).tolist() == expected["prediction"].astype(str).tolist()
    assert [int(model.rules_[index].id) for index in model.apply(new_rows)] == expected["rule_id"].tolist()
    assert model.predict_proba(new_rows).max(axis=1) == pytest.approx(expected["confidence"].to_numpy())


def test_classifier_infers_types_of_pandas_strings_as_client_does():
    frame = pd.DataFrame({"amount": NUMBERS[:, 0].astype(str)})
    model = RuleListClassifier(random_state=0).fit(frame, NUMBERS[:, 0] > 30)
    assert model.predict(pd.DataFrame({"amount": ["2.5", "70.5"]})).tolist() == [False, True]


def test_regressor_matches_apply_rules(tmp_path):
    target = 10 * compute_churn(TRAINING_ROWS) + np.random.default_rng(1).normal(size=600)
    model = RuleListRegressor(random_state=0, kb=tmp_path / "kb.db").fit(TRAINING_ROWS, target)
    new_rows = NEW_ROWS.assign(id=range(300))
    with Client.local(tmp_path / "kb.db") as client:
        expected = [float(row.prediction) for row in client.apply_rules(model.run_id_, new_rows)]
    assert model.predict(new_rows).tolist() == expected
    assert model.measures_["held-out R²"] > 0.8


def test_fit_leaves_no_file_and_pickle_predicts_without_server(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    model = RuleListClassifier(random_state=0).fit(TRAINING_ROWS, compute_churn(TRAINING_ROWS))
    assert list(tmp_path.iterdir()) == [] and model.run_id_ is None
    monkeypatch.delattr(Client, "local")
    restored, expected = pickle.loads(pickle.dumps(model)), model.predict(NEW_ROWS).tolist()
    assert restored.format_rules() == model.format_rules()
    assert [restored.predict(NEW_ROWS[row : row + 1])[0] for row in range(40)] == expected[:40]
    arrow_rows = pa.Table.from_pandas(NEW_ROWS, preserve_index=False)
    assert restored.predict(arrow_rows).tolist() == expected
    assert restored.predict(pl.from_arrow(arrow_rows)).tolist() == expected


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "A", "a "],
        ["", "N/A", 'say "no"'],
        ["1", "1.0", "true"],
        ["007", "x", "2025-01-01"],
        [2**60, 2**60 + 1, -1],
        [3.0, 1.0, 2.0],
        list(range(30)),
    ],
)
def test_classifier_returns_labels_unchanged(labels):
    numbers = np.arange(len(labels)).repeat(30).reshape(-1, 1)
    y = np.repeat(labels, 30)
    model = RuleListClassifier(class_weight={labels[0]: 2}, folds=2, random_state=0).fit(numbers, y)
    assert model.predict(numbers).tolist() == y.tolist()
    assert model.classes_[model.predict_proba(numbers).argmax(axis=1)].tolist() == y.tolist()


def test_classifier_class_weight_predicts_rare_class_with_weighted_probability():
    frame = pd.DataFrame({"region": ["north"] * 500 + ["south"] * 500})
    y = np.array(["fraud"] * 100 + ["honest"] * 895 + ["fraud"] * 5)
    assert set(RuleListClassifier(random_state=0).fit(frame, y).predict(frame)) == {"honest"}
    model = RuleListClassifier(class_weight={"fraud": 12}, random_state=0).fit(frame, y)
    assert model.predict(frame[499:501]).tolist() == ["fraud", "honest"]
    assert model.predict_proba(frame[:1])[0] == pytest.approx([0.75, 0.25], abs=0.02)


@pytest.mark.parametrize("class_weight", ["equal", {"maybe": 2}, {True: -1}, {True: 0, False: 0}])
def test_classifier_invalid_class_weight_raises(class_weight):
    with pytest.raises(ValueError, match="class_weight must be"):
        RuleListClassifier(class_weight=class_weight).fit(NUMBERS, NUMBERS[:, 0] > 30)


def test_grid_search_runs_pipeline_in_worker_processes():
    rows = np.random.default_rng(1).integers(2, size=(200, 3)).astype(float)
    y = rows[:, 0] != rows[:, 1]
    pipeline = make_pipeline(SimpleImputer(), RuleListClassifier(folds=2, random_state=0))
    search = GridSearchCV(pipeline, {"rulelistclassifier__max_conditions": [1, 2]}, cv=2, n_jobs=2)
    assert search.fit(rows, y).best_params_ == {"rulelistclassifier__max_conditions": 2}
    assert search.best_score_ == 1


def test_failed_fit_raises_value_error_and_discards_previous_model():
    model = RuleListClassifier(random_state=0).fit(NUMBERS, NUMBERS[:, 0] > 30)
    with pytest.raises(ValueError, match="max_conditions"):
        model.set_params(max_conditions=0).fit(NUMBERS, NUMBERS[:, 0] > 30)
    with pytest.raises(NotFittedError):
        model.predict(NUMBERS)


def test_classes_may_be_timestamps():
    kinds, y = pd.DataFrame({"kind": ["a", "b"] * 20}), pd.to_datetime(["2025-01-10", "2025-07-10"] * 20)
    assert (RuleListClassifier(folds=2, random_state=0).fit(kinds, y).predict(kinds) == y).all()


def test_prediction_for_a_dash_does_not_depend_on_the_other_rows():
    marks = pd.DataFrame({"mark": ["-", "x"] * 30})
    for y in ([0, 1] * 30, [1, 0] * 30):
        model = RuleListClassifier(folds=2, random_state=0).fit(marks, y)
        assert model.predict(marks[:1]).tolist() == y[:1]
