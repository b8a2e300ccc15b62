from sqlalchemy import BigInteger, Boolean, Column, Double, ForeignKey, Index, Integer, Table, Text

from casetwin.storage.database import Json, Serial, metadata

# Predictions alike in every key column, counted. They outlive the predictions, and hold no query.
tallies = Table(
    "tallies",
    metadata,
    Column("model_id", Serial, primary_key=True),
    # The seconds that the row spans: a minute, an hour or a day.
    Column("width", Integer, primary_key=True),
    Column("start", BigInteger, primary_key=True),
    Column("version_id", ForeignKey("versions.id", ondelete="CASCADE"), primary_key=True),
    Column("shadow", Boolean, primary_key=True),
    # JSON of the black box's label; empty for regression.
    Column("label", Text, primary_key=True),
    Column("reasons", Integer, primary_key=True),
    Column("chance", Double, primary_key=True),
    # The first decimal of the confidence.
    Column("band", Integer, primary_key=True),
    Column("predictions", BigInteger, nullable=False),
    # Their sum.
    Column("confidence", Double, nullable=False),
    sqlite_with_rowid=False,
)
# How far a model's predictions are in `tallies` and `sampled`, as bounds on their ids.
tallied = Table(
    "tallied",
    metadata,
    Column("model_id", ForeignKey("models.id", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    Column("counted", Text, nullable=False),
    # How far they were counted again, to find late commits.
    Column("settled", Text, nullable=False),
)
# A random few of the predictions, to draw from when a period holds too many to pass over.
sampled = Table(
    "sampled",
    metadata,
    Column("prediction_id", ForeignKey("predictions.id", ondelete="CASCADE"), primary_key=True),
    Column("model_id", Serial, nullable=False),
    Index(None, "model_id", "prediction_id"),
)
promises = Table(
    "promises",
    metadata,
    Column("version_id", ForeignKey("versions.id", ondelete="CASCADE"), primary_key=True),
    # What the judgement rested on: while that stays the same, it is not made again.
    Column("grounds", Text, nullable=False),
    Column("judged", Double, nullable=False),
    Column("promise", Json, nullable=False),
)
