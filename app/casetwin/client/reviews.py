"""The review queue. A review is known by its prediction's id."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, TypeAlias

from casetwin.client.connection import Connection, at
from casetwin.client.options import Solution
from casetwin.client.results import Finding, Result, ReviewStatus, SimilarCase, Verdict
from casetwin.client.values import given


class Review(ReviewStatus):
    prediction_id: str
    model: str
    version: int
    reference: str | None
    created: datetime
    claimed_until: datetime | None


class Opinion(Result):
    solution: Solution


class Evidence(Result):
    summary: str
    cases: list[SimilarCase]
    bracketing: dict[str, SimilarCase | None]


class Item(Review):
    """What a reviewer judges by. Confidence and decision are `revealed` only after the verdict."""

    target: str
    labels: list[Solution] | None
    features: dict[str, Any]
    solution: Solution
    tolerance: dict[str, float] | None
    second_opinion: Opinion
    explanation: Evidence | None
    revealed: dict[str, Any] | None


class Claimed(Item):
    claim: str
    """The token with which to give the verdict, or to renew, release or skip."""


class Counts(Result):
    model: str
    pending: int
    claimed: int
    done: int
    expired: int
    oldest: datetime | None


Which: TypeAlias = Review | str
"""A review, which brings its claim if it was claimed, or its id."""


def _held(review: Which, action: str, claim: str | None, **fields: Any) -> tuple[str, dict[str, Any]]:
    path = at("reviews", review if isinstance(review, str) else review.prediction_id, action)
    return path, given(claim=claim or getattr(review, "claim", None), **fields)


@dataclass(frozen=True)
class Reviews:
    _api: Connection

    def counts(self, model: str | None = None) -> list[Counts]:
        page = self._api.call("GET", at("reviews", "counts"), query={"model": model})
        return [self._api.read(Counts, counts) for counts in page["items"]]

    def list(
        self, model: str | None = None, status: Literal["pending", "claimed", "done", "expired"] | None = None
    ) -> Iterator[Review]:
        """Oldest first."""
        return self._api.pages(Review, at("reviews"), model=model, status=status)

    def get(self, id: str) -> Item:
        return self._api.get(Item, at("reviews", id))

    def claim_next(
        self,
        model: str | None = None,
        *,
        order: Literal["least_confident", "oldest"] | None = None,
        seconds: float | None = None,
    ) -> Claimed | None:
        """Take the next review, which nobody else gets until the claim ends. None when nothing waits."""
        found = self._api.call(
            "POST", at("reviews", "claim"), given(model=model, order=order, seconds=seconds)
        )
        return self._api.read(Claimed, found) if found else None

    def claim(self, review: Which, *, claim: str | None = None, seconds: float | None = None) -> Claimed:
        """Take one review that nobody holds, or renew a claim."""
        return self._api.post(Claimed, *_held(review, "claim", claim, seconds=seconds))

    def release(self, review: Which, *, claim: str | None = None) -> None:
        self._api.call("POST", *_held(review, "release", claim))

    def skip(self, review: Which, *, claim: str | None = None) -> None:
        """Leave it to others: this key is not offered it for an hour."""
        self._api.call("POST", *_held(review, "skip", claim))

    def give(
        self,
        review: Which,
        verdict: Finding,
        solution: Solution | None = None,
        *,
        certainty: float | None = None,
        comment: str | None = None,
        claim: str | None = None,
        new_label: bool = False,
        amend: bool = False,
    ) -> Verdict:
        """Give a verdict. `correct` needs the `solution` that the answer should have been."""
        said = given(verdict=verdict, solution=solution, certainty=certainty, comment=comment)
        return self._api.post(
            Verdict, *_held(review, "verdict", claim, new_label=new_label, amend=amend, **said)
        )

    def verdicts(self, model: str | None = None, *, after: int | None = None) -> Iterator[Verdict]:
        """Oldest first. To poll, pass the `id` of the last one seen as `after`."""
        return self._api.pages(Verdict, at("verdicts"), model=model, cursor=after)
