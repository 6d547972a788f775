"""Random specs over every term, and their optima by plain enumeration, without the exact side."""

import itertools
import math
from dataclasses import replace

import numpy as np

from genlore_core.errors import InputError
from genlore_core.groups.exact.problem import GroupingExactProblem
from genlore_core.groups.local_search.local_search import LocalSearch
from genlore_core.groups.local_search.solution_evaluator import SolutionEvaluator
from genlore_core.groups.objective import Objective
from genlore_core.results.groupings import Group, Grouping
from tests.core.groups.factories import (
    CONSTRAINTS,
    FITNESS_TERMS,
    FORMULAS,
    STABLE_CONSTRAINT,
    ReferenceProblem,
    compile_spec,
)

FITNESS = [
    *(term for term, _ in FITNESS_TERMS),
    *({"maximize": formula} for formula in FORMULAS),
    {"balance": "colour"},
    {"balance": "score", "variance": True},
    {"similar": "score"},
    {"diverse": "mark"},
    {"pin": {"p1": "Group 2", "p3": "Group 1"}},
    {"no_repeats": "rounds"},
    {"meet": "rounds"},
    {"require": "mean(mark) < 2.5 or sum(score) != 9"},
    {"require": "lowest(sum(score)) > 7"},
    {"minimize": "total(size > 0)"},
    {"minimize": "total(distinct(colour))"},
    {"maximize": "total(distinct(colour)) - highest(size)"},
    {"minimize": "total(sum(score) % 4) + total(size ** 2)"},
    {"maximize": "total(floor(sum(mark) / 1.5) - abs(size - 2))"},
    {"maximize": "total(min(sum(score), 12, 5 * size) / size)"},
    {"minimize": "total(sqrt(size) + log(sum(score)) + exp(-count(score > 4)))"},
    {"maximize": "lowest(mean(score)) + average(sum(score) * count(score < 3))"},
    {"minimize": "highest(sum(score) / (count(score > 4) - 1))"},
    {"maximize": "total(sum(score) * 1e-7 if size == 2 else max(sum(score - 5), 0) * 1e-7)"},
    {"minimize": "spread(sum(score * 1e6 + 1))"},
]
HARD_CONSTRAINTS = [
    *(term for term, _ in CONSTRAINTS),
    STABLE_CONSTRAINT,
    {"together": "same(colour)"},
    {"apart": "same(colour)"},
    {"each_gets": "likes", "at_least": 2},
    {"similar": "free"},
    {"no_repeats": "rounds"},
    {"require": "count(score > 4) == 0 or count(score > 4) > 1"},
    {"require": "sum(score) <= 15"},
    {"require": "sum(score) > 2 * size and size != 2"},
    {"require": "sum(score) >= average(sum(score)) - 3"},
    {"require": "total(size == 1) <= 1"},
    {"require": "pairs(likes) >= 1"},
]
NAMED_FITNESS = [
    {"maximize": "total(group.rate * sum(score) - 7 * group.rate)"},
    {"require": "sum(score) <= 12", "per": "group.floor"},
    {"maximize": "lowest(sum(score) / group.rate)"},
]
NAMED_CONSTRAINTS = [
    {"require": "size <= 4", "per": "group.floor"},
    {"require": "size >= 3 and mean(score) > 3", "per": "group.floor"},
    {"require": "spread(sum(score)) <= 4", "per": "group.floor"},
    {"require": "floor(size / group.rate) * group.rate >= size"},
    {"require": "sum(score) <= 8 * group.rate"},
]
MAX_ASSIGNMENTS = 3**9


def draw_spec(seed, max_items=9, has_sections=False):
    """Return a spec and its run inputs. The items are few enough to try every assignment."""
    rng = np.random.default_rng(seed)
    rounds, has_unplaced = 1 + (rng.random() < 0.12), rng.random() < 0.2
    reference = ReferenceProblem(seed, int(rng.integers(6, max_items + 1)), 3, int(rng.random() < 0.2) * 2)
    rng, low = reference.random, reference.random.randint(1, 3)
    sizes = {"size": [low, low + rng.randint(0, 4)]}
    named = [{"groups": "rooms", "optional": is_optional} for is_optional in (False, True, True)]
    encoding = rng.choice(
        [{"count": 3}, {"count": [2, 4]}, {"size": 3}, sizes, sizes | {"count": [1, 4]}, *named]
    )
    encoding |= {"rounds": int(rounds), "unplaced": "allow" if has_unplaced else "forbid"}
    is_named = "groups" in encoding
    fitness = rng.sample(FITNESS + 3 * NAMED_FITNESS * is_named, rng.randint(1, 2))
    constraints = rng.sample(HARD_CONSTRAINTS + 2 * NAMED_CONSTRAINTS * is_named, rng.choice([0, 1, 1, 2]))
    spec = reference.build_spec(encoding, fitness, constraints)
    rooms = [
        {
            "name": name,
            "min": rng.randint(0, 3),
            "max": rng.randint(3, 6),
            "rate": rng.randint(1, 3),
            "floor": floor,
        }
        for name, floor in zip(reference.names, "aab", strict=True)
    ]
    spec["data"]["rooms"] = {"rows": rooms}
    if rounds > 1 and seed % 2:
        spec["fitness" if seed % 4 == 1 else "constraints"].append({"no_repeats": "groups"})
    if has_sections:
        _add_sections(spec, rng)
    if rounds > 1 or rng.random() > 0.1:
        return spec, reference.run_inputs
    members = [[f"p{item}" for item in range(group, reference.items - 1, 3)] for group in range(3)]
    previous = Grouping([Group(*group) for group in zip(reference.names, members, strict=True)])
    max_moves = rng.choice([None, 2])
    return spec, replace(reference.run_inputs, initial_solution=previous, is_repair=True, max_moves=max_moves)


def _add_sections(spec, rng):
    spec["encoding"]["split_by"] = "section"
    if "count" in spec["encoding"]:
        spec["encoding"]["count"] = rng.choice([2, [1, 2], [1, 3]])
    for index, row in enumerate(spec["data"]["people"]["rows"]):
        row["section"] = "AB"[index % 2] if index < 4 else rng.choice("AB")
    for row, section in zip(spec["data"]["rooms"]["rows"], rng.choice(["ABA", "AB ", "   "]), strict=True):
        row["section"] = section.strip() or None


def list_round_assignments(problem):
    """List every assignment of one round that satisfies the size bounds and the pins."""
    structure, assignments = problem.structure, []
    options = [
        [group for group, own in enumerate(structure.group_sections) if own in (section, -1)]
        for section in structure.item_sections
    ]
    choices = [[pin] if pin >= 0 else groups for pin, groups in zip(problem.pins, options, strict=True)]
    validity = {}
    for groups in itertools.product(*choices):
        sizes = tuple(map(groups.count, range(structure.extended_group_count)))
        if sizes not in validity:
            low, high = structure.get_size_bounds(structure.find_open_groups(np.array(groups)))
            validity[sizes] = bool(((low <= sizes) & (sizes <= high)).all())
        if validity[sizes]:
            assignments.append(groups)
    return assignments


class SolvedSpec:
    """A compiled spec with the rank key of every valid assignment."""

    def __init__(self, compiled, assignments):
        self.compiled, self.problem = compiled, compiled.solver.problem
        evaluator = SolutionEvaluator(self.problem)
        self.local_search = LocalSearch(Objective(evaluator))
        self.exact = GroupingExactProblem(self.problem, evaluator, self.local_search.objective.monitor)
        self.assignments = np.array(assignments, np.int32)
        self.keys = list(map(self.local_search.evaluate_assignment, self.assignments))
        self.best_key = max(self.keys)


def generate_solved_specs(seeds, max_items=9, max_assignments=MAX_ASSIGNMENTS, has_sections=False):
    """Yield each seed whose spec is valid and small enough, with its `SolvedSpec`."""
    for seed in seeds:
        try:
            compiled = compile_spec(*draw_spec(seed, max_items, has_sections))
        except InputError:
            continue
        structure = compiled.solver.problem.structure
        if structure.item_count * math.log(structure.mean_option_count) > math.log(20 * max_assignments):
            continue
        rounds = list_round_assignments(compiled.solver.problem)
        if len(rounds) ** structure.round_count <= max_assignments:
            yield seed, SolvedSpec(compiled, list(itertools.product(rounds, repeat=structure.round_count)))
