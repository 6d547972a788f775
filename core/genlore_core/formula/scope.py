"""Compiles syntax trees to expressions. Items, groups, clusters, rules and vectors each subclass `Scope`."""

import ast
import math
from collections.abc import Callable, Iterable, Mapping
from functools import reduce
from itertools import pairwise
from typing import TypeAlias

from genlore_core import limits
from genlore_core.errors import DiagnosticCollector, InputError, format_suggestion
from genlore_core.formula import dates, text
from genlore_core.formula.expr import Expr, Op, apply_op, constant, equal, select
from genlore_core.formula.parser import build_depth_error, parse_formula
from genlore_core.tables.table import Column

Value: TypeAlias = "Expr | Column | str | tuple[Value, ...]"

_BINARY_OPERATORS: dict[type, Callable[[Expr, Expr], Expr]] = {
    ast.Add: Expr.__add__,
    ast.Sub: Expr.__sub__,
    ast.Mult: Expr.__mul__,
    ast.Div: Expr.__truediv__,
    ast.Pow: Expr.__pow__,
    ast.FloorDiv: lambda a, b: apply_op(Op.FLOOR, a / b),
    ast.Mod: lambda a, b: a - b * apply_op(Op.FLOOR, a / b),
}
_UNARY_FUNCTIONS = {
    "abs": Op.ABS,
    "sqrt": Op.SQRT,
    "exp": Op.EXP,
    "log": Op.LOG,
    "sin": Op.SIN,
    "cos": Op.COS,
    "floor": Op.FLOOR,
}
_CONSTANTS = {"pi": math.pi, "true": 1.0, "false": 0.0}


class Definitions:
    """A spec's `let` section, parsed once and shared by its scopes."""

    def __init__(self, texts: Mapping[str, str], diagnostics: DiagnosticCollector) -> None:
        self.texts = texts
        self.trees: dict[str, ast.expr] = {}
        self.notes: list[str] = []
        """Notes for the user, such as a comparison with a value that no row has."""
        self.expanding: list[str] = []
        self.depth = 0
        for name, formula in texts.items():
            self.trees[name] = ast.Constant(1)  # a placeholder, so that an invalid formula is reported once
            with diagnostics.collect():
                self.trees[name] = parse_formula(formula)


class Scope:
    """Arithmetic, logic, text comparison and `let`. Subclasses add names and functions."""

    relative_tolerance = 0.0
    """Numbers this close, relative to their size, compare as equal: running sums carry rounding error."""
    min_magnitude = 1.0
    """Added to the magnitude of a number, so that the tolerance is not 0 at 0."""
    has_grouped_reductions = False
    """Whether `compile_call` reads the `by=` argument."""

    def __init__(self, definitions: Definitions) -> None:
        self.definitions = definitions
        self._expanded: dict[str, Value] = {}

    def compile_name(self, node: ast.Name) -> Value:
        """Resolve a name that is not a `let`. An override calls this for the names that it lacks."""
        if node.id in _CONSTANTS:
            return constant(_CONSTANTS[node.id])
        candidates = [*self.list_names(), *self.definitions.trees]
        raise InputError(f'unknown name "{node.id}"{format_suggestion(node.id, candidates)}', node)

    def compile_call(self, function: str, node: ast.Call) -> Value:
        """Compile a call. An override calls this for the functions that it lacks."""
        if function in _UNARY_FUNCTIONS:
            return apply_op(_UNARY_FUNCTIONS[function], self.compile_number(get_only_argument(node)))
        if function in ("min", "max"):
            if len(node.args) < 2:
                raise InputError(f"{function} takes two or more values, got {len(node.args)}", node)
            op = Op.MIN if function == "min" else Op.MAX
            return reduce(lambda a, b: apply_op(op, a, b), map(self.compile_number, node.args))
        if function in dates.DATE_FUNCTIONS:
            return dates.compile_date_function(function, node, [*map(self.compile_value, node.args)])
        candidates = [*self.list_functions(), *_UNARY_FUNCTIONS, "min", "max", *dates.DATE_FUNCTIONS]
        raise InputError(f'unknown function "{function}"{format_suggestion(function, candidates)}', node)

    def compile_accessor(self, node: ast.expr) -> Value:
        """Compile an attribute, a subscript or a slice."""
        raise InputError(f"{ast.unparse(node)[:60]} has no meaning here", node)

    def list_names(self) -> Iterable[str]:
        """Return the candidates for a "did you mean" suggestion."""
        return ()

    def list_functions(self) -> Iterable[str]:
        """Return the candidates for a "did you mean" suggestion."""
        return ()

    def compile_formula(self, text: str) -> Expr:
        return self.compile_number(parse_formula(text))

    def compile_number(self, node: ast.expr) -> Expr:
        return self.as_number(self.compile_value(node), node)

    def as_number(self, value: Value, node: ast.expr) -> Expr:
        if isinstance(value, Column):
            return constant(value.as_numbers(node))
        if not isinstance(value, Expr):
            raise InputError(f"expected a number, not {ast.unparse(node)[:60]}", node)
        return value

    def compile_value(self, node: ast.expr) -> Value:
        self.definitions.depth += 1
        try:
            if self.definitions.depth > limits.MAX_FORMULA_DEPTH:
                raise build_depth_error(node)
            return self._compile_node(node)
        finally:
            self.definitions.depth -= 1

    def expand_definition(self, name: str, at: object) -> Value:
        if name not in self._expanded:
            if name in self.definitions.expanding:
                cycle = " → ".join([*self.definitions.expanding, name])
                raise InputError(f'"{name}" is defined by itself ({cycle}); give it a new name', at)
            self.definitions.expanding.append(name)
            try:
                self._expanded[name] = self.compile_value(self.definitions.trees[name])
            finally:
                self.definitions.expanding.pop()
        return self._expanded[name]

    def _compile_node(self, node: ast.expr) -> Value:
        match node:
            case ast.Constant(value=str(literal)):
                return literal
            case ast.Constant(value=int(number) | float(number)):
                if not abs(number) < 1e308:
                    raise InputError("this number is too large; the limit is 1e308", node)
                return constant(float(number))
            case ast.Name(id=name):
                return (
                    self.expand_definition(name, node)
                    if name in self.definitions.trees
                    else self.compile_name(node)
                )
            case ast.Call(func=ast.Name(id=function)):
                if node.keywords and not self.has_grouped_reductions:
                    raise InputError("`by=` is allowed only in a formula about the vector x", node)
                return self.compile_call(function, node)
            case ast.List(elts=entries) | ast.Tuple(elts=entries):
                return tuple(map(self.compile_value, entries))
            case ast.BinOp(left, op, right):
                return _BINARY_OPERATORS[type(op)](*self._compile_numbers([left, right]))
            case ast.UnaryOp(op, operand):
                value = self.compile_number(operand)
                return {ast.Not: equal(value, 0), ast.USub: -value}.get(type(op), value)
            case ast.BoolOp(op, values):
                return _join_conditions(
                    Op.AND if isinstance(op, ast.And) else Op.OR, self._compile_numbers(values)
                )
            case ast.Compare(left, ops, others):
                sides = pairwise([(side, self.compile_value(side)) for side in (left, *others)])
                return _join_conditions(
                    Op.AND,
                    [
                        self._compile_comparison(op, *operands)
                        for op, operands in zip(ops, sides, strict=True)
                    ],
                )
            case ast.IfExp(test, body, orelse):
                condition, if_true, if_false = (
                    self.compile_number(test),
                    self.compile_value(body),
                    self.compile_value(orelse),
                )
                if (
                    isinstance(if_true, str | Column)
                    and isinstance(if_false, str | Column)
                    and condition.is_constant
                ):
                    return text.select_text(condition.value, if_true, if_false)
                return select(condition, self.as_number(if_true, body), self.as_number(if_false, orelse))
        return self.compile_accessor(node)

    def _compile_numbers(self, nodes: list[ast.expr]) -> list[Expr]:
        diagnostics, numbers = DiagnosticCollector(), []
        for node in nodes:
            with diagnostics.collect():
                numbers.append(self.compile_number(node))
            if self.definitions.expanding:
                diagnostics.raise_if_any()  # continuing would expand an invalid `let` again at each use
        diagnostics.raise_if_any()
        return numbers

    def _compile_comparison(
        self, op: ast.cmpop, left: tuple[ast.expr, Value], right: tuple[ast.expr, Value]
    ) -> Expr:
        (left_node, a), (right_node, b) = left, right
        if isinstance(op, ast.NotEq | ast.NotIn):
            return equal(
                self._compile_comparison(ast.Eq() if isinstance(op, ast.NotEq) else ast.In(), left, right), 0
            )
        if isinstance(op, ast.In):
            if isinstance(a, str | Column) and isinstance(b, Column) and b.has_lists:
                return text.check_membership(b, a, right_node, self.definitions.notes)
            if not isinstance(b, tuple) or not b:
                raise InputError('after `in` comes a list such as ["a", "b"], or a list column', right_node)
            return _join_conditions(
                Op.OR, [self._compile_comparison(ast.Eq(), left, (right_node, entry)) for entry in b]
            )
        if (all if isinstance(op, ast.Eq) else any)(map(dates.is_date, (a, b))):
            x, y, tolerance = dates.get_timestamps(a, left_node), dates.get_timestamps(b, right_node), 0.0
        elif isinstance(op, ast.Eq) and isinstance(a, str | Column) and isinstance(b, str | Column):
            return text.compare_texts(a, b, right_node, self.definitions.notes)
        else:
            x, y, tolerance = (
                self.as_number(a, left_node),
                self.as_number(b, right_node),
                self.relative_tolerance,
            )
        margin = tolerance * (self.min_magnitude + abs(y)) if tolerance else constant(0)
        match op:
            case ast.Lt():
                return x < y - margin
            case ast.LtE():
                return x <= y + margin
            case ast.Gt():
                return x > y + margin
            case ast.GtE():
                return x >= y - margin
        return abs(x - y) <= margin if tolerance else equal(x, y)


def get_only_argument(node: ast.Call) -> ast.expr:
    if len(node.args) != 1:
        raise InputError(f"{ast.unparse(node.func)} takes one value, not {len(node.args)}", node)
    return node.args[0]


def _join_conditions(op: Op, conditions: list[Expr]) -> Expr:
    return reduce(lambda a, b: apply_op(op, a, b), conditions)
