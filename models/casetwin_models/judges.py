"""What the two judges, of numbers and of labels, have in common."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from casetwin_models.table import Array
from casetwin_models.tolerance import Tolerance


class Verdict(NamedTuple):
    """A judge's view of some answers, before calibration.

    odds : (rows,) log-odds that the answer is right.
    opinion : (rows,) the likeliest solution.
    belief : for numbers, (rows, 2) the true value's centre and scale; for classes, (rows, labels)
        probabilities.
    """

    odds: Array
    opinion: Array
    belief: Array


def cross_judge(judge: Callable[[Array, Array], Verdict], folds: Array) -> Verdict:
    """Each fold's verdict from `judge(train, test)`, which learns from the other folds only."""
    tests = [np.flatnonzero(folds == fold) for fold in np.unique(folds)]
    parts = [judge(np.flatnonzero(folds != folds[test[0]]), test) for test in tests]
    order = np.argsort(np.concatenate(tests))
    return Verdict(*(np.concatenate(column)[order] for column in zip(*parts, strict=True)))


def odds_of(solutions: Array, belief: Array, tolerance: Tolerance | None) -> Array:
    """Log-odds that each solution is right, under a verdict's belief."""
    if tolerance is None:
        inside = belief[np.arange(len(belief)), solutions]
        return np.asarray(np.log((inside + 1e-12) / (1 - inside + 1e-12)))
    edges = (np.array(tolerance.bounds(solutions)) - belief[:, 0]) / belief[:, 1]
    low, high = np.exp(2.5 * np.arcsinh(edges / 1.5))
    return np.asarray(np.log((high - low) / (1 + 2 * low + low * high) + 1e-12))
