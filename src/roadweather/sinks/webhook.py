"""JSON posted to a URL."""

import asyncio
from base64 import b64encode
from urllib.parse import quote
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from roadweather.schema.errors import InputError
from roadweather.schema.secrets import host_and_port
from roadweather.sinks.network import cause_of, tls_context
from roadweather.sinks.target import Failure, Message, Target, split_login

_DEADLINE, _LONGEST_PAUSE = 5.0, 300
# These are about the message. Any other status, such as 401 or 404, can be mended at the target.
_REFUSALS = {400, 406, 409, 413, 415, 422}


class Webhook(Target):
    def __init__(self, url: str, name: str) -> None:
        super().__init__(url, name)
        address, user, password = split_login(url)
        try:
            self._address = URL(address)
            is_whole = host_and_port(url) and address.isprintable() and " " not in address
            if self._address.scheme not in ("http", "https") or not is_whole:
                raise ValueError
        except ValueError:
            raise InputError("needs an http:// or https:// URL") from None
        self._headers = {"Content-Type": "application/json", "User-Agent": "roadweather"}
        if user is not None:
            login = f"{user}:{password or ''}".encode(errors="surrogateescape")
            self._headers["Authorization"] = f"Basic {b64encode(login).decode()}"
        proxies = {} if proxy_bypass(self._address.authority) else getproxies()
        proxy = proxies.get(self._address.scheme) or proxies.get("all")
        self._proxy = f"http://{proxy}" if proxy and "://" not in proxy else proxy
        self._session: aiohttp.ClientSession | None = None

    async def send(self, message: Message) -> Failure | None:
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(
                ssl=tls_context() if self._address.scheme == "https" else True, keepalive_timeout=2
            ),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        try:
            async with (
                asyncio.timeout(_DEADLINE),
                self._session.post(
                    self._address,
                    data=message.body.encode(),
                    headers=self._headers | {"Idempotency-Key": quote(message.id)},
                    proxy=self._proxy,
                    allow_redirects=False,
                ) as response,
            ):
                status, pause = response.status, response.headers.get("Retry-After", "")[:9]
        except (aiohttp.ClientError, OSError, ValueError) as error:
            return Failure(cause_of(error))
        if 200 <= status < 300:
            return None
        wait = min(int(pause), _LONGEST_PAUSE) if pause.isdecimal() else 0
        advice = "; give the address that it redirects to" if 300 <= status < 400 else ""
        return Failure(f"HTTP status {status}{advice}", status in _REFUSALS, wait)

    async def close(self) -> None:
        session, self._session = self._session, None
        if session:
            await session.close()
