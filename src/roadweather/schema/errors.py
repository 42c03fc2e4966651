"""Errors that the user can mend, which the commands show as a message without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager

from roadweather.schema.text import printable


class InputError(ValueError):
    """A file, setting or argument is wrong; the message says which and why."""


class NewerFormatError(InputError):
    """A file is from a later release. It must not be taken for damaged, and rebuilt."""


def explain(error: Exception) -> str:
    """The error as one line."""
    if isinstance(error, OSError) and error.strerror:
        return printable(
            f"{error.filename}: {error.strerror}" if error.filename else error.strerror
        )
    return printable(" ".join(str(error).splitlines()))


@contextmanager
def checking(section: str, secret: bool = False) -> Iterator[None]:
    """Turn a complaint about settings into one line that names the key under `section`.

    With `secret` the value is left out, since it may hold a password.
    """
    from pydantic import ValidationError

    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        # A mistyped line can turn a whole URL into a key.
        place = [part for part in first["loc"] if not secret or str(part).isidentifier()]
        key = ".".join(str(part) for part in (section, *place) if part != "")
        value = "" if secret or isinstance(first["input"], dict | list) else f"={first['input']}"
        complaint = first["msg"].removeprefix("Value error, ")
        raise InputError(f"{key}{value}: {complaint}" if key or value else complaint) from None
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"{section}: {error}") from None
