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


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self.app, self.token, self.uploads = app, token, 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and (refusal := self._refusal(scope)):
            await refusal(scope, receive, send)
        elif scope.get("method") != "POST":
            await self.app(scope, receive, send)
        else:
            self.uploads += 1
            try:
                await self.app(scope, _limited(receive), send)
            except ClientDisconnect:
                pass
            finally:
                self.uploads -= 1

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if self.token:
            offered = headers.get("authorization", "").encode("latin-1")
            if scope["path"] not in _PUBLIC and not secrets.compare_digest(
                offered, f"Bearer {self.token}".encode()
            ):
                return _refuse(
                    401,
                    "send the header `Authorization: Bearer TOKEN`",
                    {"WWW-Authenticate": "Bearer"},
                )
        elif not _names_this_machine(headers.get("host", "localhost")):
            # A web page could point its own name at 127.0.0.1 and then read the cameras.
            return _refuse(403, "without a token, the server answers only to localhost")
        if int(headers.get("content-length", 0)) > MAX_UPLOAD_BYTES:
            return _refuse(413, _TOO_LARGE)
        if scope["method"] == "POST" and self.uploads >= MAX_UPLOADS:
            return _refuse(503, "the server is busy", {"Retry-After": "1"})
        return None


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
