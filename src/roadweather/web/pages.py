"""The wall's static files, and what they may load."""

import hashlib
import re
from pathlib import Path

from fastapi import APIRouter, HTTPException, Request
from fastapi.responses import Response

from roadweather.schema.errors import InputError

_FOLDER = Path(__file__).with_name("static")
_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_TILES = re.compile(r"(https?://[a-z0-9.-]+(:\d{1,5})?)/\S+", re.IGNORECASE | re.ASCII)


def tile_origin(tiles: str) -> str:
    """The server of a tile pattern. The message leaves the pattern out, as it may hold a key."""
    match = _TILES.fullmatch(tiles)
    is_port = match and int((match[2] or ":1")[1:]) < 2**16
    if not (match and is_port) or set(re.findall(r"\{(.*?)\}", tiles)) != {"x", "y", "z"}:
        raise InputError(
            "--tiles must look like https://HOST/{z}/{x}/{y}.png, "
            "with no other placeholder and no user or password"
        )
    return match[1]


def routes(tiles: str | None) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    files = {file.name: file.read_bytes() for file in _FOLDER.iterdir() if file.suffix in _TYPES}
    images = " ".join(["'self' blob:", *([tile_origin(tiles)] if tiles else [])])
    digest = hashlib.sha256(b"".join([*files.values(), images.encode()])).hexdigest()
    headers = {
        "Content-Security-Policy": f"default-src 'self'; img-src {images}; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'self'",
        "X-Content-Type-Options": "nosniff",
        "Referrer-Policy": "strict-origin",  # public tile servers ask for it
        "Cache-Control": "no-cache",
        "ETag": f'"{digest[:16]}"',
    }

    @router.get("/")
    async def page(request: Request) -> Response:
        return await static("index.html", request)

    @router.get("/static/{name}")
    async def static(name: str, request: Request) -> Response:
        if name not in files:
            raise HTTPException(404)
        if request.headers.get("if-none-match") == headers["ETag"]:
            return Response(None, 304, headers)
        return Response(files[name], 200, headers, _TYPES[Path(name).suffix])

    return router
