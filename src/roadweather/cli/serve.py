"""`roadweather serve`."""

import logging
import threading
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Option

from roadweather.cli.models import open_model
from roadweather.cli.options import BOTH_MODELS, Models, WebhookUrl
from roadweather.schema.errors import InputError

log = logging.getLogger(__name__)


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

    from roadweather.cameras.camera_list import read_cameras
    from roadweather.cameras.fleet import Watcher
    from roadweather.sinks.relay import exit_now, relay
    from roadweather.sinks.webhook import Webhook
    from roadweather.web.guard import is_loopback
    from roadweather.web.server import create_app

    if not token and not is_loopback(host):
        raise InputError(f"serving on {host} needs a token: set ROADWEATHER_TOKEN or pass --token")
    predictors = [open_model(name) for name in models or BOTH_MODELS]
    watcher = Watcher(read_cameras([str(cameras)], {}) if cameras else [], predictors)
    hook = Webhook(webhook) if webhook else None
    listener = socket.create_server(
        (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
    )
    threading.Thread(target=relay, args=(watcher, hook, None), daemon=True).start()
    log.info(
        "Serving on http://%s:%d", f"[{host}]" if ":" in host else host, listener.getsockname()[1]
    )
    app = create_app(predictors, watcher.watches, token)
    config = uvicorn.Config(
        app, log_level="error", access_log=False, proxy_headers=False, timeout_graceful_shutdown=5
    )
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])
    exit_now(0)
