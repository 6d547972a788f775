"""Each kind of question, in several wordings, gets its term, and every draft compiles."""

import csv
import io
import random
import re

import pytest
import yaml

from genlore_core.engine import compile_problem
from genlore_core.scaffold.spec_generator import generate_spec
from genlore_core.spec.loading import SpecText, load_spec
from genlore_core.tables.loading import parse_tables
from genlore_core.tables.sources import FileSource
from tests.helpers.courses import PROJECTS, build_roster, build_survey

ROW_COUNT = 30
ROSTER = [{key: row[key] for key in ("Name", "Email")} for row in build_roster(ROW_COUNT)]
NAMES = [row["Name"] for row in ROSTER]


def build_source(name, rows):
    file = io.StringIO()
    csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    return FileSource(name, file.getvalue().encode())


def generate_draft(roster, survey=None, size=4):
    """Return the parsed draft and its text, after compiling it with and without its commented terms."""
    sources = {"students": build_source("roster.csv", roster)}
    sources |= {"survey.csv": build_source("survey.csv", survey)} if survey else {}
    text = generate_spec(*sources.values(), size=size)
    for variant in (text, re.sub(r"# (- (?!apart: conflicts|prefer))", r"\1", text)):
        spec = load_spec(SpecText(variant))
        assert not compile_problem(spec, parse_tables(spec, sources)).infeasibility_reason
    return yaml.safe_load(text), text


def draft_questions(headers, answer, is_joined):
    """Draft from a survey in which `answer(rng, index)` gives the cells under `headers`."""
    rng = random.Random(0)
    survey = [
        {"Zeitstempel": f"14.09.2026 10:{index:02}:00", **row}
        | dict(zip(headers, answer(rng, index), strict=True))
        for index, row in enumerate(ROSTER)
    ]
    return generate_draft(ROSTER, survey) if is_joined else generate_draft(survey)


def choose_one(*options, weights=None):
    return lambda rng, index: rng.choices(options, weights)


def choose_several(*options, separator=", ", column_count=1):
    return lambda rng, index: [
        separator.join(option for option in options if rng.random() < 0.6) for _ in range(column_count)
    ]


def choose_each(*options, column_count=3):
    return lambda rng, index: rng.choices(options, k=column_count)


def name_classmate(rng, index):
    return [NAMES[index - 1]]


def make_grid(question, rows=PROJECTS):
    return [f"{question} [{row}]" for row in rows]


QUESTIONS = [
    (["Which lab are you in?"], choose_one("Mon 10am", "Tue 2pm", "Fri 9am"), "split_by"),
    (["Sección"], choose_one("1", "2", "3"), "split_by"),
    (["Übungsgruppe"], choose_one("Ü1", "Ü2"), "split_by"),
    (["Where are you enrolled?"], choose_one("Tutorial 1", "Tutorial 2"), "split_by"),
    (["Ryhmä"], lambda rng, index: ["ABC"[index % 3]], "split_by"),
    (["Class year"], choose_one("Junior", "Senior"), "balance"),
    (["Major"], lambda rng, index: ["ABC"[index % 3]], "balance"),
    (["Wann hast du Zeit?"], choose_several("Montag früh", "Dienstag spät", "Freitag"), "overlap"),
    (["Tick all that work"], choose_several("Mon 9-11", "Tue 9-11", "Wed 2-4", separator=";"), "overlap"),
    (["Availability"], choose_several("S1", "S2", "S3", "S4", separator=";"), "overlap"),
    (["Best time"], choose_one("Mornings", "Evenings"), "overlap"),
    (make_grid("Slots", ["Monday", "Friday"]), choose_several("early", "late", column_count=2), "overlap"),
    (make_grid("Can you meet?", ["Mon", "Tue", "Wed"]), choose_each("Yes", "No"), "overlap"),
    (["First choice", "Second choice"], lambda rng, index: rng.sample(PROJECTS, 2), "prefer"),
    (["Toive A", "Toive B"], lambda rng, index: rng.sample(PROJECTS, 2), "prefer"),
    (["Choice 1", "Choice 2"], lambda rng, index: rng.sample(range(1, 6), 2), "prefer"),
    (["Which project do you prefer?"], choose_one("Bridge", "Drone, solar", "No preference"), "prefer"),
    (["Järjestä"], lambda rng, index: [";".join(rng.sample(PROJECTS, 3)) + ";"], "prefer"),
    (make_grid("Järjestä"), lambda rng, index: rng.sample([1, 2, 3], 3), "prefer"),
    ([f"Rank - {name}" for name in PROJECTS], lambda rng, index: rng.sample([1, 2, 3], 3), "prefer"),
    (["Which topics interest you?"], choose_several(*PROJECTS), "overlap"),
    (make_grid("Rate your skills", ["Python", "CAD"]), choose_each(1, 2, 3, 4, 5, column_count=2), "balance"),
    (["Which skills do you have?"], choose_several("Python", "CAD", "Writing"), "diverse"),
    (["Wie sicher bist du? (1-5)"], choose_one(1, 2, 3, 4, 5), "balance"),
    (["How much project experience do you have?"], choose_one("1 (none)", 2, 3, 4, "5 (a lot)"), "balance"),
    (["I enjoy leading"], choose_one("Disagree", "Neutral", "Agree"), "balance"),
    (["How many hours are you available per week?"], choose_one(2, 4, 8), "balance"),
    (["How do you identify?"], choose_one("Man", "Woman", weights=[3, 1]), "never_alone"),
    (["Geschlecht"], choose_one("männlich", "weiblich", weights=[3, 1]), "never_alone"),
    (["Are you an international student?"], choose_one("No", "Yes", weights=[3, 1]), "never_alone"),
    (["Mit wem möchtest du arbeiten?"], name_classmate, "each_gets"),
    (["Mit wem möchtest du nicht arbeiten?"], name_classmate, "apart"),
    (["Friend 1", "Friend 2"], lambda rng, index: [NAMES[index - 1], NAMES[index - 2]], "each_gets"),
    (["Who have you worked with before?"], name_classmate, None),
    (["Sukupuoli"], choose_one("Mies", "Muu", weights=[4, 1]), None),
    (["Feel free to add comments"], choose_one("", "Thanks", "I work on Monday"), None),
    (["Goals"], lambda rng, index: [f"I hope to learn topic number {index}"], None),
    (["Date of birth"], lambda rng, index: [f"2005-03-{index % 9 + 1:02}"], None),
    (["Phone"], lambda rng, index: [rng.randrange(10**8, 10**9)], None),
]


@pytest.mark.parametrize("is_joined", [False, True])
@pytest.mark.parametrize(("headers", "answer", "expected"), QUESTIONS, ids=[q[0][0] for q in QUESTIONS])
def test_question_gets_its_term_or_is_listed(headers, answer, expected, is_joined):
    spec, text = draft_questions(headers, answer, is_joined)
    keys = [next(iter(term)) for term in spec["fitness"]] + ["split_by"] * ("split_by" in spec["encoding"])
    assert [key for key in keys if key != "no_repeats"] == ([expected] if expected else [])
    assert all(header.partition(" [")[0] in text for header in headers)
    assert ("Not used" in text) == (expected is None)


@pytest.mark.parametrize(
    ("question", "answer", "expected"),
    [
        ("Rank the projects", lambda rng, index: rng.sample([1, 2, 3], 3), "ranking"),
        ("Projects", lambda rng, index: rng.sample(["1st", "2nd", "3rd"], 3), "ranking"),
        ("Rate the projects (1 = best)", choose_each(1, 2, 3, 4, 5), "ranking"),
        ("How interested are you?", choose_each(1, 2, 3, 4, 5), "ratings"),
        ("Projects", choose_each("Not interested", "Interested", "Very interested"), "ratings"),
        ("Rank the projects (3 = best)", lambda rng, index: rng.sample([1, 2, 3], 3), "ratings"),
    ],
)
def test_choices_are_read_in_their_direction(question, answer, expected):
    spec, _ = draft_questions(make_grid(question), answer, True)
    assert spec["data"]["students"]["read"]["choices"]["as"] == expected
    assert {row["project"] for row in spec["data"]["projects"]["rows"]} == set(PROJECTS)


def test_unavailability_is_inverted():
    spec, _ = draft_questions(
        ["Wann kannst du nicht?"], choose_several("Montag", "Dienstag", "Freitag"), True
    )
    assert sorted(spec["data"]["students"]["read"]["free"]["complement"]) == ["Dienstag", "Freitag", "Montag"]


@pytest.mark.parametrize("size", [1, 2, 3, 4, 6])
@pytest.mark.parametrize("row_count", [10, 20, 26, 47])
def test_drafted_groups_can_hold_every_section(row_count, size):
    roster = build_roster(row_count)
    spec, _ = generate_draft(roster, build_survey(roster)[2:], size)
    assert spec["encoding"]["split_by"] == "Section" and spec["encoding"]["groups"] == "projects"


def test_survey_alone_gets_the_terms_of_a_joined_one():
    roster = build_roster()
    survey = build_survey(roster)
    survey.append(survey[0] | {"Timestamp": "9/11/2026 08:00:00"})
    alone, joined = generate_draft(survey)[0], generate_draft(roster, survey)[0]
    assert alone["fitness"] == joined["fitness"]
    assert {"never_alone": 'Gender == "Woman"', "weight": 2} in alone["fitness"]
    assert alone["data"]["students"]["id"] == "Email Address"


def test_translated_microsoft_form_keeps_the_latest_reply():
    survey = [
        {"ID": index + 1, "Startzeit": time, "Fertigstellungszeit": time, **row}
        | {"Mit wem nicht?": "nein" if index % 9 else NAMES[index - 1]}
        for index, row in enumerate([*ROSTER, ROSTER[1]])
        for time in [f"2026-10-02 09:{index:02}:00"]
    ]
    for tables in ([ROSTER, survey], [survey]):
        spec, text = generate_draft(*tables)
        assert spec["data"]["students"]["id"] == "Email" and "latest: Fertigstellungszeit" in text
        assert spec["fitness"][:-1] == [{"apart": "avoids", "weight": 5}]


@pytest.mark.parametrize("header", ["Which project do you NOT want?", "Least preferred project"])
def test_unwanted_project_is_not_preferred(header):
    spec, text = draft_questions([header], choose_one("Robots", "Web", "Games"), is_joined=True)
    assert "prefer:" not in text and "groups" not in spec["encoding"]
    assert "asks which projects people do not want" in text


def test_ranks_with_some_ties_are_not_read_as_ratings():
    headers = [f"Project preference [{name}]" for name in ("Robots", "Web", "Games")]
    _, text = draft_questions(headers, lambda rng, index: rng.sample("123" if index % 3 else "113", 3), True)
    assert "as: ranking" in text
