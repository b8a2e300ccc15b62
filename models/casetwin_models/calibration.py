"""From scores to probabilities, and from held-out scores to conformal bounds."""

import math
from dataclasses import dataclass

import numpy as np

from casetwin_models.compiled import Stored
from casetwin_models.table import Array


def sigmoid(values: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-np.maximum(values, -500))))


def fit_choice(
    features: Array, chosen: Array, prior: Array, firmness: Array | float, least: Array | float = -np.inf
) -> Array:
    """Weights under which a softmax over (rows, options, features) best predicts the (rows, options) shares.

    They start at `prior`, are held there with `firmness`, and stay at or above `least`.
    """
    from scipy.optimize import Bounds, minimize

    flat = features.reshape(-1, len(prior))
    scale = np.sqrt(((features - features.mean(axis=1, keepdims=True)) ** 2).sum(axis=(0, 1)) / 10 + firmness)

    def loss(scaled: Array) -> tuple[float, Array]:
        weights = scaled / scale
        scores = (flat @ weights).reshape(chosen.shape)
        scores -= scores.max(axis=1, keepdims=True)
        odds = np.exp(scores)
        totals = odds.sum(axis=1, keepdims=True)
        pull = firmness * (weights - prior)
        value = np.log(totals).sum() - (scores * chosen).sum() + pull @ (weights - prior) / 2
        return value, ((odds / totals - chosen).ravel() @ flat + pull) / scale

    bounds = Bounds(least * scale, np.inf)
    best = minimize(loss, prior * scale, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7})
    return np.asarray(best.x / scale)


@dataclass
class Calibration(Stored):
    """A smooth, strictly increasing map from log-odds to a probability that is never 0 or 1.

    weights : intercept, and slopes well below and well above `pivot`.
    """

    pivot: float
    weights: Array
    margin: float

    @classmethod
    def fit(cls, odds: Array, right: Array, trust: float = 1.0) -> "Calibration":
        """`trust` is the slope expected: 1 for log-odds that should be about right already."""
        count, pivot = len(right), float(np.median(odds))
        hits = right.sum()
        shares = np.where(right, (hits + 1) / (hits + 2), 1 / (count - hits + 2))  # Platt's targets
        features = np.stack([_bends(odds - pivot), np.zeros((count, 3))], axis=1)
        prior, firmness = np.array([trust * pivot, trust, trust]), np.array([0.3, 8, 8])
        weights = fit_choice(
            features, np.c_[shares, 1 - shares], prior, firmness, np.array([-np.inf, 0.02, 0.02])
        )
        return cls(pivot, weights, 0.5 / (count + 1))

    def __call__(self, odds: Array) -> Array:
        centred = odds - self.pivot
        intercept, below, above = self.weights.tolist()
        bent = intercept + (above + below) / 2 * centred + (above - below) / 2 * np.hypot(centred, 1)
        return np.asarray(self.margin + (1 - 2 * self.margin) * sigmoid(bent))


def _bends(centred: Array) -> Array:
    curve = np.hypot(centred, 1)
    return np.column_stack([np.ones(len(centred)), (centred - curve) / 2, (centred + curve) / 2])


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
