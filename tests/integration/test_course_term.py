"""A course through one term, from an `init` draft: names, manual edits, exports, repairs and erasure."""

import re
import shlex
from pathlib import Path

import pytest

from genlore import Client, GenloreError
from tests.helpers.courses import build_roster, build_survey, read_rows, write_rows

DOCS = Path(__file__).parents[2] / "docs"
FAST = ("--set", "search.stop.generations=1", "--seed", 1)
SPEC = """name: course
data:
  students: {file: roster.csv, id: Student ID}
encoding: {type: groups, size: 4, split_by: Section}
search: {stop: {generations: 1}, seed: 1}
"""


@pytest.fixture
def roster(genlore):
    """24 students, of whom 00001 and 00013 share a name and a section."""
    rows = build_roster(24)
    rows[12]["Name"] = rows[0]["Name"]
    write_rows("roster.csv", rows)
    write_rows("survey.csv", build_survey(rows))
    write_rows("roster-week3.csv", [*rows[:4], *rows[5:], build_roster(26)[25]])
    return rows


def run_spec(genlore, extra=""):
    Path("spec.yaml").write_text(SPEC + extra)
    return genlore("run", "spec.yaml", "--json").json


def sort_groups(result):
    return {name: sorted(members) for name, members in result["groups"].items()}


def test_documented_commands_work_on_a_draft(genlore, roster):
    blocks = re.findall(r"```console\n(.*?)```", (DOCS / "init.md").read_text("utf-8"), re.DOTALL)
    commands = [shlex.split(line)[2:] for block in blocks for line in block.splitlines()]
    assert {"init", "explain", "score", "repair", "publish", "export"} <= {command[0] for command in commands}
    for command in commands:
        result = genlore(*command, *(FAST if command[0] in ("run", "repair") else ()))
        assert result.status == 0, (command, result.err)
    rows = read_rows("teams.csv")
    assert list(rows[0])[:4] == ["id", "group", "name", "Section"]
    assert {"friends", "free", "choices", "Gender"} < rows[0].keys() and "Anything else?" not in rows[0]
    assert all(row["group"].startswith(row["Section"]) for row in rows)


def test_results_show_names_and_commands_take_them(genlore, roster):
    result = run_spec(genlore, "constraints:\n- pin: {Ben Abbot: Red, CLEO.abbot@uni.example: Blue}")
    assert "00002" in result["groups"]["L02 - Red"] and "00003" in result["groups"]["L03 - Blue"]
    assert result["names"] == {row["Student ID"]: row["Name"] for row in roster}
    assert re.search(
        r"Dev Abbot \(00004\) from .* with \w+ \w+ \(\d+\)", genlore("explain", 1, "dev abbot").out
    )
    assert "could be Ada Abbot (00001), Ada Abbot (00013)" in genlore("explain", 1, "Ada Abbot").err
    with Client.local("genlore.db") as client:
        assert "Ben Abbot" in client.get_run(1).named_groups["L02 - Red"]


def test_repair_names_the_leaver_and_drops_their_pin(genlore, roster):
    run_spec(genlore, "constraints:\n- pin: {Elif Abbot: Red}")
    repair = ("repair", 1, "--data", "students=roster-week3.csv")
    output = genlore(*repair).out
    assert re.search(r"Elif Abbot \(00005\) .*\(gone\)", output) and re.search(
        r"Ben Dunn \(00026\) +\(new\)", output
    )
    assert 'no item "Nobody Here"' in genlore(*repair, "--set", "constraints=[{pin: {Nobody Here: Red}}]").err


@pytest.mark.parametrize(
    ("file", "options"),
    [
        ("g.csv", ""),
        ("g.xlsx", ""),
        ("g.json", ""),
        ("g.csv", "--format names"),
        ("g.csv", "--format names --option also=Email"),
        ("g.csv", "--format names --option name=Email"),
        ("g.csv", "--format canvas"),
        ("g.csv", "--format canvas --option 'user_id=Student ID'"),
        ("g.csv", "--format moodle --option course=DS101"),
        ("g.csv", "--format moodle --option course=DS101 --option 'prefix=Fall 26'"),
        ("g.csv", "--format moodle-enrol --option header=who,where"),
    ],
)
def test_score_reads_back_each_export(genlore, roster, file, options):
    expected = sort_groups(run_spec(genlore))
    assert genlore("export", 1, "--out", file, *shlex.split(options)).status == 0
    assert sort_groups(genlore("score", 1, file, "--json").json) == expected
    if file.endswith("csv"):  # as a spreadsheet saves it
        text = re.sub(r"(?m)^0+", "", Path(file).read_text()).replace(",", ";").replace(" - ", " \u2013 ", 1)
        Path(file).write_text(text, "utf-8-sig", newline="\r\n")
        assert sort_groups(genlore("score", 1, file, "--json").json) == expected


def test_score_rejects_rows_that_it_cannot_attribute(genlore, roster):
    run_spec(genlore, 'constraints:\n- pin: {"00001": Red, "00013": Blue}')
    genlore("export", 1, "--out", "names.csv", "--format", "names")
    assert "could be Ada Abbot (00001), Ada Abbot (00013)" in genlore("score", "spec.yaml", "names.csv").err
    genlore("export", 1, "--out", "g.csv")
    rows = read_rows("g.csv")
    rows[0]["name"], rows[-1]["name"] = rows[-1]["name"], rows[0]["name"]
    write_rows("g.csv", rows)
    assert "change only the group" in genlore("score", 1, "g.csv").err


def test_roster_that_predates_a_published_repair_stops_a_run(genlore, roster):
    run_spec(genlore)
    genlore("repair", 1, "--data", "students=roster-week3.csv")
    assert genlore("check", "spec.yaml").status == 0
    genlore("publish", 2)
    for command in ("check", "run"):
        result = genlore(command, "spec.yaml")
        assert result.status == 2 and "--data students=FILE" in result.err
        assert "Elif Abbot (00005), who left" in result.err and "Ben Dunn (00026), who joined" in result.err
    assert genlore("run", "spec.yaml", "--data", "students=roster-week3.csv").status == 0
    genlore("publish", 3)
    assert genlore("run", "spec.yaml").status == 2
    assert genlore("repair", 3, "--data", "students=roster.csv").status == 0
    genlore("publish", 4)
    assert genlore("run", "spec.yaml").status == 0


def test_allow_infeasible_is_named_and_accepted_everywhere(genlore, roster):
    assert not run_spec(genlore, "constraints:\n- require: size > 9")["feasible"]
    for command in (["publish", 1], ["export", 1, "--format", "canvas"]):
        assert "add --allow-infeasible" in genlore(*command).err
        assert genlore(*command, "--allow-infeasible").status == 0
    assert genlore("export", 1, "--format", "canvas", "--option", "allow_infeasible=true").status == 0
    with Client.local("genlore.db") as client:
        with pytest.raises(GenloreError, match="allow_infeasible=True"):
            client.export(1, format="names")
        assert client.export(1, format="names", allow_infeasible=True)


@pytest.mark.parametrize("item", ["00002", "00013"])
def test_erasure_removes_names_from_results_and_notes(genlore, roster, item):
    roster[1]["Name"] = "Quill Zeller"
    write_rows("roster.csv", roster)
    run_spec(genlore, 'constraints:\n- never_alone: col("Student ID") == 13\n- pin: {Quill Zeller: Red}')
    assert "Ada Abbot (00013)" in genlore("show", 1).out
    assert genlore("erase", item, "--collection", "course", "--yes").status == 0
    output = genlore("show", 1).out
    assert item not in output and "Ada Abbot (00001)" in output
    if item == "00002":
        assert b"Zeller" not in Path("genlore.db").read_bytes()
    else:
        assert output.count("Ada Abbot") == 1


def test_erasure_removes_every_reply_of_a_survey_alone(genlore, roster):
    survey = build_survey(roster)
    write_rows("survey.csv", [*survey, survey[1] | {"Timestamp": "9/20/2026 08:00:00"}])
    genlore("init", "survey.csv")
    assert "sent 2 replies" in genlore("run", "survey.yaml", *FAST).out
    assert genlore("erase", "Ben Abbot", "--collection", "survey", "--yes").status == 0
    assert not re.search(rb"(?i)ben.abbot", Path("genlore.db").read_bytes())
    assert genlore("repair", 1, "--stored").status == 0


def test_list_of_names_prefers_the_roster_to_an_incomplete_survey(genlore):
    Path("r.csv").write_text("id,First name,Last name\na,Ada,Abbot\nb,Ben,Birch\n")
    Path("s.csv").write_text("id,Name,level\na,ada,1\n")
    Path("spec.yaml").write_text(
        "data: {s: {file: r.csv, join: {file: s.csv, by: id}}}\nencoding: {type: groups, size: 2}"
    )
    genlore("run", "spec.yaml")
    assert genlore("export", 1, "--format", "names").out.splitlines()[1:] == [
        "Group 1,Ada Abbot",
        "Group 1,Ben Birch",
    ]
