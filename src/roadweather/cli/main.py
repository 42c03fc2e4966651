"""The `roadweather` command: dispatch, and errors as one line."""

import io
import os
import sys
from collections.abc import Sequence

from roadweather.schema.errors import InputError, explain
from roadweather.schema.text import show_progress


def main(arguments: Sequence[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else list(arguments)
    show_progress()
    if isinstance(sys.stdout, io.TextIOWrapper):  # file names need not be valid text
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        if arguments[:1] == ["train"]:
            from roadweather.runs.launch import train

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
