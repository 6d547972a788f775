"""Update group statistics after an erasure. An old mean and the remaining rows would reveal the values."""

import math
from collections.abc import Callable
from typing import Any

from sqlite_utils import Database

from genlore_core.clusters.features import fit_feature_transformer, get_feature_columns, select_feature_names
from genlore_core.errors import DiagnosticCollector, InputError
from genlore_core.formula.scope import Definitions
from genlore_core.spec.loading import load_spec
from genlore_core.spec.models import Spec
from genlore_core.tables.loading import transform_tables
from genlore_core.tables.table import Table
from genlore_kb.admin import erasure
from genlore_kb.runs import datasets
from genlore_kb.runs.runs import StoredRun
from genlore_server.runs.requests.inputs import load_stored_spec


def update_group_statistics(db: Database, run: StoredRun, groups: list[int]) -> None:
    """Clear the statistics of `groups`. For clusters, recompute the centroids, which `assign` needs."""
    if run.kind != "clusters":
        for group in groups:
            erasure.set_group_statistics(db, run.id, group, {})
        return
    try:
        compute_centroid = _build_centroid_function(db, run)
    except InputError:
        compute_centroid = None
    for group in groups:
        members, old_centroid = erasure.load_group(db, run.id, group)
        centroid = (
            compute_centroid(members)
            if members and compute_centroid
            else dict.fromkeys(old_centroid, math.nan)
        )
        erasure.set_group_statistics(db, run.id, group, centroid if members else None)


def load_items(db: Database, run: StoredRun) -> tuple[Spec[Any], Table]:
    """Return the run's spec and its first table, as they are now stored."""
    spec = load_spec(load_stored_spec(db, run))
    definitions = Definitions(spec.let, DiagnosticCollector())
    items = next(iter(transform_tables(spec, datasets.load_run_datasets(db, run.id), definitions).values()))
    if not len(items):
        raise InputError("the table has no remaining rows")
    return spec, items


def _build_centroid_function(db: Database, run: StoredRun) -> Callable[[list[str]], dict[str, float]]:
    spec, items = load_items(db, run)
    definitions = Definitions(spec.let, DiagnosticCollector())
    names = select_feature_names(spec.encoding, items, [])
    columns = get_feature_columns(names, items, definitions)
    transformer = fit_feature_transformer(names, columns, standardize=False)
    points = transformer.unscale_centroids(transformer.transform_columns(columns, []))
    return lambda members: dict(
        zip(transformer.dimensions, points[items.find_rows(members)].mean(0).tolist(), strict=True)
    )
