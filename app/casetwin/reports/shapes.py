"""The figures themselves are the dataclasses of `casetwin_models`, which describe their own fields."""

from casetwin.jobs.actions import Job
from casetwin.models.shapes import Policy, Tolerance
from casetwin.web.shapes import Document, Solution
from casetwin_models.evaluation.comparison import Comparison
from casetwin_models.evaluation.figures import Accuracy, Quality
from casetwin_models.evaluation.report import ClassFigures, ReliabilityPoint, RiskPoint
from casetwin_models.evaluation.verdict import Assurance
from casetwin_models.health.findings import Findings
from casetwin_models.validation import Kind


class HeldOutBy(Document):
    kind: Kind
    reason: str


class StoredReport(Document):
    """What training found. It holds no case's values."""

    verdict: Assurance
    notes: list[str]
    validation: HeldOutBy
    """How cases were held out, and why."""
    cases: int
    answers: int
    """The held-out answers behind the figures."""
    tolerance: Tolerance | None
    tolerance_is_default: bool
    """If so, any regressor looks about 90% right. Set your own."""
    black_box: Accuracy
    twin: Accuracy
    """Of the second opinion."""
    confidence: Quality
    """Under a paper's method, the ranking is that of its score, and calibration that of its probability."""
    reliability: list[ReliabilityPoint]
    risk_coverage: list[RiskPoint]
    classes: list[ClassFigures]
    """Empty for regression."""
    feature_weights: dict[str, float]
    """How much each feature counts in similarity, the heaviest first. Learned weights average 1."""


class Routed(Document):
    """What the policy does to some held-out answers."""

    answers: int
    accepted: int
    share_reviewed: float | None
    error_rate: float | None
    """Among the accepted."""
    error_interval: tuple[float, float] | None
    """At 95%."""
    undefined: dict[str, str]
    """For each figure that is null, why."""


class RoutedClass(Document):
    label: Solution
    threshold: float
    answered: Routed
    """The answers that gave this label."""
    actual: Routed
    """The answers to cases that truly have it."""


class RoutingReport(Routed):
    policy: Policy
    threshold: float | None
    """The least confidence that is accepted; 1 reviews everything."""
    notes: list[str]
    classes: list[RoutedClass]


class Report(StoredReport):
    """Whether to trust a version's confidence. Each `undefined` says why the figures beside it are null."""

    model: str
    version: int
    routing: RoutingReport
    """Under the policy as it is now."""


class ComparisonReport(Document):
    job: Job
    """The latest job."""
    result: Comparison | None
    """From the latest job that finished; null until one has."""


class FoundCase(Document):
    """Both are null once the case is erased."""

    id: str | None
    solution: Solution | None
    current: bool
    """False if the case was corrected, deleted or erased after the report was made."""


class HealthReport(Document):
    job: Job
    """The latest job."""
    revision: int | None
    """The revision that was examined."""
    result: Findings[FoundCase] | None
    """From the latest job that finished; null until one has."""
