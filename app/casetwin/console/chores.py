import time

from casetwin.console.tables import pending_files, sessions
from casetwin.service import Service


def sweep(service: Service) -> None:
    """Delete what has expired. A pending file's blob then goes with the other abandoned ones."""
    with service.db.write() as db:
        for table in (sessions, pending_files):
            db.execute(table.delete().where(table.c.expires <= time.time()))
