"""A prediction's outcome, as it is shown with the prediction."""

from collections.abc import Sequence

import orjson
from sqlalchemy import Connection, select

from casetwin.outcomes.tables import truths
from casetwin.web.shapes import Document, Moment, Solution


class Outcome(Document):
    solution: Solution
    right: bool
    """Whether the answer had this label, or was within tolerance of this value."""
    created: Moment


def outcomes_of(db: Connection, prediction_ids: Sequence[str]) -> dict[str, Outcome]:
    query = select(truths).where(truths.c.prediction_id.in_(prediction_ids), truths.c.source == "outcome")
    return {
        row.prediction_id: Outcome(solution=orjson.loads(row.solution), right=row.right, created=row.created)
        for row in db.execute(query)
    }
