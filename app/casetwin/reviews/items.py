"""Finding and showing reviews. Nothing here lets on why one is in the queue until it has a verdict."""

from typing import Any, get_args

import orjson
from sqlalchemy import ColumnElement, Connection, Row, func, select

from casetwin.keys.key import Key
from casetwin.models import actions as model_actions
from casetwin.models.shapes import Facts
from casetwin.models.tables import models, versions
from casetwin.predictions.records import as_given
from casetwin.predictions.tables import predictions
from casetwin.problems import NotFound
from casetwin.reviews.replay import explained
from casetwin.reviews.shapes import Counts, Item, Review
from casetwin.reviews.status import Status, Verdict, latest_verdicts
from casetwin.reviews.tables import reviews
from casetwin.service import Service
from casetwin.web.shapes import Page, Paging

REVIEWS = (
    select(reviews, predictions.c.reference, models.c.name.label("model"), versions.c.number.label("version"))
    .join_from(reviews, predictions)
    .join(versions)
    .join(models)
)


def models_of(db: Connection, key: Key, model: str | None) -> dict[int, str]:
    """Names by id: of the model that was asked for, or else of all that the key may use."""
    if model is not None:
        key.require_model(model)
        return {model_actions.find(db, model).id: model}
    named = db.execute(select(models.c.id, models.c.name).order_by(models.c.name))
    return {model_id: name for model_id, name in named if key.may_use(name)}


def in_status(status: Status) -> ColumnElement[bool]:
    """For a query that is ordered by status first.

    As a range, it holds Postgres to the queue's indexes; given an equality, it may walk every review by id.
    """
    return reviews.c.status.between(status, status)


def find(db: Connection, key: Key, prediction_id: str, *, lock: bool = False) -> Row[Any]:
    query = REVIEWS.where(reviews.c.prediction_id == prediction_id)
    review = db.execute(query.with_for_update(of=reviews, key_share=True) if lock else query).first()
    if review is None or not key.may_use(review.model):
        raise NotFound("There is no review with this prediction id among this key's models.")
    return review


def page(db: Connection, key: Key, model: str | None, status: Status | None, paging: Paging) -> Page[Review]:
    own = [predictions.c.key_id == key.id] if key.role == "predict" else []
    query, model_ids = REVIEWS.where(*own), list(models_of(db, key, model))
    if len(model_ids) == 1:
        # The index has each status in order, so a page is among the first of each, and little is sorted.
        later = query.with_only_columns(reviews.c.prediction_id).where(
            reviews.c.model_id == model_ids[0], reviews.c.prediction_id > (paging.cursor or "")
        )
        first = later.order_by(reviews.c.prediction_id).limit(paging.limit + 1)
        statuses = [status] if status else get_args(Status)
        ids = [found for one in statuses for found in db.scalars(first.where(reviews.c.status == one))]
        query = query.where(reviews.c.prediction_id.in_(ids))
    else:
        query = query.where(reviews.c.model_id.in_(model_ids)) if status or key.models is not None else query
        query = query.where(reviews.c.status == status) if status else query
    rows, following = paging.rows(db, query, reviews.c.prediction_id)
    given = latest_verdicts(db, [row.prediction_id for row in rows if row.status == "done"])
    shown = [Review.model_validate(_fields(row, given.get(row.prediction_id))) for row in rows]
    return Page(items=shown, next=following)


def counts(db: Connection, key: Key, model: str | None = None) -> list[Counts]:
    """For each model, by name."""
    names = models_of(db, key, model)
    tally = {model_id: Counts(model=name).model_dump() for model_id, name in names.items()}
    group = reviews.c.model_id, reviews.c.status
    counted = select(*group, func.count()).where(reviews.c.model_id.in_(names)).group_by(*group)
    for model_id, status, count in db.execute(counted).all():
        tally[model_id][status] = count
        if status == "pending":
            waiting = select(reviews.c.created).where(reviews.c.model_id == model_id, in_status("pending"))
            oldest = waiting.order_by(reviews.c.status, reviews.c.prediction_id).limit(1)
            tally[model_id]["oldest"] = db.scalar(oldest)
    return [Counts.model_validate(fields) for fields in tally.values()]


def get(service: Service, key: Key, prediction_id: str) -> Item:
    with service.db.read() as db:
        review = find(db, key, prediction_id)
        recorded = select(predictions, versions.c.facts).join_from(predictions, versions)
        if (prediction := db.execute(recorded.where(predictions.c.id == prediction_id)).first()) is None:
            raise NotFound("The prediction was deleted meanwhile, and its review with it.")
        verdict = latest_verdicts(db, [prediction_id]).get(prediction_id)
    facts, query = Facts.model_validate(prediction.facts), orjson.loads(prediction.features)
    columns = [feature for feature in facts.features if feature.name not in facts.private]
    [answer] = map(orjson.loads, as_given(service, [prediction], case_values=key.case_values))
    if "explanation" not in answer and (
        again := explained(service, key, review.model, review.version, prediction)
    ):
        answer["explanation"] = orjson.loads(again)["explanation"]
    # The shapes let through only the fields that they name.
    shown = {
        "target": facts.target,
        "labels": facts.labels,
        "columns": columns,
        "features": {column.name: query[column.name] for column in columns},
        "solution": answer["solution"],
        "tolerance": answer["tolerance"],
        "second_opinion": answer["second_opinion"],
        "explanation": answer.get("explanation"),
        "revealed": answer | {"audit": review.audit} if verdict else None,
    }
    return Item.model_validate(_fields(review, verdict) | shown)


def _fields(review: Row[Any], verdict: Verdict | None) -> dict[str, Any]:
    return review._asdict() | {"verdict": verdict}
