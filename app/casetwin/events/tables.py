from sqlalchemy import Column, Double, Table, Text

from casetwin.storage.database import Json, Serial, metadata

events = Table(
    "events",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("created", Double, nullable=False),
    Column("key_id", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("detail", Json, nullable=False),
)
