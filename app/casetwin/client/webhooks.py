"""A model's webhook, which is sent its verdicts and alerts."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from casetwin.client.connection import Connection, at
from casetwin.client.results import Result


class Webhook(Result):
    url: str
    secret: str
    last_delivered: datetime | None
    pending: int
    failed: int


class Message(Result):
    id: str
    type: str
    status: Literal["pending", "failed"]
    attempts: int
    error: str | None
    created: datetime


@dataclass(frozen=True)
class Webhooks:
    _api: Connection

    def set(self, model: str, url: str, secret: str) -> Webhook:
        """`secret` is a NAME: the service signs with its environment variable CASETWIN_SECRET_NAME."""
        body = {"url": url, "secret": secret}
        return self._api.read(Webhook, self._api.call("PUT", at("models", model, "webhook"), body))

    def get(self, model: str) -> Webhook:
        return self._api.get(Webhook, at("models", model, "webhook"))

    def delete(self, model: str) -> None:
        self._api.call("DELETE", at("models", model, "webhook"))

    def undelivered(self, model: str) -> Iterator[Message]:
        return self._api.pages(Message, at("models", model, "webhook", "messages"))

    def retry(self, model: str) -> int:
        """Try again now every message that has had an error. Gives their number."""
        return int(self._api.call("POST", at("models", model, "webhook", "retry"))["messages"])
