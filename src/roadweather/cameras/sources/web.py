"""HTTP requests to cameras: one client, and each camera's login, cookies and trust."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from urllib.parse import quote
from urllib.request import getproxies, proxy_bypass

import aiohttp
from yarl import URL

from roadweather.cameras.sources.failures import (
    Failure,
    LoginFailure,
    refused_login,
    status_failure,
)
from roadweather.cameras.sources.login import Login
from roadweather.cameras.sources.resolver import Resolver
from roadweather.cameras.sources.trust import context_for, fingerprint_of
from roadweather.schema.secrets import split_credentials

_MAX_REQUESTS = 12  # for one picture, with redirects and logins
_REDIRECTS = (301, 302, 303, 307, 308)
_LONGEST_REST = 3600
_KEEP_ALIVE = 4.0  # servers commonly close an idle connection after 5 s


class Client:
    def __init__(self) -> None:
        self._proxies, self._resolver = getproxies(), Resolver()
        self._bypasses = lru_cache(maxsize=20_000)(proxy_bypass)

    @cached_property
    def session(self) -> aiohttp.ClientSession:
        """Limits, deadlines and cookies are each camera's own."""
        connector = aiohttp.TCPConnector(
            limit=0, keepalive_timeout=_KEEP_ALIVE, resolver=self._resolver, use_dns_cache=False
        )
        return aiohttp.ClientSession(
            connector=connector,
            timeout=aiohttp.ClientTimeout(),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": "roadweather"},
            read_bufsize=2**16,
        )

    def proxy_for(self, url: URL) -> str | None:
        proxy = self._proxies.get(url.scheme) or self._proxies.get("all")
        if not proxy or self._bypasses(f"{url.host_subcomponent}:{url.port}"):
            return None
        return proxy if "://" in proxy else f"http://{proxy}"

    async def close(self) -> None:
        await self.session.close()
        await self._resolver.close()


class Address:
    """One camera's URL, and whatever that leads to."""

    def __init__(self, client: Client, source: str, ca_file: Path | None) -> None:
        self._client, self._ca_file = client, ca_file
        address, user, password = split_credentials(source)
        self.url = parse_url(address)
        self.login = None if user is None else Login(self.url, user, password or "")
        self._cookies: aiohttp.CookieJar | None = None
        self._pinned: URL | None = None

    @asynccontextmanager
    async def get(
        self, headers: Mapping[str, str], url: URL | None = None
    ) -> AsyncIterator[aiohttp.ClientResponse]:
        """The 2xx or 304 at the end of logins and redirects, whose bodies are not read."""
        url, has_answered = url or self.url, False
        proof = self._proof(url)
        for _ in range(_MAX_REQUESTS):
            sent = {**headers, "Authorization": proof} if proof else headers
            async with await self._send(url, sent) as response:
                if response.status < 300 or response.status == 304:
                    yield response
                    return
                if response.status in _REDIRECTS and "Location" in response.headers:
                    url, has_answered = parse_url(response.headers["Location"], url), False
                    proof = self._proof(url)
                elif response.status == 401 and not has_answered:
                    proof, has_answered = self._answer(url, response, proof), True
                else:
                    raise self._failure(response, bool(proof))
        raise Failure("it redirects without end")

    def _proof(self, url: URL) -> str | None:
        return self.login.header(url) if self.login else None

    def _answer(self, url: URL, response: aiohttp.ClientResponse, refused: str | None) -> str:
        if not self.login:
            raise refused_login(has_login=bool(url.query_string))
        if not self.login.is_for(url):
            raise LoginFailure("it leads to another host, which asks for a login")
        proof = self.login.answer(url, response.headers.getall("WWW-Authenticate", ()))
        if not proof or proof == refused:
            raise self._failure(response, has_logged_in=True)
        return proof

    def _failure(self, response: aiohttp.ClientResponse, has_logged_in: bool) -> Failure:
        if self.login and has_logged_in and response.status in (401, 403):
            self.login.forget()  # or the next try would fail twice
            return refused_login(has_login=True)
        if response.status == 403 and any(_is_password(key) for key in self.url.query):
            return refused_login(has_login=True)
        rest = response.headers.get("Retry-After", "")[:9]
        return status_failure(
            response.status, min(int(rest) if rest.isdecimal() else 0, _LONGEST_REST)
        )

    async def _send(self, url: URL, headers: Mapping[str, str]) -> aiohttp.ClientResponse:
        if not self._ca_file or url.scheme != "https":
            return await self._request(url, headers)
        if self._pinned != url.origin():
            try:
                return await self._request(url, headers)
            except aiohttp.ClientConnectorCertificateError as error:
                try:
                    response = await self._request(url, headers, fingerprint_of(self._ca_file))
                except aiohttp.ServerFingerprintMismatch:
                    raise error from None
                self._pinned = url.origin()
                return response
        try:
            return await self._request(url, headers, fingerprint_of(self._ca_file))
        except aiohttp.ServerFingerprintMismatch:
            self._pinned = None
            return await self._request(url, headers)

    async def _request(
        self, url: URL, headers: Mapping[str, str], pin: bytes | None = None
    ) -> aiohttp.ClientResponse:
        is_plain = url.scheme == "http"
        response = await self._client.session.get(
            url,
            headers=headers,
            allow_redirects=False,
            cookies=self._cookies.filter_cookies(url) if self._cookies else None,
            proxy=self._client.proxy_for(url),
            ssl=is_plain or (_pin(pin) if pin else context_for(self._ca_file)),
        )
        if "Set-Cookie" in response.headers:
            if self._cookies is None or len(self._cookies) > 20:
                self._cookies = aiohttp.CookieJar(unsafe=True)  # cameras often have no host name
            self._cookies.update_cookies(response.cookies, url)
        return response


def parse_url(text: str, base: URL | None = None) -> URL:
    """Keeps the path and query as they are, since a signature may cover them. Drops any login."""
    try:
        scheme, separator, rest = text.partition("://")
        if separator and scheme.isalpha():
            host = rest.partition("/")[0].partition("?")[0].partition("#")[0]
            start, text = str(URL(f"{scheme}://{host}").origin()), rest[len(host) :]
        else:
            start = ""
        url = URL(
            start + quote(text, safe="%/:=&?~#+!$,;'@()*[]|", errors="surrogateescape"),
            encoded=True,
        )
        url = (base.join(url) if base else url).with_user(None).with_fragment(None)
        is_valid = url.scheme in ("http", "https") and url.host and url.port
    except ValueError:
        is_valid = False
    if not is_valid:
        raise Failure(
            "it leads to an address that is not HTTP" if base else "its address is not valid"
        )
    return url


async def read_body(
    response: aiohttp.ClientResponse, limit: int, start: bytes = b""
) -> bytes | None:
    """None if it is longer than `limit`."""
    parts, size = [start], len(start)
    while size <= limit and (response.content_length or 0) <= limit:
        if not (part := await response.content.read(2**20)):
            return b"".join(parts)
        parts.append(part)
        size += len(part)
    return None


@lru_cache(maxsize=4096)
def _pin(fingerprint: bytes) -> aiohttp.Fingerprint:
    """A connection is used again only with the same object."""
    return aiohttp.Fingerprint(fingerprint)


def _is_password(key: str) -> bool:
    return any(word in key.lower() for word in ("pass", "pwd"))
