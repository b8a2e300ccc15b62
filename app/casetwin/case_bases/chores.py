import time
from contextlib import suppress

from sqlalchemy import select

from casetwin.case_bases.drafts import Draft
from casetwin.case_bases.tables import case_bases, drafts
from casetwin.problems import Conflict
from casetwin.service import Service

ABANDONED_SECONDS = 300


def sweep(service: Service) -> None:
    """Delete what interrupted uploads, additions and deletions left behind."""
    long_ago = time.time() - ABANDONED_SECONDS
    silent = select(drafts.c.case_base_id).where(drafts.c.renewed < long_ago)
    unnamed = select(case_bases.c.id).where(case_bases.c.name.is_(None), case_bases.c.created < long_ago)
    with service.db.read() as db:
        abandoned = db.scalars(silent.union(unnamed)).all()
    for case_base_id in abandoned:
        draft = Draft(service.db, case_base_id)
        with suppress(Conflict):
            if draft.claim(ABANDONED_SECONDS):
                draft.abandon()
