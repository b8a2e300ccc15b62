"""The four algorithms, each sized to its cases so that training time and the stored model stay bounded."""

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
        held = np.zeros(count, bool)
        held[np.random.default_rng(0).choice(count, min(count // 10, 20_000), replace=False)] = True
        if classes:  # scikit-learn's own split refuses a class with one case
            held[np.unique(target, return_index=True)[1]] = False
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
    count = len(rows)
    batch = int(np.clip(count / 16, min(count, 32), 512))
    epochs = int(np.clip(np.clip(count / 6, 400, 10_000) * batch / count, 4, 200))
    kind = neural_network.MLPClassifier if classes else neural_network.MLPRegressor
    estimator = kind(
        hidden_layer_sizes=(64, 32) if classes <= 10 else (128,),
        alpha=batch * (3 if classes else 10) / count,  # the same prior on the weights, however many cases
        batch_size=batch,
        learning_rate_init=0.006,
        max_iter=epochs,
        n_iter_no_change=epochs,
        random_state=0,
    )
    target = target if classes else target.astype(np.float32)
    estimator.fit(rows, target)
    # Some smaller steps settle the weights, which the large ones leave jittering.
    estimator.set_params(warm_start=True, learning_rate_init=0.0006, max_iter=epochs // 4).fit(rows, target)
    return estimator, graphs.network(estimator.coefs_, estimator.intercepts_, classify=classes > 0)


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
