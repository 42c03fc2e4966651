"""Conditional requests, and the dates of HTTP answers."""

import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

_RECHECK = 300.0
_SAME_CLOCK = timedelta(seconds=5)


class Conditions:
    """Some cameras never change their ETag or date, and would say "not modified" for ever.

    So the whole picture is fetched now and then, and such a camera gets no more conditions.
    """

    def __init__(self) -> None:
        self._headers: dict[str, str] = {}
        self._is_honest = True
        self._first = self._last = 0.0

    def headers(self, is_stale: bool) -> dict[str, str]:
        # The likeliest liar is a date that has never been right, so that is checked early.
        is_doubtful = is_stale and "If-None-Match" not in self._headers
        period = min(_RECHECK, self._last - self._first) if is_doubtful else _RECHECK
        return self._headers if self._is_honest and time.monotonic() < self._last + period else {}

    def note(self, answer: Mapping[str, str], is_new: bool) -> None:
        """Of an answer with a whole picture."""
        headers, modified = {}, _date(answer.get("Last-Modified"))
        if tag := answer.get("ETag"):
            headers["If-None-Match"] = tag
        # Within the same second, the picture could change and keep its date.
        if modified and modified < (_date(answer.get("Date")) or datetime.now(UTC)):
            headers["If-Modified-Since"] = answer["Last-Modified"]
        headers = {key: value for key, value in headers.items() if value.isascii()}
        self._last = time.monotonic()
        if is_new:
            self._is_honest = not headers or headers != self._headers
            self._first = self._last
        self._headers = headers


def modified_time(answer: Mapping[str, str]) -> datetime | None:
    """By our clock: a server whose own is wrong still knows how old its picture is."""
    if not (modified := _date(answer.get("Last-Modified"))):
        return None
    now = datetime.now(UTC)
    error = (_date(answer.get("Date")) or now) - now
    with suppress(OverflowError):
        return modified if abs(error) < _SAME_CLOCK else modified - error
    return None


def _date(text: str | None) -> datetime | None:
    with suppress(ValueError, OverflowError):
        moment = parsedate_to_datetime(text or "")
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    return None
