from collections.abc import Sequence

from sqlalchemy import Connection, select

from casetwin.reviews.tables import reviews
from casetwin.web.shapes import Document


class ReviewStatus(Document):
    status: str
    verdict: None = None


def statuses(db: Connection, prediction_ids: Sequence[str]) -> dict[str, ReviewStatus]:
    rows = db.execute(select(reviews).where(reviews.c.prediction_id.in_(prediction_ids)))
    return {row.prediction_id: ReviewStatus.model_validate(row) for row in rows}
