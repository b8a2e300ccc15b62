"""Ending claims and reviews that have run out."""

import time

from sqlalchemy import select

from casetwin.models.tables import models
from casetwin.predictions.chores import PAUSE_SECONDS
from casetwin.predictions.ids import id_at
from casetwin.reviews.claims import UNCLAIMED, lapsed
from casetwin.reviews.items import REVIEWS, in_status
from casetwin.reviews.tables import reviews
from casetwin.service import Service
from casetwin.webhooks.outbox import enqueue

CHUNK = 50


def expire(service: Service) -> None:
    with service.db.read() as db:
        found = db.execute(select(models.c.id, models.c.loop)).all()
        ended = lapsed([model.id for model in found])
        any_lapsed = db.scalar(ended.limit(1))
    if any_lapsed:
        with service.db.write() as db:
            db.execute(reviews.update().where(reviews.c.prediction_id.in_(ended)).values(UNCLAIMED))
    for model_id, loop in found:
        while loop["review_expiry"] and _close_some(service, model_id, loop["review_expiry"]):
            time.sleep(PAUSE_SECONDS)


def _close_some(service: Service, model_id: int, seconds: float) -> bool:
    oldest = select(reviews.c.prediction_id).where(reviews.c.model_id == model_id, in_status("pending"))
    limit = id_at(time.time() - seconds)
    with service.db.read() as db:
        first = db.scalars(oldest.order_by(reviews.c.status, reviews.c.prediction_id).limit(CHUNK))
        overdue = [prediction_id for prediction_id in first if prediction_id < limit]
    if not overdue:
        return False
    with service.db.write() as db:
        unclaimed = reviews.update().where(
            reviews.c.prediction_id.in_(overdue), reviews.c.status == "pending"
        )
        closed = db.scalars(unclaimed.values(status="expired").returning(reviews.c.prediction_id)).all()
        for review in db.execute(REVIEWS.where(reviews.c.prediction_id.in_(closed))).all():
            about = {name: getattr(review, name) for name in ("prediction_id", "model", "reference")}
            enqueue(db, model_id, "review.expired", about, review.prediction_id)
    return True
