"""The job that takes erased cases out of a stored version."""

import time

from sqlalchemy import select

from casetwin.jobs.attempt import Attempt
from casetwin.models.tables import versions
from casetwin.models.training import train
from casetwin.storage import blobs
from casetwin_models.cases import Unsuitable


def rebuild(attempt: Attempt) -> None:
    try:
        train(attempt)
    except Unsuitable as error:
        _withdraw(attempt, f"It cannot be trained without its erased cases, so it was withdrawn. {error}")
    attempt.service.db.forget_deleted()


def _withdraw(attempt: Attempt, reason: str) -> None:
    """Erasure comes before service. The version's predictions can still be read."""
    this = (versions.c.model_id == attempt.payload["model_id"]) & (
        versions.c.number == attempt.payload["number"]
    )
    with attempt.write(status="failed", error=reason, ended=time.time()) as db:
        stored = db.execute(select(versions.c.state_id, versions.c.held_out_id).where(this)).one()
        emptied = dict.fromkeys(("state_id", "state_bytes", "held_out_id", "report", "baseline"))
        db.execute(versions.update().where(this).values(job_id=attempt.id, **emptied))
        blobs.delete(db, *stored)
