"""One try at a job, under a lease. Only the current attempt may save."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

from sqlalchemy import Connection, or_, select

from casetwin.jobs.actions import Kind
from casetwin.jobs.tables import jobs
from casetwin.service import Service

MOST_ATTEMPTS = 3
PROGRESS_SECONDS = 0.25


class Superseded(Exception):
    """The job was cancelled, or another worker took it over."""


@dataclass
class Attempt:
    service: Service
    id: int
    number: int
    kind: Kind
    payload: dict[str, Any]
    reported: float = field(default=0, init=False)

    def progress(self, share: float) -> None:
        if time.monotonic() - self.reported > PROGRESS_SECONDS:
            self.reported = time.monotonic()
            self.update(progress=share)

    @contextmanager
    def write(self, **changes: object) -> Iterator[Connection]:
        """A transaction that happens only while this attempt is the current one."""
        with self.service.db.write() as db:
            self._renew(db, **changes)
            yield db

    @contextmanager
    def finish(self, **result: object) -> Iterator[Connection]:
        """The transaction that publishes the work and ends the job."""
        with self.service.db.write() as db:
            self.finish_in(db, **result)
            yield db

    def finish_in(self, db: Connection, **result: object) -> None:
        self._renew(db, status="done", progress=1, result=result, ended=time.time())

    def update(self, **changes: object) -> None:
        """With no changes, this is the heartbeat."""
        with self.service.db.write() as db:
            self._renew(db, **changes)

    def _renew(self, db: Connection, **changes: object) -> None:
        current = (jobs.c.id == self.id) & (jobs.c.attempt == self.number) & (jobs.c.status == "running")
        if not db.execute(
            jobs.update().where(current).values(lease=_lease(self.service), **changes)
        ).rowcount:
            raise Superseded

    def fail(self, reason: str) -> None:
        with self.service.db.write() as db:
            self.fail_in(db, reason)

    def fail_in(self, db: Connection, reason: str) -> None:
        self._renew(db, status="failed", error=reason.replace("\0", ""), ended=time.time())

    def retry(self, reason: str) -> None:
        if self.number >= MOST_ATTEMPTS:
            self.fail(f"{reason} That was attempt {self.number}, the last.")
        else:
            self.update(status="queued", progress=0)


def claim(service: Service) -> Attempt | None:
    """Take the oldest job that is waiting, or whose worker has gone silent."""
    silent = (jobs.c.status == "running") & (jobs.c.lease < time.time())
    due = select(jobs).where(or_(jobs.c.status == "queued", silent)).order_by(jobs.c.id).limit(1)
    with service.db.read() as db:
        if db.execute(due).first() is None:
            return None
    with service.db.write() as db:
        job = db.execute(due.with_for_update(skip_locked=True)).first()
        if job is None:
            return None
        this = jobs.update().where(jobs.c.id == job.id)
        if job.attempt >= MOST_ATTEMPTS:
            error = f"The worker stopped during all {MOST_ATTEMPTS} attempts. It may have too little memory."
            db.execute(this.values(status="failed", error=error, ended=time.time()))
            return None
        db.execute(this.values(status="running", attempt=job.attempt + 1, progress=0, lease=_lease(service)))
    return Attempt(service, job.id, job.attempt + 1, job.kind, job.payload)


def _lease(service: Service) -> float:
    return time.time() + service.settings.job_lease_seconds
