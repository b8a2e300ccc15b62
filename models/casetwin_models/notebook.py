"""An estimator and its twin, in scikit-learn's manner."""

import copy
from typing import Any, Self

import numpy as np
import polars as pl
from joblib import Parallel, delayed
from sklearn.base import BaseEstimator, clone, is_classifier

from casetwin_models.cases import Answers, Cases, Unsuitable
from casetwin_models.explain import summaries
from casetwin_models.frames import to_table
from casetwin_models.policy import Policy, reason_names, route
from casetwin_models.table import Array
from casetwin_models.twin import Twin
from casetwin_models.validation import choose_validation, gather


class Twinned(BaseEstimator):  # type: ignore[misc]
    """Trains an estimator as the black box, with a twin that says how far to trust each answer.

    estimator : a regressor or classifier, which gets the frames as they are. It is cloned and cross-fitted.
    twin : an unfitted `Twin`, for settings other than the defaults.
    policy : which answers to accept. It can be changed after fitting.
    """

    def __init__(self, estimator: Any, twin: Twin | None = None, policy: Policy | None = None) -> None:
        self.estimator = estimator
        self.twin = twin
        self.policy = policy

    def fit(self, X: Any, y: Any, *, times: Any = None, groups: Any = None, confidence: Any = None) -> Self:
        """`X` is a pandas or polars frame. The other arguments have one value a row, as in `Cases`."""
        table, y = to_table(X), np.asarray(y)
        for name, values in {"y": y, "times": times, "groups": groups, "confidence": confidence}.items():
            if values is not None and np.shape(values) != (len(table),):
                raise Unsuitable(
                    f"{name} has shape {np.shape(values)}. Give one value for each of {len(table)} rows."
                )
        if any(value is None or value != value for value in y.tolist()):
            raise Unsuitable("y has a missing value. Leave out the rows that have no solution.")
        if confidence is not None:
            confidence = np.asarray(confidence, float)
            if ((confidence < 0) | (confidence > 1)).any():
                raise Unsuitable("A case's confidence is outside 0 to 1. Rescale it.")
        classes, solutions = (
            np.unique(y, return_inverse=True) if is_classifier(self.estimator) else (None, y.astype(float))
        )
        labels = None if classes is None else tuple(classes.tolist())
        cases = Cases(table, solutions, labels, confidence, _seconds(times), _codes(groups))
        twin = copy.copy(self.twin or Twin())
        twin.check(labels, [feature.name for feature in table.features])

        validation = choose_validation(cases)
        splits = validation.splits()
        parts = Parallel()(
            delayed(_fit_and_answer)(self.estimator, X, y, classes, *split) for split in splits
        )
        twin.fit(cases, gather(splits, parts), validation)
        self.estimator_ = clone(self.estimator).fit(X, y)
        self.twin_, self.validation_, self._classes, self._columns = (
            twin,
            validation,
            classes,
            list(X.columns),
        )
        return self

    def predict(self, X: Any) -> Any:
        return self.estimator_.predict(X[self._columns])

    def assess(self, X: Any, cases: int = 3) -> Any:
        """A frame of the same kind as `X`, with each row's answer, confidence, decision and explanation.

        Cases are named by their positions in the frame that was fitted.
        """
        twin, classes = self.twin_, self._classes
        table = to_table(X, twin.features)
        answers = _answer(self.estimator_, X[self._columns], classes)
        assessment = twin.assess(table, answers, cases)
        _, reasons = route(self.policy or Policy(), twin.held_out_, twin.labels).decide(assessment, answers)

        def spelt(solutions: Array) -> Any:
            return solutions if classes is None else classes[solutions].tolist()

        columns = {
            "solution": spelt(answers.solutions),
            "confidence": assessment.confidence,
            "decision": np.where(reasons, "review", "accept"),
            "reasons": pl.Series([reason_names(mask) for mask in reasons.tolist()], dtype=pl.List(pl.String)),
            "second_opinion": spelt(assessment.second_opinion),
            "second_confidence": assessment.second_confidence,
        }
        if assessment.score is not None:
            columns["score"] = assessment.score
        if assessment.interval is not None:
            columns["low"], columns["high"] = assessment.interval.T
        if assessment.plausible is not None:
            columns["plausible"] = [spelt(row) for row in assessment.plausible]
        if explanation := assessment.explanation:
            columns["summary"] = summaries(twin, table, answers, assessment)
            columns["cases"] = [
                [case for case in row if case >= 0] for row in explanation.cases[:, :cases].tolist()
            ]
            for slot, found in zip(explanation.slots, explanation.cases[:, cases:].T, strict=True):
                columns[slot] = pl.Series(found).replace(-1, None)
        frame = pl.DataFrame(columns)
        return frame if isinstance(X, pl.DataFrame) else frame.to_pandas().set_index(X.index)


def _seconds(times: Any) -> Array | None:
    if times is None:
        return None
    frame = pl.DataFrame({"times": pl.Series(times.to_list() if hasattr(times, "to_list") else times)})
    table = to_table(frame)
    if table.categories.size:
        raise Unsuitable("times holds text. Give dates or numbers.")
    return table.numbers[:, 0]


def _codes(groups: Any) -> Array | None:
    return None if groups is None else np.unique(np.asarray(groups, str), return_inverse=True)[1]


def _fit_and_answer(
    estimator: Any, X: Any, y: Array, classes: Array | None, train: Array, test: Array
) -> Answers:
    rows = X if isinstance(X, pl.DataFrame) else X.iloc
    return _answer(clone(estimator).fit(rows[train], y[train]), rows[test], classes)


def _answer(estimator: Any, X: Any, classes: Array | None) -> Answers:
    solutions = np.ravel(estimator.predict(X))
    if classes is None:
        return Answers(solutions.astype(float))
    probabilities = None
    if hasattr(estimator, "predict_proba"):  # a fold may lack a class, so columns are matched by label
        probabilities = np.zeros((len(solutions), len(classes)))
        probabilities[:, np.searchsorted(classes, estimator.classes_)] = estimator.predict_proba(X)
    return Answers(np.searchsorted(classes, solutions), probabilities)
