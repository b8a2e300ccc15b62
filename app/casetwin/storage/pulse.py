"""The write by which readiness is judged."""

import os

from sqlalchemy import Column, LargeBinary, Table

from casetwin.limits import MB
from casetwin.storage.database import Database, metadata

pulse = Table("pulse", metadata, Column("filler", LargeBinary, nullable=False))


def take_pulse(database: Database) -> None:
    """A tiny write can still fit on a full disk, so after a failure it takes a large one to be ready."""
    filler = os.urandom(MB if database.write_failed else 1)
    with database.write() as db:
        db.execute(pulse.delete())
        db.execute(pulse.insert().values(filler=filler))
    database.write_failed &= len(filler) < MB
