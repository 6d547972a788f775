"""pymoo's NSGA-II, with 100 solutions for 250 generations, as in Deb and others (2002).

`fronts.py solve FILE SEED...` prints its fronts and its mean time. `fronts.py measure FILE` prints the mean
hypervolume of each list of fronts in the file.
"""

import json
import sys
import time
from pathlib import Path

import moocore
import numpy as np
from pymoo.algorithms.moo.nsga2 import NSGA2
from pymoo.core.problem import Problem
from pymoo.operators.crossover.ox import OrderCrossover
from pymoo.operators.crossover.pntx import TwoPointCrossover
from pymoo.operators.mutation.bitflip import BitflipMutation
from pymoo.operators.mutation.inversion import InversionMutation
from pymoo.operators.sampling.rnd import BinaryRandomSampling, PermutationRandomSampling
from pymoo.optimize import minimize
from pymoo.problems import get_problem

POPULATION_SIZE, GENERATIONS = 100, 250
REFERENCE_POINT = 1.1
"""With each objective scaled from its best to its worst value in all the fronts."""
FEASIBILITY_TOLERANCE = 1e-9


class Knapsack(Problem):
    def __init__(self, instance):
        self.profits, self.weights = np.array(instance["profits"]), np.array(instance["weights"])
        super().__init__(n_var=len(self.weights), n_obj=2, n_ieq_constr=1, xl=0, xu=1)

    def _evaluate(self, x, out, *args, **kwargs):
        out["F"], out["G"] = -(x @ self.profits.T), x @ self.weights - self.weights.sum() // 2


class Tour(Problem):
    def __init__(self, instance):
        self.maps = np.array(instance["maps"])
        super().__init__(n_var=self.maps.shape[2], n_obj=2)

    def _evaluate(self, x, out, *args, **kwargs):
        points = self.maps[:, :, x.astype(int)]
        out["F"] = np.linalg.norm(points - np.roll(points, 1, axis=3), axis=1).sum(axis=2).T


class Teams(Problem):
    """The objectives are the deviation of the teams' mean grades, and minus the students with a friend."""

    def __init__(self, instance):
        self.grades, self.pairs = np.array(instance["grades"]), np.array(instance["pairs"])
        self.size = instance["size"]
        super().__init__(n_var=len(self.grades), n_obj=2)

    def _evaluate(self, x, out, *args, **kwargs):
        means = self.grades[x.astype(int)].reshape(len(x), -1, self.size).mean(axis=2)
        teams, (students, friends) = x.argsort(axis=1) // self.size, self.pairs.T
        friend_counts = (teams[:, students] == teams[:, friends]) @ np.eye(self.n_var)[students]
        out["F"] = np.column_stack([means.std(axis=1), -np.count_nonzero(friend_counts, axis=1)])


def build_problem(instance):
    name = instance["problem"]
    if problem_class := {"knapsack": Knapsack, "tour": Tour, "teams": Teams}.get(name):
        return problem_class(instance)
    return get_problem(name) if name == "osy" else get_problem(name, n_var=instance["length"])


def build_algorithm(problem):
    operators = {}
    if isinstance(problem, Knapsack):
        operators = {
            "sampling": BinaryRandomSampling(),
            "crossover": TwoPointCrossover(),
            "mutation": BitflipMutation(),
        }
    elif isinstance(problem, Tour | Teams):
        operators = {
            "sampling": PermutationRandomSampling(),
            "crossover": OrderCrossover(),
            "mutation": InversionMutation(),
        }
    return NSGA2(pop_size=POPULATION_SIZE, **operators)


def solve_instance(instance, seeds):
    problem = build_problem(instance)
    start_time = time.perf_counter()
    results = [
        minimize(problem, build_algorithm(problem), ("n_gen", GENERATIONS), seed=seed) for seed in seeds
    ]
    seconds = (time.perf_counter() - start_time) / len(seeds)
    return {"seconds": seconds, "fronts": [result.X.astype(float).tolist() for result in results]}


def measure_hypervolumes(instance):
    problem = build_problem(instance)

    def evaluate_front(solutions):
        objectives, constraints = problem.evaluate(np.array(solutions, float), return_values_of=["F", "G"])
        assert (constraints <= FEASIBILITY_TOLERANCE).all()
        return objectives

    sides = [[*map(evaluate_front, fronts)] for fronts in instance["fronts"]]
    points = np.concatenate([front for fronts in sides for front in fronts])
    low, span = points.min(axis=0), np.ptp(points, axis=0)
    reference = np.full(problem.n_obj, REFERENCE_POINT)
    return [
        np.mean([moocore.hypervolume((front - low) / span, ref=reference) for front in fronts])
        for fronts in sides
    ]


if __name__ == "__main__":
    action, instance = sys.argv[1], json.loads(Path(sys.argv[2]).read_text())
    seeds = [*map(int, sys.argv[3:])]
    print(
        json.dumps(solve_instance(instance, seeds) if action == "solve" else measure_hypervolumes(instance))
    )
