"""`roadweather check`."""

import logging
from typing import Annotated

import typer
from typer import Argument

from roadweather.cli import options
from roadweather.cli.models import open_model, prepare_model
from roadweather.schema.errors import InputError
from roadweather.schema.text import aligned

log = logging.getLogger(__name__)


def check(
    sources: Annotated[
        list[str], Argument(metavar="FILE...", help="Camera lists, or sources as for `watch`.")
    ],
    models: options.Models = None,
    as_json: options.JsonFlag = False,
) -> None:
    """Try each camera once and say what is wrong with it. Exits with 1 if any is bad."""
    prepare_model("road")
    import asyncio
    import json
    from dataclasses import asdict

    from roadweather.cameras.camera_list import read_cameras
    from roadweather.cameras.channels import Models
    from roadweather.cameras.check import Finding, check_cameras, fleet_of
    from roadweather.sinks.rulebook import misfits
    from roadweather.sinks.rules import read_rules

    listed = read_cameras(sources, {})
    predictors = [open_model(name) for name in models or options.BOTH_MODELS]
    opened = Models(predictors, open_model)
    findings = asyncio.run(check_cameras(listed.cameras, opened))
    good = sum(not each.problem for each in findings)
    log.info("%d of %d cameras are fine.", good, len(findings) + len(listed.problems))
    try:
        rules, fleet = read_rules(listed.alerts), fleet_of(listed.cameras, opened)
        others = [misfit.text for misfit in misfits(rules, fleet)]
    except InputError as error:
        others = [str(error)]
    findings += [Finding(None, None, problem) for problem in listed.problems + others]
    if as_json:
        print("\n".join(json.dumps(asdict(each)) for each in findings))
    else:
        rows = [(each.camera or "-", each.kind or "-", each.problem or "ok") for each in findings]
        print(aligned([("camera", "kind", "result"), *rows]))
    if good < len(findings):
        raise typer.Exit(1)
