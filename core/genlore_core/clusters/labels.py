"""Converts between groups of ids and an array with one cluster label for each row."""

from collections.abc import Sequence

import numpy as np

from genlore_core.errors import DiagnosticCollector, format_list
from genlore_core.kernels.arrays import Ints
from genlore_core.results.groupings import Group
from genlore_core.tables.table import Table


def convert_groups_to_labels(groups: Sequence[Group], items: Table) -> Ints:
    """Return each row's index in `groups`, or -1 if it is in none."""
    members = [member for group in groups for member in group.members]
    rows = items.find_rows(members)
    diagnostics = DiagnosticCollector()
    if unknown_ids := [members[i] for i in np.flatnonzero(rows < 0).tolist()]:
        diagnostics.add(f"the grouping has ids that are not in {items.name}: {format_list(unknown_ids)}")
    duplicate_rows = np.flatnonzero(np.bincount(rows[rows >= 0]) > 1)
    if duplicate_ids := [items.ids[row] for row in duplicate_rows.tolist()]:
        diagnostics.add(f"the grouping has these ids more than once: {format_list(duplicate_ids)}")
    diagnostics.raise_if_any()
    labels = np.full(len(items), -1)
    labels[rows] = np.repeat(np.arange(len(groups)), [len(group.members) for group in groups])
    return labels


def list_members(items: Table, labels: Ints, cluster_count: int) -> list[list[str]]:
    """Return the ids in each cluster, in table order."""
    rows = np.argsort(labels.astype(np.min_scalar_type(cluster_count)), kind="stable")  # a radix sort
    boundaries = np.cumsum(np.bincount(labels, minlength=cluster_count))[:-1]
    if items.id_column is None:
        # Strings that are created in this order are also adjacent in memory, which speeds up storing them.
        numbers = 1 + (rows if items.row_numbers is None else items.row_numbers[rows])
        return [list(map(str, members.tolist())) for members in np.split(numbers, boundaries)]
    return [members.tolist() for members in np.split(np.array(items.ids, object)[rows], boundaries)]


def relabel_by_size(labels: Ints) -> Ints:
    """Renumber the clusters consecutively, by decreasing size and then by first row."""
    sizes = np.bincount(labels)
    first_rows = np.full(len(sizes), len(labels))
    np.minimum.at(first_rows, labels, np.arange(len(labels)))
    return np.argsort(np.lexsort((first_rows, -sizes)))[labels]
