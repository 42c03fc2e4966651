"""Events posted to a URL."""

import logging
import queue
import re
import threading
from typing import Any

import httpx
from tenacity import Retrying, retry_if_result, stop_after_attempt, wait_exponential

from roadweather.schema.errors import InputError

log = logging.getLogger(__name__)
_TIMEOUT, _BACKLOG = 5.0, 1000


class Webhook:
    """Posts events in order from its own thread. Its URL may hold a token, so it is never shown."""

    def __init__(self, url: str) -> None:
        if not re.match(r"https?://[^/\s]+\S*$", url):
            raise InputError("--webhook needs an http:// or https:// URL")
        self._url = url
        self._backlog: queue.Queue[dict[str, Any] | None] = queue.Queue()
        self._thread = threading.Thread(target=self._deliver, daemon=True)
        self._thread.start()

    def send(self, record: dict[str, Any]) -> None:
        if self._backlog.qsize() < _BACKLOG:
            self._backlog.put(record)
        else:
            log.warning("The webhook is %d events behind; one was dropped.", _BACKLOG)

    def close(self, patience: float = 12) -> None:
        self._backlog.put(None)
        self._thread.join(patience)
        if self._thread.is_alive():
            log.warning("The webhook did not take the last events in time.")

    def _deliver(self) -> None:
        retrying = Retrying(
            retry=retry_if_result(bool),
            stop=stop_after_attempt(4),
            wait=wait_exponential(0.5, exp_base=4),
            retry_error_callback=lambda state: state.outcome and state.outcome.result(),
        )
        with httpx.Client(timeout=_TIMEOUT) as client:
            for record in iter(self._backlog.get, None):
                if failure := retrying(self._post, client, record):
                    log.warning("The webhook missed an event: %s", failure)

    def _post(self, client: httpx.Client, record: dict[str, Any]) -> str | None:
        try:
            with client.stream("POST", self._url, json=record) as response:
                return None if response.is_success else f"HTTP status {response.status_code}"
        except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
            return type(error).__name__
