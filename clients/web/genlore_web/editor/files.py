"""The draft's files, and the preview of how they are read."""

from collections.abc import Iterable, Sequence
from functools import partial

from nicegui import ui

from genlore import MemoryFile
from genlore_api.formatting import format_count
from genlore_api.v1.preview_pb2 import TablePreview
from genlore_web.editor.spec_draft import SpecDraft
from genlore_web.tables import CellValue, add_table
from genlore_web.transfers import add_file_drop

_KIND_LABELS = {"categories": "text", "list": "several options"}


def add_files(draft: SpecDraft) -> None:
    """Add a drop zone for each file that the spec names, and one for a further table."""

    async def replace_file(path: str, file: MemoryFile) -> None:
        draft.replace_file(path, file)

    async def add_file(file: MemoryFile) -> None:
        draft.add_file(file)

    for path, content in dict(draft.find_sources().values()).items():
        suffix = " is needed" if content is None else "" if isinstance(content, MemoryFile) else ", as stored"
        drop = add_file_drop(path + suffix, partial(replace_file, path))
        drop.classes("editor-file" + " editor-file-missing" * (content is None))
    add_file_drop("Add another table, such as topics or conflicts", add_file).classes(
        "editor-file editor-file-new"
    )


def add_previews(tables: Sequence[TablePreview]) -> None:
    for table in tables:
        identity = f", identified by {table.id_column}" if table.id_column else ""
        title = f"Preview of {table.name}: {format_count(table.row_count, 'row')}{identity}"
        rows: Iterable[list[CellValue]] = (
            [
                column.name,
                _KIND_LABELS.get(column.kind, column.kind),
                column.value_count,
                "; ".join(column.examples),
            ]
            for column in table.columns
        )
        with ui.expansion(title).props("dense dense-toggle switch-toggle-side").classes("editor-options"):
            add_table(f"Columns of {table.name}", ["Column", "Read as", "Filled in", "Examples"], rows)


def add_notes(notes: Sequence[str]) -> None:
    if notes:
        expansion = ui.expansion(f"Notes on reading them ({len(notes):,})")
        with expansion.props("dense dense-toggle switch-toggle-side").classes("editor-options"):
            for note in notes:
                ui.label(note)
