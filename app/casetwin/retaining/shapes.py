from typing import Literal, TypeAlias

from pydantic import ConfigDict, Field, StrictBool

from casetwin.web.shapes import Body, Document

Change: TypeAlias = Literal["better", "worse", "no_clear_difference"]
Result: TypeAlias = Change | Literal["mixed", "too_few"]


class Retain(Body):
    model_config = ConfigDict(json_schema_extra={"examples": [{"verdicts": True}]})

    verdicts: StrictBool = False
    """Also takes predictions that have a verdict and no outcome."""
    withhold: float = Field(0.2, ge=0, le=0.9, strict=True)
    """The newest share, which is kept back to try the new version on. A later call retains it."""


class Retained(Document):
    case_base: str
    revision: int
    added: int
    corrected: int
    """Cases from earlier calls whose truth has changed since."""
    withheld: int
    version: int | None
    """The version that is being trained. Null if there was nothing new to learn."""
    notes: list[str]


class TrialFigure(Document):
    value: float
    interval: tuple[float, float]
    """At 95%."""


class Measure(Document):
    """A figure of no answers is null."""

    name: Literal["accuracy", "mean_error", "brier_score", "error_among_accepted", "share_reviewed"]
    live: TrialFigure | None
    new: TrialFigure | None
    difference: TrialFigure | None
    """New less live, on the same predictions."""
    change: Change


class Trial(Document):
    """Two versions' answers to the withheld predictions, weighted by their chance of selection."""

    model: str
    version: int
    against: int
    predictions: int
    effective_predictions: float
    """How many equally weighted predictions would say as much."""
    coverage: float | None
    """The share of their period's predictions that they stand for."""
    verdict: Result
    summary: str
    measures: list[Measure]
    notes: list[str]
