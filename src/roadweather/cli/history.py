"""`roadweather history`."""


def history() -> None:
    """Print stored events."""
