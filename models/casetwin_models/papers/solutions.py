"""How far apart two solutions are, and when one solves the other's problem."""

from dataclasses import dataclass

import numpy as np

from casetwin_models.compiled import Stored
from casetwin_models.memory import Memory
from casetwin_models.table import Array
from casetwin_models.tolerance import Tolerance

GOOD_ERROR = 0.05


@dataclass
class SolutionSpace(Stored):
    """
    span : the range of the solutions, without the outer 1% at each end; None for classes.
    absolute, relative : the threshold for "solves": the user's tolerance, or else 5% of the span.
    """

    span: float | None
    absolute: float | None = None
    relative: float | None = None

    def __post_init__(self) -> None:
        self.threshold = None if self.span is None else Tolerance(self.absolute, self.relative)

    @classmethod
    def of(cls, memory: Memory, tolerance: Tolerance | None = None) -> "SolutionSpace":
        if memory.n_labels is not None:
            return cls(None)
        span = float(np.ptp(np.quantile(memory.values, [0.01, 0.99])) or np.ptp(memory.values) or 1)
        return (
            cls(span, tolerance.absolute, tolerance.relative) if tolerance else cls(span, GOOD_ERROR * span)
        )

    def distance(self, first: Array, second: Array) -> Array:
        """From 0 to 1: about the difference as a share of the span. Unlike a cut, tanh keeps the order."""
        if self.span is None:
            return np.asarray(first != second, float)
        return np.asarray(np.tanh(abs(first - second) / self.span))

    def solves(self, solutions: Array, truths: Array) -> Array:
        return self.threshold.holds(solutions, truths) if self.threshold else np.asarray(solutions == truths)

    def error(self, solutions: Array, truths: Array) -> Array:
        """From 0 to 1, on Cheetham's scale: the threshold is an error of 5%, a wrong label one of 100%."""
        if self.span is None:
            return self.distance(solutions, truths)
        allowed = self.absolute or np.maximum((self.relative or 0) * abs(truths), 1e-12 * self.span)
        return np.asarray(np.minimum(GOOD_ERROR * abs(solutions - truths) / allowed, 1))


def similarity(distances: Array) -> Array:
    """From 1 down to 0, on the scale that explanations show."""
    distances = distances.astype(float)
    return np.asarray(1 / (1 + distances + distances**2))
