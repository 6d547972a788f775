import csv
import io

SKILLS = {
    "ada7": "lead;design",
    "ben7": "lead;design",
    "cleo7": "lead;design",
    "dev7": "design",
    "eve7": "none",
}
SPEC = {
    "collection": "roles",
    "data": {
        "people": {
            "rows": [{"id": item, "skills": skills} for item, skills in SKILLS.items()],
            "read": {"skills": {"as": "list"}},
        }
    },
    "encoding": {"type": "groups", "count": 2},
    "constraints": [{"roles": "skills", "required": ["lead", "design"]}],
}


def list_roles(run):
    return {item: role for roles in run.roles.values() for item, role in roles.items()}


def test_roles_are_stored_exported_edited_and_erased(client):
    run = client.optimize(SPEC, seed=1)
    assert [sorted(roles.values()) for roles in run.roles.values()] == [["design", "lead"]] * 2
    rows = list(csv.DictReader(io.StringIO(client.export(run, format="csv").decode("utf-8-sig"))))
    assert {row["id"]: row["role"] for row in rows} == list_roles(run) | {"eve7": ""}
    assert client.export(run, format="html").decode().count("<b><bdi>lead</bdi></b>") == 2

    [first, second] = next(roles for roles in run.roles.values() if "dev7" not in roles)
    swapped = list_roles(run) | {first: list_roles(run)[second], second: list_roles(run)[first]}
    edited = client.score(run, [row | {"role": swapped.get(row["id"], "")} for row in rows])
    assert list_roles(edited) == list_roles(client.repair(edited)) == swapped

    client.erase("dev7", "roles", confirm=True)
    assert set(list_roles(client.get_run(run.id))) == {"ada7", "ben7", "cleo7"}
