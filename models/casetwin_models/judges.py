"""What the two judges, of numbers and of labels, have in common."""

import math
from typing import NamedTuple

import numpy as np

from casetwin_models.compiled import row_kernel
from casetwin_models.table import Array
from casetwin_models.tolerance import Tolerance

_UNKNOWN = np.empty(0)


class Verdict(NamedTuple):
    """A judge's view of some answers, before calibration.

    odds : (rows,) log-odds that the answer is right.
    opinion : (rows,) the likeliest solution.
    belief : for classes, (rows, labels) probabilities. For numbers, (rows, 4) the true value's centre,
        its mean distance from there, and how far below and above an interval should reach.
    """

    odds: Array
    opinion: Array
    belief: Array


def odds_of(solutions: Array, belief: Array, tolerance: Tolerance | None) -> Array:
    """Log-odds that each solution is right, under a verdict's belief."""
    if tolerance is not None:
        return odds_within(*tolerance.bounds(solutions), belief, _UNKNOWN)
    inside = belief[np.arange(len(belief)), solutions]
    return np.asarray(np.log((inside + 1e-12) / (1 + 1e-12 - inside)))


def odds_within(low: Array, high: Array, belief: Array, errors: Array) -> Array:
    """Log-odds that the true value is within bounds, given their solutions' expected `errors`, if any."""
    odds = np.empty(len(belief))
    _odds_within(low, high, belief, errors, odds)
    return odds


@row_kernel
def _tail_odds(z: float) -> float:
    """The odds of lying below z, for a heavy-tailed variable whose mean size is about 1."""
    root = abs(z) / 1.5 + math.sqrt(z * z / 2.25 + 1)
    odds = root * root * math.sqrt(root)
    return odds if z > 0 else 1 / odds


@row_kernel
def _odds_within(low: Array, high: Array, belief: Array, errors: Array, odds: Array) -> None:
    for row in range(len(odds)):
        below = _tail_odds(min(max((low[row] - belief[row, 0]) / belief[row, 1], -1e9), 1e9))
        above = _tail_odds(min(max((high[row] - belief[row, 0]) / belief[row, 1], -1e9), 1e9))
        inside = (above - below) / (1 + 2 * below + below * above) + 1e-12
        odds[row] = math.log(inside)
        if len(errors):
            # Among answers that are probably right, the expected error ranks better than the shape of the
            # belief. Only the shape knows that an answer just out of tolerance of a sure belief is wrong.
            room = min((high[row] - low[row]) / 2 / errors[row], 1e9)
            share = 1 / (1 + inside * inside)
            odds[row] = share * odds[row] + (1 - share) * math.log(room + 0.6 * room**3 + 1e-12)
