from sqlalchemy import BigInteger, Column, Double, ForeignKey, Table, Text

from casetwin.storage.database import Json, metadata

uploads = Table(
    "uploads",
    metadata,
    Column("name", Text, primary_key=True),
    Column("blob_id", ForeignKey("blobs.id"), nullable=False),
    Column("bytes", BigInteger, nullable=False),
    Column("sha256", Text, nullable=False),
    Column("description", Json, nullable=False),
    Column("created", Double, nullable=False),
)
