"""A run's inputs, in a form that can be pickled and sent to another process."""

import importlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any

from genlore_core import engine
from genlore_core.errors import DiagnosticCollector, InputError
from genlore_core.problem import RunInputs
from genlore_core.registry import load_solver_factory
from genlore_core.results.run import Result
from genlore_core.spec.loading import SpecText, load_spec
from genlore_core.spec.models import Spec
from genlore_core.tables.table import Table

if TYPE_CHECKING:
    from genlore_core.search.context import SearchContext

_SPEC_CACHE_SIZE = 32
_MAX_CACHED_SPEC_LENGTH = 20_000
"""In characters, including the overrides."""


def import_numba() -> None:
    """Import numba before its submodules. Concurrent first imports of different submodules fail."""
    importlib.import_module("numba")


def import_solver(kind: str) -> None:
    """Do the imports of a first run of this kind in advance."""
    import_numba()
    from genlore_core.kernels.cache import initialize_runtime

    load_solver_factory(kind)
    initialize_runtime()


def load_run_spec(
    text: SpecText, seconds: float | None = None, diagnostics: DiagnosticCollector | None = None
) -> Spec[Any]:
    """Parse and validate a spec. If `seconds` is set, it replaces every stopping limit except `target`."""
    if seconds is None:
        return _load_spec_with_cache(text, diagnostics)
    # The spec's own limits are removed before validation, so that an invalid one is no error here.
    removals = [f"search.stop.{key}=" for key in ("seconds", "generations", "evaluations", "stall")]
    spec = _load_spec_with_cache(replace(text, overrides=[*text.overrides, *removals]), diagnostics)
    search = spec.search.model_copy(update={"stop": spec.search.stop.model_copy(update={"seconds": seconds})})
    return spec.model_copy(update={"search": search})


def _load_spec_with_cache(text: SpecText, diagnostics: DiagnosticCollector | None) -> Spec[Any]:
    """Load a spec. Valid ones are cached, because a client often sends one spec with many tables."""
    if len(text.text) + sum(map(len, text.overrides)) < _MAX_CACHED_SPEC_LENGTH:
        with suppress(InputError):  # it is loaded again below, to collect the errors in `diagnostics`
            return _load_valid_spec(replace(text, overrides=tuple(text.overrides)))
    return load_spec(text, diagnostics)


@lru_cache(_SPEC_CACHE_SIZE)
def _load_valid_spec(text: SpecText) -> Spec[Any]:
    return load_spec(text)


@dataclass
class Task:
    text: SpecText
    seconds: float | None
    """The request's time limit, which replaces the spec's limits."""
    tables: Mapping[str, Table]
    """The parsed tables, before any `join`, `read` or `where`."""
    run_inputs: RunInputs
    action: str = "solve"
    cached_problem: engine.CompiledProblem | None = field(default=None, repr=False)
    """The problem as compiled during validation. It is not pickled."""

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"cached_problem": None}

    @property
    def compiled(self) -> engine.CompiledProblem:
        if self.cached_problem is None:
            spec = load_run_spec(self.text, self.seconds)
            self.cached_problem = engine.compile_problem(spec, self.tables, self.run_inputs)
        return self.cached_problem

    def execute(self, context: "SearchContext") -> Result[Any]:
        return engine.solve_problem(self.compiled, context, search=self.action != "score")
