"""What similar cases say about an answer: their solutions, and the black box's errors on them.

Cases come as `records`, (cases, 6): the solution; the black box's error (the truth less its answer, or
0/1); 1 if that error is known; the Gaussian process's error; and weights as a neighbour and in a leaf.
"""

import math

import numpy as np

from casetwin_models.compiled import kernel
from casetwin_models.forest import LEAF_CASES
from casetwin_models.memory import Neighbours
from casetwin_models.table import Array

OFFSET, SPREAD, GAP, SURPRISE, ERROR, BIAS, KNOWN = range(7)
"""Columns of a testimony: the cases' mean solution less the answer, their spread, their mean distance from
the answer, the process's error on them, the black box's absolute and signed error, and the share with one."""
NEAREST, REMOTENESS, ADAPTED, MISFIT, ZEROS = range(7, 12)
"""Neighbours add the least and mean distance, the adapted solution less the answer, what it leaves, and the
share of solutions that are exactly zero."""

_Sums = tuple[float, float, float, float, float, float, float, float]
_SILENCE = (0.0,) * 8
_SWEEPS = 4


def of_neighbours(
    neighbours: Neighbours, records: Array, answers: Array, n_labels: int, cases: Array, points: Array
) -> tuple[Array, Array]:
    """The (rows, 12) testimony, and (rows, 2, labels) each label's vote and its nearest case's distance."""
    rows, k = neighbours.cases.shape
    testimony, votes = np.zeros((rows, 12)), np.zeros((rows, 2, n_labels))
    scratch = np.empty((points.shape[1] + 2, k), np.float32), np.empty((3, points.shape[1]), np.float32)
    _of_neighbours(*neighbours, records, answers, cases, points, testimony, votes, *scratch)
    return testimony, votes


def of_leaves(
    spans: Array, members: Array, records: Array, answers: Array, n_labels: int, units: Array, barred: Array
) -> tuple[Array, Array]:
    """The (rows, 7) testimony of a forest's leaves, and (rows, labels) votes. `units` may be empty."""
    testimony, votes = np.zeros((len(spans), 7)), np.zeros((len(spans), n_labels))
    scratch = np.empty(spans.shape[1] * LEAF_CASES, np.uint32), np.empty(spans.shape[1] * LEAF_CASES)
    _of_leaves(spans, members, records, answers, units, barred, testimony, votes, *scratch)
    return testimony, votes


@kernel
def _hear(sums: _Sums, records: Array, case: int | np.uint32, weight: float, answer: float) -> _Sums:
    """Add a case to the weighted sums of each column and of the weights. A tuple stays in registers."""
    offset, error = records[case, 0] - answer, records[case, 1]
    return (
        sums[OFFSET] + weight * offset,
        sums[SPREAD] + weight * offset * offset,
        sums[GAP] + weight * abs(offset),
        sums[SURPRISE] + weight * records[case, 3],
        sums[ERROR] + weight * abs(error),
        sums[BIAS] + weight * error,
        sums[KNOWN] + weight * records[case, 2],
        sums[7] + weight,
    )


@kernel
def _sum_up(sums: _Sums, testimony: Array, row: int) -> float:
    total = max(sums[7], 1e-300)
    for column in range(KNOWN + 1):
        testimony[row, column] = sums[column] / total
    testimony[row, SPREAD] = math.sqrt(max(testimony[row, SPREAD] - testimony[row, OFFSET] ** 2, 0.0))
    return total


@kernel
def _of_leaves(
    spans: Array, members: Array, records: Array, answers: Array, units: Array, barred: Array,
    testimony: Array, votes: Array, heard: Array, shares: Array,
) -> None:  # fmt: skip
    for row in range(len(spans)):
        # First list the cases, then hear them: in one long loop, their waits for memory overlap.
        count, first, last = 0, barred[row, 0], barred[row, 1]
        for tree in range(spans.shape[1]):
            start, size = spans[row, tree, 0], spans[row, tree, 1] - spans[row, tree, 0]
            listed, parts = heard[count:], shares[count:]
            if len(units) or start + LEAF_CASES > len(members):
                leaf, size = members[start : start + size], 0
                for case in leaf:
                    listed[size] = case
                    size += not (len(units) and first <= units[case] <= last)
            else:  # the most that a leaf can hold, with no branch to guess; the next leaf overwrites the rest
                leaf = members[start:]
                for at in range(LEAF_CASES):
                    listed[at] = leaf[at]
            for at in range(LEAF_CASES):
                parts[at] = 1 / max(size, 1)
            count += size
        sums = _SILENCE
        for at in range(count):
            weight = records[heard[at], 5] * shares[at]
            sums = _hear(sums, records, heard[at], weight, answers[row])
            if votes.shape[1]:
                votes[row, int(records[heard[at], 0])] += weight
        total = _sum_up(sums, testimony, row)
        for label in range(votes.shape[1]):
            votes[row, label] /= total


@kernel
def _of_neighbours(
    neighbours: Array, distances: Array, records: Array, answers: Array, cases: Array, points: Array,
    testimony: Array, votes: Array, local: Array, axes: Array,
) -> None:  # fmt: skip
    dimensions, labels = points.shape[1], votes.shape[2]
    weights, residuals = dimensions, dimensions + 1  # the rows of `local` after the coordinates
    for row in range(len(points)):
        k, remoteness, sums = 0, 0.0, _SILENCE
        while k < neighbours.shape[1] and neighbours[row, k] >= 0:
            remoteness += distances[row, k]
            k += 1
        if not k:
            continue
        remoteness /= k
        testimony[row, NEAREST], testimony[row, REMOTENESS] = distances[row, 0], remoteness
        for label in range(labels):
            votes[row, 1, label] = 1.25 * distances[row, k - 1] + 0.01
        for at in range(k):
            case = neighbours[row, at]
            apart = 0.05 + (distances[row, at] / (remoteness + 1e-6)) ** 2
            weight = records[case, 4] / (apart * math.sqrt(apart))
            local[weights, at] = weight
            sums = _hear(sums, records, case, weight, answers[row])
            if labels:
                label = int(records[case, 0])
                votes[row, 0, label] += weight
                votes[row, 1, label] = min(votes[row, 1, label], distances[row, at])
        total = _sum_up(sums, testimony, row)
        for label in range(labels):
            votes[row, 0, label] /= total
        if labels:
            continue

        # Adapt: a ridge fit of how solutions change with each axis, by a few Gauss-Seidel sweeps.
        unit = testimony[row, SPREAD] + 1e-30
        for at in range(k):
            case = neighbours[row, at]
            local[weights, at] /= total
            testimony[row, ZEROS] += local[weights, at] * (records[case, 0] == 0)
            local[residuals, at] = (records[case, 0] - answers[row] - testimony[row, OFFSET]) / unit
            for axis in range(dimensions):
                local[axis, at] = cases[case, axis] - points[row, axis]
        penalty = np.float32(0.03 * remoteness * remoteness + 1e-9)
        for axis in range(dimensions):
            mean = square = np.float32(0)
            for at in range(k):
                mean += local[weights, at] * local[axis, at]
            for at in range(k):
                local[axis, at] -= mean
                square += local[weights, at] * local[axis, at] * local[axis, at]
            axes[0, axis], axes[1, axis], axes[2, axis] = mean, 1 / (square + penalty), 0
        for _ in range(_SWEEPS):
            for axis in range(dimensions):
                pull = -penalty * axes[2, axis]
                for at in range(k):
                    pull += local[weights, at] * local[axis, at] * local[residuals, at]
                step = pull * axes[1, axis]
                axes[2, axis] += step
                for at in range(k):
                    local[residuals, at] -= step * local[axis, at]
        shift = misfit = 0.0
        for axis in range(dimensions):
            shift -= axes[0, axis] * axes[2, axis]
        for at in range(k):
            misfit += local[weights, at] * local[residuals, at] ** 2
        testimony[row, ADAPTED] = testimony[row, OFFSET] + unit * shift
        testimony[row, MISFIT] = unit * math.sqrt(misfit)
