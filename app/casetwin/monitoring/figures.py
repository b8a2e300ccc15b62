"""The figures of one set of predictions, be it the whole period, a bucket, a label or a segment."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from casetwin.monitoring import baseline
from casetwin.monitoring.estimates import Rows, accuracy, subtracted
from casetwin.monitoring.shapes import Band
from casetwin.monitoring.tallying import BANDS
from casetwin_models.policy import UNFAMILIAR
from casetwin_models.table import Array


@dataclass(frozen=True, slots=True)
class Division:
    """A period's predictions, with each row's `group` set by one way of dividing them.

    made, due : all predictions, and those old enough for an outcome; the value is their confidence.
    truths : the due ones whose truth is known; the value is whether they were right.
    outcomes : the same rows; the value is whether the truth is an outcome.
    probes : a sample of the due ones, if the outcomes cannot be counted; the value is whether it has one.
    waiting : those in the review queue; the value is their age.
    queries, placed : the group of each of a sample of queries, and (queries, features) their bins.
    sampled : whether `made` and `due` are a sample too.
    """

    made: Rows
    due: Rows
    truths: Rows
    outcomes: Rows
    probes: Rows
    waiting: Rows
    queries: Array
    placed: Array
    features: list[str]
    sampled: bool = False

    def figures(self, group: int | None, cases: Array | None) -> dict[str, Any]:
        """The fields of `Figures` for a group, or for all. `cases` is the spread of the cases like it."""
        made, due, truths, outcomes, probes, waiting = (
            rows if group is None else rows.take(rows.group == group)
            for rows in (self.made, self.due, self.truths, self.outcomes, self.probes, self.waiting)
        )
        accepted, doubtful = made.accepted(), made.reasons > 0
        right = accuracy(due, truths, sampled=self.sampled)
        return {
            "predictions": round(made.weight.sum()),
            "reviewed": round(made.weight[doubtful].sum()),
            "review_rate": made.mean(doubtful),
            "unfamiliar_share": made.mean(made.reasons & UNFAMILIAR > 0),
            "confidence_histogram": np.bincount(made.band, made.weight, BANDS).round().tolist(),
            "estimated_accuracy": made.mean(made.value),
            "estimated_accepted_error": accepted.mean(1 - accepted.value),
            "waiting": round(waiting.weight.sum()),
            "queue_age": waiting.mean(waiting.value),
            "drifted": self._drifted(group, cases),
            "due": round(due.weight.sum()),
            "outcome_share": _outcome_share(due, outcomes, probes),
            "accuracy": right,
            "accepted_error": subtracted(
                1, accuracy(due.accepted(), truths.accepted(), sampled=self.sampled)
            ),
            "overconfidence": subtracted(due.mean(due.value), right),
        }

    def calibration(self) -> list[Band]:
        bands = []
        for band in np.unique(self.due.band).tolist():
            due, truths = (rows.take(rows.band == band) for rows in (self.due, self.truths))
            bands.append(
                Band(
                    low=band / BANDS,
                    high=(band + 1) / BANDS,
                    predictions=round(due.weight.sum()),
                    confidence=due.mean(due.value),
                    accuracy=accuracy(due, truths),
                )
            )
        return bands

    def _drifted(self, group: int | None, cases: Array | None) -> list[str] | None:
        placed = self.placed if group is None else self.placed[self.queries == group]
        if cases is None or len(placed) < baseline.FEWEST_COMPARED:
            return None
        if (compared := baseline.compare(cases, baseline.spread(placed))) is None:
            return None
        distance, drifted = compared
        return [self.features[at] for at in np.argsort(-distance).tolist() if drifted[at]]


def _outcome_share(due: Rows, outcomes: Rows, probes: Rows) -> float | None:
    if not len(due):
        return None
    share = min(float(outcomes.weight @ outcomes.value / due.weight.sum()), 1)
    # A sample of the outcomes measures a small share well, and a sample of the predictions a large one.
    return probes.mean(probes.value) if share > 0.5 and len(probes) else share
