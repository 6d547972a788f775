import csv
import io
import json
import zipfile

import pytest

from genlore import GenloreError, InvalidInput
from genlore_server.encodings.result_table import ResultTable
from genlore_server.encodings.tabular import write_table
from tests.core.tables.helpers import EXPORTS, read_table

SPECIAL_TEXTS = ["=1+1", "+44", "-x", "@a", "'=b", '="007"', "007", "-5", 'Zoë, "Z"', "https://example.org"]


def parse_csv(data):
    return list(csv.reader(io.StringIO(data.decode())))


def write_rows(format, header, rows):
    write_table(format, ResultTable.from_rows(header, rows, ["string", "double"]), file := io.BytesIO(), None)
    return file.getvalue()


@pytest.mark.parametrize("format", ["csv", "json", "xlsx"])
def test_write_table_round_trips(format):
    data = write_rows(format, ["id", "x"], [(text, float("nan")) for text in SPECIAL_TEXTS])
    assert read_table(data, f"t.{format}").columns["id"].to_texts() == SPECIAL_TEXTS


def test_write_table_escapes_formulas():
    rows = [(text, -1.5) for text in SPECIAL_TEXTS]
    actual_rows = parse_csv(write_rows("csv", ["=id", "x"], rows))
    assert [row[0] for row in actual_rows if row[0][0] in "=+-@"] == ["-5"] and actual_rows[1][1] == "-1.5"
    with zipfile.ZipFile(io.BytesIO(write_rows("xlsx", ["=id", "x"], rows))) as book:
        sheet = book.read("xl/worksheets/sheet1.xml")
    assert b"<f>" not in sheet and b"hyperlink" not in sheet


def score_round_robin(client, file, id, groups=("Team 01", "Team 02"), **spec):
    """Store a run that assigns the roster's rows to `groups` in round-robin order."""
    ids = read_table((EXPORTS / file).read_bytes()).columns[id].to_texts()
    spec = {
        "data": {"people": {"file": str(EXPORTS / file), "id": id}},
        "encoding": {"type": "groups", "count": 2},
        "fitness": [{"no_repeats": "published"}],
    } | spec
    return client.score(None, [{"id": item, "group": groups[n % 2]} for n, item in enumerate(ids)], spec=spec)


def has_same_rows(data, file):
    actual_rows, expected = parse_csv(data), parse_csv((EXPORTS / file).read_bytes())
    return actual_rows[0] == expected[0] and sorted(actual_rows) == sorted(expected)


def test_canvas_export_matches_import_format(client):
    run = score_round_robin(client, "canvas_groupset_export_filled.csv", "user_id")
    assert has_same_rows(client.export(run, format="canvas"), "canvas_groupset_import.csv")
    assert parse_csv(client.export(run, format="canvas", user_id="user_id"))[:2] == [
        ["user_id", "group_name"],
        ["004101", "Team 01"],
    ]
    with pytest.raises(InvalidInput, match="several people"):
        client.export(run, format="canvas", login_id="name")
    with pytest.raises(InvalidInput, match=r"empty for Castellane, Noor \(004108\)"):
        client.export(run, format="canvas", login_id="group_name")
    run = score_round_robin(client, "canvas_gradebook.csv", "SIS Login ID")
    assert parse_csv(client.export(run, format="canvas"))[:2] == [
        ["canvas_user_id", "group_name"],
        ["901", "Team 01"],
    ]


def export_with_notes(client, run, format, **options):
    notes = []
    return parse_csv(client.export(run, format=format, on_note=notes.append, **options))[1:], "\n".join(notes)


MOODLE_FORMATS = [("moodle", {"course": "DS101"}), ("moodle-enrol", {}), ("moodle-groups", {})]
ROSTER = [
    {"id": name[0], "name": name, "email": f"{name[0]}@x.org"} for name in ("Ada A", "Ben B", "Cy C", "Di D")
]


def score_groups(client, groups, original=None, roster=ROSTER):
    """Store a run in which `groups` has each row's group, with a space for an unplaced row."""
    spec = {
        "data": {"people": {"rows": roster}},
        "encoding": {"type": "groups", "count": 2, "size": [1, 3], "unplaced": "allow"},
    }
    rows = [{"id": row["id"], "group": group.strip()} for row, group in zip(roster, groups, strict=True)]
    return client.score(original, rows, spec=spec)


@pytest.mark.parametrize(("format", "options"), MOODLE_FORMATS)
def test_moodle_names_differ_between_groupings_but_not_between_versions(client, format, options):
    first, second = score_groups(client, "XXYY"), score_groups(client, "XXYY")
    edited = score_groups(client, "XYXY", first)
    repaired = client.repair(edited, data={"people": ROSTER[:3]})
    names = [
        {row[-1] for row in export_with_notes(client, run, format, **options)[0]}
        for run in (first, second, edited, repaired)
    ]
    assert len(names[0]) == 2 and names[0].isdisjoint(names[1]) and names[0] == names[2] == names[3]
    notes = export_with_notes(client, repaired, format, prefix="Lab", **options)[1].splitlines()
    assert sorted(note for note in notes if note.startswith("Remove")) == [
        'Remove from "Lab X": Ben B (B).',
        'Remove from "Lab Y": Di D (D); Cy C (C).',
    ]


def test_moodle_notes_give_the_upload_settings(client):
    run = score_groups(client, "XXYY")
    assert "Update existing users only" in export_with_notes(client, run, "moodle", course="DS101")[1]
    notes = export_with_notes(client, run, "moodle-enrol")[1]
    assert "by position" in notes and "idnumber" in notes and "Remove" not in notes


def test_canvas_notes_name_the_unplaced_and_the_departed(client):
    run = score_groups(client, "XXY ")
    rows, notes = export_with_notes(client, run, "canvas")
    assert len(rows) == 3 and "Unplaced, and so not in this file: Di D (D)." in notes
    edited = score_groups(client, "YXY", run, ROSTER[1:])
    assert export_with_notes(client, edited, "canvas")[1].endswith('\nRemove from "X": Ada A (A).')


@pytest.mark.filterwarnings("ignore:.*Moodle")
def test_moodle_exports_match_import_formats(client):
    run = score_round_robin(client, "moodle_upload_users.csv", "username")
    assert has_same_rows(
        client.export(run, format="moodle", course="DS101", prefix=""), "moodle_upload_users.csv"
    )
    assert has_same_rows(
        client.export(run, format="moodle-groups", grouping="Project 1", prefix=""),
        "moodle_import_groups.csv",
    )
    with pytest.raises(InvalidInput, match="course=NAME"):
        client.export(run, format="moodle")
    run = score_round_robin(client, "moodle_participants_older.csv", "ID number")
    assert has_same_rows(
        client.export(run, format="moodle-enrol", prefix=""), "moodle_mass_enroll_plugin.csv"
    )
    run = score_round_robin(client, "moodle_participants_older.csv", "ID number", groups=("1", "2"))
    assert parse_csv(client.export(run, format="moodle", course="DS101", prefix=""))[1] == [
        "zbrandvold@example.org",
        "DS101",
        "Group 1",
    ]


def test_names_export_has_only_groups_and_names(client):
    run = score_round_robin(client, "canvas_gradebook.csv", "ID")
    rows = parse_csv(client.export(run, format="names"))
    assert (
        rows[:3] == [["group", "name"], ["Team 01", "Brandvold, Zoë"], ["Team 01", "Fennimore, Idris"]]
        and len(rows) == 9
    )
    with pytest.raises(InvalidInput, match="name=COLUMN"):
        client.export(score_round_robin(client, "moodle_upload_users.csv", "username"), format="names")


def test_infeasible_export_requires_allow_infeasible(client):
    run = score_round_robin(client, "canvas_gradebook.csv", "ID", constraints=[{"similar": "Section"}])
    with pytest.raises(GenloreError, match="allow_infeasible"):
        client.export(run, format="canvas")
    assert len(parse_csv(client.export(run, format="canvas", allow_infeasible="true"))) == 9


@pytest.mark.filterwarnings("ignore:Unplaced")
def test_rounds_and_unplaced_items_round_trip(client, tmp_path):
    rows = [
        {"id": item, "group": "" if n == round else f"=G{n % 2}", "round": round}
        for round in (1, 2)
        for n, item in enumerate(SPECIAL_TEXTS)
    ]
    run = client.import_grouping(rows, "course")
    assert sorted(json.loads(client.export(run, format="json")), key=str) == sorted(rows, key=str)
    for suffix in ("csv", "xlsx", "json"):
        data = client.export(run, tmp_path / f"out.{suffix}")
        reloaded = client.import_grouping(tmp_path / f"out.{suffix}", "course")
        assert data and client.export(reloaded) == client.export(run)
    with pytest.raises(InvalidInput, match="round=N"):
        client.export(run, format="canvas", user_id="id")
    assert len(parse_csv(client.export(run, format="canvas", user_id="id", round="2"))) == len(SPECIAL_TEXTS)
    with pytest.raises(InvalidInput, match="say which column Canvas"):
        client.export(run, format="canvas", round="2")
    with pytest.raises(InvalidInput, match='did you mean "canvas"'):
        client.export(run, format="canvass")
    with pytest.raises(InvalidInput, match='did you mean "course"'):
        client.export(run, format="moodle", cours="x")


def test_imported_grouping_is_exported_with_its_names(client):
    rows = [
        {"canvas_user_id": "901", "name": "Ben Birch", "group": "Red"},
        {"canvas_user_id": "902", "name": "Ada Abbot", "group": "Red"},
    ]
    run = client.import_grouping(rows, "c")
    exports = {
        format: client.export(run, format=format).decode("utf-8-sig").splitlines()
        for format in ("names", "canvas")
    }
    assert exports["names"] == ["group,name", "Red,Ada Abbot", "Red,Ben Birch"]
    assert exports["canvas"] == ["canvas_user_id,group_name", "901,Red", "902,Red"]
