import csv
import re
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from genlore_core.scaffold.spec_builder import format_comment, quote_scalar
from genlore_core.spec.document import read_document
from tests.core.tables.helpers import (
    EXPORTS,
)

ROSTERS = [
    "canvas_groupset_export_filled.csv",
    "canvas_gradebook_semicolon_bom.csv",
    "moodle_participants.csv",
]
SURVEYS = ["google_forms_via_sheets.csv", "ms_forms_anonymous.xlsx", "ms_forms_signed_in.xlsx"]


@pytest.mark.parametrize("roster", ROSTERS)
@pytest.mark.parametrize("survey", [None, *SURVEYS])
def test_generated_spec_is_valid(client, tmp_path, roster, survey):
    text = client.draft_spec(EXPORTS / roster, survey and EXPORTS / survey, folder=tmp_path)
    (tmp_path / "spec.yaml").write_text(text, "utf-8")
    assert list(client.check(tmp_path / "spec.yaml").mistakes) == []
    assert ({"each_gets": "friends", "weight": 3} in yaml.safe_load(text)["fitness"]) == bool(survey)


def test_generated_spec_runs_and_its_suggestions_are_valid(genlore, tmp_path):
    with (tmp_path / "class: 1.csv").open("w", newline="") as file:
        rows = [[f"{n:03}", n % 7, "FMM"[n % 3], "x" if n == 3 else n] for n in range(12)]
        csv.writer(file).writerows([["Student number", "Mark: #1\n(%)", "Gender: now", "age"], *rows])
    assert genlore("init", "class: 1.csv", "--out", "s.yaml", "--size", 3).status == 0
    text = (tmp_path / "s.yaml").read_text("utf-8")
    assert yaml.safe_load(text)["fitness"][0] == {"balance": "Mark: #1 (%)"} and '"x" (line 6)' in text
    assert genlore("run", "s.yaml", "--out", "groups.csv").status == 0
    assert "003," in (tmp_path / "groups.csv").read_text()
    (tmp_path / "more.yaml").write_text(re.sub("# (- never_alone|- similar)", r"\1", text), "utf-8")
    assert genlore("check", "more.yaml").status == 0
    assert "already exists" in genlore("init", "class: 1.csv", "--out", "s.yaml").err


@pytest.mark.parametrize("roster", ["name\nAda Row\nBo Column\nCy Cell\n", "x\n1\n1\n1\n1\n"])
def test_generated_spec_without_balance_terms_runs(genlore, tmp_path, roster):
    (tmp_path / "r.csv").write_text(roster)
    assert genlore("init", "r.csv").status == 0
    assert genlore("run", "r.yaml").status == 0


def test_init_with_invalid_roster_writes_no_file(genlore, tmp_path):
    (tmp_path / "r.csv").write_text("id,x\na,1\na,2\n")
    result = genlore("init", "r.csv")
    assert result.status == 2 and "duplicate id" in result.err and not (tmp_path / "r.yaml").exists()


@given(st.text(min_size=1) | st.sampled_from(["null", "a: b", "- a", "a #b", "a\x85b"]))
def test_quote_scalar_round_trips_any_text(text):
    assert read_document(f"key: [{quote_scalar(text)}]  {format_comment(text)}", "spec") == {"key": [text]}


@pytest.mark.parametrize(
    ("header", "separator", "expected"),
    [("nombre", " ", "nombre"), ("Imię,Nazwisko", ",", ["Imię", "Nazwisko"])],
)
@pytest.mark.parametrize("survey_key", ["id", "¿Cómo te llamas?"])
def test_init_finds_translated_names(genlore, header, separator, expected, survey_key):
    people = ["Ada Abbot", "Ben Birch", "Cleo Cole", "Dev Dunn"]
    roster = [f"s{n},{name.replace(' ', separator)}" for n, name in enumerate(people)]
    survey = [f"{f's{n}' if survey_key == 'id' else name},{people[n - 1]}" for n, name in enumerate(people)]
    Path("r.csv").write_text("\n".join([f"id,{header}", *roster]), "utf-8")
    Path("s.csv").write_text("\n".join([f"{survey_key},¿Con quién quieres trabajar?", *survey]), "utf-8")
    assert genlore("init", "r.csv", "s.csv").status == 0
    table = yaml.safe_load(Path("r.yaml").read_text("utf-8"))["data"]["students"]
    assert table["name"] == expected
    assert table["read"] == {"friends": {"from": "¿Con quién quieres trabajar?", "as": "people"}}
    assert genlore("run", "r.yaml").status == 0
    assert genlore("export", 1, "--format", "names", "--out", "names.csv").status == 0
    assert all(name in Path("names.csv").read_text() for name in people)


def test_init_balances_the_current_score_of_a_grading_period(client, tmp_path):
    header, rest = (EXPORTS / "canvas_gradebook.csv").read_text("utf-8").split("\n", 1)
    header = header.replace(" Score", " Score (Fall 2026)").replace(" Points", " Points (Fall 2026)")
    (tmp_path / "g.csv").write_text(f"{header}\n{rest}", "utf-8")
    fitness = yaml.safe_load(client.draft_spec(tmp_path / "g.csv", folder=tmp_path))["fitness"]
    assert fitness == [{"balance": "Current Score (Fall 2026)"}, {"no_repeats": "published"}]
