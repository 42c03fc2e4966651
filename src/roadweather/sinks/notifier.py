"""Mail and chat, through Apprise."""

import asyncio
import json
import logging
import re
import threading
from typing import Any
from urllib.parse import quote

import apprise

from roadweather.schema.errors import InputError
from roadweather.sinks.target import Failure, Message, Target, in_thread, split_login
from roadweather.sinks.wording import inert, title_and_body

_DEADLINE, _MOST_THREADS = 20.0, 16
_THREADS = threading.BoundedSemaphore(_MOST_THREADS)  # one may outlive its deadline
_TYPES = {"alarm": "warning", "all_clear": "success", "test": "info"}
_HTTP_STATUS = re.compile(r"(?:error|status)[=: ]+([45]\d\d)\b", re.I)
_SMTP_STATUS = re.compile(r"(?:\(|was refused: )([45]\d\d)[, ]")

# Its lines quote addresses and tokens, so they are searched for a status but never shown.
logging.getLogger("apprise").propagate = False
logging.getLogger("apprise").setLevel(logging.DEBUG)


class Notifier(Target):
    longest_wait = 60.0
    refusals = 1  # other recipients of the same URL may have it already
    needs_thread = True

    def __init__(self, url: str, name: str) -> None:
        super().__init__(url, name)
        self._is_mail = url.lower().startswith(("mailto://", "mailtos://"))
        # With a timeout of its own, Apprise would start a pool that holds up the program's end.
        asset = apprise.AppriseAsset(async_mode=False, service_timeout=0)
        self._apprise = apprise.Apprise(asset=asset)
        try:
            service = apprise.Apprise.instantiate(_encoded(url), asset)
        except Exception:  # each of its plugins parses in its own way
            service = None
        if not service or (self._is_mail and not getattr(service, "targets", None)):
            raise InputError("is neither an http(s) URL nor one that Apprise can use")
        self._apprise.add(service)

    @property
    def identity(self) -> str:
        # For a chat service, what looks like a password may be what names the channel.
        return super().identity if self._is_mail else self.url

    async def send(self, message: Message) -> Failure | None:
        try:
            async with asyncio.timeout(_DEADLINE):
                return await in_thread(lambda: self._notify(json.loads(message.body)), "notifier")
        except TimeoutError:
            return Failure("no answer in time")

    async def close(self) -> None:
        pass

    def _notify(self, alert: dict[str, Any]) -> Failure | None:
        title, body = title_and_body(alert)
        if not self._is_mail:
            title, body = inert(title), inert(body)
        if not _THREADS.acquire(blocking=False):
            return Failure("too many earlier messages still hang")
        try:
            result = self._apprise.notify(
                body,
                title,
                _TYPES[alert["alert"]],
                apprise.NotifyFormat.TEXT,
                log_level=logging.DEBUG,
            )
        finally:
            _THREADS.release()
        if result:
            return None
        # The other lines of debugging quote the message, in which a name may look like a status.
        lines = (
            entry.message
            for entry in result.logs()
            if entry.level != "DEBUG" or entry.message.startswith("Socket Exception")
        )
        return _failure("\n".join(lines))


def _encoded(url: str) -> str:
    """Apprise wants a password's # / ? and @ encoded."""
    address, user, password = split_login(url)
    is_mail = url.lower().startswith("mailto")
    if user is None or not password or not (is_mail or re.search("[#/?@]", password)):
        return url
    login = ":".join(quote(part, safe="", errors="surrogateescape") for part in (user, password))
    return address.replace("://", f"://{login}@", 1)


def _failure(log: str) -> Failure:
    """Apprise tells only its log why it failed, and only a number in that is safe to show."""
    if status := _HTTP_STATUS.search(log):
        return Failure(f"HTTP status {status[1]}", status[1] in ("400", "413", "422"))
    if codes := _SMTP_STATUS.findall(log):
        is_refusal = all(code.startswith("55") for code in codes)
        return Failure(f"SMTP status {min(codes)}", is_refusal)
    is_unreached = "connection error" in log.lower()
    return Failure("no connection" if is_unreached else "the service did not take it")
