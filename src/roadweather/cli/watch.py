"""`roadweather watch`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from roadweather.cli import options
from roadweather.cli.models import open_model, prepare_model
from roadweather.schema.errors import InputError

_BROKEN_PIPE = 141  # as after `| head`


def watch(
    sources: Annotated[
        list[str],
        Argument(help="Videos, URLs, pictures, folders of pictures, or lists of cameras."),
    ],
    models: options.Models = None,
    every: Annotated[
        float | None, Option(help="Seconds between verdicts. Default: 1, or a camera's own pace.")
    ] = None,
    hold: Annotated[
        float | None, Option(help="Seconds that a new state must last. Default: 7.")
    ] = None,
    follow: Annotated[
        bool, Option("--follow", help="Follow folders as they fill, instead of replaying them.")
    ] = False,
    baseline: Annotated[
        bool, Option(help="Take off the haze that a camera shows in clear weather.")
    ] = True,
    webhook: options.WebhookUrl = None,
    mqtt: options.MqttUrl = None,
    state: options.StateFolder = None,
    history_days: options.HistoryDays = options.HISTORY_DAYS,
    history_megabytes: options.HistoryMegabytes = options.HISTORY_MEGABYTES,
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
    prepare_model("road")
    from roadweather.cameras.roster import Roster
    from roadweather.cli.process import exit_now
    from roadweather.cli.service import Service
    from roadweather.sinks.relay import Sinks

    given = {"every": every, "hold": hold, "follow": follow or None, "baseline": baseline and None}
    roster = Roster(sources, {key: value for key, value in given.items() if value is not None})
    cameras = roster.listed.cameras
    is_live = any(camera.is_live for camera in cameras)
    for target in filter(None, (annotate, timeline)):
        if [camera.kind for camera in cameras] != ["video"]:
            raise InputError("--annotate and --timeline need one video file")
        if target.exists() and target.samefile(cameras[0].source.get_secret_value()):
            raise InputError(f"{target} is the input video; choose another name")
    sinks = partial(
        Sinks,
        state=state,
        is_live=is_live,
        webhook=webhook,
        mqtt=mqtt,
        save_frames=save_frames,
        max_megabytes=max_megabytes,
        history_days=history_days,
        history_megabytes=history_megabytes,
    )
    predictors = [open_model(name) for name in models or options.BOTH_MODELS]
    service = Service(roster, predictors, sinks, remembers_replays=state is not None)
    service.fleet.keeps_timelines = bool(annotate or timeline)
    has_failed = not service.run() or service.fleet.failures > 0
    has_failed |= roster.has_problems and not is_live
    code = _BROKEN_PIPE if service.sinks.is_output_closed else int(has_failed)
    if is_live:
        exit_now(code)
    if code:
        raise typer.Exit(code)
    if (watched := next(iter(service.fleet.watches.values()))).timeline:
        from roadweather.cameras.replay import write_annotated, write_timeline

        if timeline:
            write_timeline(watched, timeline)
        if annotate:
            write_annotated(watched, annotate)
