"""HTTP logins: only as a challenge asks, and only to the camera's own host."""

import base64
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from yarl import URL

from roadweather.cameras.sources.failures import LoginFailure

if TYPE_CHECKING:
    from httpx import DigestAuth

_PART = re.compile(r'([\w-]+)(?:\s*=\s*("(?:[^"\\]|\\.)*"|[^\s,]*))?')


class Login:
    def __init__(self, home: URL, user: str, password: str) -> None:
        self._home, self.user, self.password = home, user, password
        self._digest: DigestAuth | None = None
        self._is_basic = False

    def is_for(self, url: URL) -> bool:
        """A camera may move from HTTP to HTTPS, but not back, and not to another host or port."""
        home = self._home
        is_upgrade = (home.scheme, url.scheme) == ("http", "https")
        is_same = (home.scheme, home.port) == (url.scheme, url.port)
        return url.host == home.host and (is_same or is_upgrade)

    def header(self, url: URL) -> str | None:
        """The answer to the last challenge, if there was one."""
        if not self.is_for(url):
            return None
        if self._digest:
            from httpx import Request

            return next(self._digest.auth_flow(Request("GET", str(url)))).headers["Authorization"]
        if self._is_basic:
            return "Basic " + base64.b64encode(f"{self.user}:{self.password}".encode()).decode()
        return None

    def answer(self, url: URL, headers: Iterable[str]) -> str | None:
        """The header for the best of these challenges. Digest keeps the password off the wire."""
        challenges = list(_challenges(headers))
        self.forget()
        for scheme, fields in challenges:
            if scheme == "digest" and (header := self._answer_digest(url, fields)):
                return header
        self._is_basic = any(scheme == "basic" for scheme, _ in challenges)
        if not self._is_basic:
            raise LoginFailure("it asks for a kind of login other than Basic or Digest")
        return self.header(url)

    def forget(self) -> None:
        self._digest, self._is_basic = None, False

    def _answer_digest(self, url: URL, fields: list[str]) -> str | None:
        from httpx import DigestAuth, ProtocolError, Request, Response

        digest = DigestAuth(self.user, self.password)
        flow = digest.auth_flow(Request("GET", str(url)))
        challenge = {"WWW-Authenticate": "Digest " + ", ".join(fields)}
        with suppress(KeyError, NotImplementedError, ProtocolError, ValueError):  # a rare variant
            request = flow.send(Response(401, headers=challenge, request=next(flow)))
            self._digest = digest
            return request.headers["Authorization"]
        return None


def _challenges(headers: Iterable[str]) -> Iterator[tuple[str, list[str]]]:
    """Each scheme with its `key=value` fields. One header may hold several."""
    found: list[tuple[str, list[str]]] = []
    for part in _PART.finditer(", ".join(headers)):
        key, value = part[1].lower(), part[2]
        if value is None:
            found.append((key, []))
        elif found:
            value = re.sub(r"\s", "", value) if key == "qop" else value
            found[-1][1].append(f"{key}={value}")
    return iter(found)
