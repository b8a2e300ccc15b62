from sqlalchemy import Column, Double, Index, Integer, Table, Text

from casetwin.storage.database import Json, Serial, metadata

jobs = Table(
    "jobs",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("kind", Text, nullable=False),
    Column("payload", Json, nullable=False),
    Column("key_id", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("progress", Double, nullable=False),
    Column("attempt", Integer, nullable=False),
    Column("lease", Double),
    Column("error", Text),
    Column("result", Json),
    Column("created", Double, nullable=False),
    Column("ended", Double),
    Index(None, "status", "id"),
    sqlite_autoincrement=True,
)
