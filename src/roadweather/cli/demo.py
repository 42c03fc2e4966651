"""`roadweather demo`."""

import logging
import subprocess
import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from roadweather.cli.serve import serve
from roadweather.schema.errors import InputError

log = logging.getLogger(__name__)


def demo(port: Annotated[int, Option(min=0, max=65535)] = 8000) -> None:
    """Show the wall for generated cameras, in which fog comes and goes and a camera dies."""
    from roadweather.data.demo_fleet import CAMERAS

    # The cameras' process outlives this one just long enough to remove the folder, also after a
    # kill. In a session of its own it does not get the terminal's Ctrl-C.
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "roadweather.cli.demo_cameras"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as cameras:
        assert cameras.stdout
        if not (line := cameras.stdout.readline().rstrip()):
            raise InputError("the demo's cameras did not start")
        listed = Path(line.decode(sys.getfilesystemencoding(), "surrogateescape"))
        state = listed.with_name("state")
        log.info(
            "Watching %d generated cameras. Until Ctrl-C, their history is in %s",
            len(CAMERAS),
            state,
        )
        # A call takes no webhook or broker from the environment, so no made-up alarm gets out.
        serve(models=["road"], port=port, cameras=[str(listed)], state=state)
