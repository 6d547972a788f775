"""Each spec of the cookbook runs, and its result does what the page says."""

import csv
import io
import itertools
import math
import shutil
import statistics
from collections import Counter

import pytest
import yaml

from tests.helpers.commands import SPECS, read_code_blocks

RECIPES = {
    yaml.safe_load(text)["name"]: text
    for language, text in read_code_blocks("docs/cookbook.md")
    if language == "yaml"
}


def read_table(name):
    with (SPECS / "cookbook" / f"{name}.csv").open() as file:
        return {next(iter(row.values())): row for row in csv.DictReader(file)}


STUDENTS, TEAMS, TOPICS = map(read_table, ["students", "teams", "topics"])


@pytest.fixture
def run_recipe(client, tmp_path):
    directory = shutil.copytree(SPECS / "cookbook", tmp_path / "cookbook")

    def run_spec(name, generations=12):
        (directory / f"{name}.yaml").write_text(RECIPES[name])
        return client.optimize(
            directory / f"{name}.yaml", seed=1, overrides={"search.stop.generations": generations}
        )

    return run_spec


def list_values(run, column):
    return [[STUDENTS[item][column] for item in members] for members in run.groups.values()]


def list_memberships(run):
    return [(STUDENTS[item], group.name) for group in run.grouping.groups for item in group.members]


def compute_gpa_spread(run):
    means = [statistics.mean(map(float, values)) for values in list_values(run, "gpa")]
    return max(means) - min(means)


def count_max_first_choices():
    demand = Counter(student["first"] for student in STUDENTS.values())
    return sum(min(count, int(TOPICS[topic]["max"])) for topic, count in demand.items())


def count_first_choices(run):
    return sum(student["first"] == name for student, name in list_memberships(run))


def test_every_recipe_has_a_test():
    assert [name for name in RECIPES if f"test_{name.replace('-', '_')}" not in globals()] == []


def test_sections(run_recipe):
    sections = list_values(run_recipe("sections"), "section")
    assert Counter("".join(set(values)) for values in sections) == {"A": 3, "B": 2, "C": 2}


def test_mixed_teams(run_recipe):
    run = run_recipe("mixed-teams")
    assert all(values.count("F") != 1 for values in list_values(run, "gender"))
    assert all(len(set(values)) == 2 for values in list_values(run, "programme"))


def test_friends(run_recipe):
    run = run_recipe("friends")
    assert all(set.intersection(*(set(v.split(";")) for v in values)) for values in list_values(run, "free"))
    satisfied = [
        student
        for student, name in list_memberships(run)
        if set(student["friends"].split(";")) & {*run.groups[name]}
    ]
    assert len(satisfied) == run.terms[0].value >= 18


def test_roles(run_recipe, client):
    rows = list(
        csv.DictReader(io.StringIO(client.export(run_recipe("roles"), format="csv").decode("utf-8-sig")))
    )
    holders = [row for row in rows if row["role"]]
    assert all(row["role"] in STUDENTS[row["id"]]["skills"] for row in holders)
    assert len({(row["group"], row["role"]) for row in holders}) == len(holders) == 6 * 3


def test_new_partners(run_recipe, client):
    runs = [client.publish(run_recipe("new-partners")) for _ in range(3)]
    pairs = [
        pair for run in runs for members in run.groups.values() for pair in itertools.combinations(members, 2)
    ]
    assert len(set(pairs)) == len(pairs) == 3 * 24


def test_first_choices(run_recipe):
    assert count_first_choices(run_recipe("first-choices")) == count_max_first_choices()


def test_ratings(run_recipe):
    memberships = list_memberships(run_recipe("ratings"))
    given = sum(int(student[f"Rating [{name}]"]) for student, name in memberships)
    assert given >= 0.95 * sum(
        max(int(student[f"Rating [{t}]"]) for t in TOPICS) for student, _ in memberships
    )


def test_topics(run_recipe):
    for student, name in list_memberships(run_recipe("topics")):
        assert TEAMS[name]["open_to"] in ("all", student["programme"])
        assert TEAMS[name]["topic"] in (student["first"], student["second"])


def test_supervisors(run_recipe):
    memberships = list_memberships(run_recipe("supervisors"))
    assert Counter(TEAMS[name]["supervisor"] for _, name in memberships) == {"north": 12, "south": 12}


def test_merit(run_recipe):
    run = run_recipe("merit")
    for student, name in list_memberships(run):
        if name != student["first"]:
            members = run.groups[student["first"]]
            assert len(members) == int(TOPICS[student["first"]]["max"])
            assert all(float(STUDENTS[item]["gpa"]) >= float(student["gpa"]) for item in members)


def test_reviews(run_recipe):
    run, papers, reviewers = run_recipe("reviews"), read_table("papers"), read_table("reviewers")
    assert Counter(paper for members in run.groups.values() for paper in set(members)) == dict.fromkeys(
        papers, 3
    )
    assert all(
        papers[paper]["lab"] != reviewers[name]["lab"] for name in reviewers for paper in run.groups[name]
    )
    assert run.stop_reason == "optimal"


def test_workshops(run_recipe):
    memberships = list_memberships(run_recipe("workshops"))
    assert len({(student["id"], name) for student, name in memberships}) == 2 * len(STUDENTS)


def test_tables(run_recipe):
    assert sorted(run_recipe("tables").unplaced) == list(STUDENTS)


def test_tiers(run_recipe):
    tiered, single = run_recipe("tiers"), run_recipe("first-choices")
    assert count_first_choices(tiered) == count_max_first_choices()
    assert compute_gpa_spread(tiered) <= compute_gpa_spread(single)


def test_trade_off(run_recipe):
    assert len(run_recipe("trade-off").front) > 2


def test_improve(run_recipe):
    assert compute_gpa_spread(run_recipe("improve")) < 0.05


def test_tank(run_recipe):
    expected = min(wall * (2 * math.pi * (wall / 10) ** 2 + 10 / wall) for wall in range(3, 11))
    assert run_recipe("tank", generations=1000).score == pytest.approx(expected, rel=1e-4)
