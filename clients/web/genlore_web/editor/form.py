"""The spec as a form. Its keys and term types come from the JSON Schema, so a plugin's appear too."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import partial

from nicegui import ui

from genlore_api.v1.preview_pb2 import TablePreview
from genlore_web.editor.document import KeyPath, Node, Value, append_value, remove_value, set_value
from genlore_web.editor.fields import Field, JsonSchema, add_input, list_variants
from genlore_web.editor.spec_draft import SEED_PATH, SpecDraft
from genlore_web.feedback import report_errors, show_message
from genlore_web.layout import open_section

_OPTIONS_KEY = "x-options"
_MAIN_ENCODING_LABELS = {
    "size": "People in each group",
    "count": "Or number of groups",
    "split_by": "Form groups within",
    "groups": "Table of named groups",
}
_RANGE_HINT = "Fill in “up to” to allow a range."
_TERM_SECTIONS = {
    "fitness": ("Goals", "goal", "What makes a good result. A goal with more weight counts for more."),
    "constraints": ("Constraints", "constraint", "What every result must satisfy."),
}


class SpecForm:
    """Shows a draft, and writes each change into its text."""

    def __init__(self, draft: SpecDraft, schema: JsonSchema) -> None:
        self._draft, self._schema = draft, schema
        self._term_keys: JsonSchema = schema["$defs"]["Term"]["properties"]
        self._term_types = {key: each for key, each in self._term_keys.items() if _OPTIONS_KEY in each}
        self._container = ui.column().classes("w-full")
        self._error_labels: dict[KeyPath, ui.label] = {}
        self._columns: list[str] = []
        self._table_names: list[str] = []
        self._layout_revision = -1
        self._text = ""
        """The spec that the fields show, and to which their paths refer."""

    def refresh_layout(self, tables: Sequence[TablePreview]) -> bool:
        """Rebuild the form if it is out of date, and return whether it was."""
        columns = [column.name for table in tables[:1] for column in table.columns]
        state = self._draft.layout_revision, self._draft.text, columns
        if state == (self._layout_revision, self._text, self._columns):
            return False
        self._layout_revision, self._text, self._columns = state
        self._error_labels = {}
        with self._container.clear():
            if (root := self._draft.root) is None:
                show_message("The form returns when the YAML is valid again.", "warning")
                return True
            self._table_names = list(map(str, root.get_children("data")))[1:]
            self._add_encoding(root)
            for section in _TERM_SECTIONS:
                self._add_terms(root, section)
            self._add_settings()
        return True

    def show_errors(self, errors: Iterable[tuple[KeyPath, str]]) -> None:
        """Show each message at the innermost field, term or section that contains its path."""
        messages: dict[KeyPath, list[str]] = {path: [] for path in self._error_labels}
        for path, message in errors:
            prefixes = (path[:length] for length in range(len(path), 0, -1))
            if prefix := next((prefix for prefix in prefixes if prefix in messages), None):
                messages[prefix].append("Fill this in." if self._is_empty(prefix) else message)
        for path, label in self._error_labels.items():
            label.text = "\n".join(messages[path])

    def _is_empty(self, path: KeyPath) -> bool:
        node = self._draft.root.find_node(path) if self._draft.root else None
        return node is not None and node.to_value() in ("", [])

    def _add_encoding(self, root: Node) -> None:
        encoding_type = root.get_text("encoding", "type") or "groups"
        properties = self._find_encoding_properties(encoding_type)
        is_groups = encoding_type == "groups"
        main_labels = _MAIN_ENCODING_LABELS if is_groups else {}
        with open_section("Groups" if is_groups else f"Encoding: {encoding_type}"):
            self._add_error_label(("encoding",))
            with ui.element().classes("console-form"):
                for key, label in main_labels.items():
                    suggestions = self._table_names if key == "groups" else self._columns
                    hint = {"description": _RANGE_HINT} if key in ("size", "count") else {}
                    self._add_field(("encoding", key), properties[key] | hint, label, suggestions)
            others = {key: each for key, each in properties.items() if key not in ("type", *main_labels)}
            self._add_options(root, ("encoding",), others)

    def _find_encoding_properties(self, encoding_type: str) -> JsonSchema:
        for variant in self._schema["properties"]["encoding"]["anyOf"]:
            properties: JsonSchema = self._schema["$defs"][variant["$ref"].rpartition("/")[2]]["properties"]
            if encoding_type in properties["type"].get("enum", [properties["type"].get("const")]):
                return properties
        return {}

    def _add_terms(self, root: Node, section: str) -> None:
        title, noun, hint = _TERM_SECTIONS[section]
        with open_section(title, hint):
            self._add_error_label((section,))
            for index, term in root.get_children(section).items():
                if isinstance(index, int):
                    self._add_term(root, (section, index), term, f"{noun} {index + 1}")
            with ui.button(f"Add a {noun}", icon="add").props("outline"), ui.menu().classes("editor-menu"):
                for term_type, schema in sorted(self._term_types.items()):
                    with (
                        ui.menu_item(on_click=partial(self._append_term, section, term_type)).props(
                            "role=menuitem"
                        ),
                        ui.item_section(),
                    ):
                        ui.item_label(_format_key(term_type))
                        ui.item_label(_format_description(schema)).props("caption")

    def _add_term(self, root: Node, path: KeyPath, term: Node, label: str) -> None:
        term_type = next((str(key) for key in term.children if key in self._term_types), None)
        with ui.element().classes("editor-term").props(f'role=group aria-label="{label.capitalize()}"'):
            with ui.element().classes("editor-term-row"):
                if term_type is None:
                    ui.label(self._draft.text[term.start : term.end]).classes("console-code")
                else:
                    schema = self._term_types[term_type]
                    self._add_field(
                        (*path, term_type), schema, None, self._list_suggestions(schema), is_required=True
                    )
                    if path[0] == "fitness" or "weight" in term.children:
                        self._add_field((*path, "weight"), self._term_keys["weight"] | {"description": ""})
                button = ui.button(icon="close", color=None, on_click=partial(self._remove_term, path))
                button.props(f'flat round dense aria-label="Remove {label}"')
            self._add_error_label(path)
            if term_type is not None:
                common = {"priority": self._term_keys["priority"]} if path[0] == "fitness" else {}
                self._add_options(root, path, self._term_types[term_type][_OPTIONS_KEY] | common)

    def _add_settings(self) -> None:
        properties, definitions = self._schema["properties"], self._schema["$defs"]
        hint = "Runs in one collection share their history, so use one for each class or cohort."
        with open_section("Run", hint), ui.element().classes("console-form"):
            self._add_field(("name",), properties["name"])
            self._add_field(("collection",), properties["collection"])
            self._add_field(SEED_PATH, definitions["Memetic"]["properties"]["seed"])
            seconds = definitions["Stop"]["properties"]["seconds"]
            self._add_field(("search", "stop", "seconds"), seconds, "Time limit in seconds")

    def _add_options(self, root: Node, path: KeyPath, options: Mapping[str, JsonSchema]) -> None:
        if not options:
            return
        is_open = not options.keys().isdisjoint(root.get_children(*path))
        expansion = ui.expansion("More options", value=is_open).props("dense dense-toggle switch-toggle-side")
        with expansion.classes("editor-options"), ui.element().classes("console-form"):
            for key, schema in options.items():
                self._add_field((*path, key), schema, None, self._list_suggestions(schema))

    def _add_field(
        self,
        path: KeyPath,
        schema: JsonSchema,
        label: str | None = None,
        suggestions: Sequence[str] = (),
        is_required: bool = False,
    ) -> None:
        def store_value(value: Value) -> None:
            if value is None and is_required:
                value = _get_empty_argument(schema)
            text = self._text
            with report_errors():
                self._text = remove_value(text, path) if value is None else set_value(text, path, value)
                self._draft.merge_edit(text, self._text, path)

        node = self._draft.root.find_node(path) if self._draft.root else None
        with ui.element().classes("editor-field"):
            add_input(Field(label or _format_key(str(path[-1])), schema, node, store_value, suggestions))
            self._add_error_label(path)
            ui.label(_format_description(schema)).classes("console-hint text-xs empty:hidden")

    def _add_error_label(self, path: KeyPath) -> None:
        self._error_labels[path] = ui.label().classes("editor-error empty:hidden")

    def _list_suggestions(self, schema: JsonSchema) -> list[str]:
        """Return the keywords that the description quotes, the columns, and the tables if it takes one."""
        description = schema.get("description", "")
        keywords = re.findall(r"`([a-z_]+)`", description)
        return list(dict.fromkeys([*keywords, *self._columns, *self._table_names * ("table" in description)]))

    def _append_term(self, section: str, term_type: str) -> None:
        term = {term_type: _get_empty_argument(self._term_types[term_type])}
        with report_errors():
            self._draft.set_text(append_value(self._draft.text, (section,), term))

    def _remove_term(self, path: KeyPath) -> None:
        with report_errors():
            self._draft.merge_edit(self._text, remove_value(self._text, path))


def _get_empty_argument(schema: JsonSchema) -> Value:
    """A null would remove the term's type."""
    return [] if any(variant.get("type") == "array" for variant in list_variants(schema)) else ""


def _format_key(key: str) -> str:
    return key.replace("_", " ").capitalize()


def _format_description(schema: JsonSchema) -> str:
    return str(schema.get("description", "")).replace("`", "")
