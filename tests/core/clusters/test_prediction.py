import numpy as np
import pytest

from genlore import GenloreError, InvalidInput
from tests.core.clusters.helpers import SHORT_SEARCH, build_columns, generate_blobs


def build_spec(count=4, table=None, let=None, **encoding):
    encoding = {"type": "clusters", "count": count} | encoding
    return {
        "name": "assigning",
        "data": {"rows": table or {}},
        "let": let or {},
        "encoding": encoding,
        "search": SHORT_SEARCH,
    }


def test_assign_new_rows_uses_nearest_scaled_centroid(client):
    points, new = generate_blobs(0, 300, 3, 8) * [1, 100, 0.01], generate_blobs(1, 90, 3, 30) * [1, 100, 0.01]
    run = client.optimize(build_spec(19), data={"rows": build_columns(points)})
    centroids = np.array([[figure.value for figure in group.figures] for group in run.grouping.groups])
    distances = np.linalg.norm((new[:, None] - centroids) / points.std(0), axis=2)
    assignment = client.assign(run, dict(reversed(build_columns(new).items())))
    assert assignment.groups == [f"Cluster {label + 1}" for label in distances.argmin(1)]
    assert assignment.distances == pytest.approx(distances.min(1))


def test_assign_new_rows_applies_run_table_options(client):
    old = {"who": list("abcd"), "Spend": [1, 2, 900, 1000], "Zone": [1, 1, 2, 2], "unused": list("wxyz")}
    reads = {"spend": "Spend", "zone": {"from": "Zone", "as": "category"}, "other": "unused"}
    table = {"id": "who", "read": reads, "where": "spend < 5000"}
    run = client.optimize(
        build_spec(2, table, {"scaled": "log(spend)"}, features=["scaled", "zone"]), data={"rows": old}
    )
    assignment = client.assign(run, {"who": ["007", "e"], "Spend": [3, 9000], "Zone": [1, 3]})
    assert (assignment.ids, assignment.groups) == (["007", "e"], ["Cluster 1", "Cluster 2"])
    assert assignment.notes == ['No clustered row had 3 in "zone"; it matches no cluster there.']


def test_assign_file_with_different_header_is_accepted(client, tmp_path):
    (tmp_path / "old.csv").write_text("1,1\n2,1\n8,9\n")
    (tmp_path / "new.csv").write_text("y,x\n9,9\n")
    run = client.optimize(build_spec(2, {"header": ["x", "y"]}), data={"rows": tmp_path / "old.csv"})
    assert client.assign(run, tmp_path / "new.csv").groups == ["Cluster 2"]
    assert client.assign(run, tmp_path / "old.csv").groups == ["Cluster 1", "Cluster 1", "Cluster 2"]


def test_assign_invalid_rows_or_run_raises(client):
    run = client.optimize(build_spec(2), data={"rows": {"x": [1, 2, 9], "y": [1, 2, 3]}})
    for rows, message in [
        ({"x": [1]}, 'no column "y" in the new table'),
        ({"x": ["high"], "y": [1]}, '"x" holds text'),
    ]:
        with pytest.raises(InvalidInput, match=message):
            client.assign(run, rows)
    teams = client.import_grouping({"id": ["a", "b"], "group": ["x", "y"]}, "teams")
    with pytest.raises(GenloreError, match="only to clusters"):
        client.assign(teams, {"x": [1]})


def test_assign_estimates_empty_cells_and_gives_an_empty_row_no_cluster(client, tmp_path):
    run = client.optimize(build_spec(2), data={"rows": {"x": [1, 2] * 8 + [9] * 6, "y": [1] * 16 + [7] * 6}})
    rows = {"id": ["a", "b", "c"], "x": [8, None, None], "y": [None, 2, None]}
    assert client.assign(run, rows).groups == ["Cluster 2", "Cluster 1", ""]
    client.assign(run, rows, out=tmp_path / "assigned.csv")
    assert (tmp_path / "assigned.csv").read_text().splitlines()[-1] == "c,,"


def test_assign_on_remote_server_returns_clusters(remote):
    run = remote.optimize(build_spec(2), data={"rows": {"x": [1, 2, 3, 11, 12]}})
    assert remote.assign(run.id, {"x": [20, 0]}).groups == ["Cluster 2", "Cluster 1"]
