from sqlalchemy import Boolean, Column, Double, ForeignKey, Index, Integer, Table, Text

from casetwin.storage.database import Serial, metadata

truths = Table(
    "truths",
    metadata,
    # The best that is known of a prediction: its outcome, or else its latest verdict, if that could tell.
    Column("prediction_id", ForeignKey("predictions.id", ondelete="CASCADE"), primary_key=True),
    Column("model_id", Serial, nullable=False),
    # outcome or verdict.
    Column("source", Text, nullable=False),
    # JSON, spelt as the case base spells its solutions.
    Column("solution", Text, nullable=False),
    # Whether the answer had this label, or was within its version's tolerance of this value.
    Column("right", Boolean, nullable=False),
    Column("certainty", Double),
    Column("key_id", Text, nullable=False),
    # When it was last set.
    Column("created", Double, nullable=False),
    Index(None, "model_id", "prediction_id"),
    Index(None, "model_id", "created"),
)
retentions = Table(
    "retentions",
    metadata,
    Column("version_id", ForeignKey("versions.id", ondelete="CASCADE"), primary_key=True),
    # The number of the version that was live then.
    Column("live", Integer, nullable=False),
    # How many predictions were made in the period of the withheld ones.
    Column("predictions", Integer, nullable=False),
    Column("created", Double, nullable=False),
)
withheld = Table(
    "withheld",
    metadata,
    Column("version_id", ForeignKey("retentions.version_id", ondelete="CASCADE"), primary_key=True),
    Column("prediction_id", ForeignKey("predictions.id", ondelete="CASCADE"), primary_key=True, index=True),
    # How many predictions this one stands for.
    Column("weight", Double, nullable=False),
)
