"""Reasoners that adapt base cases by rules made on demand from pairs of nearby cases."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from casetwin_models.cases import State, Unsuitable
from casetwin_models.compiled import kernel
from casetwin_models.memory import Memory, Queries
from casetwin_models.papers.reasoners import MOST_CASES, TOUCHING, Nearest, select
from casetwin_models.parts import Finding
from casetwin_models.table import Array

POOL_SHARE = 0.05
FEWEST_POOLED = 4
SHOWN_BASE_CASES = 3


class Adaptation(NamedTuple):
    """How each query was solved. Places that a small pool cannot fill hold -1 and NaN.

    bases, adapted : (rows, cases) the base cases, and their solutions after adaptation.
    rules : (rows, shown base cases, rules, 2) the case that each rule leads from, and the one it leads to.
    """

    bases: Array
    adapted: Array
    rules: Array


class Ear(Nearest):
    """Ensemble of Adaptations for Regression: the mean of base cases, each moved by its best rules' mean."""

    OPTIONS = frozenset({"cases", "rules"})

    @classmethod
    def check(cls, options: dict[str, Any], classes: bool) -> None:
        if classes:
            raise Unsuitable(
                f"Reasoner '{cls.__name__.lower()}' adapts numbers, and this target has classes. "
                "Choose auto, nearest, knn or confknn."
            )
        super().check(options, classes)

    @classmethod
    def from_state(cls, state: State, memory: Memory) -> Self:
        reasoner = super().from_state(state, memory)
        reasoner.solve(memory.ask(memory.points[:1]), False)  # loads the kernel before a query needs it
        return reasoner

    def solve(self, queries: Queries, explain: bool) -> Finding:
        adaptation = self._adapt(queries, SHOWN_BASE_CASES if explain else 0)
        used = adaptation.bases >= 0
        counts = used.sum(axis=1)
        values = np.where(used, adaptation.adapted, 0).sum(axis=1) / np.maximum(counts, 1)
        if not explain:
            return Finding(values)
        described = zip(values.tolist(), counts.tolist(), _describe(adaptation, queries.memory), strict=True)
        extras = [
            {"adaptation": {"solution": value, "base_cases_used": count, "base_cases": bases}}
            for value, count, bases in described
        ]
        return Finding(values, extras=extras)

    def _adapt(self, queries: Queries, shown: int) -> Adaptation:
        memory, cases, rules = queries.memory, int(self.settings["cases"]), int(self.settings["rules"])
        size = min(max(math.ceil(POOL_SHARE * len(memory)), FEWEST_POOLED), MOST_CASES)
        pool = select(queries, size, self.settings["alpha"]).cases
        bases = pool[:, :cases]
        adapted, pairs = np.full(bases.shape, np.nan), np.full((*bases[:, :shown].shape, rules, 2), -1)
        trust = memory.confidence[pool].astype(float) ** self.settings["beta"]
        _apply_rules(memory.points, memory.values, queries.points, pool, trust, TOUCHING, adapted, pairs)
        return Adaptation(bases, adapted, pairs)


class ConfCbr(Ear):
    """EAR with case confidence in the choice of cases (formula 1) and of rules (formula 2)."""

    OPTIONS = frozenset({"cases", "rules", "alpha", "beta"})


@kernel
def _apply_rules(
    points: Array, values: Array, queries: Array, pool: Array, trust: Array, touching: float,
    adapted: Array, pairs: Array,
) -> None:  # fmt: skip
    """Formula 2: rank the rule from case i to case j by trust[i] * trust[j] / distance(j - i, query - base).

    With all cases measured from the query, that distance is the length of j - i + base, which
    their dot products give without another pass over the features.
    """
    most, wanted = pool.shape[1], pairs.shape[2]
    offsets, dots = np.empty((most, points.shape[1])), np.empty((most, most))
    weights, lengths, squares = np.empty((most, most)), np.empty(most), np.empty(most)
    best, chosen = np.empty(wanted), np.empty(wanted, np.int64)
    for row in range(len(pool)):
        size = 0
        while size < most and pool[row, size] >= 0:
            for axis in range(points.shape[1]):
                offsets[size, axis] = np.float64(points[pool[row, size], axis]) - queries[row, axis]
            for other in range(size + 1):
                dot = 0.0
                for axis in range(points.shape[1]):
                    dot += offsets[size, axis] * offsets[other, axis]
                dots[size, other] = dots[other, size] = dot
                # Squares rank as their roots do. The floor lets distance order rules of no confidence.
                weight = max((trust[row, size] * trust[row, other]) ** 2, 1e-200)
                weights[size, other] = weights[other, size] = weight
            lengths[size], weights[size, size] = dots[size, size], 0
            size += 1

        for base in range(min(adapted.shape[1], size)):
            found, bar = 0, 0.0
            for i in range(size):
                # SIMD measures all rules from a case at once. Mostly none beats those found so far.
                fixed, better = lengths[base] + lengths[i] - 2 * dots[i, base], 0
                for j in range(size):
                    squares[j] = max(fixed + lengths[j] + 2 * (dots[base, j] - dots[i, j]), 0.0) + touching**2
                    better += weights[i, j] > bar * squares[j]
                for j in range(size if better else 0):
                    if weights[i, j] <= bar * squares[j]:
                        continue
                    at, rank = min(found, wanted - 1), weights[i, j] / squares[j]
                    while at and best[at - 1] < rank:
                        best[at], chosen[at] = best[at - 1], chosen[at - 1]
                        at -= 1
                    best[at], chosen[at] = rank, i * most + j
                    found = min(found + 1, wanted)
                    bar = best[wanted - 1] if found == wanted else 0.0
            change = 0.0
            for at in range(found):
                first, second = pool[row, chosen[at] // most], pool[row, chosen[at] % most]
                change += values[second] - values[first]
                if base < pairs.shape[1]:
                    pairs[row, base, at, 0], pairs[row, base, at, 1] = first, second
            adapted[row, base] = values[pool[row, base]] + change / max(found, 1)


def _describe(adaptation: Adaptation, memory: Memory) -> list[list[dict[str, Any]]]:
    """For each row, the JSON of the base cases that are shown."""
    bases, adapted, pairs = adaptation
    bases, adapted = bases[:, :SHOWN_BASE_CASES], adapted[:, :SHOWN_BASE_CASES]
    first, second = pairs[..., 0], pairs[..., 1]
    changes = memory.values[second] - memory.values[first]
    trust = (memory.confidence[first] * memory.confidence[second]).round(4)
    confidence = memory.confidence[bases].round(4)
    columns = bases, memory.values[bases], confidence, adapted, first, second, changes, trust
    return [
        [_describe_base(*base) for base in zip(*row, strict=True) if base[0] >= 0]
        for row in zip(*(column.tolist() for column in columns), strict=True)
    ]


def _describe_base(
    case: int, solution: float, confidence: float, adapted: float, *rules: Any
) -> dict[str, Any]:
    applied = [
        {"from_case": first, "to_case": second, "change": change, "confidence": trust}
        for first, second, change, trust in zip(*rules, strict=True)
        if first >= 0
    ]
    return {
        "case": case,
        "solution": solution,
        "confidence": confidence,
        "rules": applied,
        "adapted": adapted,
    }
