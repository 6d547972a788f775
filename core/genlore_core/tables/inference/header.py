"""Detect a table's header row, and derive unique column names from it."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from genlore_core.tables.inference.number_parsing import is_number
from genlore_core.tables.inference.raw_columns import clean_header

_COMMON_HEADER = re.compile(r"(.*[ _])?(ids?|names?|e-?mails?|students?|items?)|\w*name", re.IGNORECASE)
_MAX_TITLE_ROWS = 30
"""The maximum number of non-empty rows that are skipped above the header."""
_MAX_SINGLE_COLUMN_HEADER_ROWS = 5
"""The number of non-empty rows that are searched for the header of a table with one column."""


def get_nonempty_cells(row: Sequence[str]) -> list[str]:
    return [cell for cell in map(str.strip, row) if cell]


def is_common_header(cell: str) -> bool:
    return _COMMON_HEADER.fullmatch(cell.strip()[:100]) is not None


def find_header_index(rows: Sequence[list[str]]) -> int:
    """Return the index of the first row that is not blank, a comment or a title.

    A title is recognised by having fewer cells than the table's typical row (the upper quartile).
    """
    indexes = [index for index, row in enumerate(rows) if get_nonempty_cells(row)]
    widths = {index: len(get_nonempty_cells(rows[index])) for index in indexes}
    typical_width = sorted(widths.values())[len(widths) * 3 // 4]
    if typical_width == 1:
        for index in indexes[:_MAX_SINGLE_COLUMN_HEADER_ROWS]:
            if widths[index] > 1 or _is_single_common_header(rows[index]):
                return index
        return indexes[0]

    for index, next_index in pairwise(indexes[: _MAX_TITLE_ROWS + 1]):
        row, width = rows[index], widths[index]
        first_cell = get_nonempty_cells(row)[0]
        is_above_index_column = (
            width == typical_width - 1 and not row[0].strip() and bool(rows[next_index][0].strip())
        )
        is_separated = next_index > index + 1 and width < widths[next_index]
        is_comment = re.match(r"#[ #]*\w.* ", first_cell) and len(row) != len(rows[indexes[-1]])
        is_title = width * 2 <= typical_width or (
            width < typical_width and (is_separated or first_cell.endswith(":"))
        )
        if is_above_index_column or not (is_title or is_comment):
            return index
    return indexes[-1] if len(indexes) <= _MAX_TITLE_ROWS else indexes[0]


def _is_single_common_header(row: list[str]) -> bool:
    return len(get_nonempty_cells(row)[0].split()) <= 2 and is_common_header(get_nonempty_cells(row)[0])


def is_data_row(header: list[str], rows: Sequence[list[str]]) -> bool:
    """Whether the candidate `header` resembles the `rows` below it, column by column."""
    rows = [row for row in rows if row != header]
    names = get_nonempty_cells(header)
    if any(name.casefold() == "id" for name in names) or names == list(map(str, range(max(len(names), 4)))):
        return False
    similar_count = 0
    for index, name in enumerate(map(str.strip, header)):
        cells = get_nonempty_cells([row[index] for row in rows if index < len(row)])
        if not name or not cells:
            continue
        if sum(map(is_number, cells)) * 2 > len(cells):
            if not is_number(name) and name not in cells:
                return False
            similar_count += is_number(name) and (not _is_year(name) or _is_year(cells[0]))
        elif "@" in name and " " not in name:
            return True
        else:
            similar_count += name in cells or (
                _mask_digits(name) != name and _mask_digits(name) in map(_mask_digits, cells)
            )
    return similar_count > 0 and similar_count * 3 >= len(names)


def _is_year(text: str) -> bool:
    return re.fullmatch(r"(19|20)\d\d", text) is not None


def _mask_digits(text: str) -> str:
    return re.sub(r"\d+", "\0", text)


def make_column_names(header: Sequence[str]) -> list[str]:
    """Return unique names: a blank header becomes `column 3`, and duplicates `gpa #1` and `gpa #2`."""
    names = [clean_header(name) or f"column {index + 1}" for index, name in enumerate(header)]
    while len(name_counts := Counter(names)) < len(names):
        occurrence_counts: Counter[str] = Counter()
        for index, name in enumerate(names):
            if name_counts[name] > 1:
                occurrence_counts[name] += 1
                names[index] = f"{name} #{occurrence_counts[name]}"
    return names
