from fastapi import APIRouter, Response

from casetwin.reviews import claims, items, verdicts
from casetwin.reviews.shapes import Claimed, Counts, Holder, Item, NewVerdict, NextClaim, OneClaim, Review
from casetwin.reviews.status import Status, Verdict
from casetwin.web.access import AnyKey, ReviewKey, Serving
from casetwin.web.shapes import Name, Page, Paged

router = APIRouter(prefix="/v1", tags=["Reviews"])


@router.get("/reviews")
def list_reviews(
    service: Serving, key: AnyKey, paging: Paged, model: Name | None = None, status: Status | None = None
) -> Page[Review]:
    """List reviews, oldest first. A predict key finds only those of its own predictions."""
    with service.db.read() as db:
        return items.page(db, key, model, status, paging)


@router.get("/reviews/counts")
def count_reviews(service: Serving, key: ReviewKey, model: Name | None = None) -> Page[Counts]:
    """How many reviews each model has in each status, on one page."""
    with service.db.read() as db:
        return Page(items=items.counts(db, key, model), next=None)


@router.post("/reviews/claim", response_model=Claimed, responses={204: {"description": "Nothing waits."}})
def claim_next_review(
    service: Serving, key: ReviewKey, wanted: NextClaim | None = None
) -> Claimed | Response:
    """Take the next review. Nobody else gets it until the claim ends, even with the same key."""
    return claims.claim_next(service, key, wanted or NextClaim()) or Response(status_code=204)


@router.get("/reviews/{id}")
def get_review(service: Serving, key: ReviewKey, id: str) -> Item:
    """A review, by its prediction's id. Confidence, decision and audit status follow its verdict."""
    return items.get(service, key, id)


@router.post("/reviews/{id}/claim")
def claim_review(service: Serving, key: ReviewKey, id: str, wanted: OneClaim | None = None) -> Claimed:
    """Take one review that nobody holds, or renew a claim."""
    return claims.claim(service, key, id, wanted or OneClaim())


@router.post("/reviews/{id}/release", status_code=204)
def release_review(service: Serving, key: ReviewKey, id: str, holder: Holder) -> None:
    """Put a claimed review back in its place in the queue."""
    with service.db.write() as db:
        claims.release(db, key, id, holder.claim)


@router.post("/reviews/{id}/skip", status_code=204)
def skip_review(service: Serving, key: ReviewKey, id: str, holder: Holder) -> None:
    """Put a claimed review back for others. This key is not offered it for an hour."""
    with service.db.write() as db:
        claims.skip(db, key, id, holder.claim)


@router.post("/reviews/{id}/verdict")
def give_verdict(service: Serving, key: ReviewKey, id: str, new: NewVerdict) -> Verdict:
    """Confirm or correct the answer, or say that you cannot tell. A retry adds no second verdict."""
    with service.db.write() as db:
        return verdicts.give(db, key, id, new)


@router.get("/verdicts")
def list_verdicts(service: Serving, key: AnyKey, paging: Paged, model: Name | None = None) -> Page[Verdict]:
    """Verdicts, oldest first. To poll, pass the `id` of the last one seen as `cursor`: none is ever skipped.

    A predict key finds only those on its own predictions.
    """
    with service.db.read() as db:
        return verdicts.page(db, key, model, paging)
