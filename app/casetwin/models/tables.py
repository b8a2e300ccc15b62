from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Integer, Table, Text, UniqueConstraint

from casetwin.storage.database import Json, Serial, metadata

models = Table(
    "models",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("live", Integer),
    # The versions that were live before, oldest first: what a rollback returns to.
    Column("history", Json, nullable=False),
    # The last number given out, so that a deleted version's number is never reused.
    Column("latest", Integer, nullable=False),
    Column("policy", Json, nullable=False),
    Column("loop", Json, nullable=False),
    Column("created", Double, nullable=False),
    sqlite_autoincrement=True,
)
versions = Table(
    "versions",
    metadata,
    Column("id", Serial, primary_key=True),
    Column("model_id", ForeignKey("models.id", ondelete="CASCADE"), nullable=False),
    Column("number", Integer, nullable=False),
    Column("case_base_id", ForeignKey("case_bases.id"), nullable=False),
    Column("revision", Integer, nullable=False),
    Column("recipe", Json, nullable=False),
    # Whether an earlier version's default tolerance carries over.
    Column("keeps_tolerance", Boolean, nullable=False),
    # A policy asked for with this version. It becomes the model's when the version goes live.
    Column("policy", Json),
    Column("job_id", ForeignKey("jobs.id"), nullable=False),
    # The rest is null until the version is ready.
    Column("facts", Json),
    Column("report", Json),
    Column("baseline", Json),
    Column("state_id", ForeignKey("blobs.id")),
    Column("state_bytes", BigInteger),
    Column("held_out_id", ForeignKey("blobs.id")),
    Column("created", Double, nullable=False),
    UniqueConstraint("model_id", "number"),
    sqlite_autoincrement=True,
)
