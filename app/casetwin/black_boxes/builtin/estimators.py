"""The four algorithms, each sized to its cases so that training time and the stored model stay bounded."""

import copy
import warnings
from typing import Any

import numpy as np
from sklearn import ensemble, linear_model, neural_network
from sklearn.exceptions import ConvergenceWarning

from casetwin.black_boxes.builtin import graphs
from casetwin_models.table import Array


def ignore_budget_warnings() -> None:
    """Stopping at the budget is intended, and the held-out errors show what it costs."""
    warnings.filterwarnings("ignore", category=ConvergenceWarning)
    warnings.filterwarnings("ignore", "The number of unique classes")


def gradient_boosting(rows: Array, target: Array, classes: int) -> tuple[Any, bytes]:
    count, width = rows.shape
    each = classes if classes > 2 else 1  # trees in a round
    rounds = int(max(np.clip(count / 60, 100, 300) / each**0.5, 15))
    kind = ensemble.HistGradientBoostingClassifier if classes else ensemble.HistGradientBoostingRegressor
    estimator = kind(
        max_iter=rounds,
        learning_rate=float(np.clip(9 / rounds, 0.09, 0.25)),
        max_leaf_nodes=int(np.clip(count / 100 / each**0.5, 8, 31 if count < 50_000 else 63)),
        min_samples_leaf=int(np.clip(count / 20 / each, 2, 20)),
        l2_regularization=1.0,
        max_features=0.5 if width > 12 else 1.0,
        max_bins=255 if width * each < 1000 else 31,
        early_stopping=rounds > 100,
        n_iter_no_change=20,
        random_state=0,
    )
    if estimator.early_stopping:
        held = _held_back(target, classes)
        estimator.fit(rows[~held], target[~held], X_val=rows[held], y_val=target[held])
    else:
        estimator.fit(rows, target)
    return estimator, graphs.boosted(estimator, classify=classes > 0)


def random_forest(rows: Array, target: Array, classes: int) -> tuple[Any, bytes]:
    count, width = rows.shape
    kind = ensemble.RandomForestClassifier if classes else ensemble.RandomForestRegressor
    estimator = kind(
        n_estimators=100 if count < 5000 else 60,
        max_leaf_nodes=2048 if classes <= 100 else 1024,
        max_samples=min(count, 100_000),
        max_features="sqrt" if classes else min(max(2, width // 2), 40, width),
        random_state=0,
    )
    return estimator.fit(rows, target), graphs.forest(estimator)


def mlp(rows: Array, target: Array, classes: int) -> tuple[Any, bytes]:
    """Trained in rounds. Kept is the running average of the weights that did best on held-back rows."""
    held = _held_back(target, classes)
    learned, watched, truth = np.flatnonzero(~held), rows[held][:2000], target[held][:2000]
    batch = int(np.clip(len(learned) / 12, min(len(learned), 16), 256))
    kind = neural_network.MLPClassifier if classes else neural_network.MLPRegressor
    estimator = kind(
        hidden_layer_sizes=(64, 32) if classes <= 10 else (128,),
        alpha=batch / len(learned),  # the same prior on the weights, however many cases
        batch_size=batch,
        learning_rate_init=0.008,
        shuffle=False,
        random_state=0,
    )
    random, known = np.random.default_rng(0), {"classes": np.arange(classes)} if classes else {}
    best, least, waited = estimator, np.inf, 0
    for number in range(int(np.clip(len(rows) / 100, 60, 500))):
        some = random.choice(learned, min(24, len(learned) // batch) * batch, replace=False)
        averaged = copy.copy(estimator.partial_fit(rows[some], target[some], **known))
        if not number:
            weights, biases = estimator.coefs_, estimator.intercepts_
        share = max(0.1, 4 / (number + 4))
        averaged.coefs_ = weights = _blend(weights, estimator.coefs_, share)
        averaged.intercepts_ = biases = _blend(biases, estimator.intercepts_, share)
        loss, waited = _loss(averaged, watched, truth, classes), waited + 1
        if loss <= least:
            best, least, waited = averaged, loss, 0
        if waited > 20:
            break
    return best, graphs.network(best.coefs_, best.intercepts_, classify=classes > 0)


def _blend(old: list[Array], new: list[Array], share: float) -> list[Array]:
    return [before + share * (after - before) for before, after in zip(old, new, strict=True)]


def _loss(estimator: Any, rows: Array, target: Array, classes: int) -> float:
    if not len(rows):
        return 0.0
    if classes:
        return float(-np.log(estimator.predict_proba(rows)[np.arange(len(rows)), target] + 1e-3).mean())
    return float(np.abs(estimator.predict(rows) - target).mean())


def _held_back(target: Array, classes: int) -> Array:
    """Rows that tell when to stop. scikit-learn's own split would refuse a class with one case."""
    held = np.zeros(len(target), bool)
    held[np.random.default_rng(0).choice(len(target), min(len(target) // 10, 20_000), replace=False)] = True
    if classes:
        held[np.unique(target, return_index=True)[1]] = False
    return held


def linear(rows: Array, target: Array, classes: int) -> tuple[Any, bytes]:
    if classes:
        estimator = linear_model.LogisticRegression(max_iter=200)
    elif len(rows) < 20 * rows.shape[1]:
        estimator = linear_model.RidgeCV(np.logspace(-3, 4, 15))
    else:
        estimator = linear_model.Ridge(0.1)
    estimator.fit(rows, target)
    weights, bias = np.atleast_2d(estimator.coef_).T, np.atleast_1d(estimator.intercept_)
    return estimator, graphs.network([weights], [bias], classify=classes > 0)


ALGORITHMS = {train.__name__: train for train in (gradient_boosting, random_forest, mlp, linear)}
"""Each takes rows, a standardised target or classes from 0, and the count of classes (0 for regression)."""
