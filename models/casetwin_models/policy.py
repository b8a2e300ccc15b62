"""Which answers are accepted and which go to review."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache

import numpy as np
from scipy.special import bdtr, betaincinv

from casetwin_models.cases import Answers, Label, Unsuitable
from casetwin_models.results import Assessment, HeldOut
from casetwin_models.table import Array

DEFAULT_CONFIDENCE = 0.8
RISK = 0.05
"""How often a certificate may be wrong."""

REASONS = ("low_confidence", "unfamiliar", "uncertified", "useless_black_box")
LOW_CONFIDENCE, UNFAMILIAR, UNCERTIFIED, USELESS = (1 << bit for bit in range(len(REASONS)))


@dataclass(frozen=True, slots=True)
class Policy:
    """One rule, by default a confidence of 0.8, and other rules for answers with certain labels.

    min_confidence : accept from this confidence up.
    max_error_rate : accept as much as can be certified to err no more often than this.
    review_budget : review this share of the answers, the least confident.
    by_label : policies by the position of the label.
    """

    min_confidence: float | None = None
    max_error_rate: float | None = None
    review_budget: float | None = None
    by_label: dict[int, "Policy"] = field(default_factory=dict)

    def __post_init__(self) -> None:
        rules = {name: getattr(self, name) for name in ("min_confidence", "max_error_rate", "review_budget")}
        given = {name: value for name, value in rules.items() if value is not None}
        if len(given) > 1:
            raise Unsuitable(f"A policy has one rule, but {' and '.join(given)} were given. Keep one.")
        for name, value in given.items():
            if not 0 <= value <= 1:
                raise Unsuitable(f"{name} is {value}. Give a share from 0 to 1.")
        if any(policy.by_label for policy in self.by_label.values()):
            raise Unsuitable("A label's policy cannot have by_label of its own. Remove the inner one.")


@dataclass(frozen=True, slots=True)
class Routing:
    """A policy, worked out for one version.

    thresholds : (1,) or (labels,) the least confidence accepted; 1.0 reviews everything.
    standing : shaped as `thresholds`: reasons that hold for every answer.
    """

    thresholds: Array
    standing: Array
    notes: list[str]

    def decide(self, assessment: Assessment, answers: Answers) -> tuple[Array, Array]:
        """Each answer's threshold, and its reasons for review as a bit mask; 0 accepts it."""
        rule = answers.solutions if len(self.thresholds) > 1 else np.zeros(len(answers), np.intp)
        thresholds, standing = self.thresholds[rule], self.standing[rule]
        # Where a standing reason closes the gate, the answer's own confidence is not the cause.
        own = np.where(standing, standing, assessment.confidence < thresholds)
        return thresholds, own + assessment.unfamiliar * UNFAMILIAR


@dataclass(frozen=True, slots=True)
class WhatIf:
    """What a threshold would have done to the held-out answers. A figure of no answers is None.

    error_interval : holds the error rate among accepted answers with 95% confidence.
    """

    threshold: float
    cases: int
    accepted: int
    share_reviewed: float | None
    error_rate: float | None
    error_interval: tuple[float, float] | None


@cache
def _names(mask: int) -> tuple[str, ...]:
    return tuple(name for bit, name in enumerate(REASONS) if mask >> bit & 1)


def reason_names(mask: int) -> list[str]:
    return list(_names(mask))


def route(policy: Policy, held_out: HeldOut, labels: Sequence[Label] | None) -> Routing:
    """Turn a policy into thresholds, on the answers that the version held out."""
    n_labels = len(labels or ())
    if policy.by_label and labels is None:
        raise Unsuitable("by_label applies to classes, and this model predicts numbers. Remove it.")
    if any(not 0 <= label < n_labels for label in policy.by_label):
        raise Unsuitable("by_label names a label that the model does not have. Use the model's own labels.")
    size = n_labels if policy.by_label else 1
    if held_out.useless:
        note = (
            "The black box is no better than always answering the median, so every answer is reviewed. "
            "Improve it, or set a tolerance of your own."
        )
        return Routing(np.ones(size), np.full(size, USELESS), [note])

    thresholds, standing, notes = np.ones(size), np.zeros(size, np.int64), []
    others = [label for label in range(size) if label not in policy.by_label]
    rules = [(policy, others, ~np.isin(held_out.solutions, list(policy.by_label)))] if others else []
    rules += [(rule, [label], held_out.solutions == label) for label, rule in policy.by_label.items()]
    for rule, ruled, answered in rules:
        threshold, remark = _threshold(rule, held_out, answered & held_out.random)
        thresholds[ruled] = 1.0 if threshold is None else threshold
        standing[ruled] = UNCERTIFIED if threshold is None else 0
        if remark:
            notes.append(f'For "{labels[ruled[0]]}": {remark}' if labels and rule is not policy else remark)
    return Routing(thresholds, standing, notes)


def what_if(held_out: HeldOut, threshold: float, label: int | None = None) -> WhatIf:
    """The share reviewed and the error among the accepted, of all answers or of those with one label."""
    asked = held_out.random if label is None else held_out.random & (held_out.solutions == label)
    accepted = asked & (held_out.confidence >= threshold) & ~held_out.unfamiliar & (not held_out.useless)
    cases, count, wrong = int(asked.sum()), int(accepted.sum()), int((accepted & ~held_out.right).sum())
    if not count:
        return WhatIf(threshold, cases, 0, 1.0 if cases else None, None, None)
    low = float(betaincinv(wrong, count - wrong + 1, RISK / 2)) if wrong else 0.0
    high = float(betaincinv(wrong + 1, count - wrong, 1 - RISK / 2)) if wrong < count else 1.0
    return WhatIf(threshold, cases, count, 1 - count / cases, wrong / count, (low, high))


def _threshold(policy: Policy, held_out: HeldOut, asked: Array) -> tuple[float | None, str | None]:
    """A rule's threshold, or None when the cases cannot support one, and what to tell the user."""
    familiar = np.flatnonzero(asked & ~held_out.unfamiliar)
    ranked = familiar[np.argsort(-held_out.confidence[familiar], kind="stable")]
    confidence = held_out.confidence[ranked]
    if policy.max_error_rate is not None:
        return _certify(confidence, ~held_out.right[ranked], policy.max_error_rate)
    if policy.review_budget is not None:
        return _spend(confidence, int(asked.sum()), policy.review_budget)
    return DEFAULT_CONFIDENCE if policy.min_confidence is None else policy.min_confidence, None


def _spend(confidence: Array, cases: int, budget: float) -> tuple[float | None, str | None]:
    if budget in (0, 1):
        return float(budget), None
    if not cases:
        return None, "No held-out answer shows where the budget runs out, so all are reviewed. Add cases."
    accepted = cases - math.floor(budget * cases + 1e-9)
    if accepted > len(confidence):
        return 0.0, "Unfamiliar queries, which are always reviewed, use up more than the review budget."
    return float(confidence[max(accepted, 1) - 1]), None


def _certify(confidence: Array, wrong: Array, rate: float) -> tuple[float | None, str | None]:
    """Learn-then-Test: lower the threshold step by step, until an exact binomial test first fails."""
    if rate == 1:
        return 0.0, None
    if rate == 0:
        return None, "No number of cases can certify an error rate of 0, so all answers are reviewed."
    cases, fewest = len(confidence), math.ceil(math.log(RISK) / math.log1p(-rate))
    refusal = f"An error rate of {100 * rate:.3g}% cannot be certified, so all answers are reviewed"
    if cases < fewest:
        return None, f"{refusal}: it takes at least {fewest - cases:,} more cases, even if none is wrong."

    # A threshold accepts all answers that tie with it.
    steps = np.unique(np.linspace(fewest, cases, 60).astype(int))
    counts = np.unique(np.searchsorted(-confidence, -confidence[steps - 1], side="right"))
    # The sequence must be fixed without the outcomes. It starts where the confidences expect the
    # clearest pass: among fewer answers the test has no power, and among more there are too many errors.
    expected = np.cumsum(1 - confidence)[counts - 1]
    allowed = rate * counts - 1.645 * np.sqrt(rate * (1 - rate) * counts)
    counts = counts[np.argmax((allowed - expected) / np.sqrt(expected + 1)) :]
    errors = np.cumsum(wrong)[counts - 1]
    passed = int(np.cumprod(bdtr(errors, counts, rate) <= RISK).sum())
    if passed:
        return float(confidence[counts[passed - 1] - 1]), None

    seen = errors[0] / counts[0]
    growth = 1.05 ** np.arange(1, 200)
    larger = np.ceil(counts[0] * growth).astype(np.int64)
    enough = growth[bdtr(np.ceil(seen * larger), larger, rate) <= RISK]
    if not len(enough):
        return None, f"{refusal}: even the most confident are wrong {seen:.1%} of the time. Allow more."
    more = math.ceil(cases * (enough[0] - 1))
    return None, f"{refusal}: at the error rate seen so far it takes about {more:,} more cases."
