"""The estimator for k-means clustering."""

from itertools import compress
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray
from scipy.spatial.distance import cdist
from sklearn.base import ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin

from genlore.errors import InvalidInput
from genlore.sklearn._base import GenloreEstimator, KnowledgeBasePath
from genlore.sklearn._tables import (
    TABLE_NAME,
    append_row_ids,
    build_source,
    translate_input_errors,
)
from genlore_core.clusters.features import find_empty_rows, fit_feature_transformer, get_feature_columns
from genlore_core.rules.language.columns import parse_definitions
from genlore_core.spec.data import TableSpec
from genlore_core.tables.reference_types import ReferenceType, parse_with_types
from genlore_core.tables.table import Column

_MICROSECONDS_PER_DAY = 86_400e6
_NO_CLUSTER = -1


class MemeticKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, GenloreEstimator):  # type: ignore[misc]
    """k-means by a memetic algorithm: a run with `type: clusters` on every column of `X` that has a value.

    Args:
        n_clusters: The number of clusters, or (min, max) to choose it by silhouette.
        scale: "none" keeps the features' units, and "standard" gives each a variance of 1.
        size: The number of rows in each cluster, or (min, max). It does not apply to `predict`.
        random_state: Determines the run's seed.
        n_jobs: The number of search threads. It does not change the result.
        kb: The knowledge base in which to store the run. By default it is not stored.
        collection: The run's collection in `kb`.

    Attributes:
        labels_: Each training row's cluster. Cluster 0 is the largest.
        cluster_centers_: The centroids in the features' units, by cluster and dimension.
        dimension_names_: The dimensions: one for a numeric feature, and one for each category of any other.
        inertia_: The sum of squared distances from the rows to their centroids, after `scale`.
        measures_: The run's statistics by name, such as "silhouette".
        notes_: The run's notes, such as how many empty cells were estimated.
        run_id_: The run's id in `kb`, or None.
    """

    def __init__(
        self,
        n_clusters: int | tuple[int, int] = 8,
        *,
        scale: str = "none",
        size: int | tuple[int, int] | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        kb: KnowledgeBasePath = None,
        collection: str = "memetic-k-means",
    ) -> None:
        self.n_clusters = n_clusters
        self.scale = scale
        self.size = size
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.kb = kb
        self.collection = collection

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster a frame or an array, which may have text, dates and missing values. `y` is ignored."""
        features = _cast_to_numbers(self._convert_features(X, reset=True))
        columns = _parse_columns(features, {})
        self._types = {column.name: ReferenceType.from_column(column) for column in columns}
        self._is_used = [not column.missing.all() for column in columns]
        if not (columns := list(compress(columns, self._is_used))):
            raise InvalidInput("X must have at least 1 value, got only missing values")
        names = [column.name for column in columns]
        encoding = {"features": names, "count": self.n_clusters, "scale": self.scale, "size": self.size}
        with self._open_client() as client:
            run = client.optimize(**self._build_run_arguments(features, {"type": "clusters", **encoding}))
        transformer = fit_feature_transformer(names, columns, self.scale == "standard")
        self._transformer, groups = transformer.drop_fitted_columns(), run.message.grouping.groups
        self.dimension_names_ = transformer.dimensions
        centroids = [{figure.name: figure.value for figure in group.figures} for group in groups]
        self.cluster_centers_ = np.array([[c[name] for name in self.dimension_names_] for c in centroids])
        self._n_features_out = len(groups)
        self.labels_ = np.empty(features.num_rows, np.int64)
        for label, group in enumerate(groups):
            self.labels_[np.array(group.members, np.int64)] = label
        self._record_run(run)
        self.inertia_ = self.measures_["sse"]
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Return each row's distance to each centroid, after `scale`. It is NaN for a row with no values."""
        columns = _parse_columns(_cast_to_numbers(self._convert_features(X, reset=False)), self._types)
        columns = list(compress(columns, self._is_used))
        with translate_input_errors():
            rows = self._transformer.transform_columns(columns, [])
        rows[find_empty_rows(columns)] = np.nan
        return np.asarray(cdist(rows, self._transformer.scale_centroids(self.cluster_centers_)))

    def predict(self, X: Any) -> NDArray[np.int64]:
        """Return each row's nearest cluster, or -1 for a row with no values."""
        distances = np.asarray(self.transform(X))
        return np.where(np.isnan(distances[:, 0]), _NO_CLUSTER, distances.argmin(axis=1))

    def score(self, X: Any, y: Any = None) -> float:
        """Return the negated sum of squared distances from the rows to their nearest centroids."""
        return -float(np.nansum(np.asarray(self.transform(X)).min(axis=1) ** 2))


def _cast_to_numbers(features: Any) -> Any:
    """Convert dates to days since 1970, and Booleans to 0 and 1. A run would treat both as categories."""
    for index, (name, cells) in enumerate(zip(features.column_names, features.columns, strict=True)):
        if pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type):
            microseconds = cells.cast(pa.timestamp("us"), safe=False).cast(pa.int64())
            days = pc.divide(microseconds.cast(pa.float64(), safe=False), _MICROSECONDS_PER_DAY)
            features = features.set_column(index, name, days)
        elif pa.types.is_boolean(cells.type):
            features = features.set_column(index, name, cells.cast(pa.float64()))
    return features


def _parse_columns(features: Any, types: dict[str, ReferenceType]) -> list[Column]:
    with translate_input_errors():
        table = parse_with_types(TABLE_NAME, build_source(append_row_ids(features)), TableSpec(), types)
        return get_feature_columns(list(table.columns)[:-1], table, parse_definitions({}), can_filter=False)
