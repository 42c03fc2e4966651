"""`roadweather watch`."""

import signal
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from roadweather.cli.models import open_model
from roadweather.cli.options import BOTH_MODELS, Models, WebhookUrl
from roadweather.schema.errors import InputError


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
    from roadweather.cameras.camera_list import read_cameras
    from roadweather.cameras.fleet import Watcher
    from roadweather.cameras.replay import write_annotated, write_timeline
    from roadweather.sinks.frames import FrameArchive
    from roadweather.sinks.relay import exit_now, relay
    from roadweather.sinks.webhook import Webhook

    cameras = read_cameras(sources, {"every": every, "hold": hold})
    for target in filter(None, (annotate, timeline)):
        if len(cameras) != 1 or cameras[0].is_live:
            raise InputError("--annotate and --timeline need one video file")
        if target.exists() and target.samefile(cameras[0].source.get_secret_value()):
            raise InputError(f"{target} is the input video; choose another name")
    watcher = Watcher(cameras, [open_model(name) for name in models or BOTH_MODELS])
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: watcher.close())
    archive = FrameArchive(save_frames, max_megabytes) if save_frames else None
    failures = relay(watcher, Webhook(webhook) if webhook else None, archive)
    if any(camera.is_live for camera in cameras):
        exit_now(failures)
    if failures:
        raise typer.Exit(1)
    if timeline and watcher.watches[0].timeline:
        write_timeline(watcher.watches[0], timeline)
    if annotate and watcher.watches[0].timeline:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        write_annotated(watcher.watches[0], annotate)
