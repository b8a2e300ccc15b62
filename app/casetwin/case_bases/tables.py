from sqlalchemy import BigInteger, Column, Double, ForeignKey, Index, Integer, Table, Text

from casetwin.storage.database import Json, Serial, metadata

case_bases = Table(
    "case_bases",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("name", Text, unique=True),
    Column("revision", Integer, nullable=False),
    Column("schema", Json, nullable=False),
    Column("created", Double, nullable=False),
    sqlite_autoincrement=True,
)
cases = Table(
    "cases",
    metadata,
    Column("row", Serial, primary_key=True),
    Column("case_base_id", ForeignKey("case_bases.id"), nullable=False),
    Column("case_id", Text, nullable=False),
    Column("position", BigInteger, nullable=False),
    Column("added", Integer, nullable=False),
    Column("removed", Integer),
    Column("cells", Text),
    Index(None, "case_base_id", "position"),
    sqlite_autoincrement=True,
)
