from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Table, Text

from casetwin.storage.database import Serial, metadata

reviews = Table(
    "reviews",
    metadata,
    Column("prediction_id", ForeignKey("predictions.id", ondelete="CASCADE"), primary_key=True),
    Column("model_id", Serial, nullable=False),
    Column("status", Text, nullable=False),
    Column("audit", Boolean, nullable=False),
    # The confidence; for an audit, that of a typical doubtful answer, which mixes it in among them.
    Column("rank", Double, nullable=False),
    Column("created", Double, nullable=False),
    Index(None, "model_id", "status", "rank"),
    Index(None, "model_id", "status", "prediction_id"),
)
