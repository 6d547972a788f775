"""Printing. Users' text stays text: it is never read as markup, and cannot send the terminal a command."""

import io
import json
import math
import re
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC
from typing import Any, BinaryIO

from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from genlore import InvalidInput
from genlore_api.formatting import format_number

BAD_INPUT = 2
CONSTRAINTS_NOT_MET = 3
ERASURE_INCOMPLETE = 4

_BINARY_SIGNATURES = (b"PK\x03\x04", b"PAR1", b"ARROW1")
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def print_line(text: str = "", style: str = "") -> None:
    from rich.console import Console

    Console(markup=False, highlight=False, emoji=False, soft_wrap=True).print(
        _sanitize_text(text), style=style
    )


def print_warning(text: str) -> None:
    print(_sanitize_text(text), file=sys.stderr)


@contextmanager
def open_standard_output() -> Iterator[BinaryIO]:
    """Yield a file for an export, which reaches a pipe unchanged, and a terminal as inert text."""
    if not sys.stdout.isatty():
        yield sys.stdout.buffer
        return
    yield (file := io.BytesIO())
    if (data := file.getvalue()).startswith(_BINARY_SIGNATURES):
        raise InvalidInput("a binary file cannot be shown on a terminal; write it to a file with --out")
    sys.stdout.write(_sanitize_text(data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n")))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Numbers are shortened, and empty columns left out. Nothing is cut off, nor wrapped when piped."""
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    row_list = list(rows)
    used_columns = [
        i for i in range(len(header)) if not row_list or any(row[i] not in ("", None) for row in row_list)
    ]
    header, row_list = (
        [header[i] for i in used_columns],
        [["" if row[i] is None else row[i] for i in used_columns] for row in row_list],
    )
    table = Table(box=None, pad_edge=False, header_style="bold")
    for position, name in enumerate(header):
        is_numeric = any(isinstance(row[position], int | float) for row in row_list)
        table.add_column(
            Text(_sanitize_text(name)), justify="right" if is_numeric else "left", overflow="fold"
        )
    for row in row_list:
        table.add_row(
            *(Text(format_number(c) if isinstance(c, int | float) else _sanitize_text(str(c))) for c in row)
        )
    console = Console(width=None if sys.stdout.isatty() else 100_000)
    with console.capture() as captured:
        console.print(table)
    print("\n".join(line.rstrip() for line in captured.get().splitlines()))


def format_local_time(time: Timestamp) -> str:
    return time.ToDatetime(UTC).astimezone().strftime("%Y-%m-%d %H:%M")


def format_list(values: Sequence[str], max_count: int = 12) -> str:
    separator = "; " if any("," in value for value in values[:max_count]) else ", "
    return separator.join(values[:max_count]) + (
        f" and {len(values) - max_count:,} more" if len(values) > max_count else ""
    )


def format_items(items: Iterable[str], names: Mapping[str, str], max_count: int = 12) -> str:
    return format_list([format_item(item, names) for item in items], max_count)


def format_item(item: str, names: Mapping[str, str]) -> str:
    return f"{names[item]} ({item})" if item in names else item


def print_json(value: Any) -> None:
    print(json.dumps(value, ensure_ascii=True, default=message_to_dict))


def message_to_dict(message: Message) -> dict[str, Any]:
    """A message as JSON, under its own field names. An undefined number is null."""
    fields = MessageToDict(
        message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        if field.name not in fields or isinstance(value, Mapping) or hasattr(value, "ToDatetime"):
            continue
        if field.message_type:
            fields[field.name] = (
                [*map(message_to_dict, value)] if field.is_repeated else message_to_dict(value)
            )
        elif isinstance(value, int | float) and not field.enum_type:
            fields[field.name] = value if math.isfinite(value) else None  # protobuf would quote a 64-bit one
    return fields


def _sanitize_text(text: str) -> str:
    return _CONTROL_CHARACTERS.sub("\ufffd", text)
