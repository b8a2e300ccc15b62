"""From scores to probabilities, and from held-out scores to conformal bounds."""

import math
from dataclasses import dataclass

import numpy as np

from casetwin_models.compiled import Stored, row_kernel
from casetwin_models.fitting import fit_odds
from casetwin_models.table import Array


@dataclass
class Calibration(Stored):
    """A smooth, strictly increasing map from log-odds to a probability that is never 0 or 1.

    weights : intercept, and slopes well below and well above `pivot`.
    lowest : the lowest log-odds that were seen. No evidence softens a fall below them.
    """

    pivot: float
    weights: Array
    margin: float
    lowest: float

    @classmethod
    def fit(cls, odds: Array, right: Array, trust: float = 1.0) -> "Calibration":
        """`trust` is the slope expected: 1 for log-odds that should be about right already."""
        count, pivot = len(right), float(np.median(odds))
        hits = right.sum()
        shares = np.where(right, (hits + 1) / (hits + 2), 1 / (count - hits + 2))  # Platt's targets
        centred, curve = odds - pivot, np.hypot(odds - pivot, 1)
        features = np.c_[np.ones(count), (centred - curve) / 2, (centred + curve) / 2]
        prior, firmness = np.array([trust * pivot, trust, trust]), np.array([0.3, 8, 8])
        weights = fit_odds(features, shares, prior, firmness, np.array([-np.inf, 0.02, 0.02]))
        return cls(pivot, weights, 0.5 / (count + 1), float(odds.min()))

    def __call__(self, odds: Array) -> Array:
        probabilities = np.empty(len(odds))
        _calibrate(odds, self.pivot, self.weights, self.margin, self.lowest, probabilities)
        return probabilities


@row_kernel
def _calibrate(
    odds: Array, pivot: float, weights: Array, margin: float, lowest: float, probabilities: Array
) -> None:
    for row in range(len(odds)):
        centred = odds[row] - pivot
        curve = math.sqrt(centred * centred + 1)
        bent = weights[0] + weights[1] * (centred - curve) / 2 + weights[2] * (centred + curve) / 2
        bent -= max(lowest - odds[row], 0.0) * max(1.5 - weights[1], 0.0)
        probabilities[row] = margin + (1 - 2 * margin) / (1 + math.exp(min(-bent, 500.0)))


def conformal_bound(scores: Array, level: float) -> float | None:
    """What a new score stays at or under with probability `level`; None if there are too few to say."""
    rank = math.ceil((len(scores) + 1) * level - 1e-9)
    return float(np.partition(scores, rank - 1)[rank - 1]) if rank <= len(scores) else None


def cases_for(level: float) -> int:
    """The fewest held-out cases from which `conformal_bound` reaches the level."""
    return math.ceil(level / (1 - level) - 1e-9)


@dataclass
class ScoreScale(Stored):
    """Puts a named method's score, whatever its range and shape, on the scale of log-odds by its rank."""

    scores: Array
    odds: Array

    @classmethod
    def fit(cls, scores: Array) -> "ScoreScale":
        knots = np.unique(np.quantile(scores, np.linspace(0, 1, 41)))
        ranked = np.sort(scores)
        ranks = (np.searchsorted(ranked, knots) + np.searchsorted(ranked, knots, side="right") + 1) / 2
        shares = 0.02 + 0.96 * ranks / (len(scores) + 1)
        return cls(knots, np.log(shares / (1 - shares)))

    def __call__(self, scores: Array) -> Array:
        return np.asarray(np.interp(scores, self.scores, self.odds))
