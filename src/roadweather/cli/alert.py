"""`roadweather alert`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from roadweather.schema.errors import InputError
from roadweather.schema.secrets import looks_like_address, public_name
from roadweather.schema.text import printable


def alert(
    files: Annotated[
        list[str], Argument(metavar="FILE...", help="YAML files with rules under `alerts:`.")
    ],
    webhook: Annotated[
        str | None, Option(envvar="ROADWEATHER_WEBHOOK", help="Try this URL too.")
    ] = None,
) -> None:
    """Send a test alert to each target of the rules, and say which failed."""
    from roadweather.sinks.addresses import webhook_option
    from roadweather.sinks.rules import read_rules
    from roadweather.sinks.trial import try_targets

    rules = read_rules([rule for file in files for rule in _rules_in(file)])
    trials = [(rule.name, target) for rule in rules for target in rule.targets]
    if webhook:
        trials.append(("--webhook", webhook_option(webhook)))
    if not trials:
        raise InputError(f"{', '.join(map(public_name, files))}: no rules are under `alerts:`")
    failures = try_targets(trials)
    for (_, target), failure in zip(trials, failures, strict=True):
        print(printable(f"{target.name}: {f'failed: {failure.reason}' if failure else 'sent'}"))
    if any(failures):
        raise typer.Exit(1)


def _rules_in(name: str) -> list[dict[str, Any]]:
    """Tables of cameras have none, but may be named as they are for `watch`."""
    from roadweather.cameras.list_yaml import read_yaml

    file = Path(name)
    if not file.exists():
        advice = "; to try a URL, use --webhook" if looks_like_address(name) else ""
        raise InputError(f"{public_name(name)}: no such file{advice}")
    return read_yaml(file)[1] if file.suffix.lower() in (".yaml", ".yml") else []
