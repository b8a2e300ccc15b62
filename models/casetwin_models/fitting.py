"""Small models whose weights start at a prior and leave it only as far as the evidence allows.

`firmness` is the prior's precision: about how many cases it is worth.
"""

from collections.abc import Callable

import numpy as np

from casetwin_models.table import Array


def sigmoid(values: Array) -> Array:
    return np.asarray(1 / (1 + np.exp(-np.maximum(values, -500))))


def _descend(
    loss: Callable[[Array], tuple[float, Array]], features: Array, prior: Array,
    firmness: Array | float, least: Array | float = -np.inf,
) -> Array:  # fmt: skip
    """The weights that minimise `loss(features @ weights)`, which also gives its slope in each score."""
    from scipy.optimize import Bounds, minimize

    scale = np.sqrt((features**2).sum(axis=0) / 10 + firmness)

    def objective(scaled: Array) -> tuple[float, Array]:
        weights = scaled / scale
        value, slopes = loss(features @ weights)
        pull = firmness * (weights - prior)
        return value + pull @ (weights - prior) / 2, (slopes @ features + pull) / scale

    bounds = Bounds(least * scale, np.inf)
    best = minimize(
        objective, prior * scale, jac=True, method="L-BFGS-B", bounds=bounds, options={"ftol": 1e-7}
    )
    return np.asarray(best.x / scale)


def _with_intercept(
    loss: Callable[[Array], tuple[float, Array]], features: Array, prior: Array, start: float, firmness: float
) -> Array:
    """As `_descend`, with a free intercept as the last weight."""
    centre = features.mean(axis=0)
    centred = np.c_[features - centre, np.ones(len(features))]
    weights = _descend(loss, centred, np.r_[prior, start], np.r_[np.full(len(prior), firmness), 0.1])
    weights[-1] -= centre @ weights[:-1]
    return weights


def fit_choice(features: Array, chosen: Array, prior: Array, firmness: float, least: Array) -> Array:
    """Weights under which a softmax over (rows, options, features) best predicts the `chosen` options."""

    def loss(flat: Array) -> tuple[float, Array]:
        scores = flat.reshape(chosen.T.shape)
        scores = scores - scores.max(axis=0)
        odds = np.exp(scores)
        totals = odds.sum(axis=0)
        return np.log(totals).sum() - (scores * chosen.T).sum(), (odds / totals - chosen.T).ravel()

    centred = (features - features.mean(axis=1, keepdims=True)).transpose(1, 0, 2)
    return _descend(loss, centred.reshape(-1, len(prior)), prior, firmness, least)


def fit_odds(
    features: Array, shares: Array, prior: Array, firmness: Array | float, least: Array | float = -np.inf
) -> Array:
    """Logistic regression."""

    def loss(odds: Array) -> tuple[float, Array]:
        return np.logaddexp(0, odds).sum() - odds @ shares, sigmoid(odds) - shares

    return _descend(loss, features, prior, firmness, least)


def fit_size(features: Array, sizes: Array, prior: Array, firmness: float) -> Array:
    """Weights, then an intercept, for the logarithm of the mean size. A rare huge size counts less."""
    logs, cap = np.log(sizes + 1e-4), np.log(5)

    def loss(scores: Array) -> tuple[float, Array]:
        ratios = np.exp(np.minimum(logs - scores, cap))
        return (scores + ratios + 5 * np.maximum(logs - scores - cap, 0)).sum(), 1 - ratios

    return _with_intercept(loss, features, prior, float(np.log(sizes.mean() + 1e-4)), firmness)


def fit_quantile(features: Array, values: Array, share: float, firmness: float) -> Array:
    """Weights, then an intercept, for the logarithm of an upper quantile of values of about size 1."""

    def loss(scores: Array) -> tuple[float, Array]:
        bounds = np.exp(np.minimum(scores, 20))
        beyond = 5 * (values - bounds)  # a pinball loss with its corner rounded
        value = (5 * (1 - share) * bounds + np.logaddexp(0, beyond)).sum()
        return value, 5 * (1 - share - sigmoid(beyond)) * bounds

    return _with_intercept(loss, features, np.zeros(features.shape[1]), 0.8, firmness)


def fit_blend(opinions: Array, truths: Array, prior: Array, firmness: float) -> Array:
    """Weights, none negative, whose blend of the opinions has about the least absolute error."""
    from scipy.optimize import nnls

    weights, ridge = prior, np.sqrt(firmness) * np.eye(len(prior))
    for _ in range(4):
        misses = abs(truths - opinions @ weights)
        usual = misses.mean() + 1e-6
        say = 1 / np.sqrt(np.maximum(misses, usual / 2) * usual)
        weights = nnls(np.r_[opinions * say[:, None], ridge], np.r_[truths * say, ridge @ prior])[0]
    return weights
