"""Realised accuracy from the predictions whose truth is known, which are no random sample of them all.

Predictions are divided into strata within which the known ones can stand for the rest: by their chance of
being queued for review, and the doubtful ones by confidence too, since reviewers take the least confident
first. Each stratum then counts by its size. Under review alone that is weighting by the chance of
selection; with an outcome for everything it is the plain mean; and it is right for every mix of the two.
"""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy.special import betaincinv

from casetwin.monitoring.shapes import Estimate
from casetwin.monitoring.tallying import BANDS
from casetwin_models.table import Array

PARTS = 4
"""Into how many strata of confidence the doubtful predictions are divided."""
MOST_UNKNOWN = 0.1
"""The largest share of predictions, in strata with no truth at all, that still leaves a figure."""
STRETCH = 30
"""The fewest truths that stand for a stretch of time."""
TAIL, Z = 0.025, 1.96


@dataclass(frozen=True, slots=True)
class Rows:
    """Predictions as parallel arrays. A row can stand for many: a tally, or a member of a sample.

    group : the bucket, label or segment.
    value : the mean confidence; or among truths, whether the answer was right.
    """

    group: Array
    reasons: Array
    chance: Array
    band: Array
    weight: Array
    value: Array

    def __len__(self) -> int:
        return len(self.weight)

    def take(self, rows: Array) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def accepted(self) -> Self:
        return self.take(self.reasons == 0)

    def mean(self, values: Array) -> float | None:
        return float(self.weight @ values / self.weight.sum()) if len(self) else None


def bounds(share: Array, count: Array) -> tuple[Array, Array]:
    """Clopper and Pearson's interval, which is honest with few errors too."""
    hits, misses = share * count, (1 - share) * count
    low = np.where(hits > 1e-9, betaincinv(np.maximum(hits, 1e-9), misses + 1, TAIL), 0)
    return low, np.where(misses > 1e-9, betaincinv(hits + 1, np.maximum(misses, 1e-9), 1 - TAIL), 1)


def plain(hits: Array) -> Estimate:
    """The share of a random sample."""
    if not len(hits):
        return Estimate(reason="No outcome or verdict is known yet.")
    low, high = bounds(hits.mean(), np.array(len(hits)))
    return Estimate(value=hits.mean(), interval=(float(low), float(high)), known=len(hits))


def accuracy(due: Rows, truths: Rows, *, sampled: bool = False) -> Estimate:
    """The share of `due` that is right. `sampled` says that the sizes of its strata are estimates too."""
    if not len(due):
        return Estimate(reason="There are no such predictions, or none older than `outcome_delay`.")
    if not len(truths):
        return Estimate(reason=_why_unknown(due))
    of_due, of_truths = _strata(due, truths)
    strata = max(of_due.max(), of_truths.max()) + 1
    shares = np.bincount(of_due, due.weight, strata) / due.weight.sum()
    weights = np.bincount(of_truths, truths.weight, strata)
    seen = weights > 0
    blind = due.take(~seen[of_due])
    unknown = shares[~seen].sum()
    if unknown > MOST_UNKNOWN:
        return Estimate(known=len(truths), reason=_why_unknown(blind))

    shares, weights = shares[seen], weights[seen]
    right = np.bincount(of_truths, truths.weight * truths.value, strata)[seen] / weights
    low, high = bounds(right, weights**2 / np.bincount(of_truths, truths.weight**2, strata)[seen])
    known = shares @ right
    wobble = Z**2 * (shares @ (right - known / shares.sum()) ** 2) / len(due) if sampled else 0
    # The strata's own margins add in squares (MOVER). A stratum with no truth could be anything.
    below, above = (np.sqrt(shares**2 @ (bound - right) ** 2 + wobble) for bound in (low, high))
    return Estimate(
        value=min(known + unknown * (blind.mean(blind.value) or 0), 1),
        interval=(max(known - below, 0), min(known + above + unknown, 1)),
        known=len(truths),
    )


def evened(due: Rows, truths: Rows) -> Rows:
    """Weigh truths, grouped by bucket, so that a time with an outcome for everything does not drown out one
    that has only audits."""
    weight = truths.weight.copy()
    buckets = max(due.group.max(initial=0), truths.group.max(initial=0)) + 1
    for chance in np.unique(truths.chance):
        alike, theirs = truths.chance == chance, due.take(due.chance == chance)
        known = np.bincount(truths.group[alike], minlength=buckets)
        stretch = _stretches(known)
        sizes = np.bincount(stretch[theirs.group], theirs.weight, stretch[-1] + 1)
        weight[alike] = np.maximum(sizes / np.bincount(stretch, known), 1)[stretch[truths.group[alike]]]
    return replace(truths, weight=weight)


def _stretches(known: Array) -> Array:
    """Number the buckets so that neighbours share a number until they have enough truths."""
    numbers, number, held, left = [], 0, 0, known.sum()
    for count in known.tolist():
        numbers.append(number)
        held, left = held + count, left - count
        if held >= STRETCH and left >= STRETCH:
            number, held = number + 1, 0
    return np.array(numbers)


def subtracted(whole: float | None, part: Estimate) -> Estimate:
    if whole is None or part.value is None or part.interval is None:
        return part
    low, high = part.interval
    return Estimate(value=whole - part.value, interval=(whole - high, whole - low), known=part.known)


def _strata(due: Rows, truths: Rows) -> list[Array]:
    doubtful = np.bincount(due.band, due.weight * (due.reasons > 0), BANDS)
    middles = (doubtful.cumsum() - doubtful / 2) / (doubtful.sum() or 1)
    parts = np.minimum(middles * PARTS, PARTS - 1).astype(np.intp)
    chances = np.unique(np.concatenate([due.chance, truths.chance]))
    return [
        np.where(rows.reasons > 0, parts[rows.band], PARTS + np.searchsorted(chances, rows.chance))
        for rows in (due, truths)
    ]


def _why_unknown(blind: Rows) -> str:
    accepted = blind.accepted()
    if not len(accepted):
        return "Too many of the predictions sent to review have no verdict or outcome yet."
    if not accepted.chance.all():
        return (
            "Accepted predictions were made with no audits, and have no outcomes. "
            "Set an `audit_rate`, or send their outcomes."
        )
    return "Accepted predictions have no outcome or verdict yet. Review the audits, or send outcomes."
