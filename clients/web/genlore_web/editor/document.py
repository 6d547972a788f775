"""Reads a spec's YAML with source offsets, and edits it by splicing its text.

Everything outside an edit stays as written, which a load and dump would not guarantee. As in the
service, every scalar is text: `no`, `010` and `12:30` have no YAML 1.1 types.
"""

import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, TypeAlias

import yaml

from genlore import InvalidInput

KeyPath: TypeAlias = tuple[str | int, ...]
Value: TypeAlias = str | Sequence["Value"] | Mapping[str, "Value"] | None

_MAX_DEPTH = 40
_NULLS = ("", "~", "null")
_LINE_BREAK = re.compile("[\n\x85\u2028\u2029]")
_PLAIN_SCALAR = re.compile(r"-?[\w(][\w .@()=<>!+*/\"'-]*(?<! )")


@dataclass
class Node:
    """`start` and `end` are offsets in the text. An entry of a mapping starts earlier, at `key_start`."""

    kind: Literal["null", "scalar", "alias", "sequence", "mapping"]
    start: int
    end: int
    text: str = ""
    children: dict[str | int, "Node"] = field(default_factory=dict)
    is_block: bool = False
    anchor: str | None = None
    key_start: int = 0
    key_end: int = 0

    def find_node(self, path: KeyPath) -> "Node | None":
        child = self.children.get(path[0]) if path else None
        return (child and child.find_node(path[1:])) if path else self

    def get_text(self, *path: str | int) -> str:
        """Return the scalar at `path`, or an empty string if there is none."""
        return node.text if (node := self.find_node(path)) else ""

    def get_children(self, *path: str | int) -> dict[str | int, "Node"]:
        return node.children if (node := self.find_node(path)) else {}

    def find_path(self, offset: int) -> KeyPath:
        """Return the path of the innermost entry that contains `offset`."""
        for key, child in self.children.items():
            if child.key_start <= offset <= child.end:
                return (key, *child.find_path(offset))
        return ()

    def to_value(self) -> Value:
        if self.kind == "mapping":
            return {str(key): child.to_value() for key, child in self.children.items()}
        if self.kind == "sequence":
            return [child.to_value() for child in self.children.values()]
        return self.text if self.kind == "scalar" else None


def list_line_offsets(text: str) -> list[int]:
    """Return the offset at which each line starts, with YAML's line breaks."""
    return [0, *(match.end() for match in _LINE_BREAK.finditer(text))]


def parse_document(text: str) -> Node | None:
    """Return the root, or None if `text` is not YAML. The service reports why."""
    line_offsets = list_line_offsets(text)

    def get_offset(mark: Any) -> int:
        return int(line_offsets[mark.line] + mark.column) if mark.line < len(line_offsets) else len(text)

    def build_node(event: Any, events: Iterator[Any], depth: int) -> Node:
        if depth > _MAX_DEPTH:
            raise yaml.YAMLError
        start, end = get_offset(event.start_mark), get_offset(event.end_mark)
        node = Node("alias", start, start + len(text[start:end].rstrip()), key_start=start)
        if isinstance(event, yaml.ScalarEvent):
            is_null = not event.style and event.value in _NULLS
            node.kind, node.text = ("null", "") if is_null else ("scalar", event.value)
        elif isinstance(event, yaml.CollectionStartEvent):
            children = []
            while not isinstance(child := next(events), yaml.CollectionEndEvent):
                children.append(build_node(child, events, depth + 1))
            node.is_block = not event.flow_style
            node.end = children[-1].end if node.is_block else get_offset(child.end_mark)
            _attach_children(node, children, isinstance(event, yaml.MappingStartEvent))
        node.anchor = None if node.kind == "alias" else event.anchor
        return node

    try:
        events = yaml.parse(text, yaml.CBaseLoader)
        roots = [
            build_node(next(events), events, 0) for e in events if isinstance(e, yaml.DocumentStartEvent)
        ]
    except (yaml.YAMLError, UnicodeError):
        return None
    return roots[0] if len(roots) == 1 else None


def _attach_children(node: Node, children: list[Node], is_mapping: bool) -> None:
    node.kind = "mapping" if is_mapping else "sequence"
    if not is_mapping:
        node.children = dict(enumerate(children))
        return
    for key, child in zip(children[::2], children[1::2], strict=True):
        if key.kind != "scalar" or key.text in node.children:
            raise yaml.YAMLError
        child.key_start, child.key_end = key.start, key.end
        node.children[key.text] = child


def set_value(text: str, path: KeyPath, value: Value) -> str:
    """Return `text` with `value` at `path`. Missing parents are created, and a new index appends."""
    parent = node = root = _parse_root(text)
    depth = 0
    while depth < len(path) and path[depth] in node.children:
        parent, node, depth = node, node.children[path[depth]], depth + 1
    if depth == len(path) and node.kind == "sequence" and value and isinstance(value, list):
        return _set_entries(text, path, node, value)
    for key in reversed(path[depth:]):
        value = [value] if isinstance(key, int) else {key: value}
    if depth == len(path) or node.kind == "null":
        return _validate_edit(_replace_node(text, parent, node, value))
    if node.kind != ("sequence" if isinstance(value, list) else "mapping"):
        raise InvalidInput(f"`{path[depth - 1]}` has a form that can be changed only in the YAML")
    return _validate_edit(_insert_entry(text, node, value, node is root))


def append_value(text: str, path: KeyPath, value: Value) -> str:
    """Append to the list at `path`. A scalar there becomes the list's first entry."""
    node = _parse_root(text).find_node(path)
    if node and node.kind == "scalar":
        return set_value(text, path, [node.text, value])
    return set_value(text, (*path, len(node.children) if node else 0), value)


def remove_value(text: str, path: KeyPath) -> str:
    """Return `text` without the entry at `path`, if it has one. Comments on other lines stay."""
    parent = _parse_root(text).find_node(path[:-1])
    if parent is None or (node := parent.children.get(path[-1])) is None:
        return text
    siblings = list(parent.children.values())
    index = list(parent.children).index(path[-1])
    start, end = _find_entry_start(text, parent, node), node.end
    line_start = text.rfind("\n", 0, start) + 1
    if parent.is_block and not text[line_start:start].strip():
        start, end = line_start, _find_line_end(text, end) + 1
    elif index + 1 < len(siblings):
        end = _find_entry_start(text, parent, siblings[index + 1])
    elif index:
        start = siblings[index - 1].end
    elif not parent.is_block:
        end = parent.end - 1  # it may have a trailing comma
    return _validate_edit(text[:start] + text[end:])


def _parse_root(text: str) -> Node:
    if (root := parse_document(text)) is None or root.kind != "mapping":
        raise InvalidInput("Correct the spec's YAML first.")
    return root


def _validate_edit(text: str) -> str:
    if parse_document(text) is None:
        raise InvalidInput("This part of the spec can be changed only in the YAML.")
    return text


def _set_entries(text: str, path: KeyPath, node: Node, values: list[Value]) -> str:
    """Edit a list entry by entry, so that those which remain keep their comments."""
    entries = [child.to_value() for child in node.children.values()]
    while len(entries) > len(values):
        index = next((i for i, value in enumerate(values) if value != entries[i]), len(values))
        text = remove_value(text, (*path, index))
        del entries[index]
    for index, value in enumerate(values):
        if entries[index : index + 1] != [value]:
            text = set_value(text, (*path, index), value)
    return text


def _replace_node(text: str, parent: Node, node: Node, value: Value) -> str:
    rendered = f"&{node.anchor} " * bool(node.anchor) + _render_flow(value)
    if parent.kind != "mapping":
        return text[: node.start] + " " * (node.start == node.end) + rendered + text[node.end :]
    if node.kind == "null" and parent.is_block and _needs_block(value):
        line_end = _find_line_end(text, node.end)
        lines = _render_block(value, _get_column(text, node.key_start) + 2)
        return f"{text[: node.key_end]}:{text[node.end : line_end]}\n{lines}{text[line_end:]}"
    if node.kind == "null" or node.is_block:
        return f"{text[: node.key_end]}: {rendered}{text[node.end :]}"
    return text[: node.start] + rendered + text[node.end :]


def _insert_entry(text: str, node: Node, entry: Value, is_root: bool) -> str:
    """Add the one entry of the list or mapping `entry` to `node`."""
    children = list(node.children.values())
    if not node.is_block:
        offset = children[-1].end if children else node.end - 1
        return text[:offset] + ", " * bool(children) + _render_flow(entry)[1:-1] + text[offset:]
    first_start = _find_entry_start(text, node, children[0])
    lines = _render_block(entry, column := _get_column(text, first_start))
    if is_root and "\n" not in lines:
        return f"{text[: first_start - column]}{lines}\n{text[first_start - column :]}"
    if is_root and not re.search(r"^\.\.\.", text, re.MULTILINE):
        return f"{text.rstrip()}\n\n{lines}\n"  # after the last section's comments
    line_end = _find_line_end(text, node.end)
    return f"{text[:line_end]}\n{lines}{text[line_end:]}"


def _find_entry_start(text: str, parent: Node, node: Node) -> int:
    """Return the offset of the entry's key, or of its dash in a block sequence."""
    if not (parent.is_block and parent.kind == "sequence"):
        return node.key_start
    dashes = re.compile(r"#.*|(-)(?!\S)").finditer(text, parent.start, node.start)
    return max(match.start() for match in dashes if match[1])


def _find_line_end(text: str, offset: int) -> int:
    return (text + "\n").index("\n", offset)


def _get_column(text: str, offset: int) -> int:
    return offset - text.rfind("\n", 0, offset) - 1


def _needs_block(value: Value) -> bool:
    is_list = isinstance(value, list)
    return bool(value) and (isinstance(value, dict) or (is_list and any(map(_needs_block, value or ()))))


def _render_block(value: Value, column: int) -> str:
    indent, lines = " " * column, []
    if isinstance(value, dict):
        for key, child in value.items():
            rendered = (
                f"\n{_render_block(child, column + 2)}" if _needs_block(child) else f" {_render_flow(child)}"
            )
            lines.append(f"{indent}{_render_flow(key)}:{rendered}")
    else:
        for child in value or ():
            rendered = (
                _render_block(child, column + 2).lstrip() if _needs_block(child) else _render_flow(child)
            )
            lines.append(f"{indent}- {rendered}")
    return "\n".join(lines)


def _render_flow(value: Value) -> str:
    if value is None:
        return "null"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{_render_flow(k)}: {_render_flow(v)}" for k, v in value.items()) + "}"
    if not isinstance(value, str):
        return "[" + ", ".join(map(_render_flow, value)) + "]"
    if _PLAIN_SCALAR.fullmatch(value) and value not in _NULLS:
        return value
    return str(yaml.dump(value, default_style='"', allow_unicode=True, width=math.inf)).strip()
