"""The `roadweather` command: dispatch, and errors as one line."""

import io
import logging
import os
import sys
from collections.abc import Sequence

from roadweather.core.errors import InputError
from roadweather.core.text import printable


def show_progress() -> None:
    """Progress goes to standard error, so that standard output holds only results."""
    log = logging.getLogger("roadweather")
    if not log.handlers:
        log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    log.propagate = log.disabled = False


def explain(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return printable(
            f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        )
    return printable(" ".join(str(error).splitlines()))


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    show_progress()
    if isinstance(sys.stdout, io.TextIOWrapper):  # file names need not be valid text
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if arguments[:1] == ["train"]:
            from roadweather.cli.train import train

            train(arguments[1:])
        else:
            from roadweather.cli.commands import app

            app(arguments, prog_name="roadweather")
    except BrokenPipeError:  # as in `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {explain(error)}")
    except ModuleNotFoundError as error:
        sys.exit(f"Error: this command needs the full install, which includes {error.name}")
    except KeyboardInterrupt:
        sys.exit(130)
