"""The access checks of the tests' own console process."""

import re
from contextlib import closing
from http.client import HTTPConnection
from importlib.metadata import version
from urllib.parse import urlsplit

import psutil
import pytest

from genlore_web.security import MAX_REQUEST_BYTES

SOCKET_PATH = "/_nicegui_ws/socket.io/?EIO=4&transport="
WEBSOCKET_HEADERS = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "AAAAAAAAAAAAAAAAAAAAAA==",
}
ROUTES = {
    "page": ("GET", "/runs", {}, 200),
    "own static file": ("GET", "/static/console.css", {}, 200),
    "library file": ("GET", f"/_nicegui/{version('nicegui')}/static/nicegui.js", {}, 200),
    "report": ("GET", "/runs/987654/report", {}, 404),
    "upload": ("POST", "/_nicegui/client/none/upload/1", {}, 404),
    "polling": ("GET", f"{SOCKET_PATH}polling", {}, 200),
    "websocket": ("GET", f"{SOCKET_PATH}websocket", WEBSOCKET_HEADERS, 101),
}


def send_request(console, path, headers=None, method="GET"):
    with closing(HTTPConnection(urlsplit(console.origin).netloc, timeout=120)) as connection:
        connection.request(method, path, headers=headers or {})
        response = connection.getresponse()
        response.text = response.read().decode()
        return response


def build_cookie(console, token=None):
    return {"Cookie": f"genlore-token-{urlsplit(console.origin).port}={token or console.token}"}


@pytest.mark.parametrize("route", ROUTES)
def test_every_route_needs_the_token_and_the_own_host_and_origin(console, route):
    method, path, route_headers, expected_status = ROUTES[route]
    port, cookie = urlsplit(console.origin).port, build_cookie(console)

    def get_status(headers):
        return send_request(console, path, route_headers | headers, method).status

    assert get_status(cookie | {"Origin": console.origin}) == expected_status
    assert get_status(cookie | {"Host": f"localhost:{port}"}) == expected_status
    for headers in (
        {},
        build_cookie(console, console.token[:-1]),
        build_cookie(console, "é"),
        cookie | {"Host": f"other.invalid:{port}"},
        cookie | {"Host": "127.0.0.1"},
        cookie | {"Origin": "http://other.invalid"},
        cookie | {"Origin": f"http://127.0.0.1:{port - 1}"},
        cookie | {"Origin": "null"},
        cookie | {"Sec-Fetch-Site": "same-site", "Sec-Fetch-Dest": "script"},
    ):
        assert get_status(headers) == 403, headers


def test_the_token_is_exchanged_for_a_cookie_and_leaves_the_url(console):
    response = send_request(console, f"/runs?state=failed&token={console.token}")
    assert (response.status, response.getheader("Location")) == (303, f"{console.origin}/runs?state=failed")
    assert set(response.getheader("Set-Cookie").split("; ")) == {
        build_cookie(console)["Cookie"],
        "HttpOnly",
        "Path=/",
        "SameSite=lax",
    }
    assert send_request(console, "/?token=wrong").status == 403
    assert console.token not in send_request(console, "/", build_cookie(console)).text


@pytest.mark.parametrize("path", ["/", "/runs/987654", "/no-such-page"])
def test_pages_are_neither_cached_nor_framed_and_load_from_no_other_origin(console, path):
    response = send_request(console, path, build_cookie(console))
    policy = response.getheader("Content-Security-Policy")
    assert response.getheader("Cache-Control") == "no-store"
    assert "default-src 'self'" in policy and "frame-ancestors 'none'" in policy
    assert not re.search(r"\*|http|ws", policy)


@pytest.mark.parametrize("path", ["/docs", "/redoc", "/openapi.json", "/static/../app.py"])
def test_neither_api_docs_nor_source_files_are_served(console, path):
    assert send_request(console, path, build_cookie(console)).status == 404


def test_an_oversized_upload_is_refused_before_its_body(console):
    headers = build_cookie(console) | {"Content-Length": str(MAX_REQUEST_BYTES + 1)}
    assert send_request(console, ROUTES["upload"][1], headers, "POST").status == 413


def test_it_listens_only_on_loopback_and_writes_no_file(console):
    connections = psutil.Process(console.process.pid).net_connections()
    listening = [entry.laddr for entry in connections if entry.status == psutil.CONN_LISTEN]
    assert listening == [("127.0.0.1", urlsplit(console.origin).port)]
    assert not list(console.directory.iterdir())
