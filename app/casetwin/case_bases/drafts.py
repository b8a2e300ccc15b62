"""Writing a revision: one writer at a time, in short commits that stay unseen until the last one.

A row in `drafts` says that a case base may have rows past its published positions. Whoever takes over a
draft that has fallen silent deletes those rows first, and its former writer can then write nothing more.
"""

import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Connection, func, select
from sqlalchemy.exc import IntegrityError, SQLAlchemyError

from casetwin.case_bases.tables import case_bases, cases, drafts
from casetwin.problems import Conflict
from casetwin.storage.database import Database, insert_rows

LEASE_SECONDS = 15
WAIT_SECONDS = 60
POLL_SECONDS = 0.02
COMMIT_SECONDS = 0.010
GAP_SECONDS = 0.004
"""Between two commits, so that predictions can be recorded: SQLite has one writer."""
FEWEST_ROWS, MOST_ROWS = 100, 5000


class Draft:
    def __init__(self, database: Database, case_base_id: int) -> None:
        self.database, self.case_base_id = database, case_base_id
        self.writer = secrets.token_hex(8)
        self._row = drafts.c.case_base_id == case_base_id
        self._size = FEWEST_ROWS

    def claim(self, silent_seconds: float = LEASE_SECONDS) -> bool:
        """Become the writer, unless another has been heard from within `silent_seconds`."""
        mine = {"writer": self.writer, "renewed": time.time()}
        with self.database.read() as db:
            renewed = db.scalar(select(drafts.c.renewed).where(self._row))
        if renewed is None:
            with suppress(IntegrityError), self.database.write() as db:
                db.execute(drafts.insert().values(case_base_id=self.case_base_id, **mine))
                return True
            return False
        if renewed > time.time() - silent_seconds:
            return False
        with self.database.write() as db:
            taken = db.execute(drafts.update().where(self._row, drafts.c.renewed == renewed).values(mine))
        if taken.rowcount:
            self._discard()
        return bool(taken.rowcount)

    @contextmanager
    def commit(self) -> Iterator[Connection]:
        """A transaction that only the current writer gets."""
        with self.database.write() as db:
            renewal = (
                drafts.update().where(self._row, drafts.c.writer == self.writer).values(renewed=time.time())
            )
            if not db.execute(renewal).rowcount:
                raise Conflict("This change stalled, and another took its place. Nothing was stored; retry.")
            yield db

    @contextmanager
    def publish(self) -> Iterator[Connection]:
        """The last transaction, which must update the case base to take in the rows."""
        with self.commit() as db:
            yield db
            db.execute(drafts.delete().where(self._row))

    def insert(self, columns: tuple[str, ...], rows: Sequence[tuple[Any, ...]]) -> None:
        done = 0
        while done < len(rows):
            part = rows[done : done + self._size]
            with self._paced() as db:
                insert_rows(db, cases, columns, part)
            done += len(part)

    def abandon(self) -> None:
        self._discard()
        with self.publish() as db:
            db.execute(
                case_bases.delete().where(case_bases.c.id == self.case_base_id, case_bases.c.name.is_(None))
            )

    def _discard(self) -> None:
        """Delete the rows that are not published: all of them, if the case base is gone."""
        own = cases.c.case_base_id == self.case_base_id
        with self.database.read() as db:
            done = db.scalar(select(case_bases.c.positions).where(case_bases.c.id == self.case_base_id)) or 0
            last = db.scalar(select(func.max(cases.c.position)).where(own)) or 0
        while done < last:
            first, done = done + 1, done + self._size
            with self._paced() as db:
                db.execute(cases.delete().where(own, cases.c.position.between(first, done)))

    @contextmanager
    def _paced(self) -> Iterator[Connection]:
        """A commit whose duration sets the size of the next."""
        with self.commit() as db:
            started = time.perf_counter()
            yield db
        scale = COMMIT_SECONDS / (time.perf_counter() - started)
        self._size = min(max(int(self._size * min(scale, 4) ** 0.5), FEWEST_ROWS), MOST_ROWS)
        time.sleep(GAP_SECONDS)


@contextmanager
def drafting(database: Database, case_base_id: int) -> Iterator[Draft]:
    """Wait for the turn to write. The block ends with `publish` or `abandon`, or leaves nothing behind."""
    draft, deadline = Draft(database, case_base_id), time.monotonic() + WAIT_SECONDS
    while not draft.claim():
        if time.monotonic() > deadline:
            raise Conflict(
                "Another change to this case base is still being written. Retry when it has ended."
            )
        time.sleep(POLL_SECONDS)
    try:
        yield draft
    except Exception:
        # If the database is what failed, the next writer or the sweep clears up.
        with suppress(Conflict, SQLAlchemyError):
            draft.abandon()
        raise
