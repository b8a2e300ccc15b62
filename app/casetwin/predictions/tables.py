from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Double,
    ForeignKey,
    FromClause,
    Index,
    Integer,
    Table,
    Text,
    and_,
    false,
    text,
)

from casetwin.storage.database import Serial, metadata

REFERENCED = text("reference IS NOT NULL")
RETRYABLE = text("idempotency IS NOT NULL")

predictions = Table(
    "predictions",
    metadata,
    # A UUID of version 7: the order of ids is the order of time.
    Column("id", Text, primary_key=True),
    Column("model_id", Serial, nullable=False),
    Column("version_id", ForeignKey("versions.id"), nullable=False),
    Column("key_id", Text, nullable=False),
    Column("created", Double, nullable=False),
    Column("shadow", Boolean, nullable=False, server_default=false()),
    Column("reference", Text),
    Column("idempotency", Text),
    # JSON of the request's `features`, as sent.
    Column("features", Text, nullable=False),
    # JSON of the black box's solution.
    Column("solution", Text, nullable=False),
    # The calibrated probability, whatever the method.
    Column("confidence", Double, nullable=False),
    # A bit for each reason to review; 0 is accept.
    Column("reasons", Integer, nullable=False),
    # The chance that it had of entering the review queue.
    Column("chance", Double, nullable=False),
    # JSON of the rest of the answer: see `Figures`.
    Column("figures", Text, nullable=False),
    Index(None, "model_id", "id"),
    Index(None, "model_id", "reference", "id", sqlite_where=REFERENCED, postgresql_where=REFERENCED),
    Index(
        None,
        "model_id",
        "key_id",
        "idempotency",
        unique=True,
        sqlite_where=RETRYABLE,
        postgresql_where=RETRYABLE,
    ),
)


def repeats(other: FromClause) -> ColumnElement[bool]:
    """Whether a prediction asks the same as one in an alias of the table, as a shadow prediction does."""
    return and_(*(predictions.c[name] == other.c[name] for name in ("model_id", "reference", "features")))
