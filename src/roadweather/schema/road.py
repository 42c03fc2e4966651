"""The heads of `road` and `road-large`."""

import math

from roadweather.schema.heads import Choice, Head, Quantity

HEADS: list[Head] = [
    Choice("weather", ["foggy", "rainy", "snowy", "sunny"]),
    # A bank over a third of the frame half covers two of nine blocks.
    Choice("fog", ["clear", "foggy"], grid=3, quorum=2),
    Choice("surface", ["dry", "wet", "snow"]),
    Quantity(
        "visibility",
        centre=math.log(2000),
        spread=2.0,
        log=True,
        signed=False,
        adaptive=True,
        unit="metres",
        edges=[200, 1000, 5000],
    ),
    Choice("light", ["day", "night"]),
    Choice("view", ["ok", "obstructed", "not_a_scene"], screens=True),
]
