"""Parquet and Feather files through the commands that read, store or erase a table."""

import sqlite3
from pathlib import Path

import pandas as pd
import pytest

NAMES = [
    f"{first} {last}"
    for first in ("Ada", "Bruno", "Chiara", "Dmitri")
    for last in ("Okafor", "Lindqvist", "Tanaka")
]


@pytest.fixture
def roster(genlore):
    """A roster whose index is the id, and in which each person lists the next as a friend."""
    frame = pd.DataFrame(
        {
            "name": NAMES,
            "gpa": pd.array([3.3, 2.1] * 6, "float32"),
            "zone": pd.Categorical([1001, 5005] * 6),
            "born": pd.date_range("2005-01-01", periods=12, tz="Europe/Paris"),
            "friends": [[name] for name in [*NAMES[1:], NAMES[0]]],
        },
        index=pd.Index([f"s{number:03}" for number in range(12)], name="student"),
    )
    frame.to_parquet("roster.parquet")
    return frame


def run_spec(genlore, text):
    Path("spec.yaml").write_text(f"collection: c\nsearch: {{stop: {{generations: 2}}}}\n{text}")
    result = genlore("run", "spec.yaml", "--seed", 1, "--json")
    assert result.status == 0, result.err
    return result.json


def test_grouping_is_replayed_and_erased(genlore, roster):
    run = run_spec(
        genlore,
        "data: {people: {file: roster.parquet, where: 'born < \"2005-01-10\"', "
        "read: {friends: {as: people}}}}\n"
        "encoding: {type: groups, size: 2}\nfitness: [{balance: gpa}, {together: friends}]",
    )
    assert sorted(member for group in run["groups"].values() for member in group) == list(roster.index[:10])
    assert genlore("replay", run["run"]).status == 0
    assert genlore("erase", "s001", "--collection", "c", "--yes").status == 0
    with sqlite3.connect("genlore.db") as connection:
        dump = "\n".join(connection.iterdump())
    assert NAMES[0] in dump and NAMES[1] not in dump


def test_init_drafts_a_valid_spec(genlore, roster):
    assert genlore("init", "roster.parquet").status == 0
    assert "gpa" in Path("roster.yaml").read_text()
    result = genlore("check", "roster.yaml")
    assert result.status == 0, result.err


def test_new_rows_are_assigned_and_predicted(genlore, roster):
    roster[:2].reset_index().to_feather("new.feather")
    roster[:2].to_parquet("new.parquet")
    data = "data: {people: roster.parquet}\n"
    clusters = run_spec(genlore, data + "encoding: {type: clusters, count: 2, features: [gpa, zone]}")
    assert genlore("assign", clusters["run"], "new.parquet", "--out", "assigned.csv").status == 0
    assigned = pd.read_csv("assigned.csv")
    assert list(assigned["id"]) == ["s000", "s001"] and list(assigned["distance"].round(9)) == [0, 0]
    rules = run_spec(genlore, data + "encoding: {type: rules, using: [zone], then: gpa >= 3.3, keep: 1}")
    result = genlore("rules", "apply", rules["run"], "new.feather", "--out", "predicted.csv")
    assert result.status == 0, result.err
    assert "1001" in pd.read_csv("predicted.csv")["rule"][0]
