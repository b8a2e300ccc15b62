"""What a twin gives back. Solutions are values, or positions in the twin's labels."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar

import numpy as np

from casetwin_models.cases import State
from casetwin_models.table import Array

MAX_CASES = 20
"""The most similar cases that an explanation can show: those that the confidence uses."""


@dataclass(slots=True)
class Explanation:
    """The cases behind each assessment.

    cases : (rows, similar + slots) positions of cases, -1 for none: the most similar first, then
        one bracketing case for each name in `slots`.
    similarity, agrees : shaped as `cases`. From 0 to 1; whether the case bears the answer out.
    differences : (rows, similar + slots, 3) positions of the features in which the case differs
        most from the query, padded with -1.
    indicators : (rows, indicators) finite figures, named by `indicator_names`.
    extras : for each row, JSON from a named reasoner or method.
    """

    cases: Array
    slots: tuple[str, ...]
    similarity: Array
    agrees: Array
    differences: Array
    indicator_names: tuple[str, ...]
    indicators: Array
    extras: list[dict[str, Any]] | None = None


@dataclass(slots=True)
class Assessment:
    """How far to trust each of a black box's answers.

    confidence : (rows,) the probability that the answer is right, never 0 or 1.
    score : (rows,) a named method's own score; None under `calibrated`.
    unfamiliar : (rows,) whether the query is unlike the cases.
    interval : (rows, 2) for regression, unless there are too few cases for the level.
    plausible, probabilities : (rows, labels) for classification.
    second_opinion, second_confidence : (rows,) the twin's own solution, and the probability that it is right.
    doubts : (rows,) why a query is unfamiliar, as a `ranges.Doubt`; 0 if it is not.
    doubted : (rows,) the position of the feature that the doubt concerns, or -1.
    """

    confidence: Array
    score: Array | None
    unfamiliar: Array
    interval: Array | None
    plausible: Array | None
    probabilities: Array | None
    second_opinion: Array
    second_confidence: Array
    explanation: Explanation | None
    doubts: Array | None = None
    doubted: Array | None = None

    def __len__(self) -> int:
        return len(self.confidence)

    @staticmethod
    def join(parts: Sequence["Assessment"]) -> "Assessment":
        return _join(parts)


Result = TypeVar("Result", Assessment, Explanation)


def _join(parts: Sequence[Result]) -> Result:
    joined: dict[str, Any] = {}
    for field in fields(parts[0]):
        values = [getattr(part, field.name) for part in parts]
        match values[0]:
            case np.ndarray():
                joined[field.name] = np.concatenate(values)
            case list():
                joined[field.name] = [row for value in values for row in value]
            case Explanation():
                joined[field.name] = _join(values)
            case same:
                joined[field.name] = same
    return type(parts[0])(**joined)


@dataclass(frozen=True, slots=True)
class HeldOut:
    """How black box and twin did on cases that neither had learned. Each array has one entry a case.

    rows : positions of those cases: the evidence, or a sample of it when it is large.
    confidence : cross-fitted probability that the black box is right.
    score : a named method's score, else the confidence.
    error : the black box's absolute error, or 0/1.
    random : False for a case that came through review, and so cannot support a certificate.
    useless : under the default tolerance, the black box is no better than the median.
    """

    rows: Array
    confidence: Array
    score: Array
    right: Array
    error: Array
    solutions: Array
    truths: Array
    second_opinions: Array
    unfamiliar: Array
    random: Array
    useless: bool

    def __len__(self) -> int:
        return len(self.rows)

    def state(self) -> State:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @classmethod
    def from_state(cls, state: State) -> "HeldOut":
        return cls(**state)
