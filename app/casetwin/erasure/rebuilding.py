"""Which case rows are erased, and having versions trained again without them."""

from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, select

from casetwin.case_bases.tables import case_bases
from casetwin.erasure.tables import erased
from casetwin.jobs.actions import enqueue
from casetwin.jobs.tables import jobs
from casetwin.keys.key import WORKER
from casetwin_models.table import Array


def erased_among(db: Connection, case_base_id: int, rows: Array) -> Array:
    """The positions in `rows` of those that are erased."""
    gone = db.scalars(select(erased.c.row).where(erased.c.case_base_id == case_base_id)).all()
    return np.flatnonzero(np.isin(rows, gone))


def hold(db: Connection, case_base_id: int) -> None:
    """An erasure and the end of a training take turns, so that one always sees the other."""
    db.execute(select(case_bases.c.id).where(case_bases.c.id == case_base_id).with_for_update(key_share=True))


def order_rebuild(db: Connection, version: Row[Any]) -> int:
    """Many erasures share one rebuild, as long as it has not begun."""
    payload = {"model_id": version.model_id, "number": version.number}
    waiting = db.execute(select(jobs).where(jobs.c.status == "queued", jobs.c.kind == "rebuild"))
    found = next((job.id for job in waiting.all() if job.payload == payload), None)
    return found or enqueue(db, WORKER, "rebuild", **payload)


def rebuild_if_erased(db: Connection, version: Row[Any], rows: Array) -> None:
    """For a training that loaded its cases before one of them was erased."""
    hold(db, version.case_base_id)
    if len(erased_among(db, version.case_base_id, rows)):
        order_rebuild(db, version)
