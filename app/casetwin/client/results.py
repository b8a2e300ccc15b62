"""What the service answers, as typed objects. Its /docs page describes every field."""

from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, Literal, TypeAlias, overload

from pydantic import BaseModel, ConfigDict

from casetwin.client.options import Solution

Task: TypeAlias = Literal["regression", "classification"]
Finding: TypeAlias = Literal["confirm", "correct", "cannot_tell"]
JobStatus: TypeAlias = Literal["queued", "running", "done", "failed", "cancelled"]


class Result(BaseModel):
    """Fields that are not declared, such as those of a newer service, are kept as attributes too."""

    model_config = ConfigDict(extra="allow", defer_build=True)

    def to_dict(self) -> dict[str, Any]:
        """The JSON that the service sent."""
        return self.model_dump(mode="json", exclude_unset=True)


class Job(Result):
    id: int
    kind: str
    status: JobStatus
    progress: float
    error: str | None


class Scoring(Result):
    id: int
    status: JobStatus
    progress: float
    error: str | None
    rows: int | None
    bad_rows: int | None
    first_bad_rows: list[int]


class Column(Result):
    name: str
    type: Literal["number", "category", "datetime"]
    role: str
    missing: int
    private: bool


class Columns(Result):
    task: Task | None
    cases: int
    columns: list[Column]
    notes: list[str]


class Preview(Columns):
    rows: list[dict[str, Any]]


class CaseBase(Columns):
    name: str
    revision: int
    target: str
    created: datetime


class Case(Result):
    id: str
    cells: dict[str, Any]
    revision: int
    source: str


class Change(Result):
    revision: int
    cases: int
    added: int
    notes: list[str]


class BlackBox(Result):
    name: str
    format: Literal["onnx", "skops"]
    task: Task | None
    inputs: list[str] | None
    classes: list[Solution] | None
    bytes: int
    sha256: str
    created: datetime


class Model(Result):
    name: str
    live: int | None
    latest: int
    policy: dict[str, Any]
    audit_rate: float
    review_expiry: float | None
    outcome_delay: float
    created: datetime


class Version(Result):
    name: str
    version: int
    status: Literal["queued", "training", "ready", "failed"]
    progress: float
    error: str | None
    live: bool
    case_base: str
    revision: int
    recipe: dict[str, Any]
    facts: dict[str, Any] | None
    created: datetime


class Thresholds(Result):
    version: int
    policy: dict[str, Any]
    threshold: float | None
    by_label: dict[str, float] | None
    notes: list[str]


class Routed(Result):
    """What a threshold does to the held-out answers. The error is among the accepted."""

    accepted: int
    share_reviewed: float | None
    error_rate: float | None
    error_interval: tuple[float, float] | None


class SimilarCase(Result):
    id: str | None
    features: dict[str, Any] | None
    solution: Solution | None
    similarity: float
    agrees: bool
    differences: list[str]


class Explanation(Result):
    summary: str
    cases: list[SimilarCase]
    bracketing: dict[str, SimilarCase | None]
    indicators: dict[str, float | None]


class SecondOpinion(Result):
    solution: Solution
    confidence: float


class Prediction(Result):
    id: str
    model: str
    version: int
    solution: Solution
    confidence: float
    confidence_kind: Literal["probability", "score"]
    probability: float | None = None
    tolerance: dict[str, float] | None
    decision: Literal["accept", "review"]
    threshold: float
    reasons: list[str]
    interval: tuple[float, float] | None = None
    plausible: list[Solution] | None = None
    probabilities: dict[str, float] | None = None
    second_opinion: SecondOpinion
    explanation: Explanation | None = None
    reference: str | None = None


class Predictions(Sequence[Prediction]):
    """A batch's predictions, in the order of its rows. One becomes an object only when it is looked at."""

    def __init__(self, answers: list[dict[str, Any]], index: Any = None) -> None:
        self._answers, self._index = answers, index

    def __len__(self) -> int:
        return len(self._answers)

    def __iter__(self) -> Iterator[Prediction]:
        return map(Prediction.model_validate, self._answers)

    @overload
    def __getitem__(self, at: int) -> Prediction: ...
    @overload
    def __getitem__(self, at: slice) -> "Predictions": ...
    def __getitem__(self, at: int | slice) -> "Prediction | Predictions":
        if isinstance(at, slice):
            return Predictions(self._answers[at], None if self._index is None else self._index[at])
        return Prediction.model_validate(self._answers[at])

    def __repr__(self) -> str:
        doubtful = sum(answer["decision"] == "review" for answer in self._answers)
        return f"<{len(self):,} predictions, {doubtful:,} for review>"

    def to_dicts(self) -> list[dict[str, Any]]:
        """The JSON that the service sent."""
        return self._answers

    def to_pandas(self) -> Any:
        """A row for each prediction, under the index of the pandas frame that was sent, if one was."""
        import pandas

        return pandas.DataFrame(self._columns(), index=self._index)

    def to_polars(self) -> Any:
        import polars

        # Not strict, since a supplied black box may answer 3 for one row and 3.5 for the next.
        return polars.DataFrame(self._columns(), strict=False)

    def _columns(self) -> dict[str, list[Any]]:
        rows = list(map(_flat, self._answers))
        names = dict.fromkeys(ALWAYS) | dict.fromkeys(name for row in rows for name in row)
        return {name: [row.get(name) for row in rows] for name in names}


ALWAYS = ("id", "solution", "confidence", "decision", "reasons", "version")


def _flat(answer: dict[str, Any]) -> dict[str, Any]:
    flat = {
        name: answer[name] for name in (*ALWAYS, "probability", "plausible", "reference") if name in answer
    }
    flat["second_opinion"] = answer["second_opinion"]["solution"]
    if "interval" in answer:
        flat["low"], flat["high"] = answer["interval"] or (None, None)
    for label, probability in answer.get("probabilities", {}).items():
        flat[f"probability_{label}"] = probability
    if explanation := answer.get("explanation"):
        flat["summary"] = explanation["summary"]
        flat["cases"] = [case["id"] for case in explanation["cases"]]
    return flat


class Outcome(Result):
    solution: Solution


class Verdict(Result):
    id: int
    prediction_id: str
    model: str
    reference: str | None
    verdict: Finding
    solution: Solution | None
    right: bool | None
    certainty: float | None
    comment: str | None
    key_id: str
    created: datetime


class ReviewStatus(Result):
    status: Literal["pending", "claimed", "done", "expired"]
    verdict: Verdict | None


class Recorded(Prediction):
    """A prediction as it was given, with its inputs and what became of it."""

    features: dict[str, Any]
    mode: Literal["live", "shadow"]
    created: datetime
    review: ReviewStatus | None
    outcome: Outcome | None


class Key(Result):
    id: str
    name: str
    role: Literal["admin", "predict", "review"]
    models: list[str] | None
    case_values: bool
    created: datetime
    revoked: datetime | None


class NewKey(Key):
    key: str
    """The secret. It is shown only this once."""

    def __repr_args__(self) -> Any:
        return [(name, value) for name, value in super().__repr_args__() if name != "key"]


class Erasure(Result):
    cases: int
    predictions: int
    rebuilds: list[int]
    """The jobs that train versions again. Stored models hold the cases until these end."""


class Event(Result):
    created: datetime
    key_id: str
    action: str
    subject: str
    detail: dict[str, Any]
