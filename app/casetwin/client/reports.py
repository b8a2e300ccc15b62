"""Reports. Their main fields are typed, and the figures beneath are dicts as the service sends them."""

from datetime import datetime
from typing import Any, Literal

from casetwin.client.options import Solution
from casetwin.client.results import Job, Result, Routed


class RoutedClass(Result):
    label: Solution
    threshold: float
    answered: Routed
    actual: Routed


class Routing(Routed):
    policy: dict[str, Any]
    threshold: float | None
    notes: list[str]
    classes: list[RoutedClass]


class Report(Result):
    model: str
    version: int
    verdict: dict[str, Any]
    notes: list[str]
    validation: dict[str, str]
    cases: int
    answers: int
    tolerance: dict[str, float] | None
    tolerance_is_default: bool
    black_box: dict[str, Any]
    twin: dict[str, Any]
    confidence: dict[str, Any]
    reliability: list[dict[str, Any]]
    risk_coverage: list[dict[str, Any]]
    classes: list[dict[str, Any]]
    feature_weights: dict[str, float]
    routing: Routing


class Comparison(Result):
    job: Job
    result: dict[str, Any]


class Health(Result):
    job: Job
    revision: int
    result: dict[str, Any]


class Estimate(Result):
    """A figure with its 95% interval, or the reason why it cannot be known."""

    value: float | None
    interval: tuple[float, float] | None
    reason: str | None = None


class Figures(Result):
    predictions: int
    review_rate: float | None
    unfamiliar_share: float | None
    estimated_accuracy: float | None
    outcome_share: float | None
    accuracy: Estimate
    accepted_error: Estimate
    drifted: list[str] | None


class Bucket(Figures):
    start: datetime


class Labelled(Figures):
    label: Solution


class Segment(Figures):
    name: str


class Promise(Result):
    status: Literal["holding", "broken", "unknown"]
    summary: str


class Monitoring(Result):
    model: str
    since: datetime
    until: datetime
    promise: Promise
    queue: dict[str, Any]
    total: Figures
    buckets: list[Bucket]
    labels: list[Labelled] | None
    segments: list[Segment] | None
    drift: list[dict[str, Any]]
    samples: list[dict[str, Any]]


class Retained(Result):
    case_base: str
    revision: int
    added: int
    corrected: int
    withheld: int
    version: int | None
    """None if there was nothing new to learn."""
    notes: list[str]


class Measure(Result):
    name: str
    live: Estimate | None
    new: Estimate | None
    difference: Estimate | None
    change: str


class Trial(Result):
    version: int
    against: int
    predictions: int
    verdict: Literal["better", "worse", "no_clear_difference", "mixed", "too_few"]
    summary: str
    measures: list[Measure]
    notes: list[str]
