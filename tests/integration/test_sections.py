"""`split_by` and late joiners through the service: export, edit, repair, replay and erasure."""

import csv
import io

import pytest

from genlore import ConstraintsNotMet
from genlore_api.v1.provenance_pb2 import ReplayResponse

ROWS = [
    {"id": f"member{index}x", "section": section, "mark": index * 7 % 11}
    for index, section in enumerate([*"A" * 8, *"B" * 8, "Z", None])
]
SPEC = {
    "collection": "sections",
    "data": {"people": {"rows": ROWS}},
    "encoding": {"type": "groups", "size": 4, "split_by": "section"},
    "fitness": [{"balance": "mark"}],
    "search": {"seed": 1, "stop": {"generations": 3}},
}


def read_rows(client, run):
    return list(csv.DictReader(io.StringIO(client.export(run, format="csv").decode("utf-8-sig"))))


def test_hand_edit_across_sections_is_infeasible(client):
    run = client.optimize(SPEC)
    rows = {row["id"]: row for row in read_rows(client, run)}
    rows["member0x"]["group"], rows["member8x"]["group"] = (
        rows["member8x"]["group"],
        rows["member0x"]["group"],
    )
    try:
        edited = client.score(run, list(rows.values()))
    except ConstraintsNotMet as error:
        edited = error.run
    [violated] = [constraint for constraint in edited.constraints if not constraint.met]
    assert not edited.feasible and violated.label == "split_by: section"
    assert all(one.target.startswith("A - ") for one in client.explain(edited, "member0x").alternatives)


def test_late_joiner_enlarges_one_team_of_their_section(client):
    run = client.optimize(SPEC)
    repaired = client.repair(run, data={"people": [*ROWS, {"id": "joiner", "section": "b", "mark": 3}]})
    [move] = repaired.grouping.moves
    assert (move.id, move.target[:4]) == ("joiner", "B - ")
    assert client.replay(repaired).outcome == ReplayResponse.REPRODUCED
    scored = client.score(repaired, read_rows(client, repaired))
    assert scored.feasible and scored.score == pytest.approx(repaired.score)
    assert client.explain(repaired, "joiner").alternatives and not client.repair(repaired).grouping.moves


@pytest.mark.parametrize("item", ["member16x", "member17x"])
def test_erasing_the_only_member_of_a_section(client, item):
    run = client.optimize(SPEC)
    assert not client.erase(item, "sections", confirm=True).leftovers
    assert item not in str(client.get_run(run.id).notes)
    assert len({row["group"] for row in read_rows(client, run)}) == 5
    assert client.explain(run, "member0x").alternatives
    assert not client.repair(run, data={"people": [row for row in ROWS if row["id"] != item]}).grouping.moves
