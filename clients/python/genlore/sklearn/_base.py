"""What the estimators share: validating `X`, and running a spec on it."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from joblib import effective_n_jobs
from narwhals.dependencies import is_into_dataframe, is_pandas_dataframe
from sklearn.base import BaseEstimator
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from genlore._frames import convert_frame, load_frame
from genlore.client import Client
from genlore.errors import InvalidInput
from genlore.run import Run
from genlore.sklearn._tables import TABLE_NAME, append_row_ids

KnowledgeBasePath = str | os.PathLike[str] | None
_SEED_COUNT = 2**31 - 1


class GenloreEstimator(BaseEstimator):  # type: ignore[misc]
    random_state: Any
    n_jobs: int | None
    kb: KnowledgeBasePath
    collection: str

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "measures_")

    def _convert_features(self, X: Any, *, reset: bool) -> Any:
        """Validate `X` and return it as an Arrow table. With `reset`, record its columns for later calls."""
        if reset:
            self.__dict__.pop("measures_", None)  # a failed fit must not leave the previous model in use
        else:
            check_is_fitted(self)
        if is_into_dataframe(X):
            validate_data(self, X, reset=reset, skip_check_array=True)
            X = X.reset_index(drop=True) if is_pandas_dataframe(X) else X
        else:
            X = validate_data(self, X, reset=reset, dtype=None, ensure_all_finite="allow-nan")
        features = convert_frame(load_frame(X))
        if 0 in features.shape:
            raise InvalidInput(f"X must have at least 1 sample and 1 feature, got shape {features.shape}")
        default_names = [f"x{index}" for index in range(features.num_columns)]
        return features.rename_columns(list(getattr(self, "feature_names_in_", default_names)))

    @contextmanager
    def _open_client(self) -> Iterator[Client]:
        """Embed a server on `kb`, or on a temporary knowledge base that is then deleted."""
        with ExitStack() as stack:
            kb = self.kb or Path(stack.enter_context(TemporaryDirectory(prefix="genlore-"))) / "fit.db"
            yield stack.enter_context(Client.local(kb))

    def _build_run_arguments(self, rows: Any, encoding: dict[str, Any]) -> dict[str, Any]:
        """Return the client's arguments for a run on the Arrow table `rows`."""
        rows = append_row_ids(rows)
        data = {TABLE_NAME: {"id": rows.column_names[-1]}}
        return {
            "spec": {"name": self.collection, "data": data, "encoding": encoding},
            "data": {TABLE_NAME: rows},
            "seed": int(check_random_state(self.random_state).randint(_SEED_COUNT)),
            "threads": effective_n_jobs(self.n_jobs),
        }

    def _record_run(self, run: Run) -> None:
        self.run_id_ = run.id if self.kb else None
        self.notes_ = list(run.notes)
        self.measures_ = {measure.name: measure.value for measure in run.measures}
