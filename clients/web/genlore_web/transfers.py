"""Uploads and downloads. Neither touches the console's disk."""

from collections.abc import Awaitable, Callable, Mapping
from functools import partial

from nicegui import ui
from nicegui.events import UploadEventArguments
from starlette.formparsers import MultiPartParser

from genlore import MemoryFile
from genlore.run import RunOrId
from genlore_web.connection import get_client
from genlore_web.feedback import report_errors
from genlore_web.security import MAX_REQUEST_BYTES, MAX_UPLOAD_BYTES

MultiPartParser.spool_max_size = MAX_REQUEST_BYTES  # a larger upload would be spooled to a temporary file

TABLE_FORMATS = {"csv": "CSV", "xlsx": "Excel", "json": "JSON", "parquet": "Parquet"}
_PICK_FILE_SCRIPT = "event => event.target.querySelector('input')?.click()"
"""For the keyboard. A pointer hits the transparent file input that covers the button."""


def add_file_drop(
    label: str, on_file: Callable[[MemoryFile], Awaitable[object]], errors: ui.element | None = None
) -> ui.upload:
    """Add a drop zone for one file. An error of `on_file` is reported as `report_errors` does."""

    async def receive_file(event: UploadEventArguments) -> None:
        upload.classes("console-busy")
        try:
            with report_errors(errors):
                await on_file(MemoryFile(event.file.name, await event.file.read()))
        finally:
            upload.classes(remove="console-busy")

    def report_failure() -> None:
        ui.notify(
            f"The upload failed. Choose one file of at most {MAX_UPLOAD_BYTES >> 20} MiB.", type="negative"
        )

    upload = ui.upload(
        label=label,
        auto_upload=True,
        max_file_size=MAX_UPLOAD_BYTES,
        on_upload=receive_file,
        on_rejected=report_failure,
    )
    upload.props("flat").classes("console-drop").on("failed", report_failure, args=[])
    with upload.add_slot("header"):
        ui.icon("upload_file", size="sm")
        ui.label(label)
        with ui.button("Choose a file").props("outline") as button:
            ui.element("q-uploader-add-trigger")
        button.props["aria-label"] = f"Choose a file: {label}"
        button.on("click", js_handler=_PICK_FILE_SCRIPT)
    upload.on(
        "finish", upload.reset, args=[]
    )  # otherwise a file with the same name is refused as a duplicate
    return upload


def send_download(file: MemoryFile) -> None:
    ui.download.content(file.data, file.name, "application/octet-stream")


async def download_export(run: RunOrId, format: str, file_name: str, **options: str) -> None:
    """Send a run's export to the browser, and show the notes about it."""
    notes: list[str] = []
    data = await get_client().export(run, None, format, on_note=notes.append, **options)  # type: ignore[arg-type]
    send_download(MemoryFile(file_name, data))
    for note in notes:
        ui.notify(note, multi_line=True, close_button="Close", timeout=0)


def add_download_menu(
    download: Callable[[str], Awaitable[object]], formats: Mapping[str, str] = TABLE_FORMATS
) -> None:
    """Add a menu of `formats`, which has a label for each. `download` receives the chosen format."""

    async def run_download(format: str) -> None:
        menu.props("loading")
        try:
            with report_errors():
                await download(format)
        finally:
            menu.props(remove="loading")

    with ui.dropdown_button("Download", auto_close=True) as menu:
        for format, label in formats.items():
            ui.item(label, on_click=partial(run_download, format))
    menu.props("outline no-caps toggle-aria-label=Download")
