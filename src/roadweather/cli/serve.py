"""`roadweather serve`."""

from functools import partial
from typing import Annotated

from typer import Option

from roadweather.cli import options
from roadweather.cli.models import open_model, prepare_model
from roadweather.schema.errors import InputError


def serve(
    models: options.Models = None,
    port: Annotated[int, Option(min=0, max=65535)] = 8000,
    host: Annotated[str, Option(help="Any address but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None, Option(envvar="ROADWEATHER_TOKEN", help="Clients send it as a bearer token.")
    ] = None,
    cameras: Annotated[
        list[str] | None,
        Option(metavar="FILE", help="A list of cameras to watch and show. Repeatable."),
    ] = None,
    webhook: options.WebhookUrl = None,
    mqtt: options.MqttUrl = None,
    state: options.StateFolder = None,
    history_days: options.HistoryDays = options.HISTORY_DAYS,
    history_megabytes: options.HistoryMegabytes = options.HISTORY_MEGABYTES,
    tiles: Annotated[
        str | None,
        Option(metavar="URL", help="A server of map tiles, as in https://HOST/{z}/{x}/{y}.png."),
    ] = None,
) -> None:
    """Serve predictions, metrics and a page for photos and cameras."""
    prepare_model("road")
    import socket

    from roadweather.cameras.roster import Roster
    from roadweather.cli.listening import listen
    from roadweather.cli.process import exit_now
    from roadweather.cli.service import Service
    from roadweather.sinks.relay import Sinks
    from roadweather.web.guard import is_loopback
    from roadweather.web.server import create_app

    if not token and not is_loopback(host):
        raise InputError(f"serving on {host} needs a token: set ROADWEATHER_TOKEN or pass --token")
    roster = Roster(cameras or [], {})
    predictors = [open_model(name) for name in models or options.BOTH_MODELS]
    sinks = partial(
        Sinks,
        state=state,
        is_live=any(camera.is_live for camera in roster.listed.cameras),
        webhook=webhook,
        mqtt=mqtt,
        history_days=history_days,
        history_megabytes=history_megabytes,
    )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    with socket.create_server((host, port), family=family) as listener:
        service = Service(roster, predictors, sinks, remembers_replays=state is not None)
        with service.closing_on_error():
            app = create_app(predictors, service.fleet.status, service.sinks, token, tiles)
        exit_now(0 if service.run(partial(listen, app, listener)) else 1)
