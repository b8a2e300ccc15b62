"""Queueing a message in the transaction that gives cause for it."""

import secrets
import time
from collections.abc import Mapping
from datetime import UTC, datetime

from sqlalchemy import Connection, func, select

from casetwin.storage.database import to_json
from casetwin.webhooks.tables import messages, webhooks


def enqueue(
    db: Connection, model_id: int, type: str, data: Mapping[str, object], prediction_id: str | None = None
) -> None:
    """Nothing is queued for a model with no webhook. A message about a prediction is deleted with it."""
    hook = select(webhooks.c.model_id).where(webhooks.c.model_id == model_id)
    if db.scalar(hook.with_for_update(read=True, key_share=True)) is None:
        return
    now = time.time()
    body = {"type": type, "timestamp": datetime.fromtimestamp(now, UTC), "data": data}
    db.execute(
        messages.insert().values(
            webhook_id=f"msg_{secrets.token_hex(16)}",
            model_id=model_id,
            prediction_id=prediction_id,
            type=type,
            body=to_json(body),
            attempts=0,
            due=now,
            created=now,
        )
    )


def undelivered(db: Connection, model_id: int) -> tuple[int, int]:
    """How many messages are still to be tried, and how many were given up."""
    counted = select(func.count(), func.count(messages.c.due)).where(messages.c.model_id == model_id)
    held, pending = db.execute(counted).one()
    return pending, held - pending
