"""OR-Tools' minimum-cost flow on the reviewers problem: `reviews.py DIRECTORY` prints its score and time."""

import csv
import json
import sys
import time
from pathlib import Path

import numpy as np
from ortools.graph.python import min_cost_flow

REVIEWS_PER_PAPER, SCORE_SCALE = 3, 1000


def read_rows(name):
    with (Path(sys.argv[1]) / f"{name}.csv").open() as file:
        return list(csv.reader(file))[1:]


started = time.perf_counter()
papers, reviewers = read_rows("papers"), read_rows("reviewers")
paper_indices, reviewer_indices = ({row[0]: i for i, row in enumerate(rows)} for rows in (papers, reviewers))
scores = np.zeros((len(papers), len(reviewers)), np.int64)
for paper, reviewer, score in read_rows("affinity"):
    scores[paper_indices[paper], reviewer_indices[reviewer]] = round(SCORE_SCALE * float(score))
min_loads, max_loads = (np.array([int(row[column]) for row in reviewers]) for column in (1, 2))
tails, heads = np.nonzero(
    np.array([row[1] for row in papers])[:, None] != np.array([row[3] for row in reviewers])
)

# Each reviewer absorbs the minimum load, and passes the rest to the sink.
flow, sink = min_cost_flow.SimpleMinCostFlow(), len(papers) + len(reviewers)
flow.add_arcs_with_capacity_and_unit_cost(
    tails, len(papers) + heads, np.ones_like(tails), -scores[tails, heads]
)
flow.add_arcs_with_capacity_and_unit_cost(
    np.arange(len(papers), sink), np.full(len(reviewers), sink), max_loads - min_loads, 0 * min_loads
)
supplies = np.append(np.full(len(papers), REVIEWS_PER_PAPER), -min_loads)
flow.set_nodes_supplies(np.arange(sink + 1), np.append(supplies, -supplies.sum()))
assert flow.solve() == flow.OPTIMAL
print(json.dumps({"score": -flow.optimal_cost() / SCORE_SCALE, "seconds": time.perf_counter() - started}))
