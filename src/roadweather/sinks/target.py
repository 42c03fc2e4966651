"""Somebody who is told of events or alarms."""

import asyncio
import json
import re
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from roadweather.schema.secrets import split_credentials

_WELL_FORMED = re.compile(r"(\w+://(?:[^/?#]*@)?[\w.-]+(?::\d{1,5})?)(/.*)")


@dataclass(frozen=True, slots=True)
class Message:
    id: str
    body: str
    """JSON."""

    @classmethod
    def of(cls, record: dict[str, Any]) -> Message:
        return cls(record["id"], json.dumps(record))


@dataclass(frozen=True)
class Failure:
    reason: str
    """It holds no part of the address."""
    is_refusal: bool = False
    """Whether the target works, but will not take this message."""
    wait: float = 0
    """Seconds that the target asked for."""


class Target(ABC):
    """Its URL may hold a token, so it is never shown or stored."""

    longest_wait = 10.0
    """Seconds between tries."""
    refusals = 4
    """After so many, a message is set aside so that the next ones can pass."""
    needs_thread = False

    def __init__(self, url: str, name: str) -> None:
        self.url, self.name = url, name

    @property
    def identity(self) -> str:
        """It leaves out the password, so that alarms which wait for a right one get it."""
        address, user, _ = split_login(self.url)
        return f"{user or ''} {address}"

    @abstractmethod
    async def send(self, message: Message) -> Failure | None:
        """One try, within one deadline."""

    @abstractmethod
    async def close(self) -> None: ...


def split_login(url: str) -> tuple[str, str | None, str | None]:
    """As for a camera, but a path may name a recipient: /desk@example.org or /@channel."""
    address, user, password = split_credentials(url)
    is_chat = not url.lower().startswith(("http", "mailto"))
    is_channel = is_chat and password is not None and password.endswith("/")
    is_mailbox = re.fullmatch(r"\w+://[\w.-]+\.[a-zA-Z]{2,}", address)
    if (is_channel or is_mailbox) and (parts := _WELL_FORMED.fullmatch(url)):
        start, user, password = split_credentials(parts[1])
        return start + parts[2], user, password
    return (url, None, None) if is_channel else (address, user, password)


async def in_thread[T](work: Callable[[], T], name: str) -> T:
    """Unlike a pool's, a thread that hangs here does not keep the program from ending."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name=name, daemon=True).start()
    return await asyncio.wrap_future(future)
