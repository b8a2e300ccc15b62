"""Searching predictions a stretch at a time, so that a page is quick however few of them match."""

from dataclasses import replace
from datetime import UTC, datetime

from sqlalchemy import select

from casetwin.keys.key import Key
from casetwin.predictions import records
from casetwin.predictions.ids import id_at
from casetwin.predictions.shapes import Recorded
from casetwin.predictions.tables import predictions
from casetwin.reviews.items import models_of
from casetwin.service import Service
from casetwin.web.shapes import Page, Paging

STRETCH = 20_000


def page(
    service: Service, key: Key, search: records.Search, paging: Paging, stretch: int = STRETCH
) -> Page[Recorded]:
    """As `records.page`, but a page may be short or empty, and still have a next."""
    # A reference has an index, and so is found at any age.
    edge = None if search.reference else _edge(service, key, search, paging, stretch)
    if edge is None:
        return records.page(service, key, search, paging)
    found = records.page(service, key, replace(search, since=edge), paging)
    return Page(items=found.items, next=found.next or _id_at(edge))


def _edge(
    service: Service, key: Key, search: records.Search, paging: Paging, stretch: int
) -> datetime | None:
    """When the stretch begins, unless it reaches back to the start of the search."""
    ids = predictions.c.id
    query = select(ids).order_by(ids.desc()).offset(stretch).limit(1)
    for end in filter(None, (paging.cursor, search.until and _id_at(search.until))):
        query = query.where(ids < end)
    if search.since:
        query = query.where(ids >= _id_at(search.since))
    with service.db.snapshot(by_index=True) as db:
        if search.model:
            [model_id] = models_of(db, key, search.model)
            query = query.where(predictions.c.model_id == model_id)
        created = db.scalar(
            select(predictions.c.created).where(ids == query.correlate(None).scalar_subquery())
        )
    return None if created is None else datetime.fromtimestamp(created, UTC)


def _id_at(moment: datetime) -> str:
    return id_at(records.seconds_of(moment))
