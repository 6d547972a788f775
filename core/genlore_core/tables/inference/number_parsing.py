"""Parse localised and formatted numbers, such as 3.5, 3,5, 1,234.50, 1 234, −2, 85% and $5."""

import math
import re
import unicodedata
from collections.abc import Sequence
from typing import Literal

import numpy as np

from genlore_core.kernels.arrays import Floats

DecimalMark = Literal[".", ","]

_UNIT = re.compile(r"^([-+]?)([$€£¥₹]) ?| ?([%$€£¥₹])$")
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?|[-+]?inf(inity)?", re.IGNORECASE)
_GROUPED_NUMBER = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{other} '’])(\d{{2,3}}\1)*\d{{3}}(\{mark}\d*)?")
    for mark, other in (".,", ",.")
}
_LONG_INTEGER = re.compile(r"-?[1-9][0-9]{15,99}")
AMBIGUOUS_NUMBER = re.compile(r"\D*[1-9]\d{0,2}[.,]\d{3}\D*")
_MAX_FORMATTED_INTEGER = 1e17
MAX_NUMBER_LENGTH = 400
"""A longer text is not parsed as a number."""


def format_cell_number(value: float) -> str:
    """Return the canonical spelling of `value`: an integer, or up to 15 significant digits."""
    return str(int(value)) if value.is_integer() and abs(value) < _MAX_FORMATTED_INTEGER else f"{value:.15g}"


def format_cell_numbers(values: Floats) -> list[str]:
    """Apply `format_cell_number` to each of `values`. Integers, such as ids, are converted in bulk."""
    if ((values == np.floor(values)) & (abs(values) < _MAX_FORMATTED_INTEGER)).all():
        return list(map(str, values.astype(np.int64).tolist()))
    return list(map(format_cell_number, values.tolist()))


def parse_number(text: str, mark: DecimalMark = ".") -> float:
    """Parse `text` with the decimal `mark`. Return NaN if it is not a number."""
    if len(text) > MAX_NUMBER_LENGTH:
        return np.nan
    if text.isascii() and text.isalpha() and not _PLAIN_NUMBER.fullmatch(text):
        return np.nan  # fast path for plain words
    if not _PLAIN_NUMBER.fullmatch(text) or mark == ",":
        text = _UNIT.sub(r"\1", unicodedata.normalize("NFKC", text).replace("−", "-"), count=1)
        if grouped := _GROUPED_NUMBER[mark].fullmatch(text):
            text = text.replace(grouped[1], "")
        if mark == ",":
            text = "" if "." in text else text.replace(",", ".")
        if not _PLAIN_NUMBER.fullmatch(text):
            return np.nan
    return float(text)


def is_long_integer(text: str) -> bool:
    """Whether `text` is an integer from 2**53, where a float no longer tells adjacent integers apart."""
    return _LONG_INTEGER.fullmatch(text) is not None and abs(int(text)) >= 2**53


def is_number(text: str) -> bool:
    return not (math.isnan(parse_number(text)) and math.isnan(parse_number(text, ",")))


def parse_numbers(texts: Sequence[str], mark: DecimalMark) -> Floats | None:
    """Parse `texts`, with NaN for "nan". Return None unless all are numbers with the same unit."""
    joined = "\0".join(texts)
    if "_" not in joined and (mark == "." or "." not in joined):
        normalized = texts if mark == "." else joined.replace(",", ".").split("\0")
        try:
            return np.fromiter(map(float, normalized), np.float64, len(texts))
        except ValueError:
            pass
    units = {unit for unit in "%$€£¥₹" if unit in joined}
    if len(units) > 1 or 0 < joined.count("%") < len(texts) - texts.count("nan"):
        return None  # mixed units, such as 50% with 0.5, or dollars with euros
    numbers = np.empty(len(texts))
    for index, text in enumerate(texts):
        numbers[index] = number = parse_number(text, mark)
        if number != number and text != "nan":
            return None
    return numbers


def find_ambiguous_number(texts: Sequence[str]) -> str | None:
    """Return an example such as 1,234 if no text shows whether its mark separates thousands or decimals."""
    joined = "".join(texts)
    if ("." in joined) == ("," in joined):
        return None
    mark = "." if "." in joined else ","
    if all(AMBIGUOUS_NUMBER.fullmatch(text) for text in texts if mark in text):
        return next(text for text in texts if mark in text)
    return None
