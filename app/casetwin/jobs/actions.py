"""Asking for work, following it and calling it off."""

import time
from typing import Any, Literal, TypeAlias

from sqlalchemy import Connection, func, select

from casetwin.jobs.tables import jobs
from casetwin.keys.key import Key
from casetwin.limits import QUEUED_JOBS
from casetwin.problems import Conflict, NotFound, Unavailable
from casetwin.web.shapes import Document, Moment

Kind: TypeAlias = Literal["train", "rebuild", "compare", "health", "score"]
OPEN = jobs.c.status.in_(("queued", "running"))


class Job(Document):
    id: int
    kind: Kind
    status: Literal["queued", "running", "done", "failed", "cancelled"]
    progress: float
    """From 0 to 1."""
    attempt: int
    error: str | None
    result: dict[str, Any] | None
    created: Moment
    ended: Moment | None


def enqueue(db: Connection, by: Key, kind: Kind, **payload: object) -> int:
    queued = db.execute(select(func.count()).where(jobs.c.status == "queued")).scalar_one()
    # An erasure is never refused, and has at most one rebuild waiting for each version.
    if queued >= QUEUED_JOBS and kind != "rebuild":
        raise Unavailable(f"{QUEUED_JOBS} jobs are waiting already. Retry later, or start another worker.")
    new = jobs.insert().values(
        kind=kind, payload=payload, key_id=by.id, status="queued", progress=0, attempt=0, created=time.time()
    )
    job_id: int = db.execute(new.returning(jobs.c.id)).scalar_one()
    return job_id


def get(db: Connection, key: Key, job_id: int) -> Job:
    row = db.execute(select(jobs).where(jobs.c.id == job_id)).first()
    if row is None or not (key.is_admin or row.key_id == key.id):
        raise NotFound(f"There is no job {job_id} of this key's.")
    return Job.model_validate(row)


def stop(db: Connection, job_id: int) -> bool:
    """Cancel a job if it is still open. Its worker kills it at the next heartbeat."""
    cancelled = jobs.update().values(status="cancelled", error="Cancelled.", ended=time.time())
    return bool(db.execute(cancelled.where(jobs.c.id == job_id, OPEN)).rowcount)


def cancel(db: Connection, key: Key, job_id: int) -> Job:
    if get(db, key, job_id).kind == "rebuild":
        raise Conflict(
            "A rebuild finishes an erasure, so it cannot be cancelled. Delete the version instead."
        )
    if not stop(db, job_id):
        raise Conflict(f"Job {job_id} has ended already.")
    return get(db, key, job_id)
