"""The input for one key of the spec, chosen by its JSON Schema."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from nicegui import ui

from genlore_web.editor.document import Node, Value

JsonSchema: TypeAlias = dict[str, Any]

_TRUE_TEXTS = ("true", "yes", "on", "1", "t", "y")


class Field(NamedTuple):
    label: str
    schema: JsonSchema
    node: Node | None
    """The present value."""
    on_change: Callable[[Value], None]
    """It receives None when the input is emptied."""
    suggestions: Sequence[str] = ()


def list_variants(schema: JsonSchema) -> list[JsonSchema]:
    """Return the alternatives that `schema` accepts, except null."""
    return [variant for variant in schema.get("anyOf", [schema]) if variant.get("type") != "null"]


def add_input(field: Field) -> None:
    variants, node = list_variants(field.schema), field.node
    types = [variant.get("type") for variant in variants]
    texts = [child.text for child in node.children.values()] if node else []
    if node and node.text:
        texts = [node.text]
    is_range = any("prefixItems" in variant for variant in variants)
    if node and not _is_editable(node, 2 if is_range else None if "array" in types else 0):
        ui.input(field.label, value="Edit this in the YAML").props("readonly")
    elif is_range:
        _add_range_input(field, texts)
    elif "array" in types:
        _add_list_input(field, texts)
    elif types == ["boolean"]:
        is_checked = texts[0].lower() in _TRUE_TEXTS if texts else bool(field.schema.get("default"))
        ui.checkbox(field.label, value=is_checked, on_change=lambda e: field.on_change(str(e.value).lower()))
    elif all("enum" in variant for variant in variants):
        _add_choice_input(field, [str(value) for variant in variants for value in variant["enum"]], texts)
    else:
        _add_text_input(field, "".join(texts), is_number=all(each in ("integer", "number") for each in types))


def _is_editable(node: Node, max_entry_count: int | None) -> bool:
    """Whether an input for a list of at most `max_entry_count` can show all of `node`."""
    if node.kind != "sequence":
        return node.kind in ("null", "scalar") and "\n" not in node.text.strip()
    has_scalars = all(child.kind == "scalar" for child in node.children.values())
    return has_scalars and (max_entry_count is None or len(node.children) <= max_entry_count)


def _add_text_input(field: Field, text: str, is_number: bool) -> None:
    def fill_menu() -> None:
        with menu.clear():
            for suggestion in field.suggestions:
                ui.menu_item(suggestion, lambda value=suggestion: element.set_value(value)).props(
                    "role=menuitem"
                )

    element = ui.input(
        field.label, value=text.strip(), on_change=lambda e: field.on_change(e.value.strip() or None)
    )
    element.props("spellcheck=false autocomplete=off")
    if (default := field.schema.get("default")) is not None:
        element.props.update({"placeholder": str(default), "stack-label": True})
    if is_number:
        element.props("inputmode=decimal")
    elif field.suggestions:
        with element.add_slot("append"), ui.button(icon="arrow_drop_down", color=None) as button:
            menu = ui.menu().on("before-show", fill_menu, args=[])
        button.props("flat round dense").props["aria-label"] = f"Suggestions for {field.label}"


def _add_range_input(field: Field, texts: Sequence[str]) -> None:
    def store_range() -> None:
        bounds = [text for element in (minimum, maximum) if (text := element.value.strip())]
        field.on_change(bounds if len(bounds) == 2 else "".join(bounds) or None)

    minimum_text, maximum_text = [*texts, "", ""][:2]
    with ui.element().classes("editor-range"):
        minimum = ui.input(field.label, value=minimum_text, on_change=store_range)
        maximum = ui.input("up to", value=maximum_text, on_change=store_range)
    minimum.props("inputmode=numeric")
    maximum.props("inputmode=numeric").props["aria-label"] = f"{field.label}: up to"


def _add_list_input(field: Field, texts: list[str]) -> None:
    accepts_scalar = any(variant.get("type") != "array" for variant in list_variants(field.schema))
    was_list = field.node is not None and field.node.kind == "sequence"

    def store_list(values: list[str]) -> None:
        field.on_change(
            values[0] if len(values) == 1 and accepts_scalar and not was_list else list(values) or None
        )

    ui.select(
        list(dict.fromkeys([*field.suggestions, *texts])),
        label=field.label,
        value=texts,
        multiple=True,
        new_value_mode="add",
        on_change=lambda event: store_list(event.value),
    ).props("use-chips")


def _add_choice_input(field: Field, choices: list[str], texts: list[str]) -> None:
    default = field.schema.get("default")
    ui.select(
        list(dict.fromkeys([*choices, *texts])),
        label=field.label,
        value=texts[0] if texts else None if default is None else str(default),
        clearable=default is None,
        on_change=lambda event: field.on_change(event.value),
    )
