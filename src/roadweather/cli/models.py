"""`roadweather models`, and opening the models that commands name."""

import logging
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from roadweather.runs.model_files import SHIPPED, THIN, head_of, joined_file, needs_export
from roadweather.schema.text import aligned

if TYPE_CHECKING:
    from roadweather.inference.predictor import Predictor

log = logging.getLogger(__name__)


def models() -> None:
    """List the models that can be named. This fetches nothing."""
    from roadweather.schema.road import HEADS

    rows = [("name", "heads", "where")]
    for name in SHIPPED:
        where = "a head of road" if head_of(name) else "in the package"
        if name in THIN:
            joined = joined_file(name)
            where = str(joined) if joined.exists() else "its backbone is fetched on first use"
        rows.append((name, head_of(name) or " ".join(head.name for head in HEADS), where))
    print(aligned(rows))


def open_model(name: str) -> Predictor:
    prepare_model(name)
    from roadweather.inference.predictor import Predictor

    return Predictor(name)


def prepare_model(name: str) -> None:
    """What a command does before it loads OpenVINO and this model."""
    # OpenVINO imports its model converter if it can, which delays the first answer.
    sys.modules.setdefault("openvino.tools.ovc", None)  # type: ignore[arg-type]
    if name not in SHIPPED and needs_export(Path(name)):
        from roadweather.runs.exporting import export_run

        log.info("Exporting this sweep job first.")
        export_run(Path(name), None)
