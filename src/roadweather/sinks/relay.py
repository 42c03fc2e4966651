"""Passing the cameras' events on: to standard output, a webhook and a folder of frames."""

import json
import logging
import os
import sys

from roadweather.cameras.fleet import Watcher
from roadweather.schema.errors import InputError
from roadweather.schema.text import printable
from roadweather.sinks.frames import FrameArchive
from roadweather.sinks.webhook import Webhook

log = logging.getLogger(__name__)


def relay(watcher: Watcher, webhook: Webhook | None, archive: FrameArchive | None) -> int:
    """Pass events on until the watcher ends. Returns how many sources could not be read."""
    failures = 0
    for event in watcher.run():
        if isinstance(event, InputError):
            failures += 1
            log.error("Error: %s", printable(event))
            continue
        saved = archive.save(event) if archive else None
        record = event.record | ({"frame": str(saved)} if saved else {})
        print(json.dumps(record), flush=True)
        if webhook:
            webhook.send(record)
    if webhook:
        webhook.close()
    return failures


def exit_now(failures: int) -> None:
    """Camera threads may be blocked inside FFmpeg, where Python's own shutdown would crash them."""
    sys.stdout.flush()
    os._exit(1 if failures else 0)
