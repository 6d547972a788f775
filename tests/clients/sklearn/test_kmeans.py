import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs

from genlore import Client
from genlore.sklearn import MemeticKMeans
from tests.clients.sklearn.helpers import generate_customers


def test_kmeans_attributes_match_direct_computation():
    rows = make_blobs(600, centers=12, random_state=1)[0]
    model = MemeticKMeans(12, random_state=0).fit(rows)
    centers = np.array([rows[model.labels_ == label].mean(axis=0) for label in range(12)])
    distances = np.linalg.norm(rows[:, None] - centers, axis=2)
    assert model.cluster_centers_ == pytest.approx(centers)
    assert model.transform(rows) == pytest.approx(distances)
    assert model.predict(rows).tolist() == model.labels_.tolist()
    assert model.inertia_ == pytest.approx((distances.min(axis=1) ** 2).sum())
    assert model.score(rows) == pytest.approx(-model.inertia_)
    assert model.inertia_ <= KMeans(12, n_init=10, random_state=0).fit(rows).inertia_ * (1 + 1e-9)


def test_kmeans_leaves_out_a_column_with_no_values():
    rows = pd.DataFrame({"empty": np.nan, "x": [0, 1, 2, 10, 11]})
    model = MemeticKMeans(2, random_state=0).fit(rows)
    assert list(model.dimension_names_) == ["x"]
    assert model.predict(rows.assign(empty=5)).tolist() == [0, 0, 0, 1, 1]


def test_kmeans_with_categories_and_missing_values_matches_assign(tmp_path):
    columns = ["plan", "home city", "spend"]
    model = MemeticKMeans(4, scale="standard", random_state=0, kb=tmp_path / "kb.db")
    model = pickle.loads(pickle.dumps(model.fit(generate_customers(200, 1)[columns])))
    new_rows = generate_customers(100, 2)[columns].reset_index(drop=True)
    new_rows.loc[0, "home city"] = "Graz"
    with Client.local(tmp_path / "kb.db") as client:
        expected = client.assign(model.run_id_, new_rows)
    assert [f"Cluster {label + 1}" for label in model.predict(new_rows)] == expected.groups
    assert model.transform(new_rows).min(axis=1) == pytest.approx(expected.distances)
    new_rows.loc[0] = None
    assert model.predict(new_rows[:1]).tolist() == [-1]


def test_kmeans_treats_dates_and_booleans_as_numbers():
    days = [*pd.date_range("1970-01-01", periods=201), *pd.date_range("1980-01-01", periods=100)]
    model = MemeticKMeans((2, 3), random_state=0).fit(pd.DataFrame({"day": days, "id": True}))
    assert model.dimension_names_ == ["day", "id"]
    assert model.cluster_centers_ == pytest.approx(np.array([[100, 1], [3701.5, 1]]))


def test_kmeans_size_limits_clusters():
    rows = make_blobs([50, 10], random_state=1)[0]
    assert np.bincount(MemeticKMeans(2, size=30, random_state=0).fit_predict(rows)).tolist() == [30, 30]


def test_kmeans_pickle_size_is_independent_of_row_count():
    rows = make_blobs(10_000, n_features=10, random_state=1)[0]
    assert len(pickle.dumps(MemeticKMeans(3, random_state=0).fit(rows))) < rows.nbytes / 4


def test_distances_do_not_depend_on_the_other_rows():
    rows = pd.DataFrame({"mark": ["x", "-"] * 10, "price": np.arange(20)})
    model = MemeticKMeans(2, random_state=0).fit(rows)
    batch = pd.DataFrame({"mark": ["-", "x", "y", "N/A"], "price": ["NA", "$3", "-", "12"]})
    expected = np.vstack([model.transform(batch[row : row + 1]) for row in range(len(batch))])
    assert model.transform(batch) == pytest.approx(expected)
