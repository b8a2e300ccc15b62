"""Realised accuracy from the predictions whose truth is known, which are no random sample of them all.

Predictions are divided into strata within which the known ones can stand for the rest: by their chance of
being queued for review, and the doubtful ones by confidence too, since reviewers take the least confident
first. Each stratum then counts by its size. Under review alone that is weighting by the chance of
selection; with an outcome for everything it is the plain mean; and it is right for every mix of the two.
Truths also stand only for their own time, since it is over time that a model goes wrong.
"""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np
from scipy.special import betaincinv, rel_entr

from casetwin.monitoring.shapes import Estimate
from casetwin.monitoring.tallying import BANDS
from casetwin_models.table import Array

PARTS = 4
"""Into how many strata of confidence the doubtful predictions are divided."""
MOST_UNKNOWN = 0.1
"""The largest share of predictions, in strata or times with no truth at all, that still leaves a figure."""
UNEVEN = 12
"""The G statistic beyond which truths are taken to come more often in one time than in another."""
TAIL, Z = 0.025, 1.96
GAP = "Part of the period has no outcomes or verdicts. Choose another period, or set `outcome_delay`."


@dataclass(frozen=True, slots=True)
class Rows:
    """Predictions as parallel arrays. A row can stand for many: a tally, or a member of a sample.

    group : the bucket, label or segment.
    value : the mean confidence; or among truths, whether the answer was right.
    unseen : the share of the row that is from a time with no truths of its kind.
    """

    group: Array
    reasons: Array
    chance: Array
    band: Array
    weight: Array
    value: Array
    unseen: Array

    def __len__(self) -> int:
        return len(self.weight)

    def take(self, rows: Array) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def accepted(self) -> Self:
        return self.take(self.reasons == 0)

    def mean(self, values: Array) -> float | None:
        return float((self.weight * values).sum() / self.weight.sum()) if len(self) else None

    def kinds(self) -> Array:
        """The audit rate of the accepted, and -1 for those sent to review."""
        return np.where(self.reasons > 0, -1, self.chance)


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
    weights = np.bincount(of_truths, truths.weight, strata)
    seen = weights > 0
    blind = due.weight * np.where(seen[of_due], due.unseen, 1) / due.weight.sum()
    if (unknown := blind.sum()) > MOST_UNKNOWN:
        mostly_a_time = blind[seen[of_due]].sum() > unknown / 2
        return Estimate(
            known=len(truths), reason=GAP if mostly_a_time else _why_unknown(due.take(~seen[of_due]))
        )

    shares = np.bincount(of_due, due.weight / due.weight.sum() - blind, strata)[seen]
    right, count = _shares_right(truths, np.cumsum(seen)[of_truths] - 1)
    low, high = bounds(right, count)
    known = shares @ right
    wobble = Z**2 * (shares @ (right - known / shares.sum()) ** 2) / len(due) if sampled else 0
    # The strata's own margins add in squares (MOVER). A stratum with no truth could be anything.
    below, above = (np.sqrt(shares**2 @ (bound - right) ** 2 + wobble) for bound in (low, high))
    return Estimate(
        # Rounded, or else all right could read as nearly all.
        value=round(known + blind @ due.value, 12),
        interval=(max(known - below, 0), min(known + above + unknown, 1)),
        known=len(truths),
    )


def _shares_right(truths: Rows, strata: Array) -> tuple[Array, Array]:
    """Each stratum's share of right answers, and how many equally weighted truths would say as much."""
    weight = truths.weight / np.bincount(strata, truths.weight)[strata]
    right = np.bincount(strata, weight * truths.value).clip(max=1)
    # Kish's count is too high where the heavy truths err more than the light ones.
    variance = np.bincount(strata, (weight * (truths.value - right[strata])) ** 2)
    by_variance = (right * (1 - right) + 1e-12) / (variance + 1e-24)
    return right, np.minimum(1 / np.bincount(strata, weight**2), by_variance)


def evened(due: Rows, truths: Rows) -> tuple[Rows, Rows]:
    """Both are grouped by bucket. Weigh truths, so that a time with an outcome for everything does not drown
    out one that has only audits, and mark the predictions of a time that has neither."""
    weight, unseen = truths.weight.copy(), due.unseen.copy()
    buckets = max(due.group.max(initial=0), truths.group.max(initial=0)) + 1
    for kind in np.unique(truths.kinds()):
        alike, theirs = truths.kinds() == kind, due.kinds() == kind
        known = np.bincount(truths.group[alike], minlength=buckets)
        sizes = np.maximum(np.bincount(due.group[theirs], due.weight[theirs], buckets), known)
        stretch = _stretches(known, sizes)
        known, sizes = (np.bincount(stretch, counts)[stretch] for counts in (known, sizes))
        weight[alike] = sizes[truths.group[alike]] / known[truths.group[alike]]
        unseen[theirs] = known[due.group[theirs]] == 0
    return replace(due, unseen=unseen), replace(truths, weight=weight)


def _stretches(known: Array, sizes: Array) -> Array:
    """Number the buckets, anew wherever the share of predictions with a truth changes beyond chance."""
    cuts, spans = np.zeros(len(known), np.intp), [(0, len(known))]
    while spans:
        low, high = spans.pop()
        before, share = known[low:high].cumsum(), sizes[low:high].cumsum()
        if not (total := before[-1]):
            continue
        expected = total * (share / share[-1])
        statistic = 2 * (rel_entr(before, expected) + rel_entr(total - before, total - expected))
        if statistic.max() > UNEVEN:
            cuts[cut := low + 1 + int(statistic.argmax())] = 1
            spans += [(low, cut), (cut, high)]
    return cuts.cumsum()


def unseen_like(due: Rows, in_time: Rows) -> Rows:
    """Rows that do not say when they were made are as unseen as their kind is on average."""
    unseen = due.unseen.copy()
    for kind in np.unique(in_time.kinds()[in_time.unseen > 0]):
        alike = in_time.take(in_time.kinds() == kind)
        unseen[due.kinds() == kind] = alike.mean(alike.unseen)
    return replace(due, unseen=unseen)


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
