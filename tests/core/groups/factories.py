"""Small random problems that use every term type, and reference implementations that score them."""

import itertools
import json
import math
import random
import statistics
from collections import Counter

from genlore_core import engine
from genlore_core.problem import RunInputs
from genlore_core.results.groupings import Group, Grouping
from genlore_core.search.context import SearchContext
from genlore_core.spec.loading import SpecText, load_spec
from genlore_core.tables.loading import parse_tables


def compile_spec(spec, run_inputs=None):
    loaded = load_spec(SpecText(json.dumps(spec)))
    return engine.compile_problem(loaded, parse_tables(loaded, {}), run_inputs)


def solve_spec(spec, run_inputs=None, seed=1, threads=1):
    return engine.solve_problem(compile_spec(spec, run_inputs), SearchContext(seed, threads))


def make_people(count, **columns):
    return {"rows": [{"id": f"p{i}"} | {k: v[i % len(v)] for k, v in columns.items()} for i in range(count)]}


def make_pair_table(*pairs):
    return {"rows": [{"a": f"p{a}", "b": f"p{b}"} for a, b in pairs]}


class ReferenceProblem:
    """Tables, and each term worked out in the obvious way on groups given as lists of item numbers."""

    def __init__(self, seed, items, groups, missing_count=0):
        self.random = rng = random.Random(seed)
        self.items, self.names = items, [f"Group {g + 1}" for g in range(groups)]
        self.score = [rng.randint(0, 9) for _ in range(items)]
        self.mark = [None if i == 1 else round(rng.uniform(1, 4), 2) for i in range(items)]
        self.colour = [None if i == 2 else "rgb"[i % 3 if i < 6 else rng.randrange(3)] for i in range(items)]
        self.free = [set(rng.sample("wxyz", rng.randint(2, 4))) for _ in range(items)]
        self.choices = [rng.sample(self.names, 2) for _ in range(items)]
        all_pairs = list(itertools.permutations(range(items), 2))
        self.likes = {pair: rng.randint(1, 3) for pair in rng.sample(all_pairs, 2 * items)}
        self.clashes = dict.fromkeys(rng.sample(all_pairs, 2), 1)
        self.affinity = {(i, g): (3 * i + 5 * g + seed) % 7 - 1 for i in range(items) for g in range(groups)}
        self.affinity = {cell: score for cell, score in self.affinity.items() if score}
        self.published_groups = [[0, 1], [2, 3, 4]]
        for i in range(missing_count):
            self.mark[i], self.colour[i], self.free[i] = None, None, set()

    def build_spec(self, encoding, fitness=(), constraints=()):
        rows = [
            {"id": f"p{i}", "score": self.score[i], "mark": self.mark[i], "colour": self.colour[i]}
            | {
                "free": ";".join(sorted(self.free[i])),
                "first": self.choices[i][0],
                "second": self.choices[i][1],
            }
            for i in range(self.items)
        ]
        likes = [{"a": f"p{a}", "b": f"p{b}", "weight": w} for (a, b), w in self.likes.items()]
        data = {
            "people": {"rows": rows, "read": {"free": {"as": "list"}}},
            "likes": {"rows": likes},
            "clashes": make_pair_table(*self.clashes),
        }
        if "affinity" in str([fitness, constraints]):
            rows = [
                {"item": f"p{i}", "group": self.names[g], "fit": v} for (i, g), v in self.affinity.items()
            ]
            data["affinity"] = {"rows": rows}
        encoding = {"type": "groups"} | encoding
        return {"data": data, "encoding": encoding, "fitness": [*fitness], "constraints": [*constraints]}

    def build_grouping(self, groups):
        return Grouping(
            [Group(name, [f"p{i}" for i in g]) for name, g in zip(self.names, groups, strict=False) if g]
        )

    @property
    def run_inputs(self):
        return RunInputs(history={1: self.build_grouping(self.published_groups)})

    def list_member_indices(self, result):
        members = {group.name: [int(item[1:]) for item in group.members] for group in result.solution.groups}
        return [members.get(name, []) for name in self.names]

    def sum_internal_weight(self, pairs, group):
        return sum(weight for (a, b), weight in pairs.items() if a in group and b in group)

    def get_marks(self, group):
        return [self.mark[i] for i in group if self.mark[i] is not None]

    def compute_mean_mark(self, group):
        return statistics.mean(self.get_marks(group) or [math.nan])

    def list_mean_marks(self, groups):
        return [self.compute_mean_mark(group) for group in groups if self.get_marks(group)]

    def count_colours(self, group):
        return Counter(self.colour[i] for i in group if self.colour[i])

    def count_same_colour_pairs(self, group):
        return sum(n * (n - 1) // 2 for n in self.count_colours(group).values())

    def count_satisfied(self, group, need):
        lists = {i: [b for a, b in self.likes if a == i] for i in group}
        return sum(
            bool(own) and sum(b in group for b in own) >= min(need, len(own)) for own in lists.values()
        )

    def count_shared_entries(self, group):
        return len(set.intersection(*([self.free[i] for i in group if self.free[i]] or [set()])))

    def list_ranks(self, groups):
        names = zip(self.names, groups, strict=False)
        return [[*self.choices[i], name].index(name) + 1 for name, group in names for i in group]

    def count_unfilled_roles(self, group, required):
        padded = [*group, *[None] * len(required)]
        return min(
            sum(i is None or role not in self.free[i] for i, role in zip(members, required, strict=True))
            for members in itertools.permutations(padded, len(required))
        )

    def count_blocking_pairs(self, groups, get_priority):
        """For groups of `count: 3`, whose sizes differ by at most one."""
        capacity = math.ceil(self.items / len(groups))
        return sum(
            len(groups[g]) < capacity or any(get_priority(j, g) < get_priority(i, g) for j in groups[g])
            for name, group in zip(self.names, groups, strict=True)
            for i in group
            for g in map(self.names.index, itertools.takewhile(name.__ne__, self.choices[i]))
        )

    def count_repeats(self, groups):
        met = {pair: 1 for group in self.published_groups for pair in itertools.combinations(group, 2)}
        return sum(self.sum_internal_weight(met, group) for group in groups)

    def list_affinities(self, groups):
        return [[self.affinity.get((i, g), 0) for i in group] for g, group in enumerate(groups) if group]

    def list_score_sums(self, groups):
        return [sum(self.score[i] for i in group) for group in groups if group]


def compute_range(values):
    values = list(values)
    return max(values) - min(values)


def list_nonempty(groups):
    return [group for group in groups if group]


FORMULAS = {
    "total(pairs(likes))": lambda w, gs: sum(w.sum_internal_weight(w.likes, g) for g in gs),
    "lowest(sum(score)) + highest(pairs(likes))": lambda w, gs: (
        min(w.list_score_sums(gs)) + max(w.sum_internal_weight(w.likes, g) for g in gs)
    ),
    "total(pairs(likes)) / (1 + spread(sum(score)))": lambda w, gs: (
        sum(w.sum_internal_weight(w.likes, g) for g in gs) / (1 + compute_range(w.list_score_sums(gs)))
    ),
    "-spread(mean(mark))": lambda w, gs: (
        -compute_range(w.list_mean_marks(gs)) if all(map(w.get_marks, list_nonempty(gs))) else -math.inf
    ),
    "average(sd(score)) + total(distinct(colour) * shared(free))": lambda w, gs: (
        statistics.mean(statistics.pstdev(w.score[i] for i in g) for g in list_nonempty(gs))
        + sum(len(w.count_colours(g)) * w.count_shared_entries(g) for g in list_nonempty(gs))
    ),
    "total(pairs(same(colour)) if count(score > 4) >= size / 2 else -size)": lambda w, gs: sum(
        w.count_same_colour_pairs(g) if sum(w.score[i] > 4 for i in g) >= len(g) / 2 else -len(g)
        for g in list_nonempty(gs)
    ),
    "total(assigned(affinity.fit))": lambda w, gs: sum(map(sum, w.list_affinities(gs))),
    "lowest(mean(affinity.fit))": lambda w, gs: min(map(statistics.mean, w.list_affinities(gs))),
    "-total(abs(sum(score) - average(sum(score))))": lambda w, gs: (
        -sum(abs(total - statistics.mean(w.list_score_sums(gs))) for total in w.list_score_sums(gs))
    ),
}

FITNESS_TERMS = [
    ({"balance": "mark"}, lambda w, gs: compute_range(w.list_mean_marks(gs))),
    ({"diverse": "colour"}, lambda w, gs: sum(map(w.count_same_colour_pairs, gs))),
    (
        {"diverse": "free"},
        lambda w, gs: statistics.mean(len({s for i in g for s in w.free[i]}) for g in list_nonempty(gs)),
    ),
    (
        {"similar": "colour"},
        lambda w, gs: sum(
            w.count_colours(g).total() * (w.count_colours(g).total() - 1) // 2 - w.count_same_colour_pairs(g)
            for g in gs
        ),
    ),
    ({"together": "likes"}, lambda w, gs: sum(w.sum_internal_weight(w.likes, g) for g in gs)),
    ({"together": "same(colour)"}, lambda w, gs: sum(map(w.count_same_colour_pairs, gs))),
    ({"apart": "likes"}, lambda w, gs: sum(w.sum_internal_weight(w.likes, g) for g in gs)),
    ({"each_gets": "likes"}, lambda w, gs: sum(w.count_satisfied(g, 1) for g in gs)),
    ({"each_gets": "likes", "at_least": 2}, lambda w, gs: sum(w.count_satisfied(g, 2) for g in gs)),
    ({"never_alone": 'colour == "r"'}, lambda w, gs: sum(w.count_colours(g)["r"] == 1 for g in gs)),
    ({"prefer": ["first", "second"]}, lambda w, gs: statistics.mean(w.list_ranks(gs))),
    (
        {"overlap": "free", "at_least": 2},
        lambda w, gs: sum(w.count_shared_entries(g) < 2 for g in list_nonempty(gs)),
    ),
    ({"no_repeats": "published"}, lambda w, gs: w.count_repeats(gs)),
    ({"prefer": ["first", "second"], "item_weight": "mark"}, lambda w, gs: statistics.mean(w.list_ranks(gs))),
    ({"each_gets": "likes", "item_weight": "score"}, lambda w, gs: sum(w.count_satisfied(g, 1) for g in gs)),
    (
        {"stable": ["first", "second"], "by": "affinity.fit"},
        lambda w, gs: w.count_blocking_pairs(gs, lambda i, g: w.affinity.get((i, g), -math.inf)),
    ),
    (
        {"roles": "free", "required": [*"xxw"]},
        lambda w, gs: sum(w.count_unfilled_roles(g, "xxw") for g in list_nonempty(gs)),
    ),
    ({"allow": "affinity.fit > 1"}, lambda w, gs: sum(v <= 1 for vs in w.list_affinities(gs) for v in vs)),
    ({"require": "sum(score) >= 12"}, lambda w, gs: sum(total < 12 for total in w.list_score_sums(gs))),
]


def _is_evenly_split(reference, groups):
    counts = [Counter(reference.colour[i] for i in group) for group in groups]
    return all(compute_range(count[colour] for count in counts) <= 1 for colour in [*"rgb", None])


def check_marks(condition):
    """An oracle for a requirement on each group's marks. A group that has none breaks it."""
    return lambda w, gs: all(w.get_marks(g) and condition(w.get_marks(g)) for g in list_nonempty(gs))


CONSTRAINTS = [
    ({"balance": "colour"}, _is_evenly_split),
    (
        {"balance": "mark", "within": 0.3},
        lambda w, gs: all(
            abs(w.compute_mean_mark(g) - w.compute_mean_mark(range(w.items))) <= 0.3 + 1e-9 for g in gs
        ),
    ),
    ({"diverse": "colour"}, lambda w, gs: not any(map(w.count_same_colour_pairs, gs))),
    ({"similar": "colour"}, lambda w, gs: all(len(w.count_colours(g)) == 1 for g in gs)),
    (
        {"together": "clashes"},
        lambda w, gs: sum(w.sum_internal_weight(w.clashes, g) for g in gs) == len(w.clashes),
    ),
    ({"apart": "clashes"}, lambda w, gs: not any(w.sum_internal_weight(w.clashes, g) for g in gs)),
    (
        {"each_gets": "likes"},
        lambda w, gs: sum(w.count_satisfied(g, 1) for g in gs) == len({a for a, _ in w.likes}),
    ),
    ({"never_alone": 'colour == "r"'}, lambda w, gs: all(w.count_colours(g)["r"] != 1 for g in gs)),
    ({"prefer": ["first", "second"], "top": 2}, lambda w, gs: max(w.list_ranks(gs)) <= 2),
    ({"overlap": "free"}, lambda w, gs: all(map(w.count_shared_entries, gs))),
    ({"no_repeats": "published"}, lambda w, gs: not w.count_repeats(gs)),
    (
        {"roles": "free", "required": [*"xw"]},
        lambda w, gs: not any(w.count_unfilled_roles(g, "xw") for g in list_nonempty(gs)),
    ),
    ({"allow": "affinity"}, lambda w, gs: all(map(all, w.list_affinities(gs)))),
    ({"require": "sum(score) >= 11"}, lambda w, gs: min(w.list_score_sums(gs)) >= 11),
    ({"require": "spread(sum(score)) <= 2"}, lambda w, gs: compute_range(w.list_score_sums(gs)) <= 2),
    ({"require": "mean(mark) >= 2"}, check_marks(lambda marks: statistics.mean(marks) >= 2 - 1e-9)),
    ({"require": "not mean(mark) > 3"}, check_marks(lambda marks: statistics.mean(marks) <= 3 + 1e-9)),
    ({"require": "sd(mark) <= 0.777"}, check_marks(lambda marks: statistics.pstdev(marks) <= 0.777)),
    ({"require": "sum(mark) <= 7"}, check_marks(lambda marks: sum(marks) <= 7 + 1e-9)),
    ({"require": "count(mark < 1.5) == 0"}, check_marks(lambda marks: min(marks) >= 1.5)),
    ({"require": "highest(mean(mark)) <= 3"}, check_marks(lambda marks: statistics.mean(marks) <= 3 + 1e-9)),
    (
        {"require": "distinct(colour) <= 1"},
        lambda w, gs: all(len(w.count_colours(g)) == 1 for g in list_nonempty(gs)),
    ),
    (
        {"require": "shared(free) >= 2"},
        lambda w, gs: all(w.count_shared_entries(g) >= 2 for g in list_nonempty(gs)),
    ),
    ({"pin": {"p0": "Group 2", "p5": "Group 1"}}, lambda w, gs: 0 in gs[1] and 5 in gs[0]),
]


STABLE_CONSTRAINT = {"stable": ["first", "second"], "by": "score"}
"""It is not among `CONSTRAINTS`, which are scored together, because `allow` and `pin` change its meaning."""


def enumerate_groupings(items, groups, min_size, max_size, min_group_count=None):
    for group_indices in itertools.product(range(groups), repeat=items):
        sizes = Counter(group_indices).values()
        if len(sizes) >= (min_group_count or groups) and min_size <= min(sizes) and max(sizes) <= max_size:
            yield [
                [item for item, group_index in enumerate(group_indices) if group_index == group]
                for group in range(groups)
            ]
