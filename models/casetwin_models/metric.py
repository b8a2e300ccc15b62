"""Learning which features make cases similar."""

import math

import numpy as np

from casetwin_models.cases import Cases, Unsuitable
from casetwin_models.encoding import Encoder
from casetwin_models.table import Array
from casetwin_models.validation import sample

_MOST_AXES = 64


def learn_metric(cases: Cases, given: dict[str, float]) -> tuple[Encoder, dict[str, float]]:
    """An encoder that weighs axes by relevance, and each feature's weight.

    Learned weights average 1, and a weight that the user has `given` replaces one on that scale.
    """
    names = [feature.name for feature in cases.table.features]
    _check(given, names)
    encoder = Encoder.fit(cases)
    some = cases.take(sample(np.arange(len(cases)), 6_000))
    points = encoder.encode(some.table).points
    weights = np.sqrt(_relevance(points, some))

    variances = points.var(axis=0, dtype=float)
    by_feature = np.sqrt(np.bincount(encoder.owners, weights**2 * variances, len(names)))
    unit = by_feature.mean() or 1.0
    weights, by_feature = weights / unit, by_feature / unit
    named = np.isin(encoder.owners, [names.index(name) for name in given])
    for name, weight in given.items():
        weights[encoder.owners == names.index(name)] = by_feature[names.index(name)] = weight
    learned = np.flatnonzero(~named)
    weights[learned[np.argsort(-weights[learned], kind="stable")[_MOST_AXES:]]] = 0
    by_feature[~np.isin(np.arange(len(names)), encoder.owners[weights > 0])] = 0
    # Whatever the number of features, two random cases are then about 1.4 apart.
    weights /= np.sqrt(weights**2 @ variances) or 1.0
    return encoder.weighted(weights), dict(zip(names, by_feature.tolist(), strict=True))


def _check(given: dict[str, float], names: list[str]) -> None:
    for name, weight in given.items():
        if name not in names:
            raise Unsuitable(f"A weight is given for '{name}', which is not a feature. Correct or remove it.")
        if not 0 <= weight < math.inf:
            raise Unsuitable(f"The weight of '{name}' is {weight}. Give a finite number, 0 or more.")
    if len(given) == len(names) and not any(given.values()):
        raise Unsuitable("Every feature has weight 0, so no case is nearer than another. Raise one.")


def _relevance(points: Array, cases: Cases) -> Array:
    from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

    forest = ExtraTreesRegressor if cases.labels is None else ExtraTreesClassifier
    model = forest(24, min_samples_leaf=5, max_features=0.5, random_state=0)
    solutions = cases.solutions
    if cases.labels is None:
        solutions = (solutions - solutions.mean()) / (solutions.std() or 1.0)
    return np.asarray(model.fit(points, solutions).feature_importances_ + 1e-3 / points.shape[1])
