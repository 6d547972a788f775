"""Assigns new rows to the clusters of a finished run."""

import math
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from genlore_core.clusters.features import (
    FeatureTransformer,
    find_empty_rows,
    fit_feature_transformer,
    get_feature_columns,
    select_feature_names,
)
from genlore_core.clusters.kmeans.partition import compute_centroid_distances
from genlore_core.errors import DiagnosticCollector, InputError
from genlore_core.formula.scope import Definitions
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.kernels.jit import kernel
from genlore_core.kernels.simd import (
    LANE_COUNT,
    find_first_lane,
    make_prefix_mask,
    pad_to_lanes,
    reduce_min,
    select,
    splat,
)
from genlore_core.results.groupings import Grouping
from genlore_core.spec.clusters import ClustersEncoding
from genlore_core.spec.data import TableSpec
from genlore_core.spec.models import Spec
from genlore_core.tables.loading import transform_tables
from genlore_core.tables.parse import drop_invalid_index
from genlore_core.tables.reference_types import ReferenceType, parse_with_types
from genlore_core.tables.sources import Source
from genlore_core.tables.table import Column, Table
from genlore_core.tables.transforms.transform import transform_table

_TABLE_NAME = "the new table"
_FILE_FORMAT_KEYS = ("format", "sheet", "charset", "delimiter", "decimal", "skip", "header")
_BOOLEAN_BY_DIGIT = {"0": "false", "1": "true"}
_TERMS_PER_STOP_CHECK = 50_000_000
"""The number of (row, centroid, dimension) terms to compute between checks for cancellation."""


class Assignment(NamedTuple):
    """The prediction for each new row, in input order."""

    ids: list[str]
    groups: list[str]
    """Empty for a row with no value in any feature."""
    distances: list[float]
    """The distance to the centroid, in the run's scaled feature space."""
    notes: list[str]
    table: Table
    """The new rows."""
    index_column: str | None
    """The column that was a data frame's named index, if any."""


def assign_to_clusters(
    spec: Spec[ClustersEncoding],
    tables: Mapping[str, Table],
    clustering: Grouping,
    source: Source,
    raise_if_stopped: Callable[[], None],
) -> Assignment:
    """Assign each row of `source` to its nearest centroid.

    Args:
        spec: The run's spec.
        tables: The run's parsed tables, which are used only to refit the feature scaling.
        clustering: The run's result, with its centroids.
        source: The new rows.
        raise_if_stopped: Called between chunks of rows.
    """
    definitions = Definitions(spec.let, DiagnosticCollector())
    items = next(iter(transform_tables(spec, tables, definitions).values()))
    names = select_feature_names(spec.encoding, items, [], clustering.groups[0].values)
    transformer = fit_feature_transformer(
        names, get_feature_columns(names, items, definitions), spec.encoding.scale == "standard"
    )
    options = next(iter(spec.data.values()))
    table, columns, index_column = _load_new_rows(options, source, definitions, transformer)
    notes = list(table.notes)
    columns = [
        _convert_to_booleans(column, feature.labels)
        for feature, column in zip(transformer.features, columns, strict=True)
    ]
    rows = transformer.transform_columns(columns, notes)

    dimensions = transformer.dimensions
    stored_centroids = np.array(
        [[group.values.get(dimension, math.nan) for dimension in dimensions] for group in clustering.groups],
        float,
    )
    if not np.isfinite(stored_centroids).all():
        raise InputError("a centroid of the run was removed by an erasure; run the clustering again")
    cluster_count = len(stored_centroids)
    centroids = np.zeros((len(dimensions), pad_to_lanes(cluster_count)))
    centroids[:, :cluster_count] = transformer.scale_centroids(stored_centroids).T
    labels, distances = np.empty(len(rows), np.int64), np.empty(len(rows))
    chunk_size = 1 + _TERMS_PER_STOP_CHECK // centroids.size
    for start in range(0, len(rows), chunk_size):
        raise_if_stopped()
        chunk = slice(start, start + chunk_size)
        _find_nearest_centroids(rows[chunk], centroids, cluster_count, labels[chunk], distances[chunk])

    if spec.constraints or spec.encoding.size:
        notes.append("New rows go to the nearest centroid, regardless of `constraints` and `size`.")
    if len(empty_rows := find_empty_rows(columns)):
        labels[empty_rows], distances[empty_rows] = cluster_count, math.nan
        notes.append(
            f"Every feature is empty on {table.origin.format_rows(empty_rows)}, so there is no cluster."
        )
    names = [*(group.name for group in clustering.groups), ""]
    groups = [names[label] for label in labels.tolist()]
    return Assignment(list(table.ids), groups, distances.tolist(), notes, table, index_column)


def _convert_to_booleans(column: Column, labels: Iterable[str] | None) -> Column:
    """Read 0 and 1, as SQLite stores Booleans, as false and true if those are the feature's `labels`."""
    if column.kind != "numbers" or labels is None or set(map(str.casefold, labels)) != {"false", "true"}:
        return column
    categories = column.as_categories()
    return replace(categories, labels=[_BOOLEAN_BY_DIGIT.get(label, label) for label in categories.labels])


def _load_new_rows(
    options: TableSpec, source: Source, definitions: Definitions, transformer: FeatureTransformer
) -> tuple[Table, list[Column], str | None]:
    """Return the new table, its feature columns, and the column that was a named index.

    The file is read with the run's format options first, and with automatic detection if that fails.
    """
    names = [feature.name for feature in transformer.features]
    types = {
        column.name: ReferenceType.from_column(column)
        for column in transformer.fitted_columns
        if column.name not in options.read and column.name != (options.id or "id")
    }
    candidate_options = [options]
    if any(getattr(options, key) for key in _FILE_FORMAT_KEYS):
        candidate_options.append(options.model_copy(update=dict.fromkeys(_FILE_FORMAT_KEYS)))
    errors = []
    for table_options in candidate_options:
        try:
            parse_options = table_options.model_copy(update={"rows": None})
            parsed = drop_invalid_index(parse_with_types(_TABLE_NAME, source, parse_options, types), options)
            table = _transform_new_rows(parsed, table_options, definitions)
            columns = get_feature_columns(names, table, definitions, can_filter=False)
            for feature, column in zip(transformer.features, columns, strict=True):
                if feature.labels is None:
                    column.as_numbers()  # raises if these options misread the numbers
            return table, columns, parsed.id_column
        except InputError as error:
            errors.append(error)
    raise errors[0]


def _transform_new_rows(table: Table, options: TableSpec, definitions: Definitions) -> Table:
    """Apply the run's `options`, but with no filter or join, and skip absent columns."""
    usable_options = options.model_copy(update={"id": None, "join": (), "read": {}, "where": None})
    for name, read in options.read.items():
        with suppress(InputError):  # if a feature needs this column, its absence is reported then
            extended_options = usable_options.model_copy(update={"read": usable_options.read | {name: read}})
            transform_table(table, extended_options, {}, definitions, None)
            usable_options = extended_options
    if options.id and (table.find_column(options.id) or options.id in usable_options.read):
        usable_options = usable_options.model_copy(update={"id": options.id})
    elif options.id:
        table = table.with_notes(f'The new table has no "{options.id}" to take its ids from.')
    return transform_table(table, usable_options, {}, definitions, None)


@kernel
def _find_nearest_centroids(
    rows: Floats, centroids: Floats, cluster_count: int, labels: Ints, distances: Floats
) -> None:
    for row in range(len(rows)):
        label, min_distance = 0, math.inf
        for first in range(0, cluster_count, LANE_COUNT):
            squared_distances = compute_centroid_distances(rows, row, centroids, first)
            squared_distances = select(
                make_prefix_mask(cluster_count - first), squared_distances, splat(math.inf)
            )
            if reduce_min(squared_distances) < min_distance:
                min_distance = reduce_min(squared_distances)
                label = first + find_first_lane(squared_distances == splat(min_distance))
        labels[row], distances[row] = label, math.sqrt(min_distance)
