"""Building the console's URLs, and linking to them."""

from urllib.parse import urlencode

from nicegui import ui


def build_url(path: str, /, **parameters: str) -> str:
    """Return `path` with a query of the non-empty `parameters`."""
    query = urlencode({name: value for name, value in parameters.items() if value})
    return f"{path}?{query}" if query else path


def add_link_button(text: str, url: str, *, is_primary: bool = False) -> ui.button:
    button = ui.button(text).props("" if is_primary else "outline")
    button.props["href"] = url
    return button
