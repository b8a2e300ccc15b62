"""Two versions' figures on the same weighted predictions, and what they come to."""

from typing import Any, NamedTuple

import numpy as np

from casetwin.retaining.shapes import Change, Measure, Result, TrialFigure
from casetwin_models.evaluation.measures import Z
from casetwin_models.table import Array

FEWEST = 20
WORDS = {
    "accuracy": "is right {new:.0%} of the time against {live:.0%}",
    "error_among_accepted": "errs on {new:.1%} of what it accepts against {live:.1%}",
    "share_reviewed": "sends {new:.0%} to review against {live:.0%}",
}
OPENINGS = {
    "better": "is better than",
    "worse": "is worse than",
    "mixed": "is better in one respect and worse in another than",
    "no_clear_difference": "is not clearly different from",
}


class Showing(NamedTuple):
    """How one version did. Each array has an entry for each prediction.

    right : by the version's own tolerance, which its confidence refers to.
    accurate : by the one tolerance that both versions are held to.
    error : the absolute error; None for classes.
    """

    confidence: Array
    accepted: Array
    right: Array
    accurate: Array
    error: Array | None


class Mean(NamedTuple):
    value: float
    influence: Array
    """What each prediction adds to the error of the mean."""
    unseen: float
    """How far one more of the heaviest predictions could move it."""

    def estimate(self, low: float = -np.inf, high: float = np.inf) -> TrialFigure:
        # Two unseen predictions keep the interval open where a few heavy audits happen to agree.
        reach = Z * float(np.sqrt(self.influence @ self.influence + 2 * self.unseen**2))
        return TrialFigure(
            value=self.value, interval=(max(self.value - reach, low), min(self.value + reach, high))
        )


def measure(live: Showing, new: Showing, weights: Array) -> list[Measure]:
    both, all_of = (live, new), (weights, weights)
    measures = [
        _measure("accuracy", [one.accurate for one in both], all_of),
        _measure("brier_score", [(one.confidence - one.right) ** 2 for one in both], all_of),
        _measure(
            "error_among_accepted", [~one.right for one in both], [weights * one.accepted for one in both]
        ),
        _measure("share_reviewed", [~one.accepted for one in both], all_of),
    ]
    if live.error is not None and new.error is not None:
        measures.insert(1, _measure("mean_error", [live.error, new.error], all_of))
    return measures


def conclude(measures: list[Measure], count: int) -> Result:
    """Accuracy leads. The Brier score counts only without it: a version that knows it is lost scores well."""
    if count < FEWEST:
        return "too_few"
    change = {one.name: one.change for one in measures}
    lead = change["brier_score"] if change["accuracy"] == "no_clear_difference" else change["accuracy"]
    clear = {lead, change["error_among_accepted"]} - {"no_clear_difference"}
    return "mixed" if len(clear) > 1 else clear.pop() if clear else "no_clear_difference"


def summarise(verdict: Result, measures: list[Measure], count: int, new: int, live: int) -> str:
    if verdict == "too_few":
        return f"{count} withheld predictions are too few to compare versions on. It takes {FEWEST}."
    figures = [
        WORDS[one.name].format(new=one.new.value, live=one.live.value)
        for one in measures
        if one.name in WORDS and one.new and one.live
    ]
    opening = f"On {count:,} withheld predictions, version {new} {OPENINGS[verdict]} version {live}."
    return f"{opening} It {'; '.join(figures)}."


def _measure(name: Any, values: list[Array], weights: Any) -> Measure:
    top = np.inf if name == "mean_error" else 1.0
    step = float(np.mean(values)) if name == "mean_error" else 1.0
    live, new = (_mean(*pair, step) for pair in zip(values, weights, strict=True))
    difference = None
    change: Change = "no_clear_difference"
    if live and new:
        paired = Mean(new.value - live.value, new.influence - live.influence, max(new.unseen, live.unseen))
        difference = paired.estimate(-top, top)
        if not difference.interval[0] <= 0 <= difference.interval[1]:
            change = "better" if (difference.value > 0) == (name == "accuracy") else "worse"
    shown = [one.estimate(0, top) if one else None for one in (live, new)]
    return Measure(name=name, live=shown[0], new=shown[1], difference=difference, change=change)


def _mean(values: Array, weights: Array, step: float) -> Mean | None:
    if not weights.any():
        return None
    shares = weights / weights.sum()
    value = float(np.average(values, weights=weights))
    return Mean(value, shares * (values - value), step * float(shares.max()))
