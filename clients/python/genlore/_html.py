"""Bounded HTML for notebooks. Every text is escaped."""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime
from html import escape
from itertools import islice
from typing import Any

from genlore_api.formatting import format_number

MAX_ROWS = 10
_MAX_COLUMNS = 20
_MAX_NOTES = 5
_MAX_TEXT_LENGTH = 300
# Jupyter typesets text between dollar signs as a formula, unless an ancestor has one of these classes.
_CLASSES = "tex2jax_ignore mathjax_ignore"


def render_heading(title: str, notes: Iterable[str] = ()) -> str:
    lines = [f"<b>{_format_cell(title)}</b>", *map(_format_cell, islice(filter(None, notes), _MAX_NOTES))]
    return f'<p class="{_CLASSES}">{"<br>".join(lines)}</p>'


def render_table(header: Iterable[str], rows: Iterable[Sequence[Any]], row_count: int | None) -> str:
    """Render the first `MAX_ROWS` rows, without empty columns. `row_count` is None if it is unknown."""
    first_rows = [[*map(_format_cell, row)] for row in islice(rows, MAX_ROWS + 1)]
    if not (shown_rows := first_rows[:MAX_ROWS]):
        return ""
    columns = zip(map(_format_cell, header), *shown_rows, strict=True)
    names, *cells = zip(*[column for column in columns if any(column[1:])][:_MAX_COLUMNS], strict=True)
    body = "".join(_render_row("td", row) for row in cells)
    table = (
        f'<table class="{_CLASSES}"><thead>{_render_row("th", names)}</thead><tbody>{body}</tbody></table>'
    )
    if (row_count or len(first_rows)) == len(shown_rows):
        return table
    return f"{table}<p>The first {len(shown_rows)}{f' of {row_count:,}' if row_count else ''} rows.</p>"


def _render_row(tag: str, cells: Iterable[str]) -> str:
    return "<tr>" + "".join(f'<{tag} style="text-align:left">{cell}</{tag}>' for cell in cells) + "</tr>"


def _format_cell(cell: Any) -> str:
    if isinstance(cell, float):
        return format_number(cell) if math.isfinite(cell) else "" if math.isnan(cell) else str(cell)
    if isinstance(cell, datetime):
        return f"{cell:%Y-%m-%d %H:%M %Z}"
    text = "" if cell is None else str(cell)
    return escape(text if len(text) <= _MAX_TEXT_LENGTH else f"{text[:_MAX_TEXT_LENGTH]}…")
