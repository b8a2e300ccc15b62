"""Measures of a score against errors. Each is None where it is undefined."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from casetwin_models.table import Array

RHO_FOLDS = 10
FEWEST_IN_FOLD = 5
Z = 1.96
"""Standard errors to each side of a 95% interval."""


class Estimate(NamedTuple):
    value: float
    interval: tuple[float, float]


def ranks(values: Array) -> Array:
    """From 1 up. Equal values share the mean of their ranks."""
    _, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(counts) - (counts - 1) / 2)[codes])


def spearman(first: Array, second: Array) -> float | None:
    x, y = (ranks(values) - (len(values) + 1) / 2 for values in (first, second))
    spread = np.sqrt((x @ x) * (y @ y))
    return float(x @ y / spread) if spread else None


def rho(scores: Array, errors: Array) -> float | None:
    """The COBB paper's quality: 1 if the score falls whenever the error grows."""
    return spearman(scores, -errors)


def mean_rho(rhos: list[float | None]) -> Estimate | None:
    """The mean over the folds in which rho is defined, with Student's 95% interval."""
    known = np.array([value for value in rhos if value is not None])
    if len(known) < 2:
        return None
    mean = float(known.mean())
    reach = float(stdtrit(len(known) - 1, 0.975) * known.std(ddof=1) / np.sqrt(len(known)))
    return Estimate(mean, (max(mean - reach, -1.0), min(mean + reach, 1.0)))


def folded_rho(scores: Array, errors: Array) -> Estimate | None:
    """Rho over ten random folds of answers that are held out already."""
    if len(scores) < RHO_FOLDS * FEWEST_IN_FOLD:
        return None
    folds = np.array_split(np.random.default_rng(0).permutation(len(scores)), RHO_FOLDS)
    return mean_rho([rho(scores[fold], errors[fold]) for fold in folds])


def rejection_score(scores: Array, errors: Array) -> float | None:
    """The area under mean error as answers are accepted, the best first: 0 is chance, 1 hindsight."""

    def area(order: Array) -> float:
        _, codes, counts = np.unique(-order, return_inverse=True, return_counts=True)
        # Answers that tie come in no order, so each stands for their mean.
        accepted = np.repeat(np.bincount(codes, errors) / counts, counts)
        return float((np.cumsum(accepted) / np.arange(1, len(errors) + 1)).mean())

    if not np.ptp(errors):
        return None
    return float((errors.mean() - area(scores)) / (errors.mean() - area(-errors)))


def auroc(scores: Array, right: Array) -> Estimate | None:
    """The chance that a right answer outscores a wrong one, with DeLong's 95% interval."""
    hits, misses = int(right.sum()), int((~right).sum())
    if min(hits, misses) < 2:
        return None
    overall = ranks(scores)
    above = (overall[right] - ranks(scores[right])) / misses
    below = (overall[~right] - ranks(scores[~right])) / hits
    value, reach = (
        float(above.mean()),
        Z * float(np.sqrt(above.var(ddof=1) / hits + below.var(ddof=1) / misses)),
    )
    return Estimate(value, (max(value - reach, 0.0), min(value + reach, 1.0)))


def equal_groups(confidence: Array, count: int = 10) -> list[Array]:
    """Positions, from the least confident up. Ties are shuffled, or a file's order would show as bias."""
    order = np.lexsort((np.random.default_rng(0).random(len(confidence)), confidence))
    return np.array_split(order, min(count, len(order)))


def calibration_error(confidence: Array, right: Array) -> tuple[float, float]:
    """The mean gap between confidence and share right in ten equal groups, and the gap that chance leaves."""
    gap = chance = 0.0
    for group in equal_groups(confidence):
        promised = confidence[group]
        gap += abs(promised.sum() - right[group].sum())
        chance += np.sqrt(2 / np.pi * (promised @ (1 - promised)))
    return float(gap / len(right)), float(chance / len(right))
