"""Fitting a twin: remember the cases, rehearse on held-out ones, and learn from the rehearsal."""

from collections.abc import Callable
from dataclasses import fields, replace

import numpy as np

from casetwin_models.calibration import cases_for
from casetwin_models.cases import Answers, Cases, Evidence, Unsuitable
from casetwin_models.classification import LabelJudge
from casetwin_models.copies import find_copies
from casetwin_models.encoding import Encoder
from casetwin_models.familiarity import Familiarity
from casetwin_models.judges import Verdict
from casetwin_models.memory import Memory
from casetwin_models.metric import learn_metric
from casetwin_models.named import NamedParts
from casetwin_models.parts import Lesson
from casetwin_models.promises import Promises
from casetwin_models.ranges import tame
from casetwin_models.regression import NumberJudge
from casetwin_models.results import HeldOut
from casetwin_models.table import Array
from casetwin_models.tolerance import default_tolerance
from casetwin_models.trust import estimate_confidence
from casetwin_models.twin import Twin, check_answers
from casetwin_models.validation import FOLDS, Validation, sample
from casetwin_models.witnesses import Hearing, Witnesses

MIN_EVIDENCE = 10
_MOST_HELD_OUT = 30_000
_FEW_CASES = 750


def train(
    twin: Twin, cases: Cases, evidence: Evidence, validation: Validation, progress: Callable[[float], None]
) -> None:
    _check(twin, cases, evidence)
    held = _held_out(cases, evidence, validation)
    rows, answers, truths = held.rows, held.answers, cases.solutions[held.rows]
    random = np.ones(len(rows), bool) if cases.chance is None else np.isnan(cases.chance[rows])
    # Cases from review are the doubtful ones. They teach the judge, but would skew rates and quantiles.
    fair = random if random.sum() >= MIN_EVIDENCE else np.ones(len(rows), bool)
    given, tolerance = answers.solutions.astype(float), twin.tolerance
    error = abs(given - truths) if cases.labels is None else (given != truths).astype(float)
    twin.features, twin.labels = cases.table.features, cases.labels
    if twin.tolerance_is_default_:
        tolerance = twin.inherited_tolerance or default_tolerance(error[fair], truths)
    twin.tolerance_, right = tolerance, tolerance.holds(given, truths) if tolerance else error == 0
    useless = twin.tolerance_is_default_ and _no_better_than_median(error[fair], truths[fair])

    cases, notes = _tamed(twin, cases, evidence)
    encoder, twin.feature_weights_, memory, twin.witnesses_ = _study(
        twin, cases, evidence, validation, progress
    )
    twin.encoder_, twin.memory_, queries = encoder, memory, memory.held_out(rows)
    if len(cases) <= _FEW_CASES:
        hearing = _rehearse_afresh(twin, cases, evidence, held, validation)
    else:
        hearing = twin.witnesses_.hear(queries, given)
    progress(0.75)
    verdict = _fit_judge(twin, hearing, answers, cases.solutions[rows], _judging_folds(validation, rows))
    progress(0.85)
    lesson = Lesson(memory, held, twin.tolerance, twin.options or {})
    twin.named_ = NamedParts.fit((twin.reasoner, twin.method), lesson, queries, verdict.opinion)
    found = twin.named_.consult(queries, answers, verdict, explain=False)
    twin.familiarity_ = Familiarity.fit(hearing, memory, given)
    copies = find_copies(memory, rows, encoder.owners)
    if copies and copies.reach:
        twin.familiarity_.distance = min(twin.familiarity_.distance, copies.reach)
    doubts, _, discount = twin.familiarity_.doubt(encoder.encode(cases.table.take(rows)), hearing, given)

    def promise(on: Array) -> Array:
        twin.promises_ = Promises.fit(verdict, found, answers.solutions, truths, on, tolerance, twin.level)
        return twin.promises_.keep(verdict, found, answers.solutions, discount, tolerance)[0]

    current = np.ones(len(rows), bool)
    if validation.kind == "time":
        current, findings = _check_latest(validation.folds[rows], fair, right, promise)
        notes += findings
    confidence = promise(fair & current)
    score = confidence if found.score is None else found.score
    columns = (
        rows,
        confidence,
        score,
        right,
        error,
        answers.solutions,
        truths,
        found.opinion,
        doubts > 0,
        random,
    )
    names = (field.name for field in fields(HeldOut))
    twin.held_out_ = HeldOut.from_state(
        dict(zip(names, [*(part[current] for part in columns), useless], strict=True))
    )
    notes += [copies.note] if copies else []
    twin.notes_ = _notes(twin, int((fair & current).sum())) + notes + twin.named_.notes
    progress(1.0)


def _fit_judge(twin: Twin, hearing: Hearing, answers: Answers, truths: Array, folds: Array) -> Verdict:
    """Fit the twin's judge, and return each fold's verdict from a judge that learned from the others."""
    kind, verdicts = NumberJudge if twin.labels is None else LabelJudge, []
    twin.judge_ = kind.fit(hearing, answers, truths, twin.level, twin.tolerance_)
    for fold in np.unique(folds):
        others, own = folds != fold, folds == fold
        judge = kind.fit(
            hearing.take(others), answers.take(others), truths[others], twin.level, twin.tolerance_
        )
        verdicts.append(judge.judge(hearing.take(own), answers.take(own), twin.tolerance_))
    order = np.argsort(np.argsort(folds, kind="stable"))
    return Verdict(*(np.concatenate(parts)[order] for parts in zip(*verdicts, strict=True)))


def _check_latest(
    periods: Array, fair: Array, right: Array, promise: Callable[[Array], Array]
) -> tuple[Array, list[str]]:
    """The held-out cases that speak for the future: all, unless the latest period broke their promise."""
    latest, everything = periods == periods[fair].max(), np.ones(len(periods), bool)
    tested = fair & latest
    if min(tested.sum(), (fair & ~latest).sum()) < MIN_EVIDENCE:
        return everything, []
    promised, delivered = promise(fair & ~latest)[tested], right[tested]
    note = (
        f"Judged from earlier cases, the latest period was promised {promised.mean():.0%} right answers "
        f"and got {delivered.mean():.0%}."
    )
    if promised.sum() - delivered.sum() <= 2 * np.sqrt(promised @ (1 - promised)):
        return everything, [note]
    return periods >= periods[fair].max(), [
        f"{note} Confidence and all figures therefore rest on that period alone."
    ]


def _check(twin: Twin, cases: Cases, evidence: Evidence) -> None:
    twin.check(cases.labels, [feature.name for feature in cases.table.features])
    check_answers(evidence.answers, len(evidence.rows), cases.labels)
    if not np.isfinite(cases.solutions).all():
        raise Unsuitable("A case's solution is missing or infinite. Correct or remove that case.")
    if abs(cases.solutions).max() > 1e30:
        raise Unsuitable("A case's solution is beyond 1e30. Correct it, or give the target in larger units.")
    if not np.ptp(cases.solutions):
        raise Unsuitable("All cases have the same solution, so there is nothing to learn. Add others.")


def _held_out(cases: Cases, evidence: Evidence, validation: Validation) -> Evidence:
    """The evidence to rehearse on: cases with something to learn from, and not too many."""
    usable = np.arange(len(evidence.rows))
    if validation.kind == "time":
        usable = np.flatnonzero(validation.folds[evidence.rows] > 0)
    if len(usable) < MIN_EVIDENCE:
        which = "later cases" if validation.kind == "time" else "cases"
        raise Unsuitable(
            f"Confidence takes the black box's answers to {MIN_EVIDENCE} {which} that it has not learned, "
            f"and there are {len(usable)}. Add {MIN_EVIDENCE - len(usable)} or more."
        )
    usable = sample(usable, min(_MOST_HELD_OUT, max(2_000, 600_000 // len(cases.labels or "1"))))
    answers = evidence.answers.take(usable)
    solutions = answers.solutions.astype(float if cases.labels is None else np.int64)
    return Evidence(evidence.rows[usable], Answers(solutions, answers.probabilities))


def _tamed(twin: Twin, cases: Cases, evidence: Evidence) -> tuple[Cases, list[str]]:
    """The cases to learn from, lest one placeholder set every scale. Promises rest on the true ones."""
    if cases.labels is not None or twin.reasoner != "auto":
        return cases, []
    solutions = tame(cases.solutions)
    excess = abs(cases.solutions - solutions)
    # What the black box saw coming is a real part of the problem.
    foreseen = abs(evidence.answers.solutions - cases.solutions[evidence.rows]) < excess[evidence.rows] / 2
    if not excess.any() or foreseen.any():
        return cases, []
    note = (
        f"{np.count_nonzero(excess):,} of the solutions lay ten times farther out than all others, so "
        "the twin drew them in. If they are placeholders or slips, correct or remove those cases."
    )
    return replace(cases, solutions=solutions), [note]


def _study(
    twin: Twin, cases: Cases, evidence: Evidence, validation: Validation, progress: Callable[[float], None]
) -> tuple[Encoder, dict[str, float], Memory, Witnesses]:
    """Everything that is learned from the cases' solutions."""
    encoder, weights, similarity = learn_metric(cases, twin.weights or {}, validation.units)
    progress(0.15)
    n_labels = None if cases.labels is None else len(cases.labels)
    memory = Memory.of(encoder.encode(cases.table).points, cases.solutions, n_labels, validation)
    progress(0.35)
    given = np.full(len(cases), np.nan) if cases.confidence is None else cases.confidence.astype(float)
    unsaid = np.isnan(given)
    memory.confidence = np.where(unsaid, estimate_confidence(memory), given) if unsaid.any() else given
    progress(0.45)
    witnesses = Witnesses.fit(memory, evidence, validation, similarity, given)
    progress(0.65)
    return encoder, weights, memory, witnesses


def _rehearse_afresh(
    twin: Twin, cases: Cases, evidence: Evidence, held: Evidence, validation: Validation
) -> Hearing:
    """Hear each split's cases from witnesses that never saw them.

    Leaving a case out of retrieval is not enough when cases are few: the metric has learned it too.
    """
    parts, places = [], []
    for train, test in validation.splits():
        asked, known = np.flatnonzero(np.isin(held.rows, test)), np.isin(evidence.rows, train)
        if len(asked):
            taught = Evidence(np.searchsorted(train, evidence.rows[known]), evidence.answers.take(known))
            encoder, _, memory, witnesses = _study(
                twin, cases.take(train), taught, validation.take(train), lambda _: None
            )
            queries = memory.ask(encoder.encode(cases.table.take(held.rows[asked])).points)
            parts.append(witnesses.hear(queries, held.answers.solutions[asked].astype(float)))
            places.append(asked)
    return Hearing.join(parts).take(np.argsort(np.concatenate(places)))


def _judging_folds(validation: Validation, rows: Array) -> Array:
    """The validation's own folds, where the evidence is spread over them."""
    folds = validation.folds[rows]
    if validation.kind != "shuffled" and np.bincount(folds).max() < 0.6 * len(rows):
        return folds
    order = np.arange(len(rows))
    return order % FOLDS if validation.kind == "shuffled" else order * FOLDS // len(rows)


def _no_better_than_median(errors: Array, truths: Array) -> bool:
    """Whether neither the absolute nor the squared error is below that of a constant answer."""
    plain = abs(truths - np.median(truths))
    most = 10 * np.quantile(plain, 0.9) or np.inf  # or one wild solution would drown all the rest
    closer = np.minimum(errors, most).mean() < 0.98 * np.minimum(plain, most).mean()
    return bool(not closer and (errors**2).mean() >= 0.96 * truths.var())


def _notes(twin: Twin, fair: int) -> list[str]:
    held, notes = twin.held_out_, []
    if twin.tolerance_is_default_ and twin.tolerance_:
        notes.append(
            f"The tolerance, {twin.tolerance_.absolute:g}, was taken from the black box's 90th-percentile "
            "error, so about 90% of answers count as right however good it is. Set the error that you "
            "can accept."
        )
    if held.useless:
        notes.append(
            "The black box is no better than always answering the median, so all answers are reviewed."
        )
    if twin.promises_.reach is None:
        result = "there are no intervals" if twin.labels is None else "every label counts as plausible"
        needed = cases_for(twin.level)
        notes.append(
            f"A level of {100 * twin.level:g}% takes {needed:,} held-out cases and there are {fair:,}, so "
            f"{result}. Add {needed - fair:,} or lower the level."
        )
    if held.right.all():
        notes.append(
            f"The black box was right on all {len(held):,} held-out cases, which alone bounds confidence."
        )
    elif len(held) < 100:
        notes.append(f"Confidence rests on only {len(held)} held-out cases, so it is rough.")
    return notes
