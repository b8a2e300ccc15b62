"""What a twin learns from: cases, and how the black box answered them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from casetwin_models.table import Array, Table

Label: TypeAlias = str | int | float | bool
State: TypeAlias = dict[str, Any]
"""What a fitted thing is stored as: JSON values, bytes and numeric arrays, in dicts and lists."""


class Unsuitable(ValueError):
    """The cases or settings cannot give what was asked. The message names the cause and the remedy."""


@dataclass(frozen=True, slots=True)
class Cases:
    """Solved problems, in their stored order.

    solutions : (cases,) float64 values, or int64 positions in `labels`.
    labels : the classes; None for regression.
    confidence : (cases,) how far each solution is trusted, 0 to 1; NaN where nobody said.
    times : (cases,) float64 that orders the cases, when declared.
    groups : (cases,) int64 group codes, when declared.
    chance : (cases,) for a case that arrived through review, its chance of being reviewed; else NaN.
    """

    table: Table
    solutions: Array
    labels: tuple[Label, ...] | None = None
    confidence: Array | None = None
    times: Array | None = None
    groups: Array | None = None
    chance: Array | None = None

    def __len__(self) -> int:
        return len(self.solutions)

    def take(self, rows: Array | slice) -> "Cases":
        extras = (self.confidence, self.times, self.groups, self.chance)
        taken = (None if values is None else values[rows] for values in extras)
        return Cases(self.table.take(rows), self.solutions[rows], self.labels, *taken)


@dataclass(frozen=True, slots=True)
class Answers:
    """A black box's answers.

    solutions : (rows,) as in `Cases`.
    probabilities : (rows, labels) float64, if the black box gives them.
    """

    solutions: Array
    probabilities: Array | None = None

    def __len__(self) -> int:
        return len(self.solutions)

    def take(self, rows: Array | slice) -> "Answers":
        return Answers(self.solutions[rows], None if self.probabilities is None else self.probabilities[rows])

    @staticmethod
    def join(parts: Sequence["Answers"]) -> "Answers":
        if len(parts) == 1:
            return parts[0]
        given = [part.probabilities for part in parts if part.probabilities is not None]
        solutions = np.concatenate([part.solutions for part in parts])
        return Answers(solutions, np.concatenate(given) if given else None)


@dataclass(frozen=True, slots=True)
class Evidence:
    """The black box's answers to cases that it had not learned: the only fair record of its errors.

    rows : (answers,) ascending positions of those cases. The rest serve as neighbours only.
    """

    rows: Array
    answers: Answers
