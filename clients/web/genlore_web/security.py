"""The checks on every request, and the headers on every response."""

import secrets

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD_BYTES = 512 << 20
MAX_REQUEST_BYTES = MAX_UPLOAD_BYTES + (1 << 20)

# Vue compiles its templates in the browser, and NiceGUI's page has inline scripts.
_CONTENT_SECURITY_POLICY = (
    "default-src 'self'; script-src 'self' 'unsafe-inline' 'unsafe-eval'; style-src 'self' 'unsafe-inline'; "
    "img-src 'self' data:; font-src 'self' data:; object-src 'none'; base-uri 'none'; form-action 'self'; "
    "frame-ancestors 'none'"
)
_RESPONSE_HEADERS = {
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
_LIBRARY_ASSET_PREFIX = "/_nicegui/"
_TOKEN_PARAMETER = "token"


class AccessGuard:
    """ASGI middleware that admits only requests with the token, from the console's own origin."""

    def __init__(self, application: ASGIApp, token: str, port: int) -> None:
        self._application = application
        self._token = token
        self._hosts = {f"127.0.0.1:{port}", f"localhost:{port}"}
        self._cookie_name = f"genlore-token-{port}"  # a browser shares cookies among a host's ports

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._application(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                _add_response_headers(MutableHeaders(scope=message), scope["path"], message["status"])
            await send(message)

        # NiceGUI would prefix its URLs with X-Forwarded-Prefix, and the console is behind no proxy.
        scope["headers"] = [header for header in scope["headers"] if header[0] != b"x-forwarded-prefix"]
        response = self._intercept_request(HTTPConnection(scope))
        if response and scope["type"] == "websocket":
            return await send({"type": "websocket.close"})  # the handshake fails with 403
        return await (response or self._application)(scope, receive, send_with_headers)

    def _intercept_request(self, request: HTTPConnection) -> Response | None:
        """Return a refusal, the redirect that exchanges the token for a cookie, or None to proceed."""
        if request.headers.get("host") not in self._hosts:
            return PlainTextResponse("The Host header must be 127.0.0.1 or localhost, with the port.", 403)
        if _is_cross_origin(request):
            return PlainTextResponse("Requests from other origins are refused.", 403)
        if _TOKEN_PARAMETER in request.query_params and self._is_token(
            request.query_params[_TOKEN_PARAMETER]
        ):
            response = RedirectResponse(request.url.remove_query_params(_TOKEN_PARAMETER), 303)
            response.set_cookie(self._cookie_name, self._token, httponly=True, samesite="lax")
            return response
        if _TOKEN_PARAMETER in request.query_params or not self._is_token(
            request.cookies.get(self._cookie_name, "")
        ):
            return PlainTextResponse("Open the full address that `genlore ui` printed, with its token.", 403)
        if int(request.headers.get("content-length", 0)) > MAX_REQUEST_BYTES:
            return PlainTextResponse(f"An upload may have at most {MAX_UPLOAD_BYTES >> 20} MiB.", 413)
        return None

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), self._token.encode())


def _is_cross_origin(request: HTTPConnection) -> bool:
    """Whether another page made the request, other than by a link. Browsers omit Origin from most GETs."""
    headers = request.headers
    own_origin = f"http://{headers['host']}"
    is_foreign = headers.get("sec-fetch-site") in ("same-site", "cross-site")
    return headers.get("origin", own_origin) != own_origin or (
        is_foreign and headers.get("sec-fetch-dest") != "document"
    )


def _add_response_headers(headers: MutableHeaders, path: str, status: int) -> None:
    headers.update(_RESPONSE_HEADERS)
    headers.append("Content-Security-Policy", _CONTENT_SECURITY_POLICY)  # a report adds a stricter one
    if not (path.startswith(_LIBRARY_ASSET_PREFIX) and status == 200 and "Cache-Control" in headers):
        headers["Cache-Control"] = "no-store"
