"""How likely each band of a quantity is, given its value and interval."""

import math
from bisect import bisect_right
from itertools import pairwise

from roadweather.schema.heads import INTERVAL, Quantity

EVEN_ODDS = 0.5
"""A band that is no likelier than this is a guess."""
_SCALES_IN_MARGIN = -math.log(1 - INTERVAL)
_TINY = 1e-30


def judge_bands(
    head: Quantity, value: float, low: float, high: float
) -> tuple[str, dict[str, float], bool]:
    """The value's band, the probability of each band, and whether the first is more than a guess.

    The error is taken to follow a Laplace distribution, of which the interval holds 80%.
    """
    points = [value, low, high, *head.edges]
    if head.log:
        points = [math.log(max(point, _TINY)) for point in points]
    centre, bottom, top, *edges = points
    # One side is shorter where the interval was cut off at zero.
    scale = max(top - centre, centre - bottom, _TINY) / _SCALES_IN_MARGIN
    tails = [math.exp(-abs(edge - centre) / scale) / 2 for edge in edges]
    at, bands = bisect_right(head.edges, value), head.bands
    below = [0, *tails[:at], *(1 - tail for tail in tails[at:]), 1]
    chances = [round(upper - lower, 5) for lower, upper in pairwise(below)]
    # An outer band always holds half of the distribution, however wide that is.
    reach = max(at - bisect_right(head.edges, low), bisect_right(head.edges, high) - at)
    is_sure = chances[at] > EVEN_ODDS and reach < 2
    return bands[at], dict(zip(bands, chances, strict=True)), is_sure
