"""Groups that are people: a reviewer withdraws, or is erased."""

import pytest

from genlore import InvalidInput

REVIEWERS = [
    {"name": name, "email": f"{name.split()[1].lower()}@uni.example", "min": 0, "max": 4}
    for name in ("Ottoline Brandvold", "Casimir Wojtaszek", "Perpetua Ashgrove")
]
PAPERS = [{"id": index} for index in range(1, 5)]
BIDS = [
    {"paper": p["id"], "reviewer": r["name"], "score": p["id"] + len(r["name"])}
    for p in PAPERS
    for r in REVIEWERS
]
SPEC = {
    "collection": "conference",
    "data": {"papers": {"rows": PAPERS}, "reviewers": {"rows": REVIEWERS}, "bids": {"rows": BIDS}},
    "encoding": {"type": "groups", "groups": "reviewers", "groups_per_item": 2},
    "fitness": [{"maximize": "total(assigned(bids.score))"}],
}


@pytest.mark.parametrize("query", ["brandvold@uni.example", "Ottoline Brandvold"])
def test_erased_reviewer_leaves_no_name_and_a_repairable_run(client, kb, query):
    run = client.optimize(SPEC | {"constraints": [{"pin": {"1": "Ottoline Brandvold"}}]})
    assert not client.erase(query, "conference", confirm=True).leftovers
    assert b"Ottoline" not in kb.read_bytes()
    repaired = client.repair(run, stored=True)
    assert {name: len(papers) for name, papers in repaired.groups.items()} == {
        reviewer["name"]: 4 for reviewer in REVIEWERS[1:]
    }


def test_withdrawn_reviewer_does_not_return_after_a_published_repair(client):
    remaining = {"reviewers": REVIEWERS[1:]}
    client.publish(client.repair(client.optimize(SPEC), data=remaining))
    with pytest.raises(
        InvalidInput, match="reviewers has Ottoline Brandvold, which the published run 2 removed"
    ):
        client.optimize(SPEC)
    bids = [bid for bid in BIDS if bid["reviewer"] != "Ottoline Brandvold"]
    assert client.optimize(SPEC, data=remaining | {"bids": bids}).feasible
