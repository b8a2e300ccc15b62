"""What a prediction stores beyond its columns. This is a stored format: add at the end, with a default."""

from collections.abc import Callable, Iterable, Sequence
from itertools import repeat
from typing import Any, NamedTuple

import numpy as np

from casetwin_models.cases import Label
from casetwin_models.results import Assessment
from casetwin_models.table import Array

DIGITS = 3
FEATURE_BITS = 16


class Figures(NamedTuple):
    """Stored as a JSON list. The fields from `summary` on are null without an explanation."""

    threshold: float
    score: float | None
    second_opinion: Label
    second_confidence: float
    interval: list[float] | None
    plausible: list[Label] | None
    probabilities: list[float] | None
    supplied_probabilities: dict[str, float] | None
    summary: str | None
    rows: list[int]
    """Case rows: the most similar, then the bracketing ones; 0 for none."""
    similarity: list[float]
    agrees: list[bool]
    differences: list[int]
    """For each case, feature positions counted from 1, packed with the first in the lowest bits."""
    indicators: list[float]
    extras: dict[str, Any] | None
    """From a named reasoner or method. A key that ends in "case" holds a case row."""


def spelt(solutions: Array, labels: Sequence[Label] | None) -> list[Any]:
    values: list[Any] = solutions.tolist()
    return values if labels is None else [labels[position] for position in values]


def gather(
    assessment: Assessment,
    thresholds: Array,
    supplied_probabilities: Iterable[dict[str, float] | None],
    summaries: list[str] | None,
    labels: Sequence[Label] | None,
    rows: Array,
) -> list[tuple[Any, ...]]:
    """Each row's `Figures`, as a plain tuple. `rows` has each case's row, and ends in 0 for "none"."""

    def listed(values: Array | None) -> Iterable[Any]:
        return repeat(None) if values is None else values.tolist()

    plausible: Iterable[Any] = repeat(None)
    if assessment.plausible is not None and labels is not None:
        plausible = (
            [label for label, kept in zip(labels, row, strict=True) if kept]
            for row in assessment.plausible.tolist()
        )
    explained: list[Iterable[Any]] = [repeat(None)] * 7
    if (explanation := assessment.explanation) and summaries:
        shifts = np.arange(explanation.differences.shape[2]) * FEATURE_BITS
        explained = [
            summaries,
            rows[explanation.cases].tolist(),
            explanation.similarity.astype(float).round(DIGITS).tolist(),
            explanation.agrees.tolist(),
            ((explanation.differences + 1).astype(np.int64) @ (1 << shifts)).tolist(),
            explanation.indicators.tolist(),
            [with_cases(extras, rows.item) for extras in explanation.extras]
            if explanation.extras
            else repeat(None),
        ]
    return list(
        zip(
            thresholds.tolist(),
            listed(assessment.score),
            spelt(assessment.second_opinion, labels),
            assessment.second_confidence.tolist(),
            listed(assessment.interval),
            plausible,
            listed(assessment.probabilities),
            supplied_probabilities,
            *explained,
            strict=False,
        )
    )


def unpack(differences: int) -> list[int]:
    mask = (1 << FEATURE_BITS) - 1
    places = (differences >> shift & mask for shift in range(0, differences.bit_length(), FEATURE_BITS))
    return [place - 1 for place in places if place]


def with_cases(extras: Any, convert: Callable[[Any], Any]) -> Any:
    """A copy of `extras` with each reference to a case converted."""
    if isinstance(extras, list):
        return [with_cases(item, convert) for item in extras]
    if isinstance(extras, dict):
        return {
            key: convert(item) if key.endswith("case") else with_cases(item, convert)
            for key, item in extras.items()
        }
    return extras


def cases_in(extras: Any) -> list[int]:
    found: list[int] = []
    with_cases(extras, found.append)
    return found
