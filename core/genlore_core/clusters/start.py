"""Reading `search.start` as cluster labels, and completing it."""

import numpy as np

from genlore_core.errors import InputError
from genlore_core.groups.importer import read_grouping
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.problem import Problem
from genlore_core.spec.clusters import ClustersEncoding
from genlore_core.spec.search import START_TABLE_KEY
from genlore_core.start import describe_start_changes, locate_start_errors


def read_start(problem: Problem[ClustersEncoding], rows: Floats, cluster_counts: range) -> Ints:
    """Return a label for each row, with a number of clusters that is in `cluster_counts`.

    Surplus clusters are dissolved, smallest first, and a row without a cluster joins the nearest centroid.
    Each missing cluster starts as one row that is far from its own centroid.
    """
    with locate_start_errors(problem.spec):
        labels = _read_labels(problem)
    notes, sizes = problem.definitions.notes, np.bincount(labels[labels >= 0])
    start_count = int(np.count_nonzero(sizes))
    retained = np.argsort(-sizes, kind="stable")[: min(start_count, cluster_counts[-1])]
    new_labels = np.full(len(sizes) + 1, -1)
    new_labels[retained] = np.arange(len(retained))
    labels = new_labels[labels]
    centroids = np.array([rows[labels == label].mean(axis=0) for label in range(len(retained))])
    _assign_nearest(labels, rows, centroids)
    if len(retained) < cluster_counts[0]:
        _add_clusters(labels, ((rows - centroids[labels]) ** 2).sum(axis=1), cluster_counts[0])
    if start_count not in cluster_counts:
        notes.append(
            f"{START_TABLE_KEY} has {start_count:,} clusters, and was changed to {labels.max() + 1:,}."
        )
    return labels


def _read_labels(problem: Problem[ClustersEncoding]) -> Ints:
    """Return each row's group index in the start, or -1."""
    assert problem.start_table is not None
    items = problem.items
    groups = read_grouping(problem.start_table, items.id_column).groups
    if (round_count := len({group.round for group in groups})) > 1:
        raise InputError(f"a clustering has no rounds, got {round_count}; assign each id to one group")
    ids = [item for group in groups for item in group.members]
    rows = items.find_rows(ids)
    if (rows < 0).all():
        raise InputError(f"none of its ids, such as {ids[0]}, is in {items.name}")
    labels = np.full(len(items), -1)
    labels[rows[rows >= 0]] = np.repeat(np.arange(len(groups)), [len(g.members) for g in groups])[rows >= 0]
    problem.definitions.notes += describe_start_changes(
        {
            f"has ids that are not in {items.name}, which were ignored": [
                ids[index] for index in np.flatnonzero(rows < 0).tolist()
            ],
            "has no cluster for these, which joined the nearest": [
                items.ids[row] for row in np.flatnonzero(labels < 0).tolist()
            ],
        }
    )
    return labels


def _assign_nearest(labels: Ints, rows: Floats, centroids: Floats) -> None:
    """Replace each negative label by that of the nearest centroid."""
    unlabelled = np.flatnonzero(labels < 0)
    points, min_distances = rows[unlabelled], np.full(len(unlabelled), np.inf)
    for label, centroid in enumerate(centroids):
        distances = ((points - centroid) ** 2).sum(axis=1)
        labels[unlabelled[distances < min_distances]] = label
        min_distances = np.minimum(distances, min_distances)


def _add_clusters(labels: Ints, distances: Floats, cluster_count: int) -> None:
    """Give the rows with the greatest `distances` clusters of their own, without emptying any."""
    order = np.argsort(distances, kind="stable")
    movable = np.delete(order, np.unique(labels[order], return_index=True)[1])
    new_labels = np.arange(labels.max() + 1, cluster_count)
    labels[movable[::-1][: len(new_labels)]] = new_labels
