"""Trying a retrained version and the live one on the predictions that were withheld from both."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

import numpy as np
import orjson
from sqlalchemy import Connection, Row, exists, select

from casetwin.case_bases.tables import cases
from casetwin.files.queries import BadRow, Labels
from casetwin.keys.key import WORKER
from casetwin.models.tables import versions
from casetwin.outcomes.tables import retentions, truths, withheld
from casetwin.predictions.serving import Head, Served, find_head
from casetwin.predictions.tables import predictions
from casetwin.problems import Invalid, NotFound
from casetwin.retaining.cells import answered_by
from casetwin.retaining.measures import Showing, conclude, measure, summarise
from casetwin.retaining.selection import in_case_base
from casetwin.retaining.shapes import Trial
from casetwin.reviews.replay import asked_again
from casetwin.service import Service
from casetwin_models.tolerance import Tolerance

WELL_COVERED = 0.95


def run(service: Service, model: str, number: int, against: int | None = None) -> Trial:
    """Nothing is recorded. Once the new version is live, it is tried against the one that was before."""
    with service.db.read() as db:
        new = find_head(db, model, number)
        retention = db.execute(select(retentions).filter_by(version_id=new.version.id)).first()
        if retention is None:
            raise NotFound(f"Version {number} was not made by retaining, so nothing was withheld from it.")
        if against == number:
            raise Invalid("`against` is the version itself. Name another.")
        live = find_head(db, model, against or (retention.live if new.version.live == number else None))
        rows = _withheld(db, new, live)
    with ExitStack() as stack:
        both = []
        for head in (live, new):
            both.append(Served(service, head))
            stack.callback(both[-1].black_box.close)
        usable = [row for row in rows if all(_can_answer(served, row) for served in both)]
        tolerance = both[1].twin.tolerance_
        showings = [_showing(served, usable, tolerance) for served in both] if usable else []

    weights = np.array([row.weight for row in usable])
    measures = measure(showings[0], showings[1], weights) if usable else []
    verdict = conclude(measures, len(usable))
    summary = summarise(verdict, measures, len(usable), number, live.version.number)
    coverage = min(float(weights.sum()) / retention.predictions, 1.0) if usable else None
    if coverage and coverage < WELL_COVERED:
        summary += (
            f" They stand for only {coverage:.0%} of their period's predictions; the others have no truth "
            "among their like. Review more, audits too, or send outcomes."
        )
    return Trial(
        model=model,
        version=number,
        against=live.version.number,
        predictions=len(usable),
        effective_predictions=weights.sum() ** 2 / (weights @ weights) if usable else 0,
        coverage=coverage,
        verdict=verdict,
        summary=summary,
        measures=measures,
        notes=_notes(rows, usable, both[0].twin.tolerance_, tolerance),
    )


def _withheld(db: Connection, new: Head, live: Head) -> Sequence[Row[Any]]:
    """Without those that either version has learned, as one from a later call has."""
    learned = [
        exists().where(
            cases.c.prediction_id == predictions.c.id,
            in_case_base(head.version.case_base_id),
            cases.c.added <= head.version.revision,
        )
        for head in (new, live)
    ]
    known = truths.c.solution.label("truth"), truths.c.source, withheld.c.weight, versions.c.recipe
    query = select(predictions, *known).join_from(withheld, predictions).join(truths)
    query = query.join(versions, versions.c.id == predictions.c.version_id).order_by(predictions.c.id)
    return db.execute(query.where(withheld.c.version_id == new.version.id, ~learned[0], ~learned[1])).all()


def _can_answer(served: Served, row: Row[Any]) -> bool:
    if not served.black_box.supplied or answered_by(served.spec, row.recipe):
        with suppress(BadRow):
            return bool(served.check(WORKER, [asked_again(served, row)], shadow=True, cases=0))
    return False


def _showing(served: Served, rows: Sequence[Row[Any]], tolerance: Tolerance | None) -> Showing:
    items = [asked_again(served, row) for row in rows]
    table = served.check(WORKER, items, shadow=True, cases=0).table
    answers = served.black_box.answer(table, items)
    assessment = served.twin.assess(table, answers, 0)
    accepted = served.routing.decide(assessment, answers)[1] == 0
    known, given = [orjson.loads(row.truth) for row in rows], answers.solutions
    if tolerance is None or (own := served.twin.tolerance_) is None:
        right = given == np.array([*map(Labels(served.facts.labels or ()).position, known)], float)
        return Showing(assessment.confidence, accepted, right, right, None)
    values = np.array(known, float)
    marks = own.holds(given, values), tolerance.holds(given, values)
    return Showing(assessment.confidence, accepted, *marks, abs(given - values))


def _notes(
    rows: Sequence[Row[Any]], usable: Sequence[Row[Any]], live: Tolerance | None, new: Tolerance | None
) -> list[str]:
    notes = []
    if left_out := len(rows) - len(usable):
        notes.append(f"{left_out:,} are left out: one version needs other features, or another black box.")
    if opinions := sum(row.source == "verdict" for row in usable):
        notes.append(
            f"{opinions:,} are judged by a verdict. Its reviewer saw the answer of the version that was "
            "asked, which may favour that version."
        )
    if live != new:
        notes.append("The tolerances differ. Accuracy uses the new version's, and the rest each one's own.")
    return notes
