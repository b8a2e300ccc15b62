from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import ConfigDict, Field, StrictBool, model_validator

from casetwin.models.shapes import Share, Tolerance
from casetwin.predictions.shapes import Case
from casetwin.reviews.status import Finding, ReviewStatus
from casetwin.web.shapes import NO_NUL, Body, Document, Moment, Name, Solution, Words
from casetwin_models.table import Feature

Order: TypeAlias = Literal["least_confident", "oldest"]

CLAIM_SECONDS = 600


class Lease(Body):
    seconds: Annotated[float, Field(gt=0, le=86_400, strict=True)] = CLAIM_SECONDS
    """How long the claim lasts."""


class NextClaim(Lease):
    model_config = ConfigDict(json_schema_extra={"examples": [{"model": "diabetes"}]})

    model: Name | None = None
    """Any of the key's models when absent."""
    order: Order = "least_confident"
    """Audits are mixed in under both."""


class OneClaim(Lease):
    claim: Words | None = None
    """The token of a claim to renew."""


class Holder(Body):
    claim: Words
    """The token that claiming gave."""


class NewVerdict(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"verdict": "confirm", "certainty": 0.9}]})

    verdict: Finding
    solution: Solution | None = None
    """With `correct`: what the answer should have been."""
    new_label: StrictBool = False
    """Says that `solution` is a label that the model does not have, and no slip."""
    certainty: Share | None = None
    """How sure the reviewer is, from 0 to 1. A retained case takes it as its confidence."""
    comment: str | None = Field(None, pattern=NO_NUL, max_length=5000)
    claim: Words | None = None
    """The token that claiming gave. A review that nobody holds needs none."""
    amend: StrictBool = False
    """Adds a verdict that supersedes this key's earlier one or, from an admin, anyone's."""

    @model_validator(mode="after")
    def _only_a_correction_has_a_solution(self) -> Self:
        if self.verdict == "correct" and self.solution is None:
            raise ValueError("the verdict `correct` needs `solution`, the right answer")
        if self.verdict != "correct" and (self.solution is not None or self.new_label):
            raise ValueError("`solution` and `new_label` go only with the verdict `correct`. Remove them")
        return self


class Review(ReviewStatus):
    prediction_id: str
    """A review is known by its prediction's id."""
    model: str
    version: int
    reference: str | None
    created: Moment
    claimed_until: Moment | None


class Opinion(Document):
    solution: Solution


class Evidence(Document):
    summary: str
    cases: list[Case]
    bracketing: dict[str, Case | None]


class Revealed(Document):
    """What a reviewer is told only after the verdict."""

    confidence: float
    decision: Literal["accept", "review"]
    reasons: list[str]
    audit: bool


class Item(Review):
    """What a reviewer judges by."""

    target: str
    labels: list[Solution] | None
    """Null for regression."""
    columns: list[Feature]
    features: dict[str, Any]
    """The query. Only the version's features are shown, and of those no private one."""
    solution: Solution
    tolerance: Tolerance | None
    second_opinion: Opinion
    explanation: Evidence | None
    revealed: Revealed | None


class Claimed(Item):
    claim: str
    """The token with which to give the verdict, or to renew, release or skip."""


class Counts(Document):
    model: str
    pending: int = 0
    claimed: int = 0
    done: int = 0
    expired: int = 0
    oldest: Moment | None = None
    """When the oldest pending review entered the queue."""
