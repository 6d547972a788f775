"""Validates feature columns, and transforms them to and from the space in which distance is measured."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from genlore_core.clusters.imputation import impute_cells, select_donors
from genlore_core.errors import DiagnosticCollector, InputError, format_list
from genlore_core.formula.item_scope import ItemScope
from genlore_core.formula.scope import Definitions
from genlore_core.kernels.arrays import Array, Bools, Floats, Ints
from genlore_core.memory import reserve_memory
from genlore_core.spec.clusters import ClustersEncoding
from genlore_core.tables.inference.identifier_columns import describe_identifiers, is_identifier_column
from genlore_core.tables.table import Column, Table, normalize_text

MAX_CATEGORIES = 200
MAX_COORDINATES = 200_000_000
MAX_ABSOLUTE_VALUE = 1e100

_BYTES_PER_COORDINATE = 40
"""The scaled value, and its copies in the search and in the result."""
_BLOCK_ROWS = 4_096
"""The number of rows that are scaled at a time, so that they stay in the CPU cache."""
_ZERO_TOLERANCE = 1e-12
"""An unscaled coordinate below this fraction of its feature's mean is rounding error, and becomes 0."""


@dataclass(frozen=True)
class Feature:
    """One column's encoding: one dimension if it is numeric, and one-hot if it is categorical."""

    name: str
    labels: Sequence[str] | None
    """The categories, or None for a numeric column."""
    mean: Floats
    scale: float

    @property
    def dimensions(self) -> list[str]:
        return [self.name] if self.labels is None else [f"{self.name}={label}" for label in self.labels]


@dataclass(frozen=True)
class FeatureTransformer:
    """Centres and scales each feature, and estimates empty cells."""

    features: Sequence[Feature]
    fitted_columns: Sequence[Column]

    @property
    def dimensions(self) -> list[str]:
        return [name for feature in self.features for name in feature.dimensions]

    def transform_columns(self, columns: Sequence[Column], notes: list[str]) -> Floats:
        """Return the scaled features by row and dimension. An unseen category is encoded as all zeros."""
        rows = self._scale_columns(columns, notes)
        if incomplete := [f'"{c.name}" ({c.missing.sum():,})' for c in columns if c.missing.any()]:
            impute_cells(rows, self._donors)
            notes.append(f"Empty cells were estimated from the most similar rows: {format_list(incomplete)}.")
        return rows

    def drop_fitted_columns(self) -> "FeatureTransformer":
        """Return an equivalent transformer that holds only the rows from which it estimates empty cells."""
        transformer = FeatureTransformer(self.features, ())
        vars(transformer)["_donors"] = self._donors
        return transformer

    @cached_property
    def _donors(self) -> Floats:
        return select_donors(self._scale_columns(self.fitted_columns, []))

    def _scale_columns(self, columns: Sequence[Column], notes: list[str]) -> Floats:
        reserve_memory(_BYTES_PER_COORDINATE * len(columns[0]) * len(self.dimensions), "the scaled features")
        rows = np.empty((len(columns[0]), len(self.dimensions)))
        encoded: list[Array] = [
            column.as_numbers()[:, None]
            if feature.labels is None
            else _encode_one_hot(feature.labels, column.as_categories(), notes)
            for feature, column in zip(self.features, columns, strict=True)
        ]
        mean, scales = self._get_means(), self._get_scales()
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = rows[start : start + _BLOCK_ROWS]
            np.concatenate([values[start : start + _BLOCK_ROWS] for values in encoded], axis=1, out=block)
            block -= mean
            block /= scales
        start = 0
        for column, values in zip(columns, encoded, strict=True):
            rows[column.missing, start : start + values.shape[1]] = np.nan
            start += values.shape[1]
        return rows

    def unscale_centroids(self, centroids: Floats) -> Floats:
        """Convert centroids, one per row, to the columns' units. A category's value is its frequency."""
        mean = self._get_means()
        values = centroids * self._get_scales() + mean
        return np.where(abs(values) < _ZERO_TOLERANCE * abs(mean), 0.0, values)

    def scale_centroids(self, centroids: Floats) -> Floats:
        return np.asarray((centroids - self._get_means()) / self._get_scales())

    def _get_means(self) -> Floats:
        return np.concatenate([feature.mean for feature in self.features])

    def _get_scales(self) -> Floats:
        return np.concatenate([np.full(len(feature.mean), feature.scale) for feature in self.features])


def select_feature_names(
    encoding: ClustersEncoding, items: Table, notes: list[str], stored_dimensions: Collection[str] = ()
) -> Sequence[str]:
    """Return the spec's `features`, or by default the numeric columns that do not identify rows.

    `stored_dimensions` are those of an existing clustering's centroids, which are never left out.
    """
    if encoding.features:
        return encoding.features
    # A text column that is mostly numeric is included, so that its invalid cells are reported.
    names = [
        name
        for name, column in items.columns.items()
        if name != items.id_column
        and (column.kind == "numbers" or (column.type_warning and not items.is_validated))
    ]
    identifiers = [n for n in names if n not in stored_dimensions and is_identifier_column(items.columns[n])]
    if identifiers:
        notes.append(describe_identifiers(identifiers, "features"))
    names = [name for name in names if name not in identifiers and not items.columns[name].missing.all()]
    if not names:
        raise InputError(
            f"{items.name} has no column of numbers; set `features` to the columns to use", encoding
        )
    notes.append(f"Clustered on {format_list(names, 20)}; choose others with `features`.")
    return names


def get_feature_columns(
    names: Sequence[str], table: Table, definitions: Definitions, can_filter: bool = True
) -> list[Column]:
    """Return the named columns, after checking that every cell is empty or has a usable value.

    `can_filter` is whether error messages may suggest a `where` filter or a change to `features`.
    """
    scope, diagnostics = ItemScope(definitions, table), DiagnosticCollector()
    columns: list[Column] = []
    for name in names:
        with diagnostics.collect(name):
            column = scope.get_column(name)
            if any(column.name == previous.name for previous in columns):
                raise InputError(f'"{name}" is in `features` twice; remove one')
            if (
                name in definitions.trees
                and column.kind == "numbers"
                and (undefined := scope.find_undefined_rows(definitions.trees[name]))
            ):
                raise InputError(f'"{name}" divides by zero, or is undefined, for {undefined}')
            columns.append(column if column.kind == "numbers" else column.as_categories(name))
            _validate_cells(columns[-1], table, can_filter)
    diagnostics.raise_if_any()
    return columns


def fit_feature_transformer(
    names: Sequence[str], columns: Sequence[Column], standardize: bool
) -> FeatureTransformer:
    """Fit each feature's mean and, with `standardize`, a scale that makes its variance 1."""
    transformer = FeatureTransformer(
        [_fit_feature(name, column, standardize) for name, column in zip(names, columns, strict=True)],
        columns,
    )
    if len(columns[0]) * len(transformer.dimensions) > MAX_COORDINATES:
        raise InputError(
            f"{len(columns[0]):,} rows in {len(transformer.dimensions):,} dimensions are over the limit of "
            f"{MAX_COORDINATES:,} values; use fewer features, or cluster a sample and `assign` the rest",
            names[0],
        )
    return transformer


def count_distinct_rows(rows: Floats, limit: int) -> int:
    """Count the distinct rows. A result of `limit` or more is only a lower bound."""
    row_dtype = np.dtype((np.void, rows.shape[1] * rows.itemsize))
    # Try a prefix and then a strided sample, which usually avoids sorting the whole table.
    for sample in (rows[: 4 * limit], rows[:: 1 + len(rows) // (50 * limit)], rows):
        distinct_count = len(np.unique((sample + 0.0).view(row_dtype)))  # adding 0.0 turns -0.0 into 0.0
        if distinct_count >= limit:
            break
    return distinct_count


def find_empty_rows(columns: Sequence[Column]) -> Ints:
    """Return the rows that have no value in any of `columns`."""
    return np.flatnonzero(np.logical_and.reduce([column.missing for column in columns]))


def _fit_feature(name: str, column: Column, standardize: bool) -> Feature:
    if column.missing.all():
        raise InputError(f'no row has a value for "{name}"; drop it from `features`', name)
    column = column.take(np.flatnonzero(~column.missing)) if column.missing.any() else column
    if column.kind == "numbers":
        has_variance = np.ptp(column.numbers) > 0
        mean = column.numbers.mean() if has_variance else column.numbers[0]
        deviation = float(column.numbers.std()) if standardize and has_variance else 0.0
        return Feature(name, None, np.array([mean]), deviation or 1.0)
    counts = np.bincount(column.codes, minlength=len(column.labels))
    labels = [label for label, count in zip(column.labels, counts, strict=True) if count]
    if len(labels) > MAX_CATEGORIES:
        raise InputError(
            f'"{name}" has {len(labels):,} different values ({format_list(labels, 3)}), over the limit of '
            f"{MAX_CATEGORIES}; remove it from `features`, or merge its values with a `let`",
            name,
        )
    frequencies = counts[counts > 0] / len(column)
    # Without standardisation, a variance of 2 puts rows of different categories at distance 1.
    variance = 1 - frequencies @ frequencies if standardize and len(labels) > 1 else 2.0
    return Feature(name, labels, frequencies, float(np.sqrt(variance)))


def _encode_one_hot(labels: Sequence[str], column: Column, notes: list[str]) -> Bools:
    """Return whether each row has each of `labels`, and add a note for unseen categories."""
    exact_indices = {label: index for index, label in enumerate(labels)}
    normalized_indices = {normalize_text(label): index for label, index in exact_indices.items()}
    code_indices = [
        exact_indices.get(label, normalized_indices.get(normalize_text(label), -1)) for label in column.labels
    ]
    indices = np.array([*code_indices, 0])[column.codes]
    if unseen_labels := [column.labels[code] for code in np.unique(column.codes[indices < 0])]:
        notes.append(
            f'No clustered row had {format_list(unseen_labels)} in "{column.name}"; '
            "it matches no cluster there."
        )
    return np.asarray(indices[:, None] == np.arange(len(labels)))


def _validate_cells(column: Column, table: Table, can_filter: bool) -> None:
    name, diagnostics = column.name, DiagnosticCollector()
    reference = name if name.isidentifier() else f'col("{name}")'

    def report_cells(is_invalid: Bools, description: str, remedy: str, condition: str) -> None:
        rows = np.flatnonzero(is_invalid)
        if not len(rows):
            return
        location = f"{table.origin.format_rows(rows)} of {table.origin.file or table.name}"
        if table.id_column:
            location += f" ({format_list([table.ids[row] for row in rows.tolist()])})"
        if can_filter:
            alternative = f"drop it from `features`, or give the table `where: {condition}`"
        else:
            alternative = "or remove those rows"
        diagnostics.add(f'"{name}" {description} on {location}; {remedy}, {alternative}')

    if column.kind == "numbers":
        is_infinite = np.isinf(column.numbers)
        is_too_large = (column.numbers > MAX_ABSOLUTE_VALUE) | (column.numbers < -MAX_ABSOLUTE_VALUE)
        range_condition = f"abs({reference}) < {MAX_ABSOLUTE_VALUE:g}"
        report_cells(is_infinite, "is infinite", "correct it", range_condition)
        report_cells(is_too_large & ~is_infinite, "is too large", "correct it", range_condition)
    diagnostics.raise_if_any()
