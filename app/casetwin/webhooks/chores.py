"""Sending what is due. Each webhook has a thread of its own, so a dead one holds up no other."""

import logging
import threading
import time
from http import HTTPStatus
from typing import Any

from sqlalchemy import Row, exists, select

from casetwin import outbound
from casetwin.problems import Invalid
from casetwin.service import Service
from casetwin.webhooks import signing
from casetwin.webhooks.tables import messages, webhooks

log = logging.getLogger(__name__)

REPLY_SECONDS = 15
LEASE_SECONDS = 30
"""After this long, the message of a worker that died while sending it is due again."""
WAITS = (1, 5, 30, 300, 1800, 7200, 18_000, 36_000, 36_000)
"""Seconds from each failed attempt to the next."""

_sending: set[int] = set()


def deliver(service: Service) -> None:
    due = exists().where(messages.c.model_id == webhooks.c.model_id, messages.c.due <= time.time())
    with service.db.read() as db:
        waiting = db.scalars(select(webhooks.c.model_id).where(due)).all()
    for model_id in set(waiting) - _sending:
        _sending.add(model_id)
        threading.Thread(target=_drain, args=(service, model_id), daemon=True).start()


def _drain(service: Service, model_id: int) -> None:
    """Stops at a failure, so that an endpoint in trouble is called at most once a round."""
    try:
        while (message := _take(service, model_id)) and _attempt(service, message):
            pass
    except Exception:
        log.exception("Sending webhooks failed, and will be tried again")
    finally:
        _sending.remove(model_id)


def _take(service: Service, model_id: int) -> Row[Any] | None:
    now = time.time()
    due = select(messages, webhooks.c.url, webhooks.c.secret).join_from(messages, webhooks)
    first = (
        due.where(messages.c.model_id == model_id, messages.c.due <= now).order_by(messages.c.due).limit(1)
    )
    with service.db.write() as db:
        if message := db.execute(first.with_for_update(of=messages, skip_locked=True)).first():
            db.execute(messages.update().filter_by(id=message.id).values(due=now + LEASE_SECONDS))
    return message


def _attempt(service: Service, message: Row[Any]) -> bool:
    body, status = message.body.encode(), 0
    try:
        headers = signing.headers(message.secret, message.webhook_id, body)
        status = outbound.post(service.settings, message.url, body, headers, seconds=REPLY_SECONDS).status
        error = None if status // 100 == 2 else f"The endpoint answered {status}."
    except outbound.CallFailed as failure:
        error = f"The endpoint {failure}."
    except Invalid as refusal:
        error = str(refusal)

    now = time.time()
    if error is None:
        with service.db.write() as db:
            db.execute(webhooks.update().filter_by(model_id=message.model_id).values(last_delivered=now))
            db.execute(messages.delete().filter_by(id=message.id))
        return True
    given_up = status == HTTPStatus.GONE or message.attempts >= len(WAITS)
    failed = {"attempts": message.attempts + 1, "error": error}
    with service.db.write() as db:
        due = None if given_up else now + WAITS[message.attempts]
        db.execute(messages.update().filter_by(id=message.id).values(due=due, **failed))
    log.warning("A webhook was not delivered", extra={"fields": failed | {"webhook_id": message.webhook_id}})
    return False
