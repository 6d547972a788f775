"""Small random specs with `groups_per_item`, and a plain-Python oracle for them.

A solution maps each item to the set of its groups.
"""

import itertools
import random


class MembershipProblem:
    """Papers and reviewers. `FITNESS` and `CONSTRAINTS` give each term's spec and its reference."""

    def __init__(self, seed, item_count=4, group_count=4):
        self.rng = rng = random.Random(seed)
        self.items = [f"p{i}" for i in range(item_count)]
        self.groups = [f"r{i}" for i in range(group_count)]
        self.copy_count = rng.choice([1, 2, 2, 3])
        self.allows_unplaced = self.copy_count < 3 and rng.random() < 0.25
        self.is_optional = rng.random() < 0.2
        mean_size = item_count * self.copy_count / group_count
        self.min_sizes = {g: max(int(mean_size) - rng.choice([0, 1, 1]), 0) for g in self.groups}
        self.max_sizes = {g: int(mean_size + 0.99) + rng.choice([0, 1]) for g in self.groups}
        self.scores = {(i, g): rng.randint(-2, 9) for i in self.items for g in self.groups}
        self.labs = {name: rng.choice("abcde") for name in self.items + self.groups}
        self.pages = {item: rng.randint(1, 4) for item in self.items}

    def build_spec(self, fitness, constraints):
        papers = [{"id": item, "lab": self.labs[item], "pages": self.pages[item]} for item in self.items]
        reviewers = [
            {"name": g, "min": self.min_sizes[g], "max": self.max_sizes[g], "lab": self.labs[g]}
            for g in self.groups
        ]
        scores = [{"paper": i, "reviewer": g, "score": score} for (i, g), score in self.scores.items()]
        tables = {
            "papers": papers,
            "reviewers": reviewers,
            "affinity": scores,
            "links": [{"a": "p1", "b": "p2"}],
        }
        return {
            "data": {name: {"rows": rows} for name, rows in tables.items()},
            "encoding": {
                "type": "groups",
                "groups": "reviewers",
                "groups_per_item": self.copy_count,
                "optional": self.is_optional,
                "unplaced": "allow" if self.allows_unplaced else "forbid",
            },
            "fitness": [FITNESS[name][0] for name in fitness],
            "constraints": [CONSTRAINTS[name][0] for name in constraints],
        }

    def list_members(self, solution):
        """Return the members of each group that has any."""
        members = {g: [item for item in self.items if g in solution[item]] for g in self.groups}
        return {group: items for group, items in members.items() if items}

    def list_totals(self, solution):
        return [
            sum(self.scores[i, g] for i in items) for g, items in self.list_members(solution).items()
        ] or [0]

    def list_sizes(self, solution):
        return [len(items) for items in self.list_members(solution).values()] or [0]

    def has_valid_sizes(self, solution):
        sizes = {g: sum(g in groups for groups in solution.values()) for g in self.groups}
        return all(
            self.min_sizes[g] <= size <= self.max_sizes[g] or (self.is_optional and not size)
            for g, size in sizes.items()
        )

    def generate_solutions(self, constraints):
        counts = range(self.copy_count + 1) if self.allows_unplaced else [self.copy_count]
        options = [set(groups) for count in counts for groups in itertools.combinations(self.groups, count)]
        for choice in itertools.product(options, repeat=len(self.items)):
            solution = dict(zip(self.items, choice, strict=True))
            if self.has_valid_sizes(solution) and self.is_feasible(solution, constraints):
                yield solution

    def is_feasible(self, solution, constraints):
        return all(CONSTRAINTS[name][1](self, solution) for name in constraints)

    def compute_score(self, solution, fitness):
        return sum(FITNESS[name][1](self, solution) for name in fitness)

    def read_solution(self, grouping):
        for group in grouping.groups:
            assert len(set(group.members)) == len(group.members)
        return {
            item: {group.name for group in grouping.groups if item in group.members} for item in self.items
        }


FITNESS = {
    "total": ({"maximize": "total(assigned(affinity.score))"}, lambda p, s: sum(p.list_totals(s))),
    "lowest": (
        {"maximize": "lowest(assigned(affinity.score))", "weight": 2},
        lambda p, s: 2 * min(p.list_totals(s)),
    ),
    "spread": (
        {"maximize": "-1.5 * spread(size)"},
        lambda p, s: 1.5 * (min(p.list_sizes(s)) - max(p.list_sizes(s))),
    ),
    "pairs": ({"maximize": "total(pairs(links))", "weight": 3}, lambda p, s: 3 * len(s["p1"] & s["p2"])),
    "labs": (
        {"maximize": "total(distinct(lab))"},
        lambda p, s: sum(len({p.labs[i] for i in items}) for items in p.list_members(s).values()),
    ),
}
CONSTRAINTS = {
    "allow": (
        {"allow": "lab != group.lab"},
        lambda p, s: all(p.labs[i] != p.labs[g] for i in s for g in s[i]),
    ),
    "pages": (
        {"require": "sum(pages) <= 7"},
        lambda p, s: all(sum(map(p.pages.get, items)) <= 7 for items in p.list_members(s).values()),
    ),
    "mean": (
        {"require": "mean(pages) > 1.5"},
        lambda p, s: all(
            sum(map(p.pages.get, items)) > 1.5 * len(items) for items in p.list_members(s).values()
        ),
    ),
    "floor": ({"require": "lowest(assigned(affinity.score)) >= 4"}, lambda p, s: min(p.list_totals(s)) >= 4),
    "pin": ({"pin": {"p1": "r2"}}, lambda p, s: "r2" in s["p1"]),
    "other pin": ({"pin": {"p2": "r0"}}, lambda p, s: "r0" in s["p2"]),
    "together": ({"together": "links"}, lambda p, s: s["p1"] == s["p2"]),
    "apart": ({"apart": "links"}, lambda p, s: not s["p1"] & s["p2"]),
    "each_gets": ({"each_gets": "links"}, lambda p, s: len(s["p1"] & s["p2"]) == p.copy_count),
}


def draw_terms(problem, fitness=tuple(FITNESS)[1:], constraints=tuple(CONSTRAINTS)):
    rng = problem.rng
    return ["total", *rng.sample(fitness, rng.randint(0, 2))], rng.sample(constraints, rng.randint(0, 3))
