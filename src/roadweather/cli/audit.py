"""`roadweather audit`."""

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from roadweather.cli.models import prepare_model
from roadweather.cli.options import (
    MODEL_HELP,
    Column,
    GroupLevel,
    JsonFlag,
    Labelled,
)


def audit(
    data: Labelled,
    as_json: JsonFlag = False,
    html: Annotated[
        Path | None, Option(help="The page with thumbnails. Default: under outputs/audits.")
    ] = None,
    labels: Annotated[bool, Option(help="Also rank likely wrong labels.")] = True,
    model: Annotated[str, Option(help=f"Whose features rank the labels: {MODEL_HELP}")] = "weather",
    group_level: GroupLevel = None,
    column: Column = None,
) -> None:
    """Check a data set for broken files, duplicates, leaks and wrong labels. Changes nothing."""
    from roadweather.analysis.audit import audit_data
    from roadweather.analysis.audit_output import describe_audit, write_audit_page

    if labels:
        prepare_model(model)
    findings = audit_data(data, model if labels else None, group_level, column)
    findings["page"] = str(write_audit_page(findings, data, html))
    print(json.dumps(findings) if as_json else describe_audit(findings))
