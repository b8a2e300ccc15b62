from typing import Literal

from fastapi import APIRouter

from casetwin.web.access import AdminKey, Serving
from casetwin.web.shapes import ModelName, Page, Paged
from casetwin.webhooks import actions
from casetwin.webhooks.shapes import Message, NewWebhook, Retried, Webhook

router = APIRouter(prefix="/v1/models/{model}/webhook", tags=["Webhooks"])


@router.put("")
def set_webhook(service: Serving, key: AdminKey, model: ModelName, new: NewWebhook) -> Webhook:
    """Send this model's verdicts and alerts to an allowed host, signed as in Standard Webhooks."""
    with service.db.write() as db:
        return actions.put(db, service.settings, key, model, new)


@router.get("")
def get_webhook(service: Serving, _: AdminKey, model: ModelName) -> Webhook:
    """A model's webhook, and how many of its messages are waiting or were given up."""
    with service.db.read() as db:
        return actions.get(db, model)


@router.delete("", status_code=204)
def delete_webhook(service: Serving, key: AdminKey, model: ModelName) -> None:
    """Stop sending, and drop the messages that were not delivered."""
    with service.db.write() as db:
        actions.delete(db, key, model)


@router.get("/messages")
def list_webhook_messages(
    service: Serving,
    _: AdminKey,
    model: ModelName,
    paging: Paged,
    status: Literal["pending", "failed"] | None = None,
) -> Page[Message]:
    """The messages that have not been delivered, oldest first, each with its last error."""
    with service.db.read() as db:
        return actions.page(db, model, status, paging)


@router.post("/retry")
def retry_webhook_messages(service: Serving, _: AdminKey, model: ModelName) -> Retried:
    """Try every message that has had an error again now, with a fresh count of attempts."""
    with service.db.write() as db:
        return actions.retry(db, model)
