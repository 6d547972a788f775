"""Every method that takes a table gives the same result on both sides of the upload threshold."""

import inspect

import numpy as np
import pandas as pd
import pytest

from genlore import Client, GenloreError, InvalidInput, _experiments, _uploads
from genlore._tables import load_content

ROWS = pd.DataFrame({"x": np.arange(48.0) % 24}, [f"p{n}" for n in range(48)])
ROWS["y"] = np.where(ROWS["x"] < 12, "a", "b")
ROWS["group"] = [f"g{n // 4}" for n in range(48)]
SEARCH = {"name": "c", "data": {"t": {}}, "search": {"seed": 1, "stop": {"generations": 1}}}
GROUPS = SEARCH | {"encoding": {"type": "groups", "size": 4}, "fitness": [{"balance": "x"}]}
RULES = SEARCH | {"encoding": {"type": "rules", "then": "y", "using": "x", "keep": "all"}}
CLUSTERS = SEARCH | {"encoding": {"type": "clusters", "count": 2, "features": "x"}}
STORED = {"t": ROWS.head(24)}


def write_predictions(client, table):
    client.write_predictions(client.mine_rules(RULES, data=STORED), table, "out.csv")
    return pd.read_csv("out.csv")[["id", "prediction"]].to_dict("list")


def add_rules(client, table):
    return [rule.covered for rule in client.add_rules('if x < 5 then y == "a"', "c", data=table).rules]


def export_predictions(client, table):
    response = client.export_predictions(client.mine_rules(RULES, data=STORED), table)
    return [line.split(b",")[:2] for line in response.file.data.splitlines()]


def describe_groups(client, table):
    run = client.optimize(CLUSTERS, data={"t": ROWS})
    return {
        name: [rule.if_text for rule in rules]
        for name, rules in client.describe(run, table=table).rules.items()
    }


def score_grouping(client, table):
    run = client.optimize(GROUPS, data={"t": ROWS})
    return client.score(run, table).groups, client.score(None, table, spec=GROUPS, data={"t": table}).score


def run_experiment(client, table):
    run = client.run_experiment({"specs": [{"name": "g", "spec": GROUPS}]}, data={"t": table}, seeds=1)
    return run.state


CALLS = {
    "add_rules": add_rules,
    "apply_rules": lambda client, table: [
        row[:2] for row in client.apply_rules(client.mine_rules(RULES, data=STORED), table)
    ],
    "assign": lambda client, table: client.assign(client.optimize(CLUSTERS, data=STORED), table).distances,
    "check": lambda client, table: dict(client.check(GROUPS, data={"t": table}).rows),
    "describe": describe_groups,
    "export_predictions": export_predictions,
    "import_grouping": lambda client, table: client.import_grouping(table, "c").groups,
    "mine_rules": lambda client, table: list(map(str, client.mine_rules(RULES, data={"t": table}).rules)),
    "optimize": lambda client, table: client.optimize(GROUPS, data={"t": table}).groups,
    "preview_tables": lambda client, table: str(client.preview_tables(GROUPS, data={"t": table})),
    "recheck_rules": lambda client, table: [
        rule.covered for rule in client.recheck_rules(client.mine_rules(RULES, data=STORED), table).rules
    ],
    "reoptimize": lambda client, table: (
        client.reoptimize(client.optimize(GROUPS, data={"t": ROWS}), data={"t": table}, seed=1).groups
    ),
    "repair": lambda client, table: (
        client.repair(client.optimize(GROUPS, data=STORED), data={"t": table}, seed=1).groups
    ),
    "run_experiment": run_experiment,
    "score": score_grouping,
    "start": lambda client, table: client.wait(client.start(GROUPS, data={"t": table})).groups,
    "upload": lambda client, table: client.optimize(GROUPS, data={"t": client.upload(table, "c")}).groups,
    "write_predictions": write_predictions,
}


def test_every_method_that_takes_a_table_is_covered():
    def has_table_parameter(method):
        parameters = inspect.getsource(method).split(") ->")[0]
        return "TableLike" in parameters or "RunOptions" in parameters

    methods = inspect.getmembers(Client, inspect.isfunction)
    assert {name for name, method in methods if name[0] != "_" and has_table_parameter(method)} == set(CALLS)


@pytest.mark.parametrize("is_file", [False, True])
@pytest.mark.parametrize("method", CALLS)
def test_result_is_the_same_under_and_over_the_threshold(client, method, is_file, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = ROWS.copy()
    if is_file:
        ROWS.to_csv(table := "rows.csv", index_label="id")
    byte_count, uploaded_sizes, results = load_content(table).byte_count, [], []
    upload_content = client._upload_content

    def record_upload(content, header):
        uploaded_sizes.append(content.byte_count)
        return upload_content(content, header)

    monkeypatch.setattr(client, "_upload_content", record_upload)
    for threshold in (byte_count, byte_count - 1):
        monkeypatch.setattr(_uploads, "MAX_INLINE_BYTES", threshold)
        monkeypatch.setattr(_experiments, "_MAX_INLINE_BYTES", threshold)
        uploaded_sizes.clear()
        results.append(CALLS[method](client, table))
        for collection in {run.collection for run in client.list_runs()}:
            client.delete_collection(collection)
    assert byte_count in uploaded_sizes
    assert results[0] and results[0] == results[1]


@pytest.mark.soak
@pytest.mark.parametrize("extra_bytes", [-100, 100])
def test_real_threshold_fits_the_server_s_message_limit(remote, extra_bytes):
    frame = pd.DataFrame(np.zeros(((_uploads.MAX_INLINE_BYTES + extra_bytes) // 80, 10))).rename(
        columns={0: "x"}
    )
    run = remote.mine_rules(RULES | {"name": "threshold"}, data=STORED)
    assert len(remote.apply_rules(run, frame)) == len(frame)


def test_frame_over_one_megabyte_is_applied(client):
    table = {name: list(np.linspace(0, 23, 15_000)) for name in "xabcdefghi"}
    assert len(client.apply_rules(client.mine_rules(RULES, data=STORED), table)) == 15_000


def test_collection_name_selects_its_rules(client, tmp_path):
    run = client.mine_rules(RULES, data=STORED)
    assert {rule.id for rule in client.list_rules("c")} == {rule.id for rule in run.rules}
    assert client.apply_rules("c", ROWS)[0].prediction == "a"
    assert client.write_predictions("c", ROWS, tmp_path / "out.csv").rows == len(ROWS)
    assert client.recheck_rules("c", ROWS).rule_count == run.rule_count
    with pytest.raises(GenloreError, match="other"):
        client.apply_rules("other", ROWS)
    with pytest.raises(InvalidInput, match="one collection"):
        client.apply_rules("c", ROWS, collection="other")
