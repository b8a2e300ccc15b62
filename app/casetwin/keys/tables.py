from sqlalchemy import Boolean, Column, Double, Table, Text

from casetwin.storage.database import Json, metadata

keys = Table(
    "keys",
    metadata,
    Column("id", Text, primary_key=True),
    Column("name", Text, nullable=False),
    Column("role", Text, nullable=False),
    Column("digest", Text, nullable=False, unique=True),
    Column("models", Json),
    Column("case_values", Boolean, nullable=False),
    Column("created", Double, nullable=False),
    Column("revoked", Double),
)
