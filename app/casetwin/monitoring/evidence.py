"""Whether answers have begun to err more than was promised: a test that may be repeated without end.

It is Page's CUSUM. For each moment at which the errors may have begun, it takes the likelihood ratio of
higher odds of an error against the promised ones. While the promise holds that ratio is a supermartingale,
so however often it is looked at, a false alarm takes on average at least `ALARM` answers.
"""

import math

import numpy as np

from casetwin_models.table import Array

ODDS = np.array([1.5, 3, 10])
"""By how much the odds of an error may have risen."""
ALARM = 1e6
CALM = 100
SLACK_SHARE, SLACK = 0.25, 0.02
"""Confidence is learned from few cases and never exact. Errors may pass it by this share, and this much."""


def allowed(confidence: Array) -> Array:
    """The chance of an error that is still about what the confidence says."""
    return np.asarray((1 - confidence) * (1 + SLACK_SHARE) + SLACK).clip(max=1)


def weigh(wrong: Array, promised: Array) -> tuple[float, int]:
    """The evidence against the promise after the last answer, and the answer at which the errors began."""
    if not len(wrong):
        return 0, 0
    steps = np.outer(np.log(ODDS), wrong) - np.log1p(np.outer(ODDS - 1, promised))
    to_the_end = steps[:, ::-1].cumsum(axis=1)[:, ::-1]
    odds, began = np.unravel_index(to_the_end.argmax(), to_the_end.shape)
    return math.exp(min(to_the_end[odds, began], 100)) / len(ODDS), int(began)
