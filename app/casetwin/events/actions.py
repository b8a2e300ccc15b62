import time

from sqlalchemy import Connection

from casetwin.events.tables import events
from casetwin.keys.key import Key


def record(db: Connection, by: Key, action: str, subject: str, **detail: object) -> None:
    """Note a change in the transaction that makes it. `detail` holds no case value."""
    db.execute(
        events.insert().values(
            created=time.time(), key_id=by.id, action=action, subject=subject, detail=detail
        )
    )
