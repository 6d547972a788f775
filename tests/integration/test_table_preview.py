"""`preview_tables`: the columns as they are read, and the unmatched names and replies."""

import pytest

from genlore import InvalidInput, MemoryFile, list_spec_files

ROSTER = """email,name,gpa
ada@x.org,Ada Abbot,3.5
ben@x.org,Ben Birch,
cleo@x.org,Cleo Cole,2
sam1@x.org,Sam Lee,2
sam2@x.org,Sam Lee,4
"""
SURVEY = """Email,Your name,Avoid
ada@x.org,Ada Abbot,Ben Brich; Sam Lee
private@y.org,Cleo Cole,none
ben@x.org,Ben Birch,Wren Visitor
sam1@x.org,Sam Lee,Ben Brich
"""
DATA = {
    "students": MemoryFile("roster.csv", ROSTER.encode()),
    "in/survey.csv": MemoryFile("survey.csv", SURVEY.encode()),
}


def build_spec(join_keys=(), read_keys=(), **sections):
    students = {
        "file": "roster.csv",
        "id": "email",
        "join": {"file": "in/survey.csv", "by": {"email": "Email"}, **dict(join_keys)},
        "read": {"avoids": {"from": "Avoid", "as": "people", **dict(read_keys)}},
    }
    return {"data": {"students": students}, "encoding": {"type": "groups", "count": 2}, **sections}


def test_columns_are_shown_although_terms_have_errors(client):
    spec = build_spec(fitness=[{"balance": "height"}, {"unknown": "gpa"}])
    assert list_spec_files(spec) == {"students": "roster.csv", "in/survey.csv": "in/survey.csv"}
    [table] = client.preview_tables(spec, data=DATA).tables
    assert (table.name, table.row_count, table.id_column) == ("students", 5, "email")
    columns = {column.name: column for column in table.columns}
    assert (columns["gpa"].kind, columns["gpa"].value_count) == ("numbers", 4)
    assert sorted(map(float, columns["gpa"].examples)) == [2, 3.5, 4]
    assert columns["avoids"].kind == "people"
    with pytest.raises(InvalidInput, match='no column "Mail"'):
        client.preview_tables(build_spec({"by": {"email": "Mail"}}), data=DATA)


def test_unmatched_texts_are_listed_until_they_are_resolved(client):
    constraints = [{"apart": "avoids"}]
    assert client.check(build_spec(constraints=constraints), data=DATA).mistakes
    preview = client.preview_tables(build_spec(constraints=constraints), data=DATA)
    assert {
        each.text: (
            each.spec_path[2:],
            each.line,
            each.respondents,
            [person.id for person in each.suggestions],
        )
        for each in preview.unmatched
    } == {
        "private@y.org": (["join", "0"], 3, ["Cleo Cole"], ["cleo@x.org"]),
        "Ben Brich": (
            ["read", "avoids"],
            2,
            ["Ada Abbot (ada@x.org)", "Sam Lee (sam1@x.org)"],
            ["ben@x.org"],
        ),
        "Sam Lee": (["read", "avoids"], 2, ["Ada Abbot (ada@x.org)"], ["sam1@x.org", "sam2@x.org"]),
        "Wren Visitor": (["read", "avoids"], 4, ["Ben Birch (ben@x.org)"], []),
    }
    assert (preview.unmatched_count, len(preview.people)) == (4, 5)

    read_keys = {"same": {"Ben Brich": "ben@x.org", "Sam Lee": "sam2@x.org"}, "ignore": ["Wren Visitor"]}
    spec = build_spec({"same": {"private@y.org": "cleo@x.org"}}, read_keys, constraints=constraints)
    preview = client.preview_tables(spec, data=DATA)
    assert not (preview.unmatched or preview.people or client.check(spec, data=DATA).mistakes)
