"""Formulas about an item in a group, against plain Python over every solution."""

import itertools
import random
import statistics

import pytest

from genlore_core import engine
from genlore_core.errors import InputError
from genlore_core.problem import RunInputs
from genlore_core.results.groupings import Group, Grouping
from genlore_core.search.context import SearchContext
from tests.core.groups.factories import compile_spec, solve_spec


class Instance:
    def __init__(self, seed, item_count=6, group_count=3):
        rng = random.Random(seed)
        self.people = [
            {"id": f"p{i}", "age": rng.randint(10, 14), "first": "abc"[i % 3], "second": rng.choice("abc")}
            | {"likes": ";".join(rng.sample("abc", 2))}
            for i in range(item_count)
        ]
        self.teams = [
            {"name": f"T{g}", "topic": "AAB"[g % 3], "limit": 10 + g % 3, "site": "xyy"[g % 3]}
            for g in range(group_count)
        ]
        cells = itertools.product(self.people, self.teams)
        self.bids = {(p["id"], t["name"]): rng.randint(-2, 9) for p, t in cells if rng.random() < 0.7}

    def build_spec(self, encoding=None, **sections):
        bids = [{"who": who, "team": team, "bid": bid} for (who, team), bid in self.bids.items()]
        data = {
            "people": {"rows": self.people, "read": {"likes": {"as": "list"}}},
            "teams": {"rows": self.teams},
            "bids": {"rows": bids},
        }
        return {"data": data, "encoding": {"type": "groups", "groups": "teams"} | (encoding or {})} | sections

    def get_bid(self, person, team):
        return self.bids.get((person["id"], team["name"]), 0)

    def list_groups(self, result):
        """Return (members, team, round) for each group."""
        return [
            ([self.people[int(i[1:])] for i in g.members], self.teams[int(g.name[1:])], g.round or 1)
            for g in result.solution.groups
        ]

    def enumerate_solutions(self, round_count):
        labels = set(itertools.permutations([i % 3 for i in range(len(self.people))]))
        for rounds in itertools.product(labels, repeat=round_count):
            yield [
                ([p for p, label in zip(self.people, groups, strict=True) if label == g], team, number)
                for number, groups in enumerate(rounds, 1)
                for g, team in enumerate(self.teams)
            ]


GROUP_FORMULAS = {
    "count(first == group.topic)": lambda w, ps, t, r: sum(p["first"] == t["topic"].lower() for p in ps),
    "count(first != group.topic)": lambda w, ps, t, r: sum(p["first"] != t["topic"].lower() for p in ps),
    "count(group.topic in likes)": lambda w, ps, t, r: sum(t["topic"].lower() in p["likes"] for p in ps),
    "count((first if round == 1 else second) == group.topic)": lambda w, ps, t, r: sum(
        p["first" if r == 1 else "second"] == t["topic"].lower() for p in ps
    ),
    "sum(excess) * round": lambda w, ps, t, r: r * sum(abs(p["age"] - t["limit"]) for p in ps),
    "mean(age * group.limit)": lambda w, ps, t, r: statistics.mean(p["age"] * t["limit"] for p in ps),
    "sd(bids.bid)": lambda w, ps, t, r: statistics.pstdev(w.get_bid(p, t) for p in ps),
    "assigned(bids.bid)": lambda w, ps, t, r: sum(w.get_bid(p, t) for p in ps),
    "sum(bids.bid * age / round)": lambda w, ps, t, r: sum(w.get_bid(p, t) * p["age"] / r for p in ps),
    "count(not bids)": lambda w, ps, t, r: sum((p["id"], t["name"]) not in w.bids for p in ps),
    "sum(age) * (round == group.limit - 9)": lambda w, ps, t, r: (
        sum(p["age"] for p in ps) * (r == t["limit"] - 9)
    ),
}
DEFINITIONS = {"excess": "abs(age - group.limit)"}


@pytest.mark.parametrize("round_count", [1, 2])
@pytest.mark.parametrize("formula", GROUP_FORMULAS)
def test_optimum_matches_enumeration(formula, round_count):
    instance = Instance(len(formula))
    spec = instance.build_spec(
        {"rounds": round_count}, let=DEFINITIONS, fitness=[{"maximize": f"total({formula})"}]
    )
    result = solve_spec(spec)

    def compute_total(groups):
        return sum(GROUP_FORMULAS[formula](instance, *group) for group in groups)

    assert result.score == pytest.approx(compute_total(instance.list_groups(result)))
    assert result.score == pytest.approx(max(map(compute_total, instance.enumerate_solutions(round_count))))


def test_round_number_has_a_valid_bound_beyond_enumeration():
    instance = Instance(1, 30)
    spec = instance.build_spec(
        {"rounds": 3}, fitness=[{"maximize": "total(sum(age) * (round == group.limit - 9))"}]
    )
    result = solve_spec(spec)
    assert result.score == 3 * sum(sorted(person["age"] for person in instance.people)[-10:])
    assert result.search.bound == result.score


def test_long_rows_of_values_match_the_optimal_assignment():
    from scipy.optimize import linear_sum_assignment

    instance = Instance(2, 40, 40)
    result = solve_spec(instance.build_spec(fitness=[{"maximize": "total(assigned(bids.bid))"}]))
    bids = [[instance.get_bid(person, team) for team in instance.teams] for person in instance.people]
    assert result.score == sum(bids[i][g] for i, g in zip(*linear_sum_assignment(bids, True), strict=True))


def test_per_pools_values_in_groups():
    instance = Instance(3)
    constraint = {"require": "assigned(bids.bid) <= 9 and mean(age - group.limit) >= 0", "per": "group.site"}
    result = solve_spec(
        instance.build_spec(fitness=[{"maximize": "total(assigned(bids.bid))"}], constraints=[constraint])
    )

    def compute_total(groups):
        pools = [[(p, t) for ps, t, _ in groups if t["site"] == site for p in ps] for site in "xy"]
        sums = [sum(instance.get_bid(*cell) for cell in pool) for pool in pools]
        is_feasible = max(sums) <= 9 and all(
            sum(p["age"] - t["limit"] for p, t in pool) >= 0 for pool in pools
        )
        return sum(sums) if is_feasible else -100

    assert result.feasible
    assert result.score == max(map(compute_total, instance.enumerate_solutions(1)))


def test_table_columns_in_either_order_and_by_round():
    rows = [
        {"team": "T2", "who": "P0", "round": 1, "bid": 5},
        {"team": "t1", "who": "p0", "round": 2, "bid": 7},
    ]
    spec = Instance(1).build_spec({"rounds": 2}, fitness=[{"maximize": "total(assigned(bids.bid))"}])
    spec["data"]["bids"] = {"rows": [*rows, rows[0]]}
    result = solve_spec(spec)
    assert result.score == 12
    assert [group.name for group in result.solution.groups if "p0" in group.members] == ["T2", "T1"]


def test_group_without_any_value_violates_a_requirement():
    instance = Instance(1)
    for person in instance.people[:2]:
        person["age"] = None
    spec = instance.build_spec(constraints=[{"require": "count(age < group.limit - 5) == 0"}])

    def check_feasible(order):
        groups = [Group(f"T{g}", [f"p{i}" for i in order[2 * g : 2 * g + 2]]) for g in range(3)]
        compiled = compile_spec(spec, RunInputs(initial_solution=Grouping(groups)))
        return engine.solve_problem(compiled, SearchContext(1), search=False).feasible

    assert check_feasible([0, 2, 1, 3, 4, 5])
    assert not check_feasible([0, 1, 2, 3, 4, 5])


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("count(first == group.topc)", 'no column "topc" in teams; did you mean "topic"'),
        ("assigned(bid.bid)", 'no table "bid" in data; did you mean "bids"'),
        ("assigned(bids.bod)", 'no column "bod" in bids'),
        ("assigned(age)", "assigned takes TABLE.COLUMN"),
        ("assigned(teams.limit)", "write a column of it as group.COLUMN"),
        ("sum(people.age)", "by its name alone"),
        ("bids.bid", r"write assigned\(TABLE.COLUMN\)"),
        ("distinct(first == group.topic)", "distinct takes a column of the items"),
        ("sum(age / (group.limit - 10))", "divides by zero, or is undefined, for p. in T0"),
        ("sum(group.topic)", '"topic" holds text'),
    ],
)
def test_invalid_formula_is_reported_with_its_location(formula, message):
    with pytest.raises(InputError, match=rf"spec:1:\d+: .*{message}"):
        compile_spec(Instance(1).build_spec(fitness=[{"maximize": f"total({formula})"}]))


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([{"who": "p9", "team": "T0", "bid": 1}], 'the id "p9" on line 1 of bids is not in people'),
        ([{"who": "p0", "team": "T9", "bid": 1}], 'there is no group "T9", which bids has on line 1'),
        ([{"who": "p0", "team": t, "bid": 1} for t in ("T0", None)], '"team" is empty on line 1'),
        ([{"who": "p0", "team": "T0", "bid": bid} for bid in (1, 2)], "are about the same item and group"),
        ([{"who": "p0", "T0": 1, "bid": 2}], 'the header of bids names the group "T0"'),
    ],
)
def test_invalid_table_is_reported(rows, message):
    spec = Instance(1).build_spec(fitness=[{"maximize": "total(assigned(bids.bid))"}])
    spec["data"]["bids"] = {"rows": rows}
    with pytest.raises(InputError, match=message):
        compile_spec(spec)


def test_rows_of_excluded_items_and_groups_are_dropped():
    spec = Instance(1).build_spec(fitness=[{"maximize": "total(assigned(bids.bid))"}])
    spec["data"]["people"]["where"] = 'first != "a"'
    spec["data"]["teams"]["where"] = "limit > 10"
    assert any(note.startswith("Rows of bids dropped") for note in compile_spec(spec).notes)
