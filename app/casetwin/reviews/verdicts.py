"""Giving verdicts, and following them as they come."""

import time
from typing import Any

import orjson
from sqlalchemy import Connection, Row, func, select

from casetwin.keys.key import Key
from casetwin.outcomes import truths
from casetwin.predictions.tables import predictions
from casetwin.problems import Conflict, Forbidden, Invalid
from casetwin.reviews import claims, items
from casetwin.reviews.shapes import NewVerdict
from casetwin.reviews.status import VERDICTS, Verdict, latest_verdicts, show_verdict
from casetwin.reviews.tables import reviews, skips, verdicts
from casetwin.storage.database import to_json
from casetwin.web.shapes import Page, Paging
from casetwin.webhooks.outbox import enqueue

ORDER_LOCK = int.from_bytes(b"verdicts")


def give(db: Connection, key: Key, prediction_id: str, new: NewVerdict) -> Verdict:
    """Store a verdict, with its message to the caller. The same verdict again is answered from the record."""
    # The prediction first and its review after, the order in which deleting locks them.
    asked = select(predictions).where(predictions.c.id == prediction_id)
    found = db.execute(asked.with_for_update(read=True, key_share=True)).all()
    review = items.find(db, key, prediction_id, lock=True)
    [prediction] = found
    truth = _truth(db, prediction, new)
    said = new.model_dump(include={"verdict", "certainty", "comment"}) | {
        "solution": truth and truth.solution,
        "key_id": key.id,
    }
    earlier = latest_verdicts(db, [prediction_id]).get(prediction_id)
    if earlier and earlier.model_dump(include=set(said)) == said and new.claim in (None, review.claim):
        return earlier
    if not new.amend:
        claims.require_turn(review, key, new.claim)
    elif earlier is None:
        raise Conflict("This review has no verdict to amend. Remove `amend`.")
    elif earlier.key_id != key.id and not key.is_admin:
        raise Forbidden("Another key gave this verdict. Amend it with that key, or with an admin's.")

    done = reviews.update().where(reviews.c.prediction_id == prediction_id)
    db.execute(done.values(status="done", claimed_until=None))
    db.execute(skips.delete().where(skips.c.prediction_id == prediction_id))
    if truth:
        truths.store(db, key, "verdict", [truth])
    else:
        truths.withdraw_verdict(db, prediction_id)
    verdict = _append(db, prediction, said | {"right": truth and truth.right})
    enqueue(db, review.model_id, "review.verdict", verdict.model_dump(mode="json"), prediction_id)
    return verdict


def page(db: Connection, key: Key, model: str | None, paging: Paging) -> Page[Verdict]:
    query = VERDICTS.where(verdicts.c.caller_id == key.id) if key.role == "predict" else VERDICTS
    if model or key.models is not None:
        query = query.where(verdicts.c.model_id.in_(items.models_of(db, key, model)))
    return paging.page(db, query, verdicts.c.id, show_verdict)


def _truth(db: Connection, prediction: Row[Any], new: NewVerdict) -> truths.Truth | None:
    if new.verdict == "cannot_tell":
        return None
    marker = truths.Marker(db, prediction.version_id)
    given = orjson.loads(prediction.solution) if new.verdict == "confirm" else new.solution
    truth = marker.mark(prediction, given, new_label=new.new_label)
    if new.verdict == "correct" and marker.labels and truth.right:
        raise Invalid("`solution` is the label that the model gave. Use `confirm`, or give another label.")
    return truth._replace(certainty=new.certainty)


def _append(db: Connection, prediction: Row[Any], said: dict[str, Any]) -> Verdict:
    if db.dialect.name == "postgresql":
        # Held until the commit. If a greater id could commit first, a caller's cursor would skip this one.
        db.execute(select(func.pg_advisory_xact_lock(ORDER_LOCK)))
    about = {"prediction_id": prediction.id, "model_id": prediction.model_id, "caller_id": prediction.key_id}
    solution = None if said["solution"] is None else to_json(said["solution"])
    db.execute(verdicts.insert().values(said | about | {"solution": solution, "created": time.time()}))
    return latest_verdicts(db, [prediction.id])[prediction.id]
