"""Every term is scored, explained, reported, replayed, repaired and erased, under every group structure.

`make test` tries one example of each term type and option in one structure, and `make soak` tries the rest.
"""

import copy
import csv
import html
import io
import itertools
import json
import re

import pytest

from genlore import ConstraintsNotMet
from genlore_api.v1.provenance_pb2 import ReplayResponse
from tests.contracts.examples import CONSTRAINT_EXAMPLES, FITNESS_EXAMPLES
from tests.core.groups.factories import ReferenceProblem

ITEM_COUNT, GROUP_COUNT = 12, 4
ENCODINGS = {
    "count": {"count": GROUP_COUNT},
    "optional": {"groups": "rooms", "optional": True},
    "sections": {"groups": "rooms", "split_by": "section"},
    "memberships": {"groups": "rooms", "groups_per_item": 2},
    "rounds": {"groups": "rooms", "rounds": 2, "unplaced": "allow"},
}
EXAMPLES = [
    *(("fitness", term) for term in FITNESS_EXAMPLES),
    *(("constraints", term) for term in CONSTRAINT_EXAMPLES),
]
FIRST_INDICES = {(section, *term): index for index, (section, term) in reversed([*enumerate(EXAMPLES)])}
QUICK_CASES = set(zip(sorted(FIRST_INDICES.values()), itertools.cycle(ENCODINGS), strict=False))
CASES = [
    pytest.param(
        section,
        term,
        name,
        id=f"{section}-{index}-{next(iter(term))}-{name}",
        marks=[] if (index, name) in QUICK_CASES else [pytest.mark.soak],
    )
    for index, (section, term) in enumerate(EXAMPLES)
    for name in ENCODINGS
    if name != "memberships" or "rounds" not in term.values()  # refused, as pairs would meet within a round
    if name == "rounds" or term != {"no_repeats": "groups"}  # refused without rounds
]
ITEM, LEAVER = "member7x", "member9x"


def build_spec(section, term, encoding):
    reference = ReferenceProblem(5, ITEM_COUNT, GROUP_COUNT)
    spec = reference.build_spec(encoding, **{section: [term]})
    size = ITEM_COUNT // GROUP_COUNT * encoding.get("groups_per_item", 1) // (1 + ("split_by" in encoding))
    spec["data"]["rooms"] = {
        "rows": [{"name": name, "min": max(size - 1, 1), "max": size + 1} for name in reference.names]
    }
    for index, row in enumerate(spec["data"]["people"]["rows"]):
        row["section"] = "AB"[index % 2]
    spec |= {"collection": "contract", "search": {"seed": 1, "stop": {"generations": 2}}}
    # Long ids can be searched for in the database's bytes.
    return json.loads(re.sub(r"\bp(\d+)\b", r"member\1x", json.dumps(spec)))


def get_run(call, *arguments, **options):
    """Return the call's run, also if it is infeasible: the contract holds for those too."""
    try:
        return call(*arguments, **options)
    except ConstraintsNotMet as error:
        return error.run


def read_rows(client, run):
    return list(csv.DictReader(io.StringIO(client.export(run, format="csv").decode("utf-8-sig"))))


def summarize_run(run):
    terms = [(term.label, round(term.value, 9), round(term.contribution, 9)) for term in run.terms]
    return terms, [(constraint.label, constraint.met) for constraint in run.constraints]


def apply_alternative(rows, alternative):
    """Return the exported `rows` after the move or swap that `explain` described."""
    moves = {(ITEM, alternative.source): alternative.target}
    moves[alternative.swap_with, alternative.target] = alternative.source
    return [
        row | {"group": moves.get((row["id"], row["group"]), row["group"])}
        if int(row.get("round", 0)) == alternative.round
        else row
        for row in rows
    ]


def check_explanation(client, run, rows):
    for alternative in client.explain(run, ITEM, limit=1).alternatives:
        edited = get_run(client.score, run, apply_alternative(rows, alternative))
        assert edited.score - run.score == pytest.approx(alternative.score_change, abs=1e-9)
        if run.feasible:
            assert edited.feasible == (not alternative.breaks)


def check_repair(client, run, spec):
    if run.feasible:
        assert not client.repair(run).grouping.moves
    people = [row for row in copy.deepcopy(spec["data"]["people"]["rows"]) if row["id"] != LEAVER]
    repaired = get_run(client.repair, run, data={"people": people})
    members = {item for group in repaired.grouping.groups for item in group.members}
    assert members | set(repaired.unplaced) == {row["id"] for row in people}
    assert client.replay(repaired).outcome == ReplayResponse.REPRODUCED


@pytest.mark.parametrize(("section", "term", "encoding_name"), CASES)
def test_term_lifecycle(client, kb, section, term, encoding_name):
    spec = build_spec(section, term, ENCODINGS[encoding_name])
    run = get_run(client.optimize, spec)
    [label] = [entry.label for entry in (*run.terms, *run.constraints) if entry.term_type in term][:1]
    assert label in html.unescape(client.export(run, format="html").decode())
    assert client.replay(run, threads=2).outcome == ReplayResponse.REPRODUCED

    rows = read_rows(client, run)
    assert summarize_run(get_run(client.score, run, rows)) == summarize_run(run)
    check_explanation(client, run, rows)
    check_repair(client, run, spec)

    assert not client.erase(ITEM, "contract", confirm=True).leftovers
    assert [row["id"] for row in read_rows(client, run)] == [row["id"] for row in rows if row["id"] != ITEM]
    assert not any(
        ITEM.encode() in path.read_bytes() for path in kb.parent.glob(f"{kb.name}*") if path.is_file()
    )
