"""Starting and stopping `genlore ui`."""

import os
import signal
import socket
import stat
import subprocess
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from genlore import Client
from tests.helpers.commands import COMMAND, start_server
from tests.helpers.console import open_console_page, start_console, visit_page, wait_until_ready


@pytest.mark.parametrize("stop_signal", [signal.SIGINT, signal.SIGTERM])
def test_a_first_start_opens_a_browser_privately_and_ends_cleanly(tmp_path, browser, stop_signal):
    fake_browser = tmp_path / "browser"
    fake_browser.write_text('#!/bin/sh\necho "browser $*"\n')
    fake_browser.chmod(0o700)
    environment = os.environ | {"BROWSER": str(fake_browser)}
    with start_console(tmp_path, open_browser=True, env=environment, stderr=subprocess.PIPE) as console:
        launch_url = next(line.split()[1] for line in console.process.stdout if line.startswith("browser "))
        launch_file = Path(urlsplit(launch_url).path)
        assert console.token not in launch_url
        assert stat.S_IMODE(launch_file.parent.stat().st_mode) == 0o700
        with browser.new_context() as context:
            page = context.new_page()
            page.goto(launch_url)
            expect(page.get_by_text("Nothing is stored yet")).to_be_visible()
            wait_until_ready(page)
            assert page.url == f"{console.origin}/"
            console.process.send_signal(stop_signal)
            assert console.process.wait() == 0
        assert console.process.stderr.read() == ""
    assert not launch_file.exists()
    assert not [path.name for path in tmp_path.iterdir() if path.name.endswith(("-wal", ".nicegui"))]


def test_a_busy_port_is_an_error(genlore, server):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        result = genlore("ui", "--no-browser", "--server", server.address, "--port", port)
    assert (result.status, result.out) == (1, "")
    assert f"port {port}" in result.err and "--port" in result.err


def test_a_missing_extra_is_an_error(genlore, server, monkeypatch):
    monkeypatch.delitem(sys.modules, "genlore_web.app", raising=False)
    monkeypatch.setitem(sys.modules, "nicegui", None)
    result = genlore("ui", "--server", server.address)
    assert result.status == 1 and "genlore[ui]" in result.err


def test_a_damaged_knowledge_base_is_an_error_before_any_url(tmp_path):
    (tmp_path / "genlore.db").write_text("not a database" * 100)
    result = subprocess.run([COMMAND, "ui", "--no-browser"], cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode, result.stdout) == (1, "")
    assert "genlore.db" in result.stderr and "Traceback" not in result.stderr


def test_a_remote_console_has_only_its_token_s_rights(tmp_path, genlore, browser):
    with Client.local(tmp_path / "remote.db") as client:
        shown, hidden = (client.add_rules("if a == 1 then b == 2", name) for name in ("shown", "hidden"))
    (tmp_path / "token").write_text(genlore("token", "reader", "--tokens", "tokens", "--read", "shown").out)
    environment = os.environ | {"GENLORE_TOKEN": (tmp_path / "token").read_text()}
    with (
        start_server(tmp_path / "remote.db", "--tokens", tmp_path / "tokens") as server,
        start_console(tmp_path, "--server", server.address, env=environment) as console,
        open_console_page(browser, console) as page,
    ):
        visit_page(page, "/")
        expect(page.get_by_role("region", name="Collections").get_by_role("link")).to_have_text(["shown"])
        visit_page(page, f"/rules/{hidden.rules[0].id}")
        expect(page.get_by_role("alert")).to_contain_text("no rule")
        visit_page(page, f"/rules/{shown.rules[0].id}")
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("alert")).to_contain_text("Your token does not allow this.")
        server.process.kill()
        visit_page(page, "/runs")
        expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached.")
