import csv
import io

import pytest

from genlore.errors import GenloreError

IDS = ["ada7", "ben7", "cleo7", "dev7"]
SPEC = {
    "collection": "workshops",
    "data": {
        "people": {
            "rows": [
                {"id": item, "email": f"{item}@example.org", "first": "Art", "second": "Bio"} for item in IDS
            ]
        },
        "workshops": {"rows": [{"name": name, "min": 0, "max": 3} for name in ("Art", "Bio", "Chess")]},
    },
    "encoding": {"type": "groups", "groups": "workshops", "groups_per_item": 2},
    "fitness": [{"prefer": ["first", "second"]}],
}


def export_rows(client, run, format="csv", **options):
    return list(csv.DictReader(io.StringIO(client.export(run, format=format, **options).decode("utf-8-sig"))))


def test_memberships_are_exported_scored_imported_repaired_and_erased(client):
    run = client.optimize(SPEC, seed=1)
    rows = export_rows(client, run)
    assert sorted(row["id"] for row in rows) == sorted(IDS * 2)
    with pytest.warns(UserWarning, match="Moodle"):
        assert len(export_rows(client, run, "moodle-enrol")) == 8
    assert "4 placed in 3 groups" in client.export(run, format="html").decode()
    with pytest.raises(GenloreError, match="Canvas group set holds each person in one group"):
        client.export(run, format="canvas")

    scored = client.score(run, rows[::-1])
    assert (scored.groups, scored.score) == (run.groups, pytest.approx(run.score))
    assert not client.repair(scored).grouping.moves
    with pytest.raises(GenloreError, match="fewer than 2 groups"):
        client.score(run, rows[1:])
    with pytest.raises(GenloreError, match="twice in"):
        client.score(run, [*rows, rows[0]])

    assert client.import_grouping(rows, "earlier").groups == run.groups
    with pytest.raises(GenloreError, match="--groups-per-item"):
        client.import_grouping(rows[1:], "earlier")
    assert len(export_rows(client, client.import_grouping(rows[1:], "earlier", groups_per_item=2))) == 7

    client.erase("dev7", "workshops", confirm=True)
    assert sorted(row["id"] for row in export_rows(client, run)) == sorted(IDS[:3] * 2)
    assert {summary.items for summary in client.list_groupings("workshops")} == {3}
