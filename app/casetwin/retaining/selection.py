"""Which predictions can become cases, and how far they are from a random sample."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Exists, FromClause, Row, case, exists, func, select

from casetwin.case_bases.tables import cases
from casetwin.outcomes.tables import truths, withheld
from casetwin.predictions.tables import predictions, repeats
from casetwin.reviews.tables import reviews

FEWEST_RANDOM = 20
"""Fewer outcomes than this cannot show that they are a random sample."""
STANDARD_ERRORS = 2.24
"""Two tests at this distance take one random sample in twenty for a selected one."""
NEGLIGIBLE = 0.02
"""In standard deviations: a gap that is real, and too small to matter."""

# A queue that is worked from the least confident up selects among the doubtful, too.
STRATUM = case(
    (predictions.c.reasons == 0, 0),
    (predictions.c.confidence < 0.3, 1),
    (predictions.c.confidence < 0.6, 2),
    else_=3,
).label("stratum")
QUEUED = exists().where(reviews.c.prediction_id == predictions.c.id)


def in_case_base(case_base_id: int, table: FromClause = cases) -> ColumnElement[bool]:
    """For cases that are looked up by their prediction. Adding 0 keeps the planner off the other index."""
    return table.c.case_base_id + 0 == case_base_id


def is_retained(prediction_id: ColumnElement[str], case_base_id: int) -> Exists:
    """Whether it has ever been a case there. One that was deleted does not come back."""
    return exists().where(cases.c.prediction_id == prediction_id, in_case_base(case_base_id))


def candidates(
    db: Connection, model_id: int, version_ids: Sequence[int], case_base_id: int, sources: Sequence[str]
) -> Sequence[Row[Any]]:
    """Predictions with a truth and no case yet, oldest first."""
    # The same query twice, as in a shadow prediction, would be its own neighbour and flatter every figure.
    twin, its = predictions.alias(), truths.alias()
    has_truth = exists().where(its.c.prediction_id == twin.c.id, its.c.source.in_(sources))
    repeated = exists().where(
        repeats(twin),
        is_retained(twin.c.id, case_base_id) | ((twin.c.id < predictions.c.id) & has_truth),
    )
    was_withheld = exists().where(withheld.c.prediction_id == predictions.c.id)
    columns: list[ColumnElement[Any]] = [predictions.c.id, predictions.c.confidence, truths.c.source, STRATUM]
    columns += [QUEUED.label("queued"), was_withheld.label("was_withheld")]
    described = select(*columns).join_from(truths, predictions)
    wanted = described.where(
        truths.c.model_id == model_id,
        truths.c.source.in_(sources),
        predictions.c.version_id.in_(version_ids),
        ~is_retained(predictions.c.id, case_base_id),
        ~repeated,
    )
    return db.execute(wanted.order_by(truths.c.prediction_id)).all()


class Period:
    """Some candidates, set against all predictions from the first to the last of them.

    Only those that were retained as a random sample are left out. Without the ones that were selected, as
    by review, the easy rest would pass for the whole.
    """

    def __init__(self, db: Connection, model_id: int, case_base_id: int, sample: Sequence[Row[Any]]) -> None:
        made = (
            select(STRATUM, predictions.c.confidence, case((QUEUED, 1), else_=0).label("queued"))
            .where(
                predictions.c.model_id == model_id,
                predictions.c.id.between(sample[0].id, sample[-1].id),
                ~is_retained(predictions.c.id, case_base_id).where(cases.c.chance.is_(None)),
            )
            .subquery()
        )
        confidence = made.c.confidence
        sums = select(
            made.c.stratum,
            func.count().label("size"),
            func.sum(made.c.queued).label("queued"),
            func.sum(confidence).label("confidence"),
            func.sum(confidence * confidence).label("squares"),
        )
        self.strata = {row.stratum: row for row in db.execute(sums.group_by(made.c.stratum))}
        self.sample, self.sampled = sample, Counter(row.stratum for row in sample)
        self.size: int = max(sum(row.size for row in self.strata.values()), len(sample))

    def chance(self, stratum: int) -> float:
        """The share of such predictions that are in the sample."""
        size: int = self.strata[stratum].size if stratum in self.strata else 0
        return self.sampled[stratum] / max(size, self.sampled[stratum])

    def is_random(self) -> bool:
        """Whether the sample is as doubtful and as confident as all, and did not come by review alone."""
        count, strata = len(self.sample), self.strata.values()
        only_reviewed = (
            all(row.queued for row in self.sample) and sum(row.queued for row in strata) < self.size
        )
        if count < FEWEST_RANDOM or only_reviewed:
            return False
        doubtful = sum(row.size for row in strata if row.stratum)
        return self._is_typical(count - self.sampled[0], doubtful, doubtful) and self._is_typical(
            sum(row.confidence for row in self.sample),
            sum(row.confidence for row in strata),
            sum(row.squares for row in strata),
        )

    def _is_typical(self, sampled: float, total: float, squares: float) -> bool:
        """From a value's sum over the sample, and its sum and sum of squares over all."""
        count, mean = len(self.sample), total / self.size
        spread = math.sqrt(max(squares / self.size - mean**2, 1e-12))
        by_chance = STANDARD_ERRORS * math.sqrt((1 - count / self.size) / count)
        return abs(sampled / count - mean) <= spread * max(by_chance, NEGLIGIBLE)
