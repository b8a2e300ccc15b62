from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Table, Text

from casetwin.storage.database import Serial, metadata

reviews = Table(
    "reviews",
    metadata,
    Column("prediction_id", ForeignKey("predictions.id", ondelete="CASCADE"), primary_key=True),
    Column("model_id", Serial, nullable=False),
    # pending, claimed, done or expired.
    Column("status", Text, nullable=False),
    Column("audit", Boolean, nullable=False),
    # The confidence; for an audit, that of a typical doubtful answer, which mixes it in among them.
    Column("rank", Double, nullable=False),
    Column("created", Double, nullable=False),
    # The holder's token and key. They stay once it is done, so that a repeated verdict is recognised.
    Column("claim", Text),
    Column("claimed_by", Text),
    Column("claimed_until", Double),
    Index(None, "model_id", "status", "rank"),
    Index(None, "model_id", "status", "prediction_id"),
)
skips = Table(
    "skips",
    metadata,
    Column("prediction_id", ForeignKey("reviews.prediction_id", ondelete="CASCADE"), primary_key=True),
    Column("key_id", Text, primary_key=True),
    Column("until", Double, nullable=False),
)
verdicts = Table(
    "verdicts",
    metadata,
    # Rows are only ever added, and become visible in the order of their ids.
    Column("id", Serial, primary_key=True),
    Column("prediction_id", ForeignKey("predictions.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("model_id", Serial, nullable=False),
    # The key that asked for the prediction, and polls for this.
    Column("caller_id", Text, nullable=False),
    Column("key_id", Text, nullable=False),
    Column("verdict", Text, nullable=False),
    # JSON of the solution that the reviewer stands by. Null, like `right`, if they cannot tell.
    Column("solution", Text),
    Column("right", Boolean),
    Column("certainty", Double),
    Column("comment", Text),
    Column("created", Double, nullable=False),
    Index(None, "model_id", "id"),
    Index(None, "caller_id", "id"),
    sqlite_autoincrement=True,
)
