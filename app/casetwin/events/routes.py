from typing import Any

from fastapi import APIRouter
from sqlalchemy import select

from casetwin.events.tables import events
from casetwin.web.access import AdminKey, Serving
from casetwin.web.shapes import Document, Moment, Page, Paged

router = APIRouter(prefix="/v1/events", tags=["Keys"])


class Event(Document):
    created: Moment
    key_id: str
    action: str
    subject: str
    detail: dict[str, Any]


@router.get("")
def list_events(service: Serving, _: AdminKey, paging: Paged) -> Page[Event]:
    """List promotions, policy changes, deletions and changes of keys, newest first, each with its key."""
    with service.db.read() as db:
        return paging.page(db, select(events), events.c.id, Event.model_validate, descending=True)
