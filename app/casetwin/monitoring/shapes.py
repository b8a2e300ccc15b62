from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, TypeAlias

from fastapi import Query

from casetwin.web.shapes import NO_NUL, Count, Document, Moment, Solution

Width: TypeAlias = Literal["minute", "hour", "day"]
Standing: TypeAlias = Literal["holding", "broken", "unknown"]

FEWEST_TRUTHS = 30


@dataclass(frozen=True)
class View:
    """Which predictions to look at, and how to divide them."""

    since: Annotated[
        datetime | None, Query(description="By default the first prediction of the last 30 days.")
    ] = None
    until: Annotated[datetime | None, Query(description="By default now.")] = None
    bucket: Annotated[
        Width | None, Query(description="The period grows to whole buckets. By default it suits the period.")
    ] = None
    version: Annotated[Count | None, Query(description="By default all versions.")] = None
    segment: Annotated[
        str | None,
        Query(description="A column of the case base to divide by.", pattern=NO_NUL, max_length=1000),
    ] = None


class Estimate(Document):
    """A figure with its 95% interval, or the reason why it cannot be known."""

    value: float | None = None
    interval: tuple[float, float] | None = None
    known: int = 0
    """How many outcomes and verdicts it rests on."""
    reason: str | None = None


class Figures(Document):
    """Of a set of predictions. A share of none is null."""

    predictions: int
    reviewed: int
    """How many had the decision `review`. Audits are not among them."""
    review_rate: float | None
    unfamiliar_share: float | None
    confidence_histogram: list[int]
    """How many had a confidence from 0 to 0.1, from 0.1 to 0.2, and so on."""
    estimated_accuracy: float | None
    """The mean confidence: the accuracy to expect, without any outcome."""
    estimated_accepted_error: float | None
    """The error rate to expect among the accepted."""
    waiting: int
    """How many are in the review queue now."""
    queue_age: float | None
    """For how many seconds those have waited, on average."""
    drifted: list[str] | None
    """The features that differ from those of like cases. Null when there are too few to compare."""
    due: int
    """How many are older than the model's `outcome_delay`. The figures below are of these."""
    outcome_share: float | None
    accuracy: Estimate
    accepted_error: Estimate
    overconfidence: Estimate
    """Mean confidence less accuracy: 0 when calibrated."""


class Bucket(Figures):
    start: Moment


class Labelled(Figures):
    label: Solution
    """The black box's answer."""


class Segment(Figures):
    name: str
    """A category, a range, `(other)` or `(missing)`."""


class Band(Document):
    """A point of the reliability plot."""

    low: float
    high: float
    predictions: int
    confidence: float
    accuracy: Estimate


class Drift(Document):
    feature: str
    distance: float
    """The share of the queries that would have to change bins to be spread like the cases."""
    drifted: bool
    missing_share: float
    missing_share_in_cases: float


class Queue(Document):
    """The model's whole review queue, whatever the period."""

    pending: int
    claimed: int
    expired: int
    oldest_age: float | None
    """Seconds for which the oldest open review has waited."""


class Check(Document):
    """One promise about accepted answers, against the latest outcomes and verdicts."""

    kind: Literal["policy", "calibration"]
    label: Solution | None
    """Set for a label's own rule."""
    status: Standing
    promised_error: float | None
    realised_error: Estimate
    since: Moment | None
    """The first prediction that it is judged on. For a broken promise, where the errors began."""

    @property
    def in_doubt(self) -> bool:
        """Whether it is unknown for its errors, and not for want of truths."""
        return self.status == "unknown" and self.realised_error.known >= FEWEST_TRUTHS


class Promise(Document):
    """Whether the live version keeps its word, whatever the period."""

    status: Standing
    summary: str
    version: int
    broken_at: Moment | None
    """When it was found broken."""
    checks: list[Check]


class Sample(Document):
    """Figures that rest on a random sample, because the period holds too many rows."""

    of: Literal["predictions", "truths", "waiting"]
    """`truths` are outcomes and verdicts; `waiting` are open reviews."""
    size: int
    figures: list[str]


class Monitoring(Document):
    model: str
    since: Moment
    until: Moment
    bucket: Width
    version: int | None
    segment: str | None
    promise: Promise
    queue: Queue
    total: Figures
    buckets: list[Bucket]
    """Oldest first, empty ones included."""
    labels: list[Labelled] | None
    """The most frequent first. Null for regression."""
    segments: list[Segment] | None
    calibration: list[Band]
    drift: list[Drift]
    """Against the cases of `version`, or else of the live one. The furthest first."""
    samples: list[Sample]
    """Empty when every figure rests on all rows."""
