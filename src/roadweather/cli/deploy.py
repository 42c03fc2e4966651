"""`watch` and `serve`."""

import json
import logging
import os
import signal
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from roadweather.cli.models import MODEL_HELP, open_model
from roadweather.core.errors import InputError
from roadweather.core.text import printable

if TYPE_CHECKING:
    from roadweather.inference.alerts import FrameArchive, Webhook
    from roadweather.inference.watcher import Watcher

log = logging.getLogger(__name__)
Models = Annotated[
    list[str] | None, Option("--model", help=f"{MODEL_HELP} Repeatable. Default: weather and fog.")
]
WebhookUrl = Annotated[
    str | None, Option(envvar="ROADWEATHER_WEBHOOK", help="Post each event to this URL.")
]
_BOTH = ["weather", "fog"]


def watch(
    sources: Annotated[
        list[str], Argument(help="Video files, RTSP or snapshot URLs, or a camera YAML file.")
    ],
    models: Models = None,
    every: Annotated[float, Option(help="Seconds between verdicts.")] = 1.0,
    hold: Annotated[float, Option(help="Seconds that a new state must last.")] = 7.0,
    webhook: WebhookUrl = None,
    save_frames: Annotated[
        Path | None, Option(help="A folder for the frame behind each event.")
    ] = None,
    max_megabytes: Annotated[
        float, Option(min=0, help="Of saved frames; the oldest go first.")
    ] = 500,
    annotate: Annotated[
        Path | None, Option(help="Write an annotated MP4 of the one video file.")
    ] = None,
    timeline: Annotated[
        Path | None, Option(help="Write a PNG timeline of the one video file.")
    ] = None,
) -> None:
    """Follow videos and live cameras, and print a JSON line for each change of state."""
    from roadweather.inference.alerts import FrameArchive, Webhook
    from roadweather.inference.cameras import read_cameras
    from roadweather.inference.replay import write_annotated, write_timeline
    from roadweather.inference.watcher import Watcher

    cameras = read_cameras(sources, {"every": every, "hold": hold})
    for target in filter(None, (annotate, timeline)):
        if len(cameras) != 1 or cameras[0].is_live:
            raise InputError("--annotate and --timeline need one video file")
        if target.exists() and target.samefile(cameras[0].source.get_secret_value()):
            raise InputError(f"{target} is the input video; choose another name")
    watcher = Watcher(cameras, [open_model(name) for name in models or _BOTH])
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: watcher.close())
    archive = FrameArchive(save_frames, max_megabytes) if save_frames else None
    failures = _relay(watcher, Webhook(webhook) if webhook else None, archive)
    if any(camera.is_live for camera in cameras):
        _exit_now(failures)
    if failures:
        raise typer.Exit(1)
    if timeline and watcher.watches[0].timeline:
        write_timeline(watcher.watches[0], timeline)
    if annotate and watcher.watches[0].timeline:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        write_annotated(watcher.watches[0], annotate)


def serve(
    models: Models = None,
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    host: Annotated[str, Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None, Option(envvar="ROADWEATHER_TOKEN", help="Clients send it as a bearer token.")
    ] = None,
    cameras: Annotated[Path | None, Option(help="A camera YAML file to watch and show.")] = None,
    webhook: WebhookUrl = None,
) -> None:
    """Serve predictions, metrics and a page for photos and cameras."""
    import socket

    import uvicorn

    from roadweather.inference.alerts import Webhook
    from roadweather.inference.cameras import read_cameras
    from roadweather.inference.guard import is_loopback
    from roadweather.inference.server import create_app
    from roadweather.inference.watcher import Watcher

    if not token and not is_loopback(host):
        raise InputError(f"serving on {host} needs a token: set ROADWEATHER_TOKEN or pass --token")
    predictors = [open_model(name) for name in models or _BOTH]
    watcher = Watcher(read_cameras([str(cameras)], {}) if cameras else [], predictors)
    hook = Webhook(webhook) if webhook else None
    listener = socket.create_server(
        (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
    )
    threading.Thread(target=_relay, args=(watcher, hook, None), daemon=True).start()
    log.info(
        "Serving on http://%s:%d", f"[{host}]" if ":" in host else host, listener.getsockname()[1]
    )
    app = create_app(predictors, watcher.watches, token)
    config = uvicorn.Config(
        app, log_level="error", access_log=False, proxy_headers=False, timeout_graceful_shutdown=5
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
    _exit_now(0)


def _relay(watcher: Watcher, webhook: Webhook | None, archive: FrameArchive | None) -> int:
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


def _exit_now(failures: int) -> None:
    """Camera threads may be blocked inside FFmpeg, where Python's own shutdown would crash them."""
    sys.stdout.flush()
    os._exit(1 if failures else 0)
