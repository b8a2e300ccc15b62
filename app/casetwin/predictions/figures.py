"""A batch of predictions as columns, which is how they are stored and shown without a loop over fields."""

from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np
import orjson

from casetwin_models.compiled import row_kernel
from casetwin_models.results import Assessment
from casetwin_models.table import Array

GRADES = 1000
FEATURE_BITS = 11
"""Enough for the most columns that a case base may have."""
NONE = -1


class Figures(NamedTuple):
    """What predictions store beyond their table's columns. A field is None where it does not apply.

    This is a stored format: one prediction's is a JSON list of its row of each field.
    """

    numbers: Any
    """(rows, 4): threshold, a method's score, second opinion (a label's position) and its confidence."""
    spread: Any
    """(rows, 2) the interval, or (rows, labels) the probabilities."""
    plausible: Any
    """(rows, labels)"""
    supplied_probabilities: Any
    summary: Any
    cases: Any
    """(rows, 3 * cases): the most similar, then the bracketing ones or `NONE`s, each as three integers.

    They are its row in the table of cases; twice its similarity in `GRADES`, plus one if it agrees; and the
    features that differ most, counted from 1, in `FEATURE_BITS` each with the first in the lowest.
    """
    indicators: Any
    extras: Any
    """From a named reasoner or method. A key that ends in "case" holds a case's row."""

    def encode(self) -> list[str]:
        columns = [repeat(b"null") if column is None else as_json(column) for column in self]
        return list(map(bytes.decode, map(b"[%b]".__mod__, map(b",".join, zip(*columns, strict=False)))))

    @classmethod
    def stack(cls, rows: Sequence["Figures"]) -> "Figures":
        """From those of single predictions, which show equally many cases."""
        types = (float, float, bool, None, None, np.int64, float, None)
        columns = (column if any(column) else None for column in zip(*rows, strict=True))
        return cls(*(np.array(c, t) if c and t else c for c, t in zip(columns, types, strict=True)))


class Records(NamedTuple):
    """`solutions` are JSON; `confidence` and `reasons` are as in the table."""

    ids: list[str]
    solutions: list[bytes]
    confidence: Array
    reasons: Array
    references: list[str | None]
    figures: Figures

    def take(self, rows: slice) -> "Records":
        figures = Figures(*(None if column is None else column[rows] for column in self.figures))
        return Records(
            self.ids[rows],
            self.solutions[rows],
            self.confidence[rows],
            self.reasons[rows],
            self.references[rows],
            figures,
        )


def as_json(column: Array | Sequence[Any]) -> list[bytes]:
    """Each row's JSON. An array's comes from one call for the whole, and has null for NaN."""
    if not isinstance(column, np.ndarray):
        return list(map(orjson.dumps, column))
    text = orjson.dumps(column, np.ascontiguousarray, orjson.OPT_SERIALIZE_NUMPY)[1:-1]
    return text.split(b",") if column.ndim == 1 else text.replace(b"],", b"] ").split(b" ")


def gather(
    assessment: Assessment,
    thresholds: Array,
    supplied_probabilities: list[dict[str, float] | None] | None,
    summaries: list[str] | None,
    rows: Array,
) -> Figures:
    """`rows` has each case's row in the table of cases."""
    numbers = np.empty((len(assessment), 4))
    numbers[:, 0], numbers[:, 1] = thresholds, np.nan if assessment.score is None else assessment.score
    numbers[:, 2], numbers[:, 3] = assessment.second_opinion, assessment.second_confidence
    spread = assessment.interval if assessment.probabilities is None else assessment.probabilities
    cases = indicators = extras = None
    if explanation := assessment.explanation:
        cases = np.empty((len(assessment), 3 * explanation.cases.shape[1]), np.int64)
        _pack(
            explanation.cases,
            explanation.similarity,
            explanation.agrees,
            explanation.differences,
            rows,
            cases,
        )
        similar = 3 * (explanation.cases.shape[1] - len(explanation.slots))
        if cases[0, similar - 1] == NONE:  # Erasure has left fewer cases than were asked for.
            cases = cases[:, (cases[0] != NONE) | (np.arange(cases.shape[1]) >= similar)]
        indicators = explanation.indicators.astype(np.float32)
        extras = explanation.extras and with_cases(explanation.extras, rows.item)
    return Figures(
        numbers, spread, assessment.plausible, supplied_probabilities, summaries, cases, indicators, extras
    )


@row_kernel
def _pack(
    positions: Array, similarity: Array, agrees: Array, differences: Array, rows: Array, cases: Array
) -> None:
    for row, slot in np.ndindex(len(positions), positions.shape[1]):
        own = cases[row, 3 * slot : 3 * slot + 3]
        own[:] = NONE
        if positions[row, slot] >= 0:
            own[0] = rows[positions[row, slot]]
            own[1] = 2 * int(np.rint(similarity[row, slot] * GRADES)) + agrees[row, slot]
            own[2] = 0
            for place in range(differences.shape[2]):
                own[2] |= (differences[row, slot, place] + 1) << FEATURE_BITS * place


def unpack(differences: int) -> list[int]:
    """The positions of the features."""
    places = (
        differences >> shift & (1 << FEATURE_BITS) - 1
        for shift in range(0, differences.bit_length(), FEATURE_BITS)
    )
    return [place - 1 for place in places if place]


def warm_up() -> None:
    ones = np.zeros((1, 1), np.int64)
    _pack(ones, ones.astype(float), ones.astype(bool), ones[None], ones[0], np.empty((1, 3), np.int64))


def with_cases(extras: Any, convert: Callable[[Any], Any]) -> Any:
    """A copy of `extras` with each reference to a case converted."""
    if type(extras) is list:
        return [with_cases(item, convert) for item in extras]
    if type(extras) is dict:
        extras = extras.copy()
        for key, item in extras.items():
            if type(item) is int and key.endswith("case"):
                extras[key] = convert(item)
            elif type(item) in (list, dict):
                extras[key] = with_cases(item, convert)
    return extras


def cases_in(extras: Any) -> list[int]:
    found: list[int] = []
    with_cases(extras, found.append)
    return found
