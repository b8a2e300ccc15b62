"""Every method, baseline and reasoner on the same held-out answers."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from casetwin_models.cases import Cases, Evidence
from casetwin_models.evaluation.figures import Accuracy, Quality, accuracy, errors_of, fair_part, quality
from casetwin_models.evaluation.verdict import Winner, more_accurate
from casetwin_models.parts import Lesson
from casetwin_models.table import Array
from casetwin_models.twin import Twin
from casetwin_models.validation import Validation, sample

MOST_COMPARED = 10_000


@dataclass(frozen=True, slots=True)
class ReasonerFigures:
    reasoner: str
    accuracy: Accuracy
    more_accurate: Winner
    """Whether this reasoner (`twin`) or the black box has the smaller errors, by a paired test at 95%."""
    notes: list[str]


@dataclass(frozen=True, slots=True)
class Comparison:
    summary: str
    answers: int
    """The held-out answers behind these figures."""
    methods: list[Quality]
    """The papers' methods use the nearest case. `black_box_probability` is the black box's own, if any."""
    black_box: Accuracy
    reasoners: list[ReasonerFigures]
    notes: list[str]


def compare(
    twin: Twin,
    cases: Cases,
    evidence: Evidence,
    validation: Validation,
    progress: Callable[[float], None] = lambda share: None,
) -> Comparison:
    """Fit `twin`, which has the default reasoner and method, and try each named one on its cases."""
    from casetwin_models.papers import METHODS, REASONERS
    from casetwin_models.papers.adaptation import Ear

    twin.fit(cases, evidence, validation, lambda share: progress(0.6 * share))
    held, tolerance = twin.held_out_, twin.tolerance_
    fair = np.flatnonzero(fair_part(held))
    kept = sample(fair, MOST_COMPARED)
    rows, truths, right = held.rows[kept], held.truths[kept], held.right[kept]
    answers = evidence.answers.take(np.searchsorted(evidence.rows, rows))
    lesson = Lesson(twin.memory_, Evidence(rows, answers), twin.tolerance, {})
    queries, errors = twin.memory_.held_out(rows), errors_of(answers.solutions, truths, tolerance)

    def reasoner_figures(name: str, opinions: Array, notes: list[str]) -> ReasonerFigures:
        winner = more_accurate(errors, errors_of(opinions, truths, tolerance))
        return ReasonerFigures(name, accuracy(opinions, truths, tolerance), winner, notes)

    reasoners = [
        reasoner_figures("auto", held.second_opinions[kept], ["It also hears the black box's answer."])
    ]
    solved = {}
    for name, kind in REASONERS.items():
        if cases.labels is None or not issubclass(kind, Ear):
            reasoner = kind.fit(lesson)
            solved[name] = reasoner.solve(queries, False).values
            reasoners.append(reasoner_figures(name, solved[name], reasoner.notes))
        progress(0.6 + 0.3 * len(solved) / len(REASONERS))

    methods = [quality("calibrated", held.confidence[kept], held.confidence[kept], errors, right)]
    for name, method in METHODS.items():
        scores = (
            method.fit(lesson, solved["nearest"]).score(queries, answers, solved["nearest"], False).values
        )
        methods.append(quality(name, scores, None, errors, right))
    if answers.probabilities is not None:
        own = np.minimum(answers.probabilities[np.arange(len(rows)), answers.solutions], 1)
        methods.append(quality("black_box_probability", own, own, errors, right))

    notes = [f"A sample of {len(kept):,} held-out answers was compared."] if len(kept) < len(fair) else []
    black_box = accuracy(answers.solutions, truths, tolerance)
    return Comparison(_summary(methods, reasoners), len(kept), methods, black_box, reasoners, notes)


def _summary(methods: list[Quality], reasoners: list[ReasonerFigures]) -> str:
    closest = min(
        reasoners, key=lambda one: (one.accuracy.mean_absolute_error or 0, -one.accuracy.share_right)
    )
    solving = f"The most accurate reasoner is {closest.reasoner}."
    ranked = [
        (method.rho, method.rho_interval, method.method) for method in methods if method.rho is not None
    ]
    if not ranked:
        return f"The methods cannot be ranked. {methods[0].undefined['rho']} {solving}"
    rho, interval, best = max(ranked)
    close = [
        name for _, other, name in ranked if name != best and other and interval and other[1] >= interval[0]
    ]
    doubt = f" Its 95% interval overlaps with: {', '.join(close)}." if close else ""
    return f"The method that ranks errors best is {best}, with a rho of {rho:.2f}.{doubt} {solving}"
