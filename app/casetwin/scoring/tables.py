from sqlalchemy import Column, ForeignKey, Table

from casetwin.storage.database import Json, metadata

scorings = Table(
    "scorings",
    metadata,
    Column("job_id", ForeignKey("jobs.id"), primary_key=True, autoincrement=False),
    Column("version_id", ForeignKey("versions.id", ondelete="CASCADE"), nullable=False),
    Column("options", Json, nullable=False),
    # The file that was sent, until the scored one takes its place.
    Column("file_id", ForeignKey("blobs.id"), nullable=False),
)
