"""Parses a formula into a Python syntax tree, and rejects every construct that the language lacks."""

import ast
import threading
import warnings
from dataclasses import replace

from genlore_core import limits
from genlore_core.errors import InputError, SourceLocation, get_location

_ALLOWED_NODES = (
    *(ast.Constant, ast.Name, ast.Attribute, ast.Call, ast.List, ast.Tuple, ast.Subscript, ast.Slice),
    *(ast.BinOp, ast.Add, ast.Sub, ast.Mult, ast.Div, ast.FloorDiv, ast.Mod, ast.Pow),
    *(ast.UnaryOp, ast.UAdd, ast.USub, ast.Not, ast.BoolOp, ast.And, ast.Or, ast.IfExp, ast.Load),
    *(ast.Compare, ast.Eq, ast.NotEq, ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.In, ast.NotIn),
)
_REMEDIES = {
    ast.BitXor: "write ** for a power",
    ast.BitAnd: "write `and`",
    ast.BitOr: "write `or`",
    ast.Invert: "write `not`",
    ast.Is: "write ==",
    ast.IsNot: "write !=",
    ast.keyword: "write == to compare",
}
_GROUPED_REDUCTIONS = ("sum", "count", "mean")
"""The functions that take `by=`, the only keyword argument."""
_PARSE_LOCK = threading.Lock()
"""Neither `warnings.catch_warnings` nor Python 3.11's `ast.parse` is thread-safe."""


def parse_formula(text: str) -> ast.expr:
    """Return the syntax tree. Each node gets a `location`, so it can be the `at` of an `InputError`."""
    start = get_location(text)
    if len(text) > limits.MAX_FORMULA_LENGTH:
        raise InputError(
            f"the formula has {len(text):,} characters, over the limit of {limits.MAX_FORMULA_LENGTH:,}",
            start,
        )
    line = text.strip().replace("\n", " ").replace("\r", " ")
    try:
        with _PARSE_LOCK, warnings.catch_warnings(action="ignore"):
            tree = ast.parse(line, mode="eval").body
    except SyntaxError as error:
        hint = (
            "; write == to compare"
            if " = " in line
            else '; a column name with spaces or symbols goes in col("...")'
        )
        location = _shift_location(start, (error.offset or 1) - 1)
        raise InputError(f"cannot read the formula: {error.msg}{hint}", location) from None
    except ValueError as error:
        raise InputError(f"cannot read the formula: {error}", start) from None
    except (RecursionError, MemoryError):
        raise build_depth_error(start) from None
    _validate_node(tree, line.encode(), start, start, 0)
    return tree


def build_depth_error(at: object) -> InputError:
    return InputError(f"the formula is nested past the limit of {limits.MAX_FORMULA_DEPTH} levels", at)


def _validate_node(
    node: ast.AST, line: bytes, start: SourceLocation, location: SourceLocation, depth: int
) -> None:
    if isinstance(node, ast.expr):
        location = _shift_location(start, len(line[: node.col_offset].decode()))
        vars(node)["location"] = location
    if depth > limits.MAX_FORMULA_DEPTH:
        raise build_depth_error(start)
    if not isinstance(node, _ALLOWED_NODES):
        form = ast.unparse(node)[:40] if isinstance(node, ast.expr) else "this"
        raise InputError(
            f"a formula cannot hold {form}; {_REMEDIES.get(type(node), 'leave it out')}", location
        )
    if isinstance(node, ast.Constant) and not isinstance(node.value, int | float | str):
        raise InputError(f"a formula cannot hold {node.value!r}; use a number or quoted text", location)
    if isinstance(node, ast.Call) and not isinstance(node.func, ast.Name):
        raise InputError("only a function's name can stand before brackets", location)
    for child in ast.iter_child_nodes(node):
        operand = child
        if isinstance(node, ast.Call) and isinstance(child, ast.keyword) and child.arg == "by":
            if ast.unparse(node.func) not in _GROUPED_REDUCTIONS or len(node.keywords) > 1:
                raise InputError("only sum, count and mean take `by=`, once and with no other key", location)
            operand = child.value
        _validate_node(operand, line, start, location, depth + 1)


def _shift_location(start: SourceLocation, offset: int) -> SourceLocation:
    return replace(start, column=start.column + offset) if start.column else start
