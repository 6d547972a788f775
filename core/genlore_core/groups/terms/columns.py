"""Helpers for the term types whose argument is a list of columns: `balance`, `diverse` and `similar`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from genlore_core.errors import InputError
from genlore_core.groups.model.expression_builder import (
    ExpressionBuilder,
)
from genlore_core.groups.model.group_structure import Section
from genlore_core.groups.terms.component import CostComponent
from genlore_core.kernels.arrays import Floats, Ints
from genlore_core.spec.terms import Term
from genlore_core.tables.table import Column


def compile_columns(
    builder: ExpressionBuilder, term: Term, compile_column: Callable[[Column, str], Iterator[CostComponent]]
) -> list[CostComponent]:
    """Call `compile_column` on each of the term's columns, collecting the errors of all."""
    components = []
    for name in term.argument:
        with builder.problem.diagnostics.collect(name):
            column = builder.get_finite_column(name)
            if column.missing.all():
                raise InputError(f'"{name}" is empty in every row', name)
            components += [
                replace(component, name=component.name or name, missing=column.missing)
                for component in compile_column(column, name)
            ]
    return components


def encode_numeric(builder: ExpressionBuilder, column: Column, column_name: str) -> dict[str, Floats]:
    """Return a numeric column as it is, and a list column as a 0 or 1 for each entry."""
    if column.has_lists:
        return {
            f"{column_name}: {entry}": indicators
            for entry, indicators in builder.encode_multi_hot(column, column_name).items()
        }
    return {column_name: column.numbers}


def measure_sections(
    builder: ExpressionBuilder, values: Floats, statistic: Callable[[Floats], Any]
) -> Floats:
    """Return `statistic` of each section's item `values` that are not NaN, or 0 if it has none."""
    samples = (values[section.items] for section in builder.structure.sections)
    return np.array([0.0 if np.isnan(part).all() else statistic(part[~np.isnan(part)]) for part in samples])


def count_section_codes(codes: Ints, section: Section) -> Ints:
    """Count the section's items with each code, up to its highest."""
    return np.bincount(codes[section.items] + 1, minlength=2)[1:]


def measure_range(values: Floats) -> float:
    return float(np.nanmax(values) - np.nanmin(values))


def choose_cost_unit(values: Floats) -> float:
    """Return the unit of deviations, so that those of tiny values are not treated as rounding error."""
    value_range = measure_range(values)
    return value_range if 1e-9 * np.nanmax(abs(values)) < value_range < 1e-3 else 1.0
