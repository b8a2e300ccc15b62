import time

from sqlalchemy import select

from casetwin.jobs.tables import jobs
from casetwin.scoring.actions import delete
from casetwin.scoring.tables import scorings
from casetwin.service import Service

KEPT_SECONDS = 7 * 86_400


def expire(service: Service) -> None:
    """Scored files hold callers' values where erasure cannot find them, so they are not kept for long."""
    with service.db.read() as db:
        old = db.scalars(
            select(scorings.c.job_id).join(jobs).where(jobs.c.ended < time.time() - KEPT_SECONDS)
        ).all()
    for job_id in old:
        with service.db.write() as db:
            delete(db, job_id)
