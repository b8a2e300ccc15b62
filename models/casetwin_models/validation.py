"""How cases are held out, so that past errors are a fair guide to future ones."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from casetwin_models.cases import Answers, Cases, Evidence, Unsuitable
from casetwin_models.table import Array, Table

MIN_CASES = 20
FOLDS = 5
_MANY_CASES = 200_000  # from here on, one split gives evidence enough
_MOST_TESTED = 40_000

Kind: TypeAlias = Literal["shuffled", "blocks", "time", "groups"]


@dataclass(frozen=True)
class Validation:
    """A division of the cases into folds, and why it was chosen.

    folds : (cases,) each case's fold. Under `time` they are periods, the earliest first.
    """

    kind: Kind
    reason: str
    folds: Array

    def splits(self) -> list[tuple[Array, Array]]:
        """Rows to learn from and rows to answer. No row is answered twice, and some may never be."""
        last = int(self.folds.max())
        first = last if len(self.folds) > _MANY_CASES else int(self.kind == "time")
        splits = []
        for fold in range(first, last + 1):
            train = np.flatnonzero(self.folds < fold if self.kind == "time" else self.folds != fold)
            splits.append((train, sample(np.flatnonzero(self.folds == fold), _MOST_TESTED)))
        return splits

    def take(self, rows: Array) -> "Validation":
        """The same kind of validation among some of the cases, if they span more than one fold."""
        folds = np.unique(self.folds[rows], return_inverse=True)[1]
        return Validation(self.kind if folds.any() else "shuffled", self.reason, folds)

    @cached_property
    def units(self) -> Array:
        """(cases,) what is held out as a whole: each case alone if shuffled, else its fold."""
        return np.arange(len(self.folds)) if self.kind == "shuffled" else self.folds

    def barred(self, rows: Array) -> tuple[Array, Array]:
        """The first and last unit that each of these cases may not learn from while it is held out."""
        own = self.units[rows].astype(float)
        return own, np.full(len(own), np.inf) if self.kind == "time" else own

    def bag(self, number: int) -> Array:
        """(cases,) a mask to train an ensemble's member on. It is fair to test on all other cases."""
        count = int(self.units.max()) + 1
        if self.kind == "time":
            return np.asarray(self.folds < count - 1 - number % (count - 1))
        if count == 1:
            return np.ones(len(self.folds), bool)
        # Members come in rounds of three, in which every unit is left out once.
        thirds = np.random.default_rng(number // 3).permutation(count) % min(3, count)
        return np.asarray(thirds[self.units] != number % min(3, count))


def sample(rows: Array, most: int) -> Array:
    """At most `most` of the rows, in their order, and always the same ones."""
    if len(rows) <= most:
        return rows
    return rows[np.sort(np.random.default_rng(0).choice(len(rows), most, replace=False))]


def choose_validation(cases: Cases) -> Validation:
    """Follow declared times and groups; otherwise look for order in the rows themselves."""
    from casetwin_models.order import inspect_order

    count = len(cases)
    if count < MIN_CASES:
        raise Unsuitable(f"Training needs {MIN_CASES} cases and there are {count}. Add {MIN_CASES - count}.")
    if cases.times is not None:
        return _by_time(cases.times, cases.groups)
    if cases.groups is not None:
        reason = "Whole groups were held out, because a group column is declared."
        return Validation("groups", reason, _by_group(cases.groups))
    blocks, reason = inspect_order(cases, FOLDS)
    if blocks is not None:
        return Validation("blocks", reason, blocks)
    folds = FOLDS if count <= 4_000 or count > _MANY_CASES else 4 if count <= 20_000 else 3
    order = np.random.default_rng(0).permutation(count)
    if cases.labels is not None:  # spreads each class evenly over the folds
        order = order[np.argsort(cases.solutions[order], kind="stable")]
    return Validation("shuffled", reason, np.argsort(order) % folds)


def _by_time(times: Array, groups: Array | None) -> Validation:
    reason = "Each period was answered from earlier cases only, because a time column is declared."
    times = np.nan_to_num(times, nan=-np.inf)  # an undated case can be learned from, but proves nothing
    if groups is not None:
        _, member = np.unique(groups, return_inverse=True)
        latest = np.full(member.max() + 1, -np.inf)
        np.maximum.at(latest, member, times)
        folds = _periods(latest[member])
        if not folds.any():
            reason = "Whole groups were held out, because the declared groups all run to the same time."
            return Validation("groups", reason, _by_group(groups))
        return Validation("time", f"{reason} Each group stayed whole, in the period of its last case.", folds)
    folds = _periods(times)
    if not folds.any():
        raise Unsuitable("The time column has one value, so no case is later than another. Leave it out.")
    return Validation("time", reason, folds)


def _periods(times: Array) -> Array:
    """A first period to learn from, then four to answer. Cases of the same time stay together."""
    ranked = np.sort(times)
    starts = ranked[(np.array([0.4, 0.55, 0.7, 0.85]) * len(times)).astype(int)]
    starts = np.unique(starts[starts > ranked[0]])
    if not len(starts):
        starts = ranked[ranked > ranked[0]][:1]
    return np.searchsorted(starts, times, side="right")


def _by_group(groups: Array) -> Array:
    _, member, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        raise Unsuitable("The group column has one value, so no group can be held out. Leave it out.")
    order = np.random.default_rng(0).permutation(len(sizes))
    order = order[np.argsort(-sizes[order], kind="stable")]
    return np.asarray((np.argsort(order) % FOLDS)[member])


def cross_fit(
    fit_and_answer: Callable[[Cases, Table], Answers],
    cases: Cases,
    validation: Validation,
    progress: Callable[[float], None] = lambda share: None,
) -> Evidence:
    """Have each split answered by a black box that learned only from that split's other cases."""
    from joblib import Parallel, delayed

    splits = validation.splits()
    running = Parallel(return_as="generator")(
        delayed(fit_and_answer)(cases.take(train), cases.table.take(test)) for train, test in splits
    )
    parts = []
    for part in running:
        parts.append(part)
        progress(len(parts) / len(splits))
    return gather(splits, parts)


def gather(splits: list[tuple[Array, Array]], parts: list[Answers]) -> Evidence:
    """The answers to each split's test rows, as one body of evidence."""
    rows = np.concatenate([test for _, test in splits])
    order = np.argsort(rows)
    return Evidence(rows[order], Answers.join(parts).take(order))
