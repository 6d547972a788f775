"""The drop zone, on the page that mines rules."""

import os

import pytest
from playwright.sync_api import expect

from tests.helpers.console import open_console_page, start_console, upload_file, visit_page

TABLE = "colour,size\nred,1\nblue,2\nred,3\n"
DROP_SCRIPT = """text => {
    const transfer = new DataTransfer();
    transfer.items.add(new File([text], "shapes.csv"));
    return transfer;
}"""


@pytest.mark.parametrize("method", ["pointer", "keyboard", "drop"])
def test_a_file_is_chosen_or_dropped(page, method):
    visit_page(page, "/rules/mine")
    if method == "drop":
        event = {"dataTransfer": page.evaluate_handle(DROP_SCRIPT, TABLE)}
        page.dispatch_event(".console-drop", "dragover", event)
        page.dispatch_event(".q-uploader__dnd", "drop", event)
    else:
        button = page.get_by_role("button", name="Choose a file")
        with page.expect_file_chooser() as chooser:
            button.first.click() if method == "pointer" else button.first.press("Enter")
        chooser.value.set_files({"name": "shapes.csv", "mimeType": "text/csv", "buffer": TABLE.encode()})
    expect(page.get_by_text("3 rows.")).to_be_visible()


def test_a_large_upload_creates_no_temporary_file(browser, server, tmp_path):
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with (
        start_console(tmp_path, "--server", server.address, env=environment) as console,
        open_console_page(browser, console) as page,
    ):
        visit_page(page, "/rules/mine")
        modified_ns = tmp_path.stat().st_mtime_ns
        upload_file(page, "Drop a table", "large.csv", TABLE + f"{'green' * 200},4\n" * 3000)
        expect(page.get_by_text("3,003 rows.")).to_be_visible()
    assert tmp_path.stat().st_mtime_ns == modified_ns
