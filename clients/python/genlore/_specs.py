"""Converts a spec to a message, and lists the files that it names. Only the server validates a spec."""

import json
import math
import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml

from genlore._memory_file import MemoryFile
from genlore._tables import TableOptions, read_file
from genlore.errors import InvalidInput
from genlore_api.v1.inputs_pb2 import Spec

SpecLike = str | os.PathLike[str] | MemoryFile | Mapping[str, Any]
Overrides = Mapping[str, Any] | Sequence[str]

START_TABLE_KEY = "search.start"
_COLUMN_KEYS = {"then", "target", "using", "ignore", "must_use", "where", "read", "join"}
_MAX_DEPTH = 40
_MAX_CHARSET_NOISE = 0.2
"""The limit on charset-normalizer's `chaos` for cp1252."""


def build_spec_message(spec: SpecLike | None, overrides: Overrides = ()) -> Spec:
    if isinstance(overrides, Mapping):
        overrides = [f"{key}={_serialize_yaml(value)}" for key, value in overrides.items()]
    if spec is None:
        return Spec(overrides=overrides)
    if isinstance(spec, Mapping):
        return Spec(text=_serialize_yaml(spec, indent=1), file_name="spec", overrides=overrides)
    file = spec if isinstance(spec, MemoryFile) else Path(spec)
    return Spec(text=decode_spec(file), file_name=file.name, overrides=overrides)


def decode_spec(file: Path | MemoryFile) -> str:
    """Return the text of a spec file in UTF-8, UTF-16 or Windows-1252."""
    from charset_normalizer import from_bytes

    # Valid UTF-8 is hardly ever accidental, but a finite `threshold` or `best()` can reject it.
    matches = from_bytes(read_file(file), threshold=math.inf, cp_isolation=["utf_8", "utf_16", "cp1252"])
    text = min(matches, key=lambda match: "utf_8" not in match.could_be_from_charset, default=None)
    if text is None or (text.encoding == "cp1252" and text.chaos >= _MAX_CHARSET_NOISE):
        raise InvalidInput(f"{file}: this is not text; save the spec as UTF-8")
    return str(text)


def _serialize_yaml(value: Any, indent: int | None = None) -> str:
    def convert_value(item: Any) -> Any:
        return item.tolist() if hasattr(item, "tolist") else os.fspath(item)

    try:
        return json.dumps(value, indent=indent, ensure_ascii=False, default=convert_value)
    except TypeError as error:
        raise InvalidInput(f"a spec holds only plain values; pass tables in `data=` ({error})") from None


def get_spec_directory(spec: SpecLike | None) -> Path:
    """Return the directory that the spec's relative paths start from."""
    return Path(spec).parent if isinstance(spec, str | os.PathLike) else Path()


def list_table_files(spec: SpecLike | None, message: Spec) -> dict[str, Path]:
    """Return the paths in the spec's `data` and `search.start`, by their keys in `RunRequest.tables`."""
    directory = get_spec_directory(spec)
    # Path.expanduser would raise for an unknown user, which a stored spec from another machine may name.
    paths = {key: options.get_text("file") for key, options in list_table_options(message).items()}
    return {key: directory / os.path.expanduser(path) for key, path in paths.items() if path}  # noqa: PTH111


def list_spec_files(spec: SpecLike) -> dict[str, str]:
    """Return the paths that a spec names, as written, by the keys under which `data=` replaces them."""
    origins = list_table_origins(build_spec_message(spec))
    return {key: origin["file"] for key, origin in origins.items() if "file" in origin}


def list_table_origins(message: Spec) -> dict[str, dict[str, Any]]:
    """Return the `file`, `rows` or `dataset` of each table and joined file, by its key in a request."""
    return {
        key: {"file": path}
        if (path := options.get_text("file"))
        else {source: options.keys[source] for source in ("rows", "dataset") if options.keys.get(source)}
        for key, options in list_table_options(message).items()
    }


def list_table_options(message: Spec) -> dict[str, TableOptions]:
    """Return the options of each table, joined file and start, by its key in a request."""
    sections = _read_sections(message)
    sources: dict[str, TableOptions] = {}
    is_id_optional = sections["encoding"].get("type") in ("rules", "clusters")
    for name, table in sections["data"].items():
        options = _build_options(table, name, is_items=not sources)
        sources[name] = options._replace(is_id_optional=options.is_items and is_id_optional)
        joins = sources[name].keys.get("join")
        for index, join in enumerate(joins if isinstance(joins, list) else [joins]):
            options = _build_options(join)
            if isinstance(join, dict) and (path := options.get_text("file")):
                selects_rows = options.get_text("table") or options.get_text("query")
                sources.setdefault(f"{name}.join.{index}" if selects_rows else path, options)
    return sources | {START_TABLE_KEY: _build_options(sections["search"].get("start"))}


def _build_options(table: Any, name: str = "", is_items: bool = False) -> TableOptions:
    return TableOptions(name, table if isinstance(table, dict) else {"file": table}, is_items)


def find_basket_table(message: Spec) -> str | None:
    """Return the first table's name if the spec mines rules, and could mean that table to be baskets.

    It could if it has a condition on an item, or names no column.
    """
    sections = _read_sections(message)
    name, options = next(iter(list_table_options(message).items()))
    if (
        sections["encoding"].get("type") != "rules"
        or not options.is_items
        or options.keys.keys() & {"format", "per"}
    ):
        return None
    names_columns = sections["let"] or _COLUMN_KEYS & {*sections["encoding"], *options.keys}
    return name if re.search(r"\bhas\(", str(sections)) or not names_columns else None


def _read_sections(message: Spec) -> dict[str, Any]:
    """Return the spec's `data`, `let`, `encoding` and `search`, with the overrides applied."""
    sections = get_dict_or_empty(parse_yaml_untyped(message.text))
    root = {key: get_dict_or_empty(sections.get(key)) for key in ("data", "let", "encoding", "search")}
    for assignment in message.overrides:
        key, _, value = assignment.partition("=")
        _apply_override(root, key.split("."), parse_yaml_untyped(value))
    return {key: get_dict_or_empty(section) for key, section in root.items()}


def get_dict_or_empty(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def parse_yaml_untyped(text: str) -> Any:
    """Parse YAML with every scalar as a string. Return None for text that the server will reject."""
    try:
        depth = 0
        for event in yaml.parse(text, yaml.CBaseLoader):
            depth += isinstance(event, yaml.CollectionStartEvent) - isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_DEPTH:  # the C loader would overflow the stack
                return None
        return yaml.load(text, yaml.CBaseLoader)
    except yaml.YAMLError:
        return None


def _apply_override(node: Any, keys: list[str], value: Any) -> Any:
    if not keys:
        return value
    if isinstance(node, list):
        node = {str(position): entry for position, entry in enumerate(node)}
        return list(_apply_override(node, keys, value).values())
    node = node if isinstance(node, dict) else {"file": node}
    node[keys[0]] = _apply_override(node.get(keys[0]), keys[1:_MAX_DEPTH], value)
    return node
