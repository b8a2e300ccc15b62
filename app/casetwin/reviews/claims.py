"""Who holds which review. A claim is a token, since several people may share one key."""

import secrets
import time
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, Select, exists, select

from casetwin.keys.key import Key
from casetwin.models.tables import models
from casetwin.problems import Conflict
from casetwin.reviews import items
from casetwin.reviews.shapes import Claimed, NextClaim, OneClaim
from casetwin.reviews.tables import reviews, skips
from casetwin.service import Service

SKIP_SECONDS = 3600
UNCLAIMED = {"status": "pending", "claim": None, "claimed_by": None, "claimed_until": None}


def claim_next(service: Service, key: Key, wanted: NextClaim, token: str | None = None) -> Claimed | None:
    """None if nothing waits. A holder who brings a `token` of their own can find the review again by it."""
    token = token or _new_token()
    by = reviews.c.rank if wanted.order == "least_confident" else reviews.c.prediction_id
    with service.db.write() as db:
        model_ids = list(items.models_of(db, key, wanted.model))
        db.execute(reviews.update().where(reviews.c.prediction_id.in_(lapsed(model_ids))).values(UNCLAIMED))
        heads = select(_first(key, models.c.id, by).scalar_subquery(), models.c.id)
        found = db.execute(heads.where(models.c.id.in_(model_ids))).all()
        for _, model_id in sorted(head for head in found if head[0] is not None):
            first = _first(key, model_id, by).with_only_columns(reviews.c.prediction_id)
            if prediction_id := db.scalar(first.with_for_update(of=reviews, skip_locked=True)):
                _take(db, key, prediction_id, token, wanted.seconds)
                break
        else:
            return None
    return _claimed(service, key, prediction_id, token)


def claim(service: Service, key: Key, prediction_id: str, wanted: OneClaim) -> Claimed:
    """Claim one review that nobody else holds, or renew a claim, even one that has expired."""
    token = wanted.claim or _new_token()
    with service.db.write() as db:
        review = items.find(db, key, prediction_id, lock=True)
        require_turn(review, key, token if is_holder(review, key, token) and _is_held(review) else None)
        _take(db, key, prediction_id, token, wanted.seconds)
    return _claimed(service, key, prediction_id, token)


def held(service: Service, key: Key, token: str, model: str | None = None) -> Claimed | None:
    """The review that is held with this token, if its claim still stands."""
    with service.db.read() as db:
        mine = select(reviews.c.prediction_id).where(
            reviews.c.model_id.in_(items.models_of(db, key, model)),
            reviews.c.status == "claimed",
            reviews.c.claim == token,
            reviews.c.claimed_by == key.id,
            reviews.c.claimed_until > time.time(),
        )
        prediction_id = db.scalar(mine.order_by(reviews.c.claimed_until.desc()))
    return _claimed(service, key, prediction_id, token) if prediction_id else None


def release(db: Connection, key: Key, prediction_id: str, token: str) -> None:
    """Put a review back. A claim that has ended already leaves nothing to do."""
    review = items.find(db, key, prediction_id, lock=True)
    if review.status == "claimed" and is_holder(review, key, token):
        db.execute(reviews.update().where(reviews.c.prediction_id == prediction_id).values(UNCLAIMED))
    elif _is_held(review):
        require_turn(review, key, token)


def skip(db: Connection, key: Key, prediction_id: str, token: str) -> None:
    """Put a review back, and do not offer it to this key for a while."""
    release(db, key, prediction_id, token)
    mine = {"prediction_id": prediction_id, "key_id": key.id}
    db.execute(skips.delete().filter_by(**mine))
    db.execute(skips.insert().values(until=time.time() + SKIP_SECONDS, **mine))


def is_holder(review: Row[Any], key: Key, token: str | None) -> bool:
    return bool(review.claim == token and review.claimed_by == key.id)


def require_turn(review: Row[Any], key: Key, token: str | None) -> None:
    """The review must be open, and held with this token or, when there is none, by nobody."""
    if review.status == "done":
        raise Conflict("This review has a verdict already. Claim the next one, or set `amend` to change it.")
    if review.status == "expired":
        raise Conflict("This review waited past its model's `review_expiry`, and is closed. Claim the next.")
    if not _is_held(review):
        if token is not None:
            raise Conflict(
                "Your claim has expired or was released. Nobody else holds the review: claim it again, or "
                "send the verdict without `claim`."
            )
    elif token is None:
        raise Conflict("This review is claimed. Send `claim` if you hold it, or else claim the next one.")
    elif not is_holder(review, key, token):
        raise Conflict("Your claim has expired, and someone else holds this review now. Claim the next one.")


def lapsed(model_ids: list[int]) -> Select[Any]:
    """Reviews whose claim has run out."""
    ended = select(reviews.c.prediction_id).where(
        reviews.c.model_id.in_(model_ids),
        reviews.c.status == "claimed",
        reviews.c.claimed_until <= time.time(),
    )
    return ended.correlate(None).with_for_update(skip_locked=True)


def _is_held(review: Row[Any]) -> bool:
    return bool(review.status == "claimed" and review.claimed_until > time.time())


def _first(key: Key, model_id: ColumnElement[int] | int, by: ColumnElement[Any]) -> Select[Any]:
    skipped = exists().where(
        skips.c.prediction_id == reviews.c.prediction_id,
        skips.c.key_id == key.id,
        skips.c.until > time.time(),
    )
    waiting = select(by).where(reviews.c.model_id == model_id, items.in_status("pending"), ~skipped)
    return waiting.order_by(reviews.c.status, by).limit(1)


def _take(db: Connection, key: Key, prediction_id: str, token: str, seconds: float) -> None:
    taken = {
        "status": "claimed",
        "claim": token,
        "claimed_by": key.id,
        "claimed_until": time.time() + seconds,
    }
    db.execute(reviews.update().where(reviews.c.prediction_id == prediction_id).values(taken))


def _claimed(service: Service, key: Key, prediction_id: str, token: str) -> Claimed:
    return Claimed(**dict(items.get(service, key, prediction_id)), claim=token)


def _new_token() -> str:
    return secrets.token_hex(16)
