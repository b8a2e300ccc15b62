"""Reasoners that reuse solutions unchanged, and the choice of cases and settings that all five share."""

from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np

from casetwin_models.cases import State
from casetwin_models.memory import Memory, Neighbours, Queries
from casetwin_models.papers.options import Settings, check_number, climb
from casetwin_models.parts import Finding, Lesson
from casetwin_models.table import Array
from casetwin_models.validation import sample

MOST_CASES = 32
CANDIDATES = 100
"""Formula 1 ranks this many of the nearest cases, so that its cost does not grow with the case base."""
TOUCHING = 1e-6
"""Added to a distance that is divided by: a query may equal a case."""

_COUNTS = (1, 2, 3, 5, 7, 10, 15)
_POWERS = (0, 0.5, 1, 2, 4, 8)
_STEPS = {"cases": _COUNTS, "rules": _COUNTS, "alpha": _POWERS, "beta": _POWERS}
_START = {"cases": 5, "rules": 5, "alpha": 1, "beta": 1}
_PLAIN: Settings = {"cases": 1, "alpha": 0, "beta": 0}
_MOST_TRIED = 1_000


def select(queries: Queries, count: int, alpha: float) -> Neighbours:
    """Formula 1: the `count` cases with the highest confidence ** alpha / distance, the best first."""
    if not alpha:
        return queries.retrieve(count)
    cases, distances = queries.retrieve(CANDIDATES)
    rank = queries.memory.confidence[cases] ** alpha / (distances + TOUCHING)
    best = np.arange(len(cases))[:, None], np.argsort(-rank, axis=1, kind="stable")[:, :count]
    return Neighbours(cases[best], distances[best])


@dataclass(frozen=True)
class Nearest:
    """The solution of the nearest case. With more cases, their mean or vote, weighted by 1 / distance.

    settings : the `OPTIONS`, given or climbed to, and plain values for the rest.
    climbed : the names of those found by hill climbing.
    """

    OPTIONS: ClassVar[frozenset[str]] = frozenset()

    settings: Settings
    climbed: list[str]

    @classmethod
    def check(cls, options: dict[str, Any], classes: bool) -> None:
        for name, value in options.items():
            count = _STEPS[name] is _COUNTS
            check_number(name, value, int(count), MOST_CASES, whole=count)

    @classmethod
    def fit(cls, lesson: Lesson) -> Self:
        memory = lesson.memory
        cls.check(lesson.options, memory.n_labels is not None)
        rows = sample(lesson.evidence.rows, _MOST_TRIED)
        queries, truths = memory.held_out(rows), memory.solutions[rows]
        # A doubtful solution is a poor measure of the settings, too.
        weights = memory.confidence[rows] ** 2 + 1e-9

        def loss(settings: Settings) -> float:
            solved = cls(settings, []).solve(queries, False).values
            return float(weights @ (solved != truths if memory.n_labels else (solved - truths) ** 2))

        start = _PLAIN | {name: _START[name] for name in sorted(cls.OPTIONS)} | lesson.options
        free = {name: steps for name, steps in _STEPS.items() if name in cls.OPTIONS - set(lesson.options)}
        return cls(climb(loss, start, free), list(free))

    def solve(self, queries: Queries, explain: bool) -> Finding:
        memory = queries.memory
        cases, distances = select(queries, int(self.settings["cases"]), self.settings["alpha"])
        solutions = memory.solutions[cases]
        if cases.shape[1] == 1:
            return Finding(solutions[:, 0])
        weights = 1 / (distances.astype(float) + TOUCHING)
        if memory.n_labels is None:
            return Finding((weights * solutions).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-300))
        return Finding(_vote(solutions, weights))

    @property
    def notes(self) -> list[str]:
        found = ", ".join(f"{name} = {self.settings[name]:g}" for name in self.climbed)
        return [f"Hill climbing on held-out cases set the reasoner's {found}."] if found else []

    def state(self) -> State:
        return {"settings": self.settings, "climbed": self.climbed}

    @classmethod
    def from_state(cls, state: State, memory: Memory) -> Self:
        return cls(**state)


class Knn(Nearest):
    """Distance-weighted k-NN."""

    OPTIONS = frozenset({"cases"})


class ConfKnn(Nearest):
    """Distance-weighted k-NN over the cases that formula 1 ranks highest."""

    OPTIONS = frozenset({"cases", "alpha"})


def _vote(labels: Array, weights: Array) -> Array:
    """Each row's heaviest label. A tie goes to the case that comes first."""
    totals = ((labels[:, :, None] == labels[:, None, :]) * weights[:, None, :]).sum(axis=2)
    return np.asarray(labels[np.arange(len(labels)), totals.argmax(axis=1)])
