"""Which values are ordinary, and the ways in which a query may not be."""

from enum import IntEnum

import numpy as np

from casetwin_models.cases import Cases
from casetwin_models.table import Array

LARGEST = 1e150
"""Values are cut off here, so that their squares stay finite."""


class Doubt(IntEnum):
    NONE = 0
    OUT_OF_RANGE = 1
    NEVER_MISSING = 2
    NEW_CATEGORY = 3
    FAR = 4
    IMPLAUSIBLE_ANSWER = 5
    CONTRADICTED_ANSWER = 6


def usual_range(values: Array) -> tuple[float, float]:
    """The values' range, and a margin that ordinary new values hardly ever cross."""
    margin = max(3 * float(values.std()), 1e-9 * float(np.abs(values).max()))
    return float(values.min()) - margin, float(values.max()) + margin


def tame(values: Array) -> Array:
    """The values, with the few drawn in that lie ten times farther out than all others, as 99999 may."""
    centre = np.median(values)
    away = np.sort(abs(values - centre))
    outermost = away[int(0.97 * len(away)) - 1 :]
    leaps = np.flatnonzero(outermost[1:] > 10 * outermost[:-1])
    if not len(leaps) or not away[len(away) // 2]:  # beside a heap of equal values, any other is far out
        return values
    reach = 2 * outermost[leaps[0]]
    return np.asarray(np.clip(values, centre - reach, centre + reach))


def keeps_growing(values: Array, cases: Cases) -> bool:
    """Whether a number is a counter or a clock, so that a value beyond all cases is to be expected."""
    known = ~np.isnan(values)
    if cases.chance is not None:
        known &= np.isnan(cases.chance)
    order = np.arange(len(values)) if cases.times is None else cases.times
    known &= np.isfinite(order)
    values, order = np.clip(values[known], -LARGEST, LARGEST), order[known]
    if len(values) < 2 or not np.ptp(values) or not np.ptp(order):
        return False
    whole = bool((values == np.round(values)).all())
    if whole and np.ptp(values) < 1.2 * len(values) and len(np.unique(values)) == len(values):
        return True
    return (whole or cases.times is not None) and bool(np.corrcoef(values, order)[0, 1] > 0.98)


def novelty(values: Array, units: Array | None) -> float:
    """The chance that a category's next value is new: the share of cases whose value no other unit has."""
    homes: dict[str | None, int] = {}
    listed = values.tolist()
    for value, unit in zip(listed, range(len(values)) if units is None else units.tolist(), strict=True):
        if homes.setdefault(value, unit) != unit:
            homes[value] = -1
    return sum(homes[value] >= 0 for value in listed) / len(listed)
