"""Lowers a vector's formulas to a mixed-integer program. `exact.linearizer` handles the elementwise part."""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from genlore_core.exact import reformulations
from genlore_core.exact.affine import Affine
from genlore_core.exact.builder import ModelBuilder
from genlore_core.exact.linearizer import Linearizer
from genlore_core.exact.normal_form import UnknownCondition, build_definedness
from genlore_core.exact.reformulations import Polarity
from genlore_core.formula.expr import Expr, Op, apply_op, constant, variable
from genlore_core.vectors.evaluation.operations import ArrayOperation, OperationKind, get_length
from genlore_core.vectors.exact.unary_tables import UnaryInput, UnaryTables
from genlore_core.vectors.exact.variables import VectorVariables
from genlore_core.vectors.structure.tabulation import look_up_values


@dataclass(frozen=True, eq=False)
class _UndefinedCount:
    """The key of an input that counts the undefined elements on which the input `key` depends."""

    key: Any


class VectorModel:
    """One model's variables, and the forms of the array operations lowered so far."""

    def __init__(self, builder: ModelBuilder, x: Affine) -> None:
        self.builder, self.x = builder, x
        self._linearizers: dict[int, _ElementLinearizer] = {}
        self._forms: dict[tuple[ArrayOperation, Polarity], Affine] = {}
        self._definedness: dict[Any, Expr] = {}

    def lower_cost(self, cost: Expr) -> Affine:
        """Return a scalar cost's form, and require it to be defined."""
        self._require_defined(cost, 1)
        return self._lower_elements(cost, 1, Polarity.OVER)

    def require_condition(self, condition: Expr) -> None:
        length = get_length(condition) or 1
        self._require_defined(condition, length)
        self._get_linearizer(length).require_condition(self._rewrite_expression(condition))

    def lower_input(self, key: Any, polarity: Polarity) -> Affine:
        if isinstance(key, _UndefinedCount):
            return self._count_undefined(key.key, polarity)
        if (key.operation, polarity) not in self._forms:
            self._forms[key.operation, polarity] = self._lower_operation(key.operation, polarity)
        return self._forms[key.operation, polarity][np.atleast_1d(key.index)]

    def build_input_definedness(self, key: Any) -> Expr:
        if key not in self._definedness:
            self._definedness[key] = self._build_definedness(key)
        return self._definedness[key]

    def _get_linearizer(self, length: int) -> Linearizer:
        return self._linearizers.setdefault(length, _ElementLinearizer(self, length))

    def _lower_elements(self, elements: Expr, length: int, polarity: Polarity) -> Affine:
        return self._get_linearizer(length).lower_value(self._rewrite_expression(elements), polarity)

    def _require_defined(self, elements: Expr, length: int) -> None:
        self._get_linearizer(length).require_condition(self._build_element_definedness(elements))

    def _build_element_definedness(self, elements: Expr) -> Expr:
        return build_definedness(self._rewrite_expression(elements), self.build_input_definedness)

    def _build_definedness(self, key: Any) -> Expr:
        if key.operation.kind in (OperationKind.LOOKUP, OperationKind.PROD):
            return constant(1) if self._is_total_lookup(key.operation) else variable(UnknownCondition())
        argument = key.operation.argument
        is_defined = argument is None or self._build_element_definedness(argument).equals(1)
        return _build_definedness_test(key, is_defined)

    def _is_total_lookup(self, operation: ArrayOperation) -> bool:
        """Return whether `operation` is a lookup that has a value for every index that can occur."""
        if operation.kind is not OperationKind.LOOKUP or not np.isfinite(operation.table).all():
            return False
        assert operation.argument is not None
        if not self._build_element_definedness(operation.argument).equals(1):
            return False
        index = self._lower_elements(operation.argument, operation.length, Polarity.BOTH)
        is_in_range = index.lower.min() >= 0 and index.upper.max() < len(operation.table)
        return bool(is_in_range and reformulations.can_expand(self.builder, index))

    def _rewrite_expression(self, expression: Expr) -> Expr:
        return expression

    def _count_undefined(self, key: Any, polarity: Polarity) -> Affine:
        operation = key.operation
        is_defined = self._build_element_definedness(operation.argument)
        is_undefined = 1 - self._get_linearizer(operation.length).lower_condition(is_defined, polarity.flip())
        return self._sum_elements(operation, is_undefined)[np.atleast_1d(key.index)]

    def _lower_operation(self, operation: ArrayOperation, polarity: Polarity) -> Affine:
        if operation.argument is None:
            return self.x
        lower_argument = partial(self._lower_elements, operation.argument, operation.length)
        if operation.is_sum or operation.kind is OperationKind.CUMSUM:
            return self._sum_elements(operation, lower_argument(polarity))
        if operation.kind is OperationKind.MAX:
            return self._maximize_elements(lower_argument(polarity), polarity)
        if operation.kind is OperationKind.MIN:
            return -self._maximize_elements(-lower_argument(polarity), polarity.flip())
        if operation.kind is OperationKind.LOOKUP:
            return self._lower_lookup(operation, lower_argument(Polarity.BOTH))
        return self.builder.add_unknowns(np.array([-math.inf]), np.array([math.inf]))

    def _sum_elements(self, operation: ArrayOperation, elements: Affine) -> Affine:
        if operation.kind is OperationKind.GROUP_SUM:
            return elements.sum_by(operation.table.astype(np.int64), operation.group_count)
        if operation.kind is not OperationKind.CUMSUM:
            return elements.sum_lanes()
        # A variable for each partial sum keeps the model linear in the length.
        lanes = np.arange(len(elements))
        lower, upper = np.cumsum(elements.lower), np.cumsum(elements.upper)
        totals = reformulations.add_result_variables(self.builder, lower, upper, elements)
        self.builder.add_rows(totals - totals[lanes - 1] * (lanes > 0) - elements, 0, 0)
        return totals

    def _maximize_elements(self, elements: Affine, polarity: Polarity) -> Affine:
        is_included, targets = Affine.from_constant(1, len(elements)), np.zeros(len(elements), np.int64)
        return reformulations.maximize_lanes(self.builder, elements, is_included, targets, 1, polarity)

    def _lower_lookup(self, operation: ArrayOperation, index: Affine) -> Affine:
        """Tabulate a lookup whose index has few values, and otherwise keep only its range."""
        if reformulations.can_expand(self.builder, index):
            expansion = reformulations.expand_integer(self.builder, index)
            results = look_up_values(operation.table, expansion.values)
            if form := reformulations.tabulate_function(expansion, results, len(index)):
                return form
        values = np.nan_to_num(operation.table, posinf=math.inf, neginf=-math.inf)
        return self.builder.add_unknowns(np.full(len(index), values.min()), np.full(len(index), values.max()))


class TabulatingVectorModel(VectorModel):
    """A model of a discrete vector, in which a function of one position is a table of its values."""

    def __init__(self, builder: ModelBuilder, variables: VectorVariables, tables: UnaryTables) -> None:
        super().__init__(builder, variables.x)
        self.variables, self.tables = variables, tables

    def lower_input(self, key: Any, polarity: Polarity) -> Affine:
        if isinstance(key, UnaryInput):
            return self.variables.build_table_form(key.positions, np.nan_to_num(self.tables.get_table(key)))
        return super().lower_input(key, polarity)

    def _rewrite_expression(self, expression: Expr) -> Expr:
        return self.tables.rewrite_expression(expression)

    def _build_definedness(self, key: Any) -> Expr:
        if isinstance(key, UnaryInput):
            return _build_definedness_test(key, not np.isnan(self.tables.get_table(key)).any())
        return super()._build_definedness(key)

    def _count_undefined(self, key: Any, polarity: Polarity) -> Affine:
        if isinstance(key, UnaryInput):
            return self.variables.build_table_form(key.positions, np.isnan(self.tables.get_table(key)) * 1.0)
        return super()._count_undefined(key, polarity)


def _build_definedness_test(key: Any, is_always_defined: bool) -> Expr:
    return constant(1) if is_always_defined else apply_op(Op.LE, variable(_UndefinedCount(key)), 0)


class _ElementLinearizer(Linearizer):
    def __init__(self, model: VectorModel, lane_count: int) -> None:
        super().__init__(model.builder, lane_count)
        self.model = model

    def lower_input(self, key: Any, polarity: Polarity) -> Affine:
        return self.model.lower_input(key, polarity)

    def build_input_definedness(self, key: Any) -> Expr:
        is_own_key = isinstance(key, _UndefinedCount | UnknownCondition)
        return constant(1) if is_own_key else self.model.build_input_definedness(key)
