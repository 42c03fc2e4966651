"""`roadweather demo`."""


def demo() -> None:
    """Show the wall for a fleet of generated cameras, in which fog comes and goes."""
