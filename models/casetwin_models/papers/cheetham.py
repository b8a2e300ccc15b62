"""Cheetham's confidence: indicators, the choice among them, and fuzzy preference functions."""

from dataclasses import dataclass

import numpy as np

from casetwin_models.compiled import Stored
from casetwin_models.memory import Queries
from casetwin_models.papers.solutions import GOOD_ERROR, SolutionSpace, similarity
from casetwin_models.table import Array

INDICATORS = ("best_similarity", "total_similarity", "agreeing_cases", "agreeing_share", "mean_similarity")
_ERRORS, _CONFIDENCES = np.array([0, GOOD_ERROR, 0.1, 1]), np.array([1, 0.75, 0.5, 0])


def term(confidence: float) -> str:
    return "good" if confidence > 0.75 else "questionable" if confidence >= 0.5 else "poor"


def indicators(queries: Queries, opinions: Array, space: SolutionSpace, k: int) -> Array:
    """(rows, 5) the `INDICATORS`, over those of the k nearest cases that have the reasoner's solution."""
    cases, distances = queries.retrieve(k)
    retrieved = cases >= 0
    agreeing = retrieved & space.solves(opinions[:, None], queries.memory.solutions[cases])
    alike = similarity(distances) * agreeing
    count, total = agreeing.sum(axis=1), alike.sum(axis=1)
    share, mean = count / np.maximum(retrieved.sum(axis=1), 1), total / np.maximum(count, 1)
    return np.column_stack([alike.max(axis=1), total, count, share, mean])


def select_indicators(values: Array, solved: Array) -> list[int]:
    """The columns highest in an entropy tree that predicts `solved`; all, if the tree makes no split."""
    from sklearn.tree import DecisionTreeClassifier

    model = DecisionTreeClassifier(criterion="entropy", max_depth=2, min_samples_leaf=5, random_state=0)
    tree = model.fit(values, solved).tree_
    splits = np.flatnonzero(tree.feature >= 0)
    highest = splits[np.argsort(-tree.n_node_samples[splits], kind="stable")]
    return list(dict.fromkeys(tree.feature[highest].tolist())) or list(range(values.shape[1]))


def error_curve(values: Array, errors: Array) -> Array:
    """(2, knots) the cubic fit of error, at the values' ends and at its extrema and inflection point."""
    distinct = np.unique(values)
    low, high = distinct[0], distinct[-1]
    if high - low < 1e-9:
        return np.array([[low], [errors.mean()]])
    # `full` because values that crowd into fewer than four spots are no cause for a warning.
    cubic = np.polynomial.Polynomial.fit(values, errors, min(3, len(distinct) - 1), full=True)[0]
    turns = np.concatenate([cubic.deriv(order).roots() for order in (1, 2)])
    inside = turns.real[(turns.imag == 0) & (low < turns.real) & (turns.real < high)]
    knots = np.unique(np.r_[low, inside, high])
    return np.array([knots, cubic(knots)])


@dataclass
class Preferences(Stored):
    """A fuzzy preference function for each of some indicators: from its value to error, and on to confidence.

    curves : for each of the `columns`, the knots of its `error_curve` and the errors there.
    """

    columns: list[int]
    curves: list[list[list[float]]]

    @classmethod
    def fit(cls, values: Array, errors: Array, columns: list[int]) -> "Preferences":
        return cls(columns, [error_curve(values[:, column], errors).tolist() for column in columns])

    def __call__(self, values: Array) -> Array:
        """(rows,) the mean of the functions."""
        errors = [
            np.interp(values[:, column], knots, heights)
            for column, (knots, heights) in zip(self.columns, self.curves, strict=True)
        ]
        return np.asarray(np.interp(errors, _ERRORS, _CONFIDENCES).sum(axis=0) / len(errors))
