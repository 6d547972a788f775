"""The encodings and term types, loaded on demand so that a run imports only what its spec uses."""

import importlib
import pkgutil
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

from genlore_core.errors import InputError, format_list
from genlore_core.spec.terms import FORMULA_TERM_TYPES, Term

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

    from genlore_core.pareto.interface import ParetoProblem
    from genlore_core.problem import Problem, Solver

TERM_ENTRY_POINT_GROUP = "genlore.terms"
"""Each entry point's name is a term type's key, and its object is a subclass of `GroupTerm`."""

_SOLVER_FACTORIES = {
    "groups": "genlore_core.groups.solver:create_solver",
    "clusters": "genlore_core.clusters.solver:create_solver",
    "rules": "genlore_core.rules.solver:create_solver",
    "vectors": "genlore_core.vectors.solver:create_solver",
}
"""The keys are the values of `Spec.kind`, which are stored in `runs.kind`."""

_PARETO_FACTORIES = {
    "groups": "genlore_core.groups.pareto:GroupingParetoProblem",
    "clusters": "genlore_core.clusters.pareto:ClusteringParetoProblem",
    "vectors": "genlore_core.vectors.pareto:VectorParetoProblem",
}
"""For `search.pareto`. Each takes its kind's solver."""


class PluginError(InputError, ValueError):
    """A term type's entry point is unusable. As a ValueError, it gets its term's location in a spec."""


def load_solver_factory(kind: str) -> "Callable[[Problem[Any]], Solver]":
    factory: Callable[[Problem[Any]], Solver] = pkgutil.resolve_name(_SOLVER_FACTORIES[kind])
    return factory


def load_pareto_factory(kind: str) -> "Callable[[Solver], ParetoProblem]":
    factory: Callable[[Solver], ParetoProblem] = pkgutil.resolve_name(_PARETO_FACTORIES[kind])
    return factory


def find_term_type(keys: Sequence[str]) -> type[Term] | None:
    """Return the term type that one of `keys` names, trying the sources that are cheapest to load first."""
    for key in keys:
        if key in FORMULA_TERM_TYPES:
            return FORMULA_TERM_TYPES[key]
    builtin_types = load_builtin_term_types()
    for key in keys:
        if key in builtin_types:
            return builtin_types[key]
    plugin_keys = _scan_entry_points().names
    return next((_load_plugin(key) for key in keys if key in plugin_keys), None)


def load_term_types() -> dict[str, type[Term]]:
    """Return every term type by key, including those of plugins.

    Raises:
        PluginError: If any plugin is unusable.
    """
    plugin_types = {key: _load_plugin(key) for key in sorted(_scan_entry_points().names)}
    return {**load_builtin_term_types(), **plugin_types}


def list_term_type_keys() -> list[str]:
    """Return the key of every term type, without importing any plugin."""
    return list(dict.fromkeys([*load_builtin_term_types(), *sorted(_scan_entry_points().names)]))


def list_builtin_options() -> list[str]:
    """Return `weight` and the options of the built-in term types."""
    term_classes = load_builtin_term_types().values()
    options = (option for term_class in term_classes for option in term_class.list_options())
    return list(dict.fromkeys([*Term.model_fields, *options]))


@cache
def load_builtin_term_types() -> Mapping[str, type[Term]]:
    """Return the formula term types, and each subclass of `Term` in a module of `groups/terms/`."""
    package = importlib.import_module("genlore_core.groups.terms")
    term_types = dict(FORMULA_TERM_TYPES)
    for module_info in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
        for member in vars(importlib.import_module(module_info.name)).values():
            is_term_type = isinstance(member, type) and issubclass(member, Term) and member.term_type
            if is_term_type and term_types.setdefault(member.term_type, member) is not member:
                raise TypeError(
                    f'{member} and {term_types[member.term_type]} both define "{member.term_type}"'
                )
    return term_types


def _scan_entry_points() -> "EntryPoints":
    from importlib.metadata import entry_points

    return entry_points(group=TERM_ENTRY_POINT_GROUP)


def _load_plugin(key: str) -> type[Term]:
    from genlore_core.groups.terms.base import GroupTerm

    entry_points = list(_scan_entry_points().select(name=key))
    targets = sorted({entry_point.value for entry_point in entry_points})
    subject = f'the `{TERM_ENTRY_POINT_GROUP}` entry point "{key}" ({format_list(targets)})'
    if key in load_builtin_term_types() or key in list_builtin_options():
        raise PluginError(f"{subject} clashes with a built-in key; rename it, or uninstall its package")
    if len(targets) > 1:
        raise PluginError(f"{subject} is registered by {len(targets)} packages; uninstall all but one")
    try:
        term_class = entry_points[0].load()
    except Exception as error:  # importing a plugin runs its code, which can raise anything
        raise PluginError(
            f"{subject} failed to load: {type(error).__name__}: {error}; fix or uninstall its package"
        ) from error
    if not (isinstance(term_class, type) and issubclass(term_class, GroupTerm)):
        raise PluginError(f"{subject} must be a subclass of GroupTerm, got {term_class!r}")
    if term_class.term_type != key:
        raise PluginError(f'{subject} must have "{key}" as its first field, got "{term_class.term_type}"')
    if term_class.__abstractmethods__:
        raise PluginError(f"{subject} must implement `compile_components`")
    if clashes := [option for option in term_class.list_options() if option in list_term_type_keys()]:
        raise PluginError(f'{subject} has the option "{clashes[0]}", which is a term type\'s key; rename it')
    return term_class
