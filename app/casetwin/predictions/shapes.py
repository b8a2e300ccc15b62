"""Requests are typed dicts, and responses only describe: models would cost more than the reasoning does."""

from typing import Annotated, Any, Literal, NotRequired

from pydantic import ConfigDict, Field, with_config
from typing_extensions import TypedDict

from casetwin.limits import BATCH_ITEMS
from casetwin.models.shapes import Tolerance
from casetwin.outcomes.status import Outcome
from casetwin.reviews.status import ReviewStatus
from casetwin.web.shapes import Document, Moment, Solution, Words
from casetwin_models.results import MAX_CASES

PATIENT = {
    "age": 48, "sex": 1, "bmi": 24.1, "bp": 87.0, "s1": 183, "s2": 103.2, "s3": 64.0,
    "s4": 3.0, "s5": 4.2, "s6": 82,
}  # fmt: skip


def _closed(*examples: Any) -> ConfigDict:
    config = ConfigDict(extra="forbid", use_attribute_docstrings=True)
    return config | ConfigDict(json_schema_extra={"examples": list(examples)}) if examples else config


@with_config(_closed())
class Item(TypedDict):
    features: dict[str, Any]
    """A value for each feature; null for a missing one."""
    solution: NotRequired[Solution]
    """A supplied black box's answer."""
    probabilities: NotRequired[dict[str, Annotated[float, Field(strict=True)]]]
    """A supplied classifier's probability for each label, if the model was trained with them."""
    black_box_version: NotRequired[Words]
    """Refused with 409 when it differs from the version that the model declared."""
    reference: NotRequired[Words]
    """Your own name for this query, by which to send its outcome or erase it."""


@with_config(_closed())
class Options(TypedDict, total=False):
    cases: Annotated[int, Field(ge=0, le=MAX_CASES, strict=True)]
    """How many similar cases come back, 3 by default. 0 leaves the explanation out."""
    version: Annotated[int, Field(ge=1, lt=2**31, strict=True)]
    """A version other than the live one."""
    mode: Literal["live", "shadow"]
    """A shadow prediction is recorded, but queues no review and stays out of monitoring."""


@with_config(_closed({"features": PATIENT}))
class Query(Item, Options):
    pass


@with_config(_closed({"items": [{"features": PATIENT}], "cases": 0}))
class Batch(Options):
    items: Annotated[list[Item], Field(min_length=1, max_length=BATCH_ITEMS)]


class Case(Document):
    id: str | None
    """Null once the case is erased."""
    features: dict[str, Any] | None
    """Without private ones. Null, like the solution, for an erased case or a key limited to ids."""
    solution: Solution | None
    similarity: float
    agrees: bool
    """Whether it has the answer's label, or a value within tolerance of the answer."""
    differences: list[str]
    """The features in which it differs most from the query, the greatest first."""


class Explanation(Document):
    summary: str
    cases: list[Case]
    bracketing: dict[str, Case | None]
    """The most similar case that is `supporting` and `opposing`; for regression also `below` and `above`."""
    indicators: dict[str, float | None]
    term: str | None = None
    """Under a paper's method, how the second opinion is rated: good, questionable or poor."""
    adaptation: Any = None
    """Under `ear` and `confcbr`: each base case, the rules applied and the adapted value."""


class SecondOpinion(Document):
    solution: Solution
    confidence: float


class Prediction(Document):
    id: str
    model: str
    version: int
    solution: Solution
    """The black box's answer, untouched."""
    confidence: float
    """The probability that the solution is right or, under a paper's method, a score."""
    confidence_kind: Literal["probability", "score"]
    probability: float | None = None
    """Beside a score: its calibrated probability, on which the policy acts."""
    tolerance: Tolerance | None
    decision: Literal["accept", "review"]
    threshold: float
    reasons: list[str]
    interval: tuple[float, float] | None = None
    """For regression. Null when the cases are too few for the level."""
    plausible: list[Solution] | None = None
    probabilities: dict[str, float] | None = None
    second_opinion: SecondOpinion
    explanation: Explanation | None = None
    reference: str | None = None


class Predictions(Document):
    predictions: list[Prediction]


class Recorded(Prediction):
    """A prediction as it was given, with its inputs and what became of it."""

    features: dict[str, Any]
    supplied_probabilities: dict[str, float] | None = None
    mode: Literal["live", "shadow"]
    created: Moment
    review: ReviewStatus | None
    outcome: Outcome | None
