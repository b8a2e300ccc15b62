"""Reading predictions back, without loading their model."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

import numpy as np
import orjson
from fastapi import Query
from sqlalchemy import ColumnElement, Connection, Row, select

from casetwin.keys.key import Key
from casetwin.models import actions as models
from casetwin.models.shapes import Facts
from casetwin.models.tables import versions
from casetwin.outcomes.status import outcomes_of
from casetwin.predictions.figures import Figures, Records
from casetwin.predictions.ids import id_at
from casetwin.predictions.presenter import Answer, Presenter
from casetwin.predictions.shapes import Recorded
from casetwin.predictions.tables import predictions
from casetwin.problems import Invalid, NotFound
from casetwin.reviews.status import statuses
from casetwin.service import Service
from casetwin.web.shapes import Name, Page, Paging, Words


@dataclass(frozen=True)
class Search:
    model: Name | None = None
    reference: Annotated[Words | None, Query(description="Needs `model`.")] = None
    decision: Literal["accept", "review"] | None = None
    max_confidence: Annotated[float | None, Query(ge=0, le=1)] = None
    since: datetime | None = None
    until: datetime | None = None


def readable_by(key: Key) -> list[ColumnElement[bool]]:
    """Only an admin reads other keys' predictions."""
    return [] if key.is_admin else [predictions.c.key_id == key.id]


def find(db: Connection, key: Key, prediction_id: str) -> Row[Any]:
    row = db.execute(select(predictions).where(predictions.c.id == prediction_id, *readable_by(key))).first()
    if row is None:
        raise NotFound("There is no prediction with this id among those that this key may read.")
    return row


def get(service: Service, key: Key, prediction_id: str) -> Recorded:
    with service.db.read() as db:
        row = find(db, key, prediction_id)
    return show(service, key, [row])[0]


def page(service: Service, key: Key, search: Search, paging: Paging) -> Page[Recorded]:
    query = select(predictions).where(*readable_by(key))
    if search.reference is not None:
        if search.model is None:
            raise Invalid("A `reference` belongs to a model. Give `model` too.")
        query = query.where(predictions.c.reference == search.reference)
    if search.decision:
        query = query.where(
            predictions.c.reasons == 0 if search.decision == "accept" else predictions.c.reasons > 0
        )
    if search.max_confidence is not None:
        query = query.where(predictions.c.confidence <= search.max_confidence)
    if search.since:
        query = query.where(predictions.c.id >= id_at(seconds_of(search.since)))
    if search.until:
        query = query.where(predictions.c.id < id_at(seconds_of(search.until)))
    with service.db.snapshot(by_index=True) as db:
        if search.model:
            key.require_model(search.model)
            query = query.where(predictions.c.model_id == models.find(db, search.model).id)
        rows, following = paging.rows(db, query, predictions.c.id, descending=True)
    return Page(items=show(service, key, rows), next=following)


def seconds_of(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def show(service: Service, key: Key, rows: Sequence[Row[Any]]) -> list[Recorded]:
    """Rows of `predictions` in full. The inputs have the values of private columns only for admins."""
    ids = [row.id for row in rows]
    with service.db.read() as db:
        reviews, outcomes = statuses(db, ids), outcomes_of(db, ids)
        found = select(versions.c.id, versions.c.facts).where(
            versions.c.id.in_({row.version_id for row in rows})
        )
        private = {
            version.id: () if key.is_admin else version.facts["private"] for version in db.execute(found)
        }
    documents = []
    for row, given in zip(rows, as_given(service, rows, case_values=key.case_values), strict=True):
        features = orjson.loads(row.features)
        answer = orjson.loads(given) | {
            "features": {
                name: value for name, value in features.items() if name not in private[row.version_id]
            },
            "mode": "shadow" if row.shadow else "live",
            "created": row.created,
        }
        if supplied := Figures(*orjson.loads(row.figures)).supplied_probabilities:
            answer["supplied_probabilities"] = supplied
        later = {"review": reviews.get(row.id), "outcome": outcomes.get(row.id)}
        documents.append(Recorded.model_validate(answer | later))
    return documents


def as_given(service: Service, rows: Sequence[Row[Any]], *, case_values: bool) -> list[Answer]:
    alike = defaultdict(list)
    for row in rows:
        figures = Figures(*orjson.loads(row.figures))
        alike[row.version_id, len(figures.cases or ())].append((row, figures))
    answers: dict[str, Answer] = {}
    for (version_id, _), group in alike.items():
        with service.db.read() as db:
            version = db.execute(models.VERSIONS.where(versions.c.id == version_id)).first()
        if version is None:
            raise NotFound("The prediction was deleted meanwhile, with its version.")
        presenter = Presenter(service.db, version.name, version.number, Facts.model_validate(version.facts))
        records = Records(
            [row.id for row, _ in group],
            [row.solution.encode() for row, _ in group],
            np.array([row.confidence for row, _ in group]),
            np.array([row.reasons for row, _ in group]),
            [row.reference for row, _ in group],
            Figures.stack([figures for _, figures in group]),
        )
        answers |= zip(records.ids, presenter.answers(records, case_values=case_values), strict=True)
    return [answers[row.id] for row in rows]
