"""Empty, busy and error states, and confirmations."""

from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import Literal

from nicegui import ui

from genlore import GenloreError
from genlore_web.erased_data import clear_erased_data, is_page_cleared

_ERROR_INTRODUCTIONS = {
    "PERMISSION_DENIED": "Your token does not allow this.",
    "UNAUTHENTICATED": "The server did not accept the token. Restart the console with a valid one.",
    "UNAVAILABLE": "The server cannot be reached. Try again when it is back.",
}


def describe_error(error: GenloreError) -> str:
    return f"{_ERROR_INTRODUCTIONS.get(error.code.name, '')}\n{error}".strip()


def show_message(text: str, level: Literal["info", "success", "warning", "error"] = "info") -> ui.label:
    label = ui.label(text).classes(f"console-message console-{level}")
    return label.props("role=alert" if level == "error" else "role=status")


def show_error(error: GenloreError) -> ui.label:
    return show_message(describe_error(error), "error")


@contextmanager
def open_empty_state(title: str, hint: str) -> Iterator[None]:
    """Explain why there is nothing to show. The block adds the buttons for the next step."""
    with ui.column().classes("console-empty"):
        ui.label(title).classes("console-subtitle")
        ui.label(hint).classes("console-hint")
        with ui.row():
            yield


@contextmanager
def report_errors(container: ui.element | None = None) -> Iterator[None]:
    """Show the block's GenloreError in `container`, which is cleared first, or else as a notification."""
    if container is not None:
        container.clear()
    try:
        yield
    except GenloreError as error:
        if container is None:
            _notify_error(describe_error(error))
        else:
            with container:
                show_error(error)


def report_unexpected_error() -> None:
    """NiceGUI logs the exception itself."""
    _notify_error("Something went wrong in the console. The terminal that started it has the details.")


def _notify_error(text: str) -> None:
    ui.notify(text, type="negative", multi_line=True, close_button="Close", timeout=0)


def add_action_button(
    text: str,
    action: Callable[[], Awaitable[object]],
    errors: ui.element | None = None,
    icon: str | None = None,
) -> ui.button:
    """Add a button that is busy while `action` runs, and reports its error as `report_errors` does."""

    async def run_action() -> None:
        if button.props.get("loading"):
            return
        button.props("loading")
        try:
            with report_errors(errors):
                await clear_erased_data()
                if not is_page_cleared(browser):  # otherwise `action` could store an erased person again
                    await action()
        finally:
            if not button.is_deleted:  # the action may have redrawn its panel
                button.props(remove="loading")

    browser = ui.context.client
    button = ui.button(text, icon=icon, on_click=run_action)
    return button


async def confirm_action(title: str, explanation: str, button_text: str) -> bool:
    """Ask before an action that cannot be undone."""
    with ui.context.client.content, ui.dialog() as dialog, ui.card():
        ui.label(title).props("role=heading aria-level=2").classes("console-subtitle")
        ui.label(explanation)
        with ui.row().classes("self-end"):
            ui.button("Cancel", on_click=dialog.close).props("flat autofocus")
            ui.button(button_text, color="negative", on_click=lambda: dialog.submit(True))
    is_confirmed = bool(await dialog)
    if not dialog.is_deleted:  # an erasure clears every other page
        dialog.delete()
    return is_confirmed
