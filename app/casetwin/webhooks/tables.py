from sqlalchemy import Column, Double, ForeignKey, Index, Integer, Table, Text

from casetwin.storage.database import Serial, metadata

webhooks = Table(
    "webhooks",
    metadata,
    Column("model_id", ForeignKey("models.id", ondelete="CASCADE"), primary_key=True, autoincrement=False),
    Column("url", Text, nullable=False),
    # The secret's name. Its value is in the environment.
    Column("secret", Text, nullable=False),
    Column("last_delivered", Double),
)
messages = Table(
    "messages",
    metadata,
    # The outbox. A row is deleted once it is delivered.
    Column("id", Serial, primary_key=True),
    Column("webhook_id", Text, nullable=False),
    Column("model_id", ForeignKey("webhooks.model_id", ondelete="CASCADE"), nullable=False),
    Column("prediction_id", ForeignKey("predictions.id", ondelete="CASCADE"), index=True),
    Column("type", Text, nullable=False),
    Column("body", Text, nullable=False),
    Column("attempts", Integer, nullable=False),
    # When to try next; null once it is given up.
    Column("due", Double),
    Column("error", Text),
    Column("created", Double, nullable=False),
    Index(None, "model_id", "due"),
    sqlite_autoincrement=True,
)
