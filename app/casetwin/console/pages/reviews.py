"""The queue and the review screen. Both show only what `reviews.items` lets a reviewer know."""

import time
from contextlib import suppress
from typing import Any
from urllib.parse import unquote

from fastapi import Response

from casetwin.console import sessions
from casetwin.console.visits import Reviewing, Visit, page_router
from casetwin.problems import Conflict, Invalid, NotFound
from casetwin.reviews import claims, items, verdicts
from casetwin.reviews.shapes import Item, NewVerdict, NextClaim

router = page_router("/review")


@router.get("")
def queue_page(visit: Reviewing) -> Response:
    with visit.service.db.read() as db:
        counts = items.counts(db, visit.key)
    held = claims.held(visit.service, visit.key, _claim(visit))
    return visit.page("queue", counts=counts, held=held, previous=_previous(visit))


@router.post("")
def begin_reviewing(visit: Reviewing) -> Response:
    return _move_on(visit)


@router.get("/{id}")
def review_page(visit: Reviewing, id: str) -> Response:
    item = items.get(visit.service, visit.key, id)
    with visit.service.db.read() as db:
        [counts] = items.counts(db, visit.key, item.model)
    return visit.page("review", item=item, counts=counts, previous=_previous(visit))


@router.post("/{id}")
def decide(visit: Reviewing, id: str) -> Response:
    with visit.attempt():
        with visit.service.db.write() as db:
            # A claim that ran out costs the reviewer nothing, unless someone else has taken the review.
            held = (items.find(db, visit.key, id).claimed_until or 0) > time.time()
            new = NewVerdict.model_validate(_said(visit) | {"claim": _claim(visit) if held else None})
            verdicts.give(db, visit.key, id, new)
        return _move_on(visit, previous=id)
    return review_page(visit, id)


@router.post("/{id}/skip")
def skip(visit: Reviewing, id: str) -> Response:
    # If someone else has taken it meanwhile, it is out of the way already.
    with suppress(Conflict), visit.service.db.write() as db:
        claims.skip(db, visit.key, id, _claim(visit))
    return _move_on(visit)


@router.post("/{id}/release")
def stop_reviewing(visit: Reviewing, id: str) -> Response:
    with suppress(Conflict), visit.service.db.write() as db:
        claims.release(db, visit.key, id, _claim(visit))
    return visit.go("/review")


def _claim(visit: Visit) -> str:
    return sessions.derive(visit.token, "claim")


def _said(visit: Visit) -> dict[str, Any]:
    form = visit.form
    said = form.texts("verdict", "comment") | {"solution": form.solution()}
    if label := form.text("label"):
        said |= {"verdict": "correct", "solution": unquote(label)}
    corrects = said.get("verdict") == "correct"
    if corrects and not said["solution"]:
        raise Invalid("Type the right answer, and then press Correct.")
    if said["solution"] and not corrects:
        raise Invalid("You have typed a correction. Press Correct, or empty its field first.")
    said |= {"new_label": corrects and bool(form.text("new_label")), "amend": bool(form.text("amend"))}
    return said | {"certainty": form.share("certainty")}


def _move_on(visit: Visit, previous: str | None = None) -> Response:
    """To the review that this session holds, or else to the next, or else to the empty queue."""
    service, key, asked = visit.service, visit.key, visit.form.texts("model", "order")
    wanted = NextClaim.model_validate(asked)
    item = claims.held(service, key, _claim(visit), wanted.model) or claims.claim_next(
        service, key, wanted, _claim(visit)
    )
    if item is None:
        return visit.go("/review", "Nothing more is waiting for you there.", previous=previous)
    return visit.go(f"/review/{item.prediction_id}", **asked, previous=previous)


def _previous(visit: Visit) -> Item | None:
    """The review that was just decided, so that a slip of the finger can be seen and mended."""
    with suppress(NotFound):
        if prediction_id := visit.request.query_params.get("previous"):
            item = items.get(visit.service, visit.key, prediction_id)
            return item if item.verdict else None
    return None
