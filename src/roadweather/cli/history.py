"""`roadweather history`."""

import json
import logging
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from roadweather.schema.errors import InputError
from roadweather.schema.text import aligned, csv_text, printable

log = logging.getLogger(__name__)
_COLUMNS = ["time", "camera", "model", "previous", "state", "confidence", "reason"]


class Format(StrEnum):
    table = "table"
    jsonl = "jsonl"
    csv = "csv"


def history(
    camera: Annotated[str | None, Option(help="Only this camera.")] = None,
    since: Annotated[
        str | None,
        Option(metavar="TIME", help="Such as 2027-01-31, 2027-01-31T08:00+01:00, 12h or 7d."),
    ] = None,
    form: Annotated[Format, Option("--format")] = Format.table,
    state: Annotated[
        Path | None, Option(metavar="DIR", help="Default: the user's state folder.")
    ] = None,
    unsent: Annotated[
        bool, Option("--unsent", help="List the messages that wait, or were refused.")
    ] = False,
) -> None:
    """Print stored events, oldest first."""
    from roadweather.sinks.database import Reader
    from roadweather.sinks.history import event_pages, unsent_pages
    from roadweather.sinks.state_folder import DATABASE, default_state

    start = None if since is None else _moment(since)
    if state and not state.is_dir():
        raise InputError(f"--state: {printable(state)} is not a folder")
    folder = state or default_state()
    pages = (unsent_pages if unsent else event_pages)(Reader(folder / DATABASE), camera, start)
    if not _print(pages, form, [*_COLUMNS, *["delivery"] * unsent]):
        log.info("No such %s in %s.", "messages" if unsent else "events", printable(folder))


def _print(pages: Iterable[list[dict[str, Any]]], form: Format, columns: list[str]) -> int:
    count = 0
    if form is Format.csv:
        columns = [*columns, "id"]
        print(csv_text([[*columns, "details"]]), end="")
    for page in filter(None, pages):
        if form is Format.jsonl:
            print("\n".join(map(json.dumps, page)))
        elif form is Format.csv:
            print(csv_text(_cells(record, columns) for record in page), end="")
        else:
            rows = [[_shown(record.get(key)) for key in columns] for record in page]
            print(aligned([columns, *rows]))
        count += len(page)
    return count


def _shown(value: object) -> object:
    return "-" if value is None else value


def _cells(record: dict[str, Any], columns: list[str]) -> list[Any]:
    details = {key: value for key, value in record.items() if key not in columns}
    return [*map(record.get, columns), json.dumps(details) if details else ""]


def _moment(text: str) -> datetime:
    """A time without a zone is UTC, as the events' times are."""
    from roadweather.sinks.rules import seconds_in

    try:
        if text[-1:].isalpha() and (age := seconds_in(text)) is not None:
            return datetime.now(UTC) - timedelta(seconds=age)
        moment = datetime.fromisoformat(text.strip())
    except ValueError, OverflowError:
        raise InputError(
            "--since needs a time such as 2027-01-31 or 2027-01-31T08:00+01:00, "
            "or an age such as 30m, 12h or 7d"
        ) from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)
