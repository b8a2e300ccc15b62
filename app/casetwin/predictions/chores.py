"""Deleting predictions in bulk, with their reviews and outcomes."""

import time

from sqlalchemy import ColumnElement, exists, select

from casetwin.predictions.ids import id_at
from casetwin.predictions.tables import predictions
from casetwin.reviews.tables import reviews
from casetwin.service import Service

CHUNK = 500
PAUSE_SECONDS = 0.005
DAY = 86_400


def prune(service: Service) -> None:
    """Delete predictions past the retention setting, except those with an open review."""
    if (days := service.settings.retention_days) is not None:
        open_review = exists().where(
            reviews.c.prediction_id == predictions.c.id, reviews.c.status.in_(("pending", "claimed"))
        )
        delete_in_chunks(service, (predictions.c.id < id_at(time.time() - days * DAY)) & ~open_review)


def delete_in_chunks(service: Service, condition: ColumnElement[bool]) -> None:
    """Delete what exists now, in commits short enough for new predictions to pass between them."""
    done, end = "", id_at(time.time() + 0.001)
    while True:
        chunk = select(predictions.c.id).where(condition, predictions.c.id > done, predictions.c.id < end)
        with service.db.read() as db:
            ids = db.scalars(chunk.order_by(predictions.c.id).limit(CHUNK)).all()
        if not ids:
            return
        with service.db.write() as db:
            db.execute(predictions.delete().where(predictions.c.id.in_(ids), condition))
        done = ids[-1]
        time.sleep(PAUSE_SECONDS)
