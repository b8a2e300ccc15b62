from typing import Annotated, Any, Literal, Self, TypeAlias

from pydantic import ConfigDict, Field, JsonValue, model_serializer, model_validator

from casetwin.black_boxes.shapes import BlackBoxSpec
from casetwin.web.shapes import NO_NUL, Body, Count, Document, Moment, Name, Solution
from casetwin_models.table import Feature

Share: TypeAlias = Annotated[float, Field(ge=0, le=1, strict=True)]
Seconds: TypeAlias = Annotated[float, Field(ge=0, le=10**9, strict=True)]
Spelt: TypeAlias = Annotated[str, Field(pattern=NO_NUL, max_length=1000)]
Method: TypeAlias = Literal[
    "calibrated", "weighted_average", "fuzzy_preference", "naive", "cbr_confidence", "random"
]
Status: TypeAlias = Literal["queued", "training", "ready", "failed"]


class Choice(Body):
    """A body with alternatives. Only the chosen ones are shown."""

    @model_serializer(mode="wrap")
    def _chosen(self, serialize: Any):  # type: ignore[no-untyped-def]
        # An annotation here would replace the fields in the OpenAPI document.
        return {name: value for name, value in serialize(self).items() if value is not None}


class Tolerance(Choice):
    """How far a number may be from the true value and still be right."""

    absolute: float | None = Field(None, gt=0, strict=True)
    relative: float | None = Field(None, gt=0, lt=1, strict=True)
    """A share of the true value."""

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        if (self.absolute is None) == (self.relative is None):
            raise ValueError("give either `absolute` or `relative`")
        return self


class Rule(Choice):
    min_confidence: Share | None = None
    """Accept answers with at least this confidence."""
    max_error_rate: float | None = Field(None, ge=1e-6, lt=1, strict=True)
    """Accept as much as can be certified, at 95%, to err no more often than this."""
    review_budget: Share | None = None
    """Review this share of the answers, the least confident."""

    @model_validator(mode="after")
    def _has_one(self) -> Self:
        rules = (self.min_confidence, self.max_error_rate, self.review_budget)
        if rules.count(None) < 2:
            raise ValueError("give only one of `min_confidence`, `max_error_rate` and `review_budget`")
        if rules.count(None) == 3:
            self.min_confidence = 0.8
        return self


class Policy(Rule):
    """Which answers are accepted."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"min_confidence": 0.8}]})

    by_label: dict[Spelt, Rule] | None = None
    """Other rules for answers with these labels."""


class Twin(Body):
    reasoner: Literal["auto", "nearest", "knn", "confknn", "ear", "confcbr"] | None = None
    """What gives the second opinion: `auto` under the calibrated method, else `nearest`."""
    weights: dict[Spelt, Annotated[float, Field(ge=0, le=1e6, strict=True)]] | None = None
    """Feature weights of your own, in place of the learned ones."""
    options: dict[Spelt, JsonValue] | None = None
    """Settings of a named reasoner or method."""


class Recipe(Body):
    """What a version is trained from. A later version inherits each field that it omits."""

    black_box: BlackBoxSpec = Field({"kind": "builtin"}, validate_default=True)
    features: list[Spelt] | None = Field(None, min_length=1)
    """All of the case base's when null."""
    twin: Twin = Twin()
    method: Method = "calibrated"
    tolerance: Tolerance | None = None
    """For regression. When null, the black box's 90th-percentile held-out error."""
    level: float = Field(0.9, ge=0.5, le=0.999, strict=True)
    """How often `interval` and `plausible` hold the truth."""


class Loop(Body):
    """How a model's predictions come back from people and from the world."""

    audit_rate: Share = 0.02
    """The share of accepted predictions that are reviewed too."""
    review_expiry: Annotated[Seconds, Field(gt=0)] | None = None
    """Seconds after which an unclaimed review expires; never when null."""
    outcome_delay: Seconds = 0
    """Seconds before an outcome can be known. Younger predictions stay out of realised figures."""


class NewVersion(Recipe, Loop):
    model_config = ConfigDict(json_schema_extra={"examples": [{"name": "mine", "case_base": "diabetes"}]})

    name: Name
    case_base: Name | None = None
    """Required for a model's first version."""
    policy: Policy | None = None
    """Becomes the model's policy when this version goes live."""


class Promotion(Body):
    version: Count = Field(examples=[1])


class Facts(Document):
    """What training settled. It is enough to show the version's predictions without loading it."""

    task: Literal["regression", "classification"]
    target: str
    features: list[Feature]
    private: list[str]
    labels: list[Solution] | None
    cases: int
    method: Method
    reasoner: str
    tolerance: Tolerance | None
    tolerance_is_default: bool
    indicators: list[str]
    brackets: list[str]


class Version(Document):
    name: str
    version: int
    status: Status
    progress: float
    error: str | None
    live: bool
    case_base: str
    revision: int
    """The revision of the case base that it is trained on."""
    job: int
    recipe: Recipe
    policy: Policy | None
    """The policy that it brings when it goes live, if it was given one."""
    facts: Facts | None
    created: Moment


class Model(Loop, Document):
    name: str
    live: int | None
    """The version that answers by default."""
    latest: int
    policy: Policy
    created: Moment


class Thresholds(Document):
    """A policy, worked out on a version's held-out answers."""

    version: int
    policy: Policy
    threshold: float | None
    """The least confidence that is accepted; 1 reviews everything. Null when it differs by label."""
    by_label: dict[str, float] | None
    notes: list[str]


class WhatIf(Document):
    """What a threshold would have done to the held-out answers. A figure of no answers is null."""

    threshold: float
    cases: int
    accepted: int
    share_reviewed: float | None
    error_rate: float | None
    """Among the accepted."""
    error_interval: list[float] | None
    """Holds the error rate with 95% confidence."""
