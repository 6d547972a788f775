"""Named variables, and their positions in the vector that the search sees.

The vector is of integers if every variable is discrete. Otherwise it is of reals, and a discrete variable is
the floor of its position.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from genlore_core.errors import DiagnosticCollector, InputError, format_suggestion
from genlore_core.formula.scope import Scope
from genlore_core.kernels.arrays import Floats
from genlore_core.problem import Problem
from genlore_core.results.conditions import parse_number_literal
from genlore_core.results.vectors import Vector
from genlore_core.spec.vectors import MAX_BOUND_MAGNITUDE, MAX_CHOICES, VariableSpec, VectorsEncoding
from genlore_core.tables.table import normalize_text


@dataclass(frozen=True)
class Variable:
    """`low` and `high` are inclusive. Those of a choice are indices into `labels`."""

    name: str
    type: str
    low: float
    high: float
    labels: Sequence[str] = ()

    @property
    def numbers(self) -> Floats | None:
        """The values of a choice among numbers, or else None."""
        numbers = np.array([*map(parse_number_literal, self.labels)])
        return numbers if self.labels and np.isfinite(numbers).all() else None

    def find_labels(self, texts: Sequence[str]) -> list[int]:
        """Return the index of the label that equals each text, or -1."""
        indices = {_get_label_key(label): index for index, label in enumerate(self.labels)}
        return [indices.get(_get_label_key(text), -1) for text in texts]


def _get_label_key(label: str) -> object:
    return number if math.isfinite(number := parse_number_literal(label)) else normalize_text(label)


def read_variables(problem: Problem[VectorsEncoding]) -> list[Variable]:
    diagnostics, variables = DiagnosticCollector(), []
    for name, spec in (problem.spec.encoding.variables or {}).items():
        with diagnostics.collect(spec):
            if name in problem.definitions.trees:
                raise InputError(f'"{name}" is both a variable and a `let`; rename one', name)
            variables.append(_read_variable(problem, str(name), spec))
    diagnostics.raise_if_any()
    return variables


def _read_variable(problem: Problem[VectorsEncoding], name: str, spec: VariableSpec) -> Variable:
    if spec.choice is not None:
        labels = _read_labels(problem, spec.choice)
        if len({*map(_get_label_key, labels)}) < len(labels):
            raise InputError(f'the choices of "{name}" must differ from each other')
        if not 0 < len(labels) <= MAX_CHOICES:
            raise InputError(f'"{name}" has {len(labels):,} choices, and may have 1 to {MAX_CHOICES:,}')
        return Variable(name, "choice", 0, len(labels) - 1, labels)
    type, formulas = ("integer", spec.integer) if spec.integer else ("real", spec.real or ())
    first, last = (Scope(problem.definitions).compile_formula(formula).value for formula in formulas)
    if not (abs(first) <= MAX_BOUND_MAGNITUDE[type] >= abs(last)):
        raise InputError(f'the bounds of "{name}" must be numbers within ±{MAX_BOUND_MAGNITUDE[type]:g}')
    low, high = (math.ceil(first), math.floor(last)) if type == "integer" else (first, last)
    if low > high:
        raise InputError(f'no {type} lies from {first:g} to {last:g} ("{name}"); write [lowest, highest]')
    return Variable(name, type, low, high)


def _read_labels(problem: Problem[VectorsEncoding], choice: str | Sequence[str]) -> list[str]:
    """Return the listed labels, or the distinct values of `TABLE.COLUMN`."""
    if not isinstance(choice, str):
        return [str(label) for label in choice]
    table_name, separator, column_name = choice.partition(".")
    if not separator:
        raise InputError("`choice` takes a list such as [steel, brass], or TABLE.COLUMN", choice)
    column = problem.get_table(table_name, choice).get_raw_column(column_name, choice)
    return list(dict.fromkeys(filter(None, column.as_categories(choice).to_texts())))


def get_vector_type(variables: Sequence[Variable]) -> str:
    return "real" if any(variable.type == "real" for variable in variables) else "integer"


def compute_position_bounds(variables: Sequence[Variable]) -> tuple[Floats, Floats]:
    """In a real vector, each value of a discrete variable has an interval of the same width."""
    low, high = np.array([(variable.low, variable.high) for variable in variables], np.float64).T.copy()
    is_real = np.array([variable.type == "real" for variable in variables])
    return low, np.where(~is_real & is_real.any(), np.nextafter(high + 1, -np.inf), high)


def decode_vector(variables: Sequence[Variable], x: Floats) -> Vector:
    values, choices = [], []
    for variable, position in zip(variables, x.tolist(), strict=True):
        value = position + 0.0 if variable.type == "real" else float(math.floor(position))
        choices.append(variable.labels[int(value)] if variable.labels else "")
        if variable.labels:
            value = value + 1 if (numbers := variable.numbers) is None else float(numbers[int(value)])
        values.append(value)
    types = ["text" if v.labels and v.numbers is None else v.type for v in variables]
    return Vector("mixed", values, names=[v.name for v in variables], types=types, choices=choices)


def encode_values(variables: Sequence[Variable], texts: Mapping[str, str]) -> Floats:
    """Return the position of each variable's value, or NaN if `texts` has none that it allows.

    Raises:
        InputError: If a key of `texts` is no variable.
    """
    names = [variable.name for variable in variables]
    if unknown := [name for name in texts if name not in names]:
        raise InputError(f'there is no variable "{unknown[0][:60]}"{format_suggestion(unknown[0], names)}')
    x = np.full(len(variables), np.nan)
    for index, variable in enumerate(variables):
        text = texts.get(variable.name, "")
        value = variable.find_labels([text])[0] if variable.labels else parse_number_literal(text)
        if variable.low <= value <= variable.high and (variable.type == "real" or value % 1 == 0):
            x[index] = value
    return x
