"""The `roadweather` command: dispatch, and errors as one line."""

import io
import os
import sys
from collections.abc import Sequence

from roadweather.media.parallel import usable_cores
from roadweather.schema.errors import InputError, explain
from roadweather.schema.secrets import without_addresses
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
            _run_command(arguments)
    except BrokenPipeError:  # as in `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except (InputError, OSError) as error:
        sys.exit(f"Error: {without_addresses(explain(error), arguments)}")
    except ModuleNotFoundError as error:
        sys.exit(f"Error: this command needs the full install, which includes {error.name}")
    except KeyboardInterrupt:
        sys.exit(130)


def _run_command(arguments: list[str]) -> None:
    import typer

    # NumPy would start a thread for each core of the host, whatever a container's quota.
    if usable_cores() != os.process_cpu_count() and "OMP_NUM_THREADS" not in os.environ:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", str(usable_cores()))
    from roadweather.cli.commands import app

    try:
        code = app(arguments, prog_name="roadweather", standalone_mode=False)
    except typer.TyperException as error:  # a usage error quotes the arguments, passwords and all
        usage = io.StringIO()
        error.show(usage)  # type: ignore[attr-defined]
        sys.stderr.write(without_addresses(usage.getvalue(), arguments))
        code = error.exit_code
    except typer.Abort:
        code = 1
    sys.exit(code or 0)
