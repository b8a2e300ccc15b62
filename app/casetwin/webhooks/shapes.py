from typing import Literal

from pydantic import ConfigDict

from casetwin.outbound import SecretName, Url
from casetwin.web.shapes import Body, Document, Moment


class NewWebhook(Body):
    model_config = ConfigDict(
        json_schema_extra={"examples": [{"url": "https://hooks.example.com/casetwin", "secret": "hook"}]}
    )

    url: Url
    """On a host in CASETWIN_ALLOWED_HOSTS."""
    secret: SecretName
    """NAME, to sign with the environment variable CASETWIN_SECRET_NAME."""


class Webhook(Document):
    url: str
    secret: str
    """The secret's name."""
    last_delivered: Moment | None
    pending: int
    """Messages that will be tried, or tried again."""
    failed: int
    """Messages that were given up."""


class Message(Document):
    """A message that has not been delivered."""

    id: str
    """Its `webhook-id` header, the same in every attempt."""
    type: str
    prediction_id: str | None
    status: Literal["pending", "failed"]
    attempts: int
    error: str | None
    """What went wrong in the last attempt."""
    next_attempt: Moment | None
    created: Moment


class Retried(Document):
    messages: int
