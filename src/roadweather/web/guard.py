"""What a request must pass before the server reads its body: access, size and load."""

import asyncio
import ipaddress
import secrets
from urllib.parse import urlsplit

from fastapi import HTTPException
from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

MAX_UPLOAD_BYTES = 50 * 2**20
MAX_UPLOADS = 64
_UPLOAD_SECONDS = 60
_TOO_LARGE = f"the upload is larger than the limit of {MAX_UPLOAD_BYTES // 2**20} MB"
_PUBLIC = ("/", "/health")
_PAGE_FILES = "/static/"


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    """It adds `is_trusted` to the scope, by which a public path can keep details back."""

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token, self.uploads = app, token, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self.app(scope, receive, send)
            return
        headers = Headers(scope=scope)
        scope = {**scope, "is_trusted": self._is_trusted(headers)}
        if refusal := self._refusal(scope, headers):
            await refusal(scope, receive, send)
        elif scope["method"] != "POST":
            await self.app(scope, receive, send)
        else:
            self.uploads += 1
            try:
                await self.app(scope, _limited(receive), send)
            except ClientDisconnect:
                pass
            finally:
                self.uploads -= 1

    def _is_trusted(self, headers: Headers) -> bool:
        if not self.token:
            # A web page could point its own name at 127.0.0.1 and then read the cameras.
            return _names_this_machine(headers.get("host", "localhost"))
        offered = headers.get("authorization", "").encode("latin-1")
        return secrets.compare_digest(offered, f"Bearer {self.token}".encode())

    def _refusal(self, scope: Scope, headers: Headers) -> JSONResponse | None:
        if not scope["is_trusted"]:
            if not self.token:
                return _refuse(403, "without a token, the server answers only to localhost")
            if scope["path"] not in _PUBLIC and not scope["path"].startswith(_PAGE_FILES):
                return _refuse(
                    401,
                    "send the header `Authorization: Bearer TOKEN`",
                    {"WWW-Authenticate": "Bearer"},
                )
        if scope["method"] not in ("GET", "HEAD") and _is_cross_site(headers):
            return _refuse(403, "a page of another site may not post to this server")
        if int(headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
            return _refuse(413, _TOO_LARGE)
        if scope["method"] == "POST" and self.uploads >= MAX_UPLOADS:
            return _refuse(503, "the server is busy", {"Retry-After": "1"})
        return None


def _is_cross_site(headers: Headers) -> bool:
    """Browsers say where a request comes from. Other clients say nothing, and pass."""
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    # Over plain HTTP to another machine, browsers send only this one.
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")


def _names_this_machine(host: str) -> bool:
    try:
        return is_loopback(urlsplit(f"//{host}").hostname or "")
    except ValueError:
        return False


def _refuse(status: int, reason: str, headers: dict[str, str] | None = None) -> JSONResponse:
    return JSONResponse({"detail": reason}, status, headers)


def _limited(receive: Receive) -> Receive:
    """A chunked upload declares no length, and a stalled one would keep its place for ever."""
    received, deadline = 0, asyncio.get_running_loop().time() + _UPLOAD_SECONDS

    async def counted() -> Message:
        nonlocal received
        try:
            async with asyncio.timeout_at(deadline):
                message = await receive()
        except TimeoutError:
            raise HTTPException(408, f"the upload took over {_UPLOAD_SECONDS} s") from None
        received += len(message.get("body", b""))
        if received > MAX_UPLOAD_BYTES:
            raise HTTPException(413, _TOO_LARGE)
        return message

    return counted
