"""Numeric expressions, as a graph.

NaN means "no value". Dividing by zero gives it, and it propagates through comparisons too, so that an
undefined result is never mistaken for a good one. `and`, `or` and `if` ignore a NaN that cannot
change their answer.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import Any, TypeAlias

import numpy as np

from genlore_core.memory import track_arrays


class Op(IntEnum):
    ADD = auto()
    SUB = auto()
    MUL = auto()
    DIV = auto()
    ABS = auto()
    MIN = auto()
    MAX = auto()
    SELECT = auto()
    LT = auto()
    LE = auto()
    EQ = auto()
    AND = auto()
    OR = auto()
    FINITE = auto()
    SQRT = auto()
    FLOOR = auto()
    POW = auto()
    EXP = auto()
    LOG = auto()
    SIN = auto()
    COS = auto()
    CONSTANT = auto()
    INPUT = auto()


# Reading a member of an enum takes as long as a function call, and large specs have 100,000 nodes.
_CONSTANT, _INPUT = Op.CONSTANT, Op.INPUT
_RIGHT_IDENTITIES = {Op.ADD: 0.0, Op.SUB: 0.0, Op.MUL: 1.0, Op.DIV: 1.0, Op.POW: 1.0}
_LEFT_IDENTITIES = {Op.ADD: 0.0, Op.MUL: 1.0}

Operand: TypeAlias = "Expr | float"


@dataclass(eq=False, repr=False, slots=True)
class Expr:
    """A constant's `value` is a number or an array of them; an input's is the key that names it.

    A node is never modified. The class is not `frozen`, which would triple the cost of creating one.
    """

    op: Op
    args: tuple["Expr", ...] = ()
    value: Any = None

    @property
    def is_constant(self) -> bool:
        return self.op is _CONSTANT

    def equals(self, number: float) -> bool:
        return self.op is _CONSTANT and isinstance(self.value, float) and self.value == number

    def __add__(self, other: Operand) -> "Expr":
        return apply_op(Op.ADD, self, other)

    def __sub__(self, other: Operand) -> "Expr":
        return apply_op(Op.SUB, self, other)

    def __rsub__(self, other: float) -> "Expr":
        return apply_op(Op.SUB, other, self)

    def __mul__(self, other: Operand) -> "Expr":
        return apply_op(Op.MUL, self, other)

    def __truediv__(self, other: Operand) -> "Expr":
        return apply_op(Op.DIV, self, other)

    def __rtruediv__(self, other: float) -> "Expr":
        return apply_op(Op.DIV, other, self)

    def __pow__(self, other: Operand) -> "Expr":
        return apply_op(Op.POW, self, other)

    def __neg__(self) -> "Expr":
        return apply_op(Op.SUB, 0.0, self)

    def __abs__(self) -> "Expr":
        return apply_op(Op.ABS, self)

    def __lt__(self, other: Operand) -> "Expr":
        return apply_op(Op.LT, self, other)

    def __le__(self, other: Operand) -> "Expr":
        return apply_op(Op.LE, self, other)

    def __gt__(self, other: Operand) -> "Expr":
        return apply_op(Op.LT, other, self)

    def __ge__(self, other: Operand) -> "Expr":
        return apply_op(Op.LE, other, self)

    __radd__ = __add__
    __rmul__ = __mul__


def constant(value: Any) -> Expr:
    is_number = isinstance(value, (int, float)) or not np.ndim(value)
    return Expr(_CONSTANT, (), float(value) if is_number else np.asarray(value, np.float64))


_ZERO = constant(0)


def variable(key: Hashable) -> Expr:
    """Create an input, which a kernel supplies. Equal keys denote one input."""
    return Expr(_INPUT, (), key)


def _propagate_nan(result: Any, a: Any, b: Any) -> Any:
    return np.where(np.isnan(a) | np.isnan(b), np.nan, result)


_CONSTANT_FOLDERS: dict[Op, Callable[..., Any]] = {
    Op.ADD: np.add,
    Op.SUB: np.subtract,
    Op.MUL: np.multiply,
    Op.DIV: lambda a, b: np.where(b == 0, np.nan, np.divide(a, b)),
    Op.ABS: np.abs,
    Op.MIN: np.minimum,
    Op.MAX: np.maximum,
    Op.SELECT: lambda test, a, b: np.where(np.isnan(test), np.nan, np.where(test != 0, a, b)),
    Op.LT: lambda a, b: _propagate_nan(a < b, a, b),
    Op.LE: lambda a, b: _propagate_nan(a <= b, a, b),
    Op.EQ: lambda a, b: _propagate_nan(a == b, a, b),
    Op.AND: lambda a, b: np.where((a == 0) | (b == 0), 0.0, _propagate_nan(1.0, a, b)),
    Op.OR: lambda a, b: np.where((abs(a) > 0) | (abs(b) > 0), 1.0, _propagate_nan(0.0, a, b)),
    Op.FINITE: np.isfinite,
    Op.SQRT: np.sqrt,
    Op.FLOOR: np.floor,
    Op.POW: lambda a, b: np.where((a == 0) & (b < 0), np.nan, np.power(a, b)),
    Op.EXP: np.exp,
    Op.LOG: lambda a: np.where(a > 0, np.log(a), np.nan),
    Op.SIN: np.sin,
    Op.COS: np.cos,
}


def apply_op(op: Op, *operands: Operand) -> Expr:
    """Build the operation's node, with constant folding and algebraic simplification."""
    args = tuple([operand if isinstance(operand, Expr) else constant(operand) for operand in operands])
    first, last = args[0], args[-1]
    if first.op is not _CONSTANT and last.op is not _CONSTANT:
        return Expr(op, args)
    if first.op is last.op and all(arg.is_constant for arg in args):
        with np.errstate(all="ignore"):
            folded = constant(_CONSTANT_FOLDERS[op](*(arg.value for arg in args)))
        track_arrays(folded.value, "derived columns")
        return folded
    if op in _RIGHT_IDENTITIES and last.equals(_RIGHT_IDENTITIES[op]):
        return first
    if op in _LEFT_IDENTITIES:
        return last if first.equals(_LEFT_IDENTITIES[op]) else Expr(op, args)
    if op is Op.SELECT and (first.equals(1) or first.equals(0)):
        return args[1] if first.equals(1) else last
    if op is Op.POW and last.equals(0.5):
        return apply_op(Op.SQRT, first)
    for power in range(2, 9) if op is Op.POW else ():
        if last.equals(power):
            half = first ** (power // 2)
            return half * half * (first if power % 2 else 1.0)
    return Expr(op, args)


def select(test: Operand, if_true: Operand, if_false: Operand) -> Expr:
    return apply_op(Op.SELECT, test, if_true, if_false)


def equal(a: Operand, b: Operand) -> Expr:
    return apply_op(Op.EQ, a, b)


def maximum(a: Operand, b: Operand) -> Expr:
    return apply_op(Op.MAX, a, b)


def minimum(a: Operand, b: Operand) -> Expr:
    return apply_op(Op.MIN, a, b)


def add_all(terms: Iterable[Operand]) -> Expr:
    total = _ZERO
    for term in terms:
        total = term if total is _ZERO and isinstance(term, Expr) and not term.is_constant else total + term
    return total


def sort_topologically(roots: Iterable[Expr]) -> list[Expr]:
    """Return each node under `roots` once, after its arguments."""
    visited: dict[Expr, None] = {}
    stack: list[Expr | None] = [*reversed(list(roots))]
    ancestors: list[Expr] = []
    while stack:
        if (node := stack.pop()) is None:  # it follows the arguments of the last ancestor
            visited[ancestors.pop()] = None
        elif not node.args:
            visited[node] = None
        elif node not in visited:
            ancestors.append(node)
            stack.append(None)
            stack += node.args[::-1]
    return list(visited)


def split_operands(root: Expr, op: Op) -> Iterator[Expr]:
    """Yield each distinct operand of a nest of `op`, such as the conditions of a conjunction."""
    visited, stack = set(), [root]
    while stack:
        node = stack.pop()
        if node not in visited:
            visited.add(node)
            if node.op is op:
                stack += node.args
            else:
                yield node


def list_inputs(*roots: Expr) -> list[Any]:
    return list(dict.fromkeys(node.value for node in sort_topologically(roots) if node.op is _INPUT))


def substitute_inputs(roots: Iterable[Expr], replacement: Callable[[Any], Expr | None]) -> list[Expr]:
    """Replace inputs by key. If every replacement is a constant, the results are constants too."""
    roots = list(roots)
    substituted: dict[Expr, Expr] = {}
    for node in sort_topologically(roots):
        if node.args:
            substituted[node] = apply_op(node.op, *[substituted[arg] for arg in node.args])
        else:
            substituted[node] = (replacement(node.value) if node.op is _INPUT else None) or node
    return [substituted[root] for root in roots]


def build_violation(condition: Expr) -> Expr:
    """Return an expression that is 0 where `condition` holds, and grows with the distance from holding."""
    violations: dict[Expr, Expr] = {}
    for node in sort_topologically([condition]):
        violation = constant(1)
        if node.op in (Op.LT, Op.LE, Op.EQ):
            violation = abs(node.args[0] - node.args[1]) + 1e-9
        elif node.op in (Op.AND, Op.OR):
            violation = apply_op(
                Op.ADD if node.op is Op.AND else Op.MIN, *(violations[arg] for arg in node.args)
            )
        violations[node] = select(node, 0.0, violation)
    return select(apply_op(Op.FINITE, violations[condition]), violations[condition], 1.0)
