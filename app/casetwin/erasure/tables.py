from sqlalchemy import Column, ForeignKey, Table

from casetwin.storage.database import Serial, metadata

erased = Table(
    "erased",
    metadata,
    Column("case_base_id", ForeignKey("case_bases.id", ondelete="CASCADE"), primary_key=True),
    Column("row", Serial, primary_key=True, autoincrement=False),
)
