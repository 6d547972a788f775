"""Tracing results, and replaying them from the knowledge base alone."""

import csv
import json
import shutil

import pytest

from genlore import Client
from genlore_api.v1.provenance_pb2 import ReplayResponse
from tests.helpers.service import (
    build_slow_spec,
    build_student_rows,
    build_teams_spec,
    capture_error,
    query_database,
    wait_for_incumbent,
)


def get_outcome(response):
    return ReplayResponse.Outcome.Name(response.outcome)


def build_course_spec(collection):
    return build_teams_spec(collection, 24, fitness=[{"balance": "gpa"}, {"no_repeats": "published"}])


def test_provenance_of_repair_has_parent_history_spec_and_data(remote, server, genlore, name):
    first = remote.publish(remote.optimize(build_course_spec(name)))
    second = remote.optimize(build_course_spec(name))
    repaired = remote.repair(second, data={"students": build_student_rows(23)})
    nodes = {node.id: node for node in remote.provenance(repaired).nodes}
    subject = next(iter(nodes.values()))
    sources = {source.role: nodes[source.node] for source in subject.sources}
    assert (subject.id, subject.facts["seed"]) == (f"run/{repaired.id}", str(repaired.seed))
    assert (sources["parent"].id, sources["history"].id) == (f"run/{second.id}", f"run/{first.id}")
    assert (sources["data"].facts["rows"], sources["spec"].kind) == ("23", "spec")
    assert sorted(node.kind for node in nodes.values()) == ["dataset"] * 2 + ["run"] * 3 + ["spec"]

    tree = genlore("provenance", repaired.id, "--server", server.address, "--out", "prov.json").out
    assert f"├── parent: run {second.id}  " in tree
    assert f"└── history: run {first.id}, as above" in tree

    document = genlore("provenance", repaired.id, "--server", server.address, "--json").json
    declared = {id for section in ("entity", "activity", "agent") for id in document[section]}
    for relation in ("used", "wasGeneratedBy", "wasAssociatedWith", "wasDerivedFrom"):
        endpoints = {
            id for link in document[relation].values() for end, id in link.items() if end != "prov:role"
        }
        assert endpoints <= declared
    derived = {tuple(link.values()) for link in document["wasDerivedFrom"].values()}
    assert (f"genlore:result/{repaired.id}", f"genlore:result/{second.id}") in derived
    assert {"prov:startTime", "prov:endTime"} <= document["activity"][f"genlore:run/{first.id}"].keys()


def test_replay_of_timed_run_ignores_deleted_files_and_later_history(genlore, tmp_path, kb):
    (directory := tmp_path / "files").mkdir()
    with (directory / "class.csv").open("w") as file:
        writer = csv.DictWriter(file, build_student_rows()[0])
        writer.writeheader()
        writer.writerows(build_student_rows(60))
    spec = build_slow_spec("course") | {"data": {"students": "class.csv"}}
    spec["fitness"].append({"no_repeats": "published"})
    (directory / "spec.yaml").write_text(json.dumps(spec))
    for number in (1, 2, 3):
        run = genlore(
            "run", "files/spec.yaml", "--seconds", 0.15, "--threads", 1, "--out", f"{number}.csv", "--json"
        )
        assert run.json["stop_reason"] == "seconds"
        genlore("publish", number)
    shutil.rmtree(directory)
    replayed = genlore("replay", 2, "--threads", 3, "--out", "again.csv", "--json")
    assert (replayed.status, replayed.json["run"], replayed.json["replay"]["outcome"]) == (
        0,
        "2",
        "reproduced",
    )
    assert (tmp_path / "again.csv").read_bytes() == (tmp_path / "2.csv").read_bytes()
    assert query_database(kb, "SELECT count(*) FROM runs") == [(3,)]


KINDS = {
    "groups": {},
    "clusters": {"encoding": {"type": "clusters", "features": ["gpa", "hours"], "count": 3}, "fitness": []},
    "rules": {"encoding": {"type": "rules", "then": "side"}, "fitness": []},
    "vectors": {
        "encoding": {"type": "real", "bounds": [0, 4]},
        "fitness": [{"minimize": "sum(abs(x - gpa))"}],
    },
}


@pytest.mark.parametrize("kind", KINDS)
def test_replay_reproduces_each_kind_or_verifies_it_for_another_engine(remote, server, name, kind):
    rows = [row | {"side": "ab"[row["gpa"] > 2]} for row in build_student_rows(60)]
    run = remote.optimize(
        build_teams_spec(name, stop={"generations": 3}, **KINDS[kind]), data={"students": rows}
    )
    assert get_outcome(remote.replay(run, threads=3)) == "REPRODUCED"
    query_database(server.kb, "UPDATE runs SET engine_version = '0.0.1+old' WHERE id = ?", run.id)
    verified = remote.replay(run)
    assert (get_outcome(verified), "another engine version (0.0.1+old" in verified.explanation) == (
        "VERIFIED",
        True,
    )
    query_database(server.kb, "UPDATE runs SET score = score + 0.01 WHERE id = ?", run.id)
    assert get_outcome(remote.replay(run)) == "DIFFERS"


def test_replay_reproduces_cancelled_repaired_and_scored_runs(remote, server, name):
    cancelled = remote.cancel(wait_for_incumbent(remote, remote.start(build_slow_spec(name))))
    repaired = remote.repair(
        cancelled, data={"students": build_student_rows(58)}, overrides={"search.stop": {"generations": 2}}
    )
    edit = [{"id": item, "group": group} for group, items in cancelled.groups.items() for item in items]
    for run in (cancelled, repaired, remote.score(cancelled, edit)):
        assert get_outcome(remote.replay(run)) == "REPRODUCED"
        query_database(server.kb, "UPDATE runs SET engine_version = 'old' WHERE id = ?", run.id)
        assert get_outcome(remote.replay(run)) == "VERIFIED"
    assert "no search to replay" in capture_error(remote.replay, remote.import_grouping(edit, name))[1]


def test_replay_of_modified_result_differs(kb, genlore, tmp_path):
    with Client.local(kb) as client:
        run = client.optimize(build_teams_spec("tampered"))
    one, other = (members[0] for members in list(run.groups.values())[:2])
    sql = "UPDATE member_blocks SET items = json_replace(items, '$[0]', iif(group_number = 1, ?2, ?1))"
    query_database(kb, f"{sql} WHERE group_number <= 2", one, other)
    replayed = genlore("replay", run.id, "--out", "out.csv")
    assert (replayed.status, "was not reproduced" in replayed.out) == (1, True)
    assert not (tmp_path / "out.csv").exists()


def test_provenance_of_rule_lists_each_measuring_run(remote, server, genlore, name):
    rows = [row | {"side": "ab"[row["gpa"] > 2]} for row in build_student_rows(60)]
    mined = [
        remote.mine_rules(build_teams_spec(name, **KINDS["rules"]), data={"students": rows}, seed=1)
        for _ in range(2)
    ]
    rule = mined[0].rules[0]
    subject, *others = remote.provenance(rule=rule.id).nodes
    assert subject.label == f"if {rule.if_text} then {rule.then_text}"
    assert [source.detail.partition(",")[0] for source in subject.sources] == ["new", "confirmed"]
    assert {node.kind for node in others} == {"run", "spec", "dataset"}
    assert "evidence confirmed" in genlore("provenance", "--rule", rule.id, "--server", server.address).out
    assert f"genlore:rule/{rule.id}" in remote.prov_json(rule=rule.id)["entity"]
    assert capture_error(remote.provenance, rule=10**17)[0] == "NOT_FOUND"
