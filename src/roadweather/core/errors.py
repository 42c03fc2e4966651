"""Errors that the user can mend, which the commands show as a message without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, setting or argument is wrong; the message says which and why."""


@contextmanager
def checking(section: str) -> Iterator[None]:
    """Turn a complaint about settings into one line that names the key under `section`."""
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(str(part) for part in (section, *first["loc"]) if part != "")
        value = "" if isinstance(first["input"], dict | list) else f"={first['input']}"
        raise InputError(f"{key}{value}: {first['msg'].removeprefix('Value error, ')}") from None
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"{section}: {error}") from None
