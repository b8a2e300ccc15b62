"""When a number counts as right."""

import math
from dataclasses import dataclass

import numpy as np

from casetwin_models.cases import Unsuitable
from casetwin_models.table import Array

# In binary, 1.1 - 1.0 exceeds 0.1. An error of exactly the tolerance must still count as right.
_SLACK = 1 + 1e-9


@dataclass(frozen=True, slots=True)
class Tolerance:
    """The largest error that is still right: in the target's units, or as a share of the true value."""

    absolute: float | None = None
    relative: float | None = None

    def __post_init__(self) -> None:
        if (self.absolute is None) == (self.relative is None):
            raise Unsuitable("A tolerance is either absolute or relative. Give exactly one of the two.")
        if self.absolute is not None and not 0 < self.absolute < math.inf:
            raise Unsuitable(f"The absolute tolerance is {self.absolute}. Give a finite number above 0.")
        if self.relative is not None and not 0 < self.relative < 1:
            raise Unsuitable(
                f"The relative tolerance is {self.relative}. Give a share between 0 and 1, as 0.1 for 10%."
            )

    def bounds(self, solutions: Array) -> tuple[Array, Array]:
        """The lowest and highest true value for which each solution is right."""
        if self.relative is None:
            reach = (self.absolute or 0.0) * _SLACK
            return solutions - reach, solutions + reach
        share = min(self.relative * _SLACK, (1 + self.relative) / 2)
        near, far = solutions / (1 + share), solutions / (1 - share)
        return np.minimum(near, far), np.maximum(near, far)

    def holds(self, solutions: Array, truths: Array) -> Array:
        low, high = self.bounds(np.asarray(solutions, dtype=float))
        return np.asarray((low <= truths) & (truths <= high))


def default_tolerance(errors: Array, truths: Array) -> Tolerance:
    """The 90th percentile of the absolute errors, to two digits and above zero."""
    floor = 1e-6 * (float(np.std(truths)) or float(np.abs(truths).max()) or 1.0)
    return Tolerance(absolute=float(f"{max(float(np.quantile(errors, 0.9)), floor):.2g}"))
