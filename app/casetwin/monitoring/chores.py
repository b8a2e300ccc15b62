"""Keeping the tallies up to date, and watching each promise."""

from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.exc import IntegrityError

from casetwin.models.tables import models
from casetwin.monitoring import promise, tallying
from casetwin.problems import Conflict, NotFound
from casetwin.service import Service


def watch(service: Service) -> None:
    with service.db.read() as db:
        live = db.execute(select(models).where(models.c.live.is_not(None))).all()
    for model in live:
        # The model, or a part of it, may be deleted or withdrawn meanwhile.
        with suppress(NotFound, Conflict, IntegrityError):
            tallying.catch_up(service.db, model.id)
            tallying.drop_old_minutes(service.db, model.id)
            promise.check(service, model, patience=0)
