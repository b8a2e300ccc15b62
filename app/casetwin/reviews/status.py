"""A review and its verdict, as the caller sees them."""

from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import orjson
from sqlalchemy import Connection, Row, select

from casetwin.models.tables import models
from casetwin.predictions.tables import predictions
from casetwin.reviews.tables import reviews, verdicts
from casetwin.web.shapes import Document, Moment, Solution

Status: TypeAlias = Literal["pending", "claimed", "done", "expired"]
Finding: TypeAlias = Literal["confirm", "correct", "cannot_tell"]

VERDICTS = (
    select(verdicts, predictions.c.reference, models.c.name.label("model"))
    .join_from(verdicts, predictions)
    .join(models, models.c.id == verdicts.c.model_id)
)


class Verdict(Document):
    id: int
    """Later verdicts have greater ids."""
    prediction_id: str
    model: str
    reference: str | None
    verdict: Finding
    solution: Solution | None
    """The confirmed or the corrected solution. Null, like `right`, if the reviewer cannot tell."""
    right: bool | None
    """Whether the answer had this label, or was within tolerance of this value."""
    certainty: float | None
    comment: str | None
    key_id: str
    """The reviewer's key."""
    created: Moment


class ReviewStatus(Document):
    status: Status
    verdict: Verdict | None
    """The latest."""


def show_verdict(row: Row[Any]) -> Verdict:
    return Verdict.model_validate(row._asdict() | {"solution": orjson.loads(row.solution or "null")})


def latest_verdicts(db: Connection, prediction_ids: Sequence[str]) -> dict[str, Verdict]:
    rows = db.execute(VERDICTS.where(verdicts.c.prediction_id.in_(prediction_ids)))
    return {row.prediction_id: show_verdict(row) for row in sorted(rows, key=lambda row: row.id)}


def statuses(db: Connection, prediction_ids: Sequence[str]) -> dict[str, ReviewStatus]:
    rows = db.execute(select(reviews).where(reviews.c.prediction_id.in_(prediction_ids))).all()
    given = latest_verdicts(db, [row.prediction_id for row in rows if row.status == "done"])
    return {
        row.prediction_id: ReviewStatus(status=row.status, verdict=given.get(row.prediction_id))
        for row in rows
    }
