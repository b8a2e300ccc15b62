"""The black boxes of the quality benchmark, and how other tools would judge their answers."""

import logging
import warnings
from typing import NamedTuple

import numpy as np
from crepes import ConformalRegressor
from crepes.extras import DifficultyEstimator
from lightgbm import LGBMClassifier, LGBMRegressor
from mapie.regression import ConformalizedQuantileRegressor
from scipy.spatial.distance import cdist
from sklearn import ensemble
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor, make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

LIGHTGBM = {"verbose": -1, "n_jobs": 1}
FOREST = {"min_samples_leaf": 2, "bootstrap": True, "random_state": 0}
BLACK_BOXES = {  # for numbers, and for classes
    "mlp": (
        TransformedTargetRegressor(
            MLPRegressor(hidden_layer_sizes=(64, 64), max_iter=120, random_state=0),
            transformer=StandardScaler(),
        ),
        MLPClassifier(hidden_layer_sizes=(64,), max_iter=120, random_state=0),
    ),
    "boosting": (
        ensemble.HistGradientBoostingRegressor(random_state=0),
        ensemble.HistGradientBoostingClassifier(max_iter=60, random_state=0),
    ),
}


class Given(NamedTuple):
    """What every contender gets. For classes, `held` and `answers` are probabilities."""

    x: np.ndarray
    y: np.ndarray
    held: np.ndarray  # the black box's out-of-fold answers to the cases
    queries: np.ndarray
    answers: np.ndarray


def encoder():
    return make_column_transformer(
        (
            make_pipeline(SimpleImputer(strategy="median"), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        (
            OneHotEncoder(max_categories=20, handle_unknown="ignore", sparse_output=False),
            make_column_selector(dtype_exclude="number"),
        ),
    )


def trust_in_numbers(x, y, held, queries, answers):
    """Each peer's score for the answers; higher is more trusted."""
    errors = abs(y - held)
    forest = ensemble.ExtraTreesRegressor(max_features=0.6, **FOREST).fit(x, y)
    opinions = np.column_stack([tree.predict(queries) for tree in forest])

    def quantile(share):
        return LGBMRegressor(objective="quantile", alpha=share, **LIGHTGBM).fit(x, y).predict(queries)

    difficulties = {"distance": {}, "spread": {"y": y}, "residuals": {"residuals": y - held}}
    risks = {
        f"crepes {name}": DifficultyEstimator().fit(x, **by).apply(queries)
        for name, by in difficulties.items()
    }
    risks["log-error line"] = LinearRegression().fit(x, np.log(errors + 1e-8)).predict(queries)  # as in MAPIE
    error_model = LGBMRegressor(**LIGHTGBM).fit(np.c_[x, held], errors)  # as in NannyML
    risks["error model"] = error_model.predict(np.c_[queries, answers])
    risks["quantile width"] = quantile(0.9) - quantile(0.1)
    risks["forest spread"] = opinions.std(axis=1)
    risks["second forest"] = abs(opinions - answers[:, None]).mean(axis=1)
    return {name: -risk for name, risk in risks.items()}


def trust_in_labels(x, y, held, queries, answers):
    chosen = answers.argmax(axis=1)
    answered, distances = np.eye(answers.shape[1], dtype=bool)[chosen], cdist(queries, x)
    to_same, to_other = (
        np.where(kind, distances, 1e9).min(axis=1) for kind in (y == chosen[:, None], y != chosen[:, None])
    )
    forest = ensemble.ExtraTreesClassifier(max_features=0.4, **FOREST).fit(x, y)
    error_model = LGBMClassifier(**LIGHTGBM).fit(np.c_[x, held], held.argmax(axis=1) != y)
    return {
        "own probability": answers[answered],
        "own margin": answers[answered] - np.where(answered, 0, answers).max(axis=1),
        "trust score": (to_other + 0.01) / (to_same + 0.01),
        "error model": error_model.predict_proba(np.c_[queries, answers])[:, 0],
        "second forest": (answers + forest.predict_proba(queries))[answered],
    }


def intervals(x, y, held, queries, answers):
    """90% intervals, fitted on three quarters of the cases and conformalised on the rest."""
    proper, spare = np.split(np.arange(len(y)), [len(y) * 3 // 4])
    residuals = y - held
    difficulty = DifficultyEstimator().fit(x[proper], residuals=residuals[proper])
    crepes = ConformalRegressor().fit(residuals[spare], sigmas=difficulty.apply(x[spare]))
    mapie = ConformalizedQuantileRegressor(
        LGBMRegressor(objective="quantile", alpha=0.5, **LIGHTGBM), confidence_level=0.9
    )
    mapie.fit(x[proper], y[proper]).conformalize(x[spare], y[spare])
    return [
        crepes.predict_int(answers, sigmas=difficulty.apply(queries), confidence=0.9),
        mapie.predict_interval(queries)[1][..., 0],
    ]


def rivals(learned, y, asked, black_box, classes):
    """The black box's answers, then the peers' scores and intervals."""
    logging.disable(logging.INFO)
    warnings.simplefilter("ignore")  # the networks are stopped early on purpose
    coder, model = encoder(), clone(BLACK_BOXES[black_box][classes])
    x, queries = coder.fit_transform(learned), coder.transform(asked)
    method = "predict_proba" if classes else "predict"
    held = cross_val_predict(model, x, y, cv=KFold(4, shuffle=True, random_state=2), method=method)
    given = Given(x, y, held, queries, getattr(model.fit(x, y), method)(queries))
    if classes:
        return given.held, given.answers, trust_in_labels(*given), []
    return given.held, given.answers, trust_in_numbers(*given), intervals(*given)
