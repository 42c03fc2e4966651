"""`roadweather alert`."""


def alert() -> None:
    """Send a test alert to each target of a camera file."""
