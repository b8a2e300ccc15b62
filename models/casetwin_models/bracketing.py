"""The cases to show with an answer: the most similar, and the nearest on each side of it."""

import numpy as np

from casetwin_models import search
from casetwin_models.compiled import kernel
from casetwin_models.memory import Queries
from casetwin_models.results import MAX_CASES
from casetwin_models.table import Array

SLOTS = ("supporting", "opposing", "below", "above")
_OPPOSING = 1


def choose_cases(
    queries: Queries, answers: Array, agreeing: tuple[Array, Array], similar: int, owners: Array
) -> tuple[Array, tuple[str, ...], Array, Array, Array]:
    """The first five fields of an `Explanation`.

    agreeing : the lowest and highest solution that agrees with each answer.
    owners : (dimensions,) the feature of each axis.
    """
    memory, rows = queries.memory, len(queries)
    slots = SLOTS if memory.n_labels is None else SLOTS[:2]
    cases = np.empty((rows, similar + len(slots)), np.int64)
    wanted = np.empty((len(slots), rows, 2))
    solutions = memory.values
    lacking = _pick(queries.retrieve(MAX_CASES).cases, solutions, answers, *agreeing, cases, wanted)
    for slot in range(len(slots)):
        if lacking >> slot & 1:
            asked = queries.points, wanted[slot], slot != _OPPOSING
            found, _ = search.find(memory.tree, memory.keys, *asked, 1, memory.budget)
            np.maximum(cases[:, similar + slot], found[:, 0], out=cases[:, similar + slot])
    described = np.zeros(cases.shape), np.zeros(cases.shape, bool), np.empty((*cases.shape, 3), np.int64)
    _describe(cases, memory.points, solutions, queries.points, *agreeing, owners, *described)
    return cases, slots, *described


@kernel
def _pick(
    neighbours: Array, solutions: Array, answers: Array, low: Array, high: Array, cases: Array, wanted: Array
) -> int:
    """Fill `cases` from the neighbours, and `wanted` with the solutions to search for where none serves.

    Returns a bit for each slot that some row lacks.
    """
    similar, lacking = cases.shape[1] - len(wanted), 0
    for row in range(len(cases)):
        for at in range(similar):
            cases[row, at] = neighbours[row, at]
        for slot in range(len(wanted)):
            least, most = low[row], high[row]
            if slot == 2:
                least, most = -np.inf, np.nextafter(answers[row], -np.inf)
            elif slot == 3:
                least, most = np.nextafter(answers[row], np.inf), np.inf
            found = -1
            for at in range(neighbours.shape[1]):
                case = neighbours[row, at]
                if case >= 0 and (least <= solutions[case] <= most) != (slot == _OPPOSING):
                    found, least = case, np.nan
                    break
            cases[row, similar + slot], wanted[slot, row, 0], wanted[slot, row, 1] = found, least, most
            lacking |= (found < 0) << slot
    return lacking


@kernel
def _describe(
    cases: Array, known: Array, solutions: Array, points: Array, low: Array, high: Array, owners: Array,
    similarity: Array, agrees: Array, differences: Array,
) -> None:  # fmt: skip
    features = 0
    for axis in range(len(owners)):
        features = max(features, owners[axis] + 1)
    squares = np.zeros(features)
    for row in range(len(cases)):
        for at in range(cases.shape[1]):
            case, total = cases[row, at], 0.0
            if case >= 0:
                for axis in range(len(owners)):
                    square = (known[case, axis] - points[row, axis]) ** 2
                    squares[owners[axis]] += square
                    total += square
                similarity[row, at] = 1 / (1 + np.sqrt(total) + total)
                agrees[row, at] = low[row] <= solutions[case] <= high[row]
            first = second = third = -1
            most = middle = least = 1e-12
            for axis in range(len(owners)):
                feature = owners[axis]
                square, squares[feature] = squares[feature], 0.0
                if square > least:
                    third, least = feature, square
                    if square > middle:
                        second, third, middle, least = feature, second, square, middle
                        if square > most:
                            first, second, most, middle = feature, first, square, most
            differences[row, at, 0], differences[row, at, 1], differences[row, at, 2] = first, second, third
