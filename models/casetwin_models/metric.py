"""Learning which features make cases similar."""

from typing import NamedTuple

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, ExtraTreesRegressor

from casetwin_models.cases import Cases
from casetwin_models.encoding import Encoder
from casetwin_models.likelihood import likeliest
from casetwin_models.process import Similarity, Targets
from casetwin_models.table import Array
from casetwin_models.validation import sample

_MOST_AXES = 64


class Metric(NamedTuple):
    """An encoder with weighted axes, each feature's weight, and the process's similarity on those axes."""

    encoder: Encoder
    weights: dict[str, float]
    similarity: Similarity


def learn_metric(cases: Cases, given: dict[str, float], units: Array | None = None) -> Metric:
    """Weigh axes by a forest's importances, then refine them by a Gaussian process's likelihood.

    Learned weights average 1, and a weight that the user has `given` replaces one on that scale.
    `units` are those of the validation.
    """
    names = [feature.name for feature in cases.table.features]
    encoder = Encoder.fit(cases, units)
    some = cases.take(sample(np.arange(len(cases)), 4_000))
    points = encoder.encode(some.table).points
    variances = points.var(axis=0, dtype=float)
    fixed = np.array([given.get(names[owner], np.nan) for owner in encoder.owners])
    free = np.isnan(fixed)

    def by_feature(weights: Array) -> Array:
        return np.sqrt(np.bincount(encoder.owners, weights**2 * variances, len(names)))

    def settled(learned: Array) -> Array:
        unit = by_feature(learned * free).sum() / max(len(names) - len(given), 1)
        return np.where(free, learned / (unit or 1.0), fixed)

    def spanning(weights: Array) -> Array:
        """Scaled so that two random cases are about 1.4 apart, whatever the number of features."""
        return np.asarray(weights / (np.sqrt(weights**2 @ variances) or 1.0))

    relevance = np.sqrt(_relevance(points, some)) * free
    relevance[np.argsort(-relevance, kind="stable")[_MOST_AXES:]] = 0
    first = spanning(settled(relevance))
    kept = np.flatnonzero(first) if first.any() else np.zeros(1, int)
    outputs = Targets.fit(some.solutions, None if cases.labels is None else len(cases.labels)).of(
        some.solutions
    )
    trust = np.ones(len(some)) if some.confidence is None else np.nan_to_num(some.confidence, nan=1.0)
    similarity = likeliest((points * first.astype(np.float32))[:, kept], outputs, trust, free[kept])

    scales = np.zeros((2, len(first)))
    scales[:, kept] = similarity.scales * first[kept]
    weights = settled(np.hypot(*map(spanning, scales)))
    shown = dict(zip(names, by_feature(weights).tolist(), strict=True)) | given
    kept = kept[np.argsort(-weights[kept], kind="stable")]
    weights = spanning(weights)[kept]
    similarity.scales = np.ascontiguousarray(scales[:, kept] / np.maximum(weights, 1e-30), np.float32)
    return Metric(encoder.weighted(kept, weights), shown, similarity)


def _relevance(points: Array, cases: Cases) -> Array:
    forest = ExtraTreesRegressor if cases.labels is None else ExtraTreesClassifier
    model = forest(16, min_samples_leaf=5, max_features=min(0.5, 100 / points.shape[1]), random_state=0)
    solutions = cases.solutions
    if cases.labels is None:
        solutions = (solutions - solutions.mean()) / (solutions.std() or 1.0)
    return np.asarray(model.fit(points, solutions).feature_importances_ + 1e-3 / points.shape[1])
