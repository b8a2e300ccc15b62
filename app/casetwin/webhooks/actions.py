"""Setting a model's webhook, and looking after what it has not taken."""

import time
from typing import Any

from sqlalchemy import Connection, Row, select

from casetwin import outbound
from casetwin.events.actions import record
from casetwin.keys.key import Key
from casetwin.models import actions as models
from casetwin.problems import NotFound
from casetwin.settings import Settings
from casetwin.web.shapes import Page, Paging
from casetwin.webhooks.outbox import undelivered
from casetwin.webhooks.shapes import Message, NewWebhook, Retried, Webhook
from casetwin.webhooks.signing import signing_key
from casetwin.webhooks.tables import messages, webhooks


def put(db: Connection, settings: Settings, by: Key, model: str, new: NewWebhook) -> Webhook:
    """Messages that are waiting go to the new address."""
    model_id = models.find(db, model, lock=True).id
    address = outbound.check_url(settings, new.url)
    signing_key(new.secret)
    if not db.execute(webhooks.update().filter_by(model_id=model_id).values(new.model_dump())).rowcount:
        db.execute(webhooks.insert().values(model_id=model_id, **new.model_dump()))
    # Only the host, since some receivers put a token in the path.
    record(db, by, "webhook.set", model, host=address.host)
    return get(db, model)


def get(db: Connection, model: str) -> Webhook:
    hook = _find(db, model)
    pending, failed = undelivered(db, hook.model_id)
    return Webhook.model_validate(hook._asdict() | {"pending": pending, "failed": failed})


def delete(db: Connection, by: Key, model: str) -> None:
    db.execute(webhooks.delete().filter_by(model_id=_find(db, model).model_id))
    record(db, by, "webhook.deleted", model)


def page(db: Connection, model: str, status: str | None, paging: Paging) -> Page[Message]:
    query = select(messages).filter_by(model_id=_find(db, model).model_id)
    if status:
        query = query.where(messages.c.due.is_(None) if status == "failed" else messages.c.due.is_not(None))
    return paging.page(db, query, messages.c.id, _show)


def retry(db: Connection, model: str) -> Retried:
    tried = messages.update().where(
        messages.c.model_id == _find(db, model).model_id, messages.c.error.is_not(None)
    )
    return Retried(messages=db.execute(tried.values(due=time.time(), attempts=0)).rowcount)


def _find(db: Connection, model: str) -> Row[Any]:
    hook = db.execute(select(webhooks).filter_by(model_id=models.find(db, model).id)).first()
    if hook is None:
        raise NotFound(f"{model} has no webhook. Set one with PUT /v1/models/{model}/webhook.")
    return hook


def _show(row: Row[Any]) -> Message:
    derived = {"id": row.webhook_id, "status": "pending" if row.due else "failed", "next_attempt": row.due}
    return Message.model_validate(row._asdict() | derived)
