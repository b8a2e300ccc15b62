"""A fitted twin's evaluation, from the answers that it held out. It holds no case's values."""

from dataclasses import dataclass

import numpy as np

from casetwin_models.cases import Label
from casetwin_models.evaluation import measures
from casetwin_models.evaluation.figures import Accuracy, Quality, accuracy, errors_of, fair_part, quality
from casetwin_models.evaluation.verdict import Assurance, reach_verdict
from casetwin_models.table import Array
from casetwin_models.twin import Twin

_CURVE_POINTS = 20


@dataclass(frozen=True, slots=True)
class ReliabilityPoint:
    """A tenth of the answers, by confidence."""

    answers: int
    confidence: float
    share_right: float


@dataclass(frozen=True, slots=True)
class RiskPoint:
    """The answers with at least this confidence."""

    threshold: float
    share_accepted: float
    error_rate: float


@dataclass(frozen=True, slots=True)
class ClassFigures:
    label: Label
    cases: int
    """Held-out cases that truly have this label."""
    answers: int
    """Held-out answers that gave it."""
    recall: float | None
    """The share of its cases that the black box got right."""
    twin_recall: float | None
    precision: float | None
    """The share of its answers that were right."""
    mean_confidence: float | None
    """In its answers. It should be near the precision."""
    undefined: dict[str, str]


@dataclass(frozen=True, slots=True)
class Evaluation:
    verdict: Assurance
    answers: int
    """The held-out answers behind these figures."""
    black_box: Accuracy
    twin: Accuracy
    """Of the second opinion."""
    confidence: Quality
    """Under a paper's method, the ranking is that of its score, and calibration that of its probability."""
    reliability: list[ReliabilityPoint]
    risk_coverage: list[RiskPoint]
    classes: list[ClassFigures]
    """Empty for regression."""


def evaluate(twin: Twin) -> Evaluation:
    held, tolerance = twin.held_out_, twin.tolerance_
    fair = fair_part(held)
    confidence, right, truths = held.confidence[fair], held.right[fair], held.truths[fair]
    answers, opinions = held.solutions[fair], held.second_opinions[fair]
    errors = errors_of(answers, truths, tolerance)
    ranking = quality(twin.method, held.score[fair], confidence, errors, right)
    return Evaluation(
        reach_verdict(ranking, right, errors, errors_of(opinions, truths, tolerance), held.useless),
        len(right),
        accuracy(answers, truths, tolerance),
        accuracy(opinions, truths, tolerance),
        ranking,
        [
            ReliabilityPoint(len(group), float(confidence[group].mean()), float(right[group].mean()))
            for group in measures.equal_groups(confidence)
        ],
        risk_coverage(confidence, right),
        _classes(twin.labels, confidence, answers, opinions, truths) if twin.labels else [],
    )


def risk_coverage(confidence: Array, right: Array) -> list[RiskPoint]:
    order = np.argsort(-confidence)
    ranked, wrong = confidence[order], np.cumsum(~right[order])
    steps = -(-np.arange(1, _CURVE_POINTS + 1) * len(ranked) // _CURVE_POINTS)
    counts = np.unique(np.searchsorted(-ranked, -ranked[steps - 1], side="right")).tolist()
    return [RiskPoint(float(ranked[n - 1]), n / len(ranked), float(wrong[n - 1] / n)) for n in counts]


def _classes(
    labels: tuple[Label, ...], confidence: Array, answers: Array, opinions: Array, truths: Array
) -> list[ClassFigures]:
    def totals(by: Array, weights: Array | None = None) -> list[float]:
        return list(np.bincount(by, weights, len(labels)).tolist())

    columns = totals(truths), totals(answers), totals(truths, answers == truths)
    more = totals(truths, opinions == truths), totals(answers, confidence)
    classes = []
    for label, cases, given, hits, twin_hits, promised in zip(labels, *columns, *more, strict=True):
        undefined: dict[str, str] = {}
        if not cases:
            undefined |= dict.fromkeys(["recall", "twin_recall"], "No held-out case has this label.")
        if not given:
            undefined |= dict.fromkeys(
                ["precision", "mean_confidence"], "The black box never gave this label."
            )
        recall, twin_recall = (hits / cases, twin_hits / cases) if cases else (None, None)
        precision, mean = (hits / given, promised / given) if given else (None, None)
        classes.append(
            ClassFigures(label, int(cases), int(given), recall, twin_recall, precision, mean, undefined)
        )
    return classes
