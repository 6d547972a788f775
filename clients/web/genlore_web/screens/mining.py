"""Mining rules from a dropped table, through a short form that becomes a spec."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

import yaml
from nicegui import ui

from genlore import InvalidInput, MemoryFile
from genlore_api.formatting import format_count
from genlore_api.v1.preview_pb2 import ColumnPreview, TablePreview
from genlore_web.connection import get_client
from genlore_web.drafts import Draft, add_draft, delete_draft, get_draft
from genlore_web.feedback import add_action_button, report_errors, show_message
from genlore_web.layout import open_page, open_section, register_page
from genlore_web.transfers import add_file_drop

_SPEC_NAME = "rules.yaml"
_TABLE_NAME = "rows"
_MAX_CLASS_COUNT = 20
"""A numeric column with more distinct values is predicted as a number."""
_RESULT_KINDS = {
    "best": "The strongest rules, tested against chance",
    "classifier": "An ordered list of rules that predicts every row",
    "all": "Every rule that is frequent and confident enough",
}


@dataclass(kw_only=True)
class MiningDraft(Draft):
    file: MemoryFile
    has_baskets: bool = False
    reading_options: str = ""
    """Keys of the table in the spec, as the inside of a YAML flow mapping."""
    columns: Sequence[ColumnPreview] = ()
    id_column: str | None = None
    """The column that predictions give as `id`. None until the table is first read."""
    predicted_column: str = ""
    condition: str = ""
    ignored_columns: list[str] = field(default_factory=list)
    result_kind: str = "best"
    rule_count: float | None = 20
    min_support_percent: float | None = 5
    min_confidence_percent: float | None = 70
    is_started: bool = False

    def get_link(self) -> tuple[str, str] | None:
        return None if self.is_started else (f"Rules from {self.file.name}", f"/rules/mine/{self.id}")

    def build_table_spec(self) -> dict[str, Any]:
        """Return the simplest spec that reads the table."""
        try:
            options = yaml.load(f"{{{self.reading_options}}}", yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError):
            raise InvalidInput("Write the reading options as in: sheet: Autumn, skip: 2") from None
        table = {"file": self.file.name, **({"format": "baskets"} if self.has_baskets else {}), **options}
        return {
            "name": PurePath(self.file.name).stem,
            "collection": self.collection,
            "data": {_TABLE_NAME: table},
            "encoding": {"type": "rules"},
        }

    def build_spec(self) -> dict[str, Any]:
        spec = self.build_table_spec()
        if self.id_column:
            spec["data"][_TABLE_NAME].setdefault("id", self.id_column)
        spec["encoding"] |= self._build_conclusion()
        spec["encoding"]["keep"] = (
            round(self.rule_count or 0) if self.result_kind == "best" else self.result_kind
        )
        if self.ignored_columns and not self.has_baskets:
            spec["encoding"]["ignore"] = list(self.ignored_columns)
        if self.result_kind == "all":
            minimums = {"support": self.min_support_percent, "confidence": self.min_confidence_percent}
            spec["constraints"] = [
                {"require": f"{name} >= {(value or 0) / 100:g}"} for name, value in minimums.items()
            ]
        return spec

    def _build_conclusion(self) -> dict[str, str]:
        if condition := self.condition.strip():
            return {"then": condition}
        column = next((column for column in self.columns if column.name == self.predicted_column), None)
        if column is None or self.has_baskets:
            if self.result_kind == "classifier":
                raise InvalidInput(
                    "An ordered list needs something to predict. Choose a column or write a condition."
                )
            return {}
        is_number = column.kind == "numbers" and column.distinct_count > _MAX_CLASS_COUNT
        return {"target" if is_number and self.result_kind != "all" else "then": column.name}


@register_page("/rules/mine")
async def show_table_drop(collection: str = "") -> None:
    async def create_draft(file: MemoryFile) -> None:
        draft = add_draft(MiningDraft(file=file, collection=collection or PurePath(file.name).stem))
        ui.navigate.to(f"/rules/mine/{draft.id}")

    async with open_page("Mine rules", "Rules"):
        with open_section(
            "Choose a table", "It needs a header, and a row for each case: CSV, Excel, JSON or Parquet."
        ):
            add_file_drop("Drop a table here", create_draft)


@register_page("/rules/mine/{draft_id}")
async def show_mining_form(draft_id: str) -> None:
    async def start_mining() -> None:
        with _hide_spec_locations():
            run = await get_client().start(
                _serialize_spec(draft.build_spec()), data={_TABLE_NAME: draft.file}
            )
        draft.is_started = True  # it stays, so that the Back button leads to the same form
        ui.navigate.to(f"/runs/{run.id}/progress")

    async def discard_draft() -> None:
        delete_draft(draft)
        ui.navigate.to("/rules/mine")

    async with open_page("Mine rules", "Rules") as frame:
        draft = get_draft(MiningDraft, draft_id)
        frame.set_title(f"Mine rules from {draft.file.name}")
        table_section = ui.column().classes("w-full")
        column_selects = _add_conclusion_fields(draft)
        _add_result_fields(draft)
        errors = ui.column().classes("w-full empty:hidden")
        with ui.row():
            add_action_button("Mine", start_mining, errors)
            add_action_button("Discard", discard_draft).props("flat")
        with table_section:
            await _add_table_fields(draft, column_selects)


async def _add_table_fields(draft: MiningDraft, column_selects: Sequence[ui.select]) -> None:
    async def read_table() -> None:
        with report_errors(messages), _hide_spec_locations():
            spec = _serialize_spec(draft.build_table_spec())
            [table] = (await get_client().preview_tables(spec, data={_TABLE_NAME: draft.file})).tables
            draft.columns = [c for c in table.columns if c.name != table.id_column and not draft.has_baskets]
            _set_column_options(draft, *column_selects)
            _set_id_options(draft, id_select, table)
            with messages.clear():
                show_message(f"{format_count(table.row_count, 'row')}.")

    with open_section("The table"):
        with ui.element().classes("console-form"):
            collection = (
                ui.input("Collection", value=draft.collection)
                .bind_value(draft, "collection")
                .on("change", read_table, args=[])
            )
            collection.props('hint="New rules are compared with those already in it"')
            options = (
                ui.input("Reading options", value=draft.reading_options)
                .bind_value(draft, "reading_options")
                .on("change", read_table, args=[])
            )
            options.props["hint"] = "Only if an error asks for one, such as sheet: Autumn"
            id_select = ui.select([], label="Id column", clearable=True)
            id_select.props('hint="It identifies each row in predictions"')
            id_select.on_value_change(lambda event: setattr(draft, "id_column", event.value or ""))
            baskets = ui.checkbox("Each line is a basket of items, with no header").bind_value(
                draft, "has_baskets"
            )
            baskets.on_value_change(read_table)
        messages = ui.column().classes("w-full")
    await read_table()


def _add_conclusion_fields(draft: MiningDraft) -> list[ui.select]:
    with open_section("What to predict"), ui.element().classes("console-form"):
        predicted = ui.select([], label="Column to predict", with_input=True, clearable=True)
        predicted.props('hint="Leave it empty to look for rules about anything"')
        condition = ui.input("Or a condition", value=draft.condition).bind_value(draft, "condition")
        condition.props["hint"] = 'Such as grade < 50, or has("milk") for baskets'
        ignored = ui.select([], label="Columns to leave out", multiple=True, with_input=True).props(
            "use-chips"
        )
    predicted.bind_enabled_from(condition, "value", lambda text: not text.strip())
    predicted.on_value_change(lambda event: setattr(draft, "predicted_column", event.value or ""))
    ignored.on_value_change(lambda event: setattr(draft, "ignored_columns", event.value or []))
    return [predicted, ignored]


def _set_column_options(draft: MiningDraft, predicted: ui.select, ignored: ui.select) -> None:
    names = [column.name for column in draft.columns]
    predicted.set_options(names, value=draft.predicted_column if draft.predicted_column in names else None)
    ignored.set_options(names, value=[name for name in draft.ignored_columns if name in names])


def _set_id_options(draft: MiningDraft, select: ui.select, table: TablePreview) -> None:
    """Offer the columns whose values are unique. The default is the first column, if it is unique text."""
    columns = [c for c in draft.columns if c.distinct_count == table.row_count and not table.id_column]
    if (
        draft.id_column is None
        and columns
        and columns[0] == table.columns[0]
        and columns[0].kind == "categories"
    ):
        draft.id_column = columns[0].name
    names = [column.name for column in columns]
    draft.id_column = draft.id_column if draft.id_column in names else ""
    select.set_options(names, value=draft.id_column or None)
    select.set_visibility(bool(names))


def _add_result_fields(draft: MiningDraft) -> None:
    with open_section("The kind of result"):
        kind = (
            ui.radio(_RESULT_KINDS).bind_value(draft, "result_kind").props('aria-label="The kind of result"')
        )
        with ui.row():
            for label, attribute, result_kind in (
                ("Most rules to keep", "rule_count", "best"),
                ("Least share of rows, %", "min_support_percent", "all"),
                ("Least confidence, %", "min_confidence_percent", "all"),
            ):
                number = ui.number(label, min=0).bind_value(draft, attribute).classes("w-56")
                number.bind_visibility_from(kind, "value", value=result_kind)


@contextmanager
def _hide_spec_locations() -> Iterator[None]:
    """Remove the spec's lines and columns from an error, since the form does not show the spec."""
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(re.sub(rf"(?m)^{re.escape(_SPEC_NAME)}[:\d]* ", "", str(error))) from None


def _serialize_spec(spec: dict[str, Any]) -> MemoryFile:
    return MemoryFile(_SPEC_NAME, yaml.safe_dump(spec, sort_keys=False, allow_unicode=True).encode())
