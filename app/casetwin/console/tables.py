from sqlalchemy import Column, Double, ForeignKey, Table, Text

from casetwin.storage.database import metadata

sessions = Table(
    "sessions",
    metadata,
    # Of the cookie, and of the key that signed in. Neither secret is stored.
    Column("digest", Text, primary_key=True),
    Column("key_digest", Text, nullable=False),
    Column("expires", Double, nullable=False),
)
# Files that were sent, and are not a case base yet.
pending_files = Table(
    "pending_files",
    metadata,
    Column("blob_id", ForeignKey("blobs.id", ondelete="CASCADE"), primary_key=True),
    Column("key_id", Text, nullable=False),
    Column("filename", Text, nullable=False),
    Column("expires", Double, nullable=False),
)
