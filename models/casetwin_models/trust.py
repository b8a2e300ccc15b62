"""Case confidence: how far each case's own solution is trusted."""

import numpy as np

from casetwin_models import search, testimony
from casetwin_models.memory import Memory
from casetwin_models.results import MAX_CASES
from casetwin_models.table import Array


def estimate_confidence(memory: Memory) -> Array:
    """(cases,) how well each case's solution fits those of its neighbours, from 0 to 1."""
    count, fits = len(memory), []
    records = np.column_stack([memory.values, np.zeros((count, 3)), np.ones((count, 2))])
    budget = memory.budget if count > 30_000 else search.EXACT
    for rows in np.array_split(np.arange(count), 1 + count // 100_000):
        queries, own = memory.left_out(rows), memory.values[rows]
        found = queries.search(memory.tree, memory.keys, MAX_CASES, budget)
        if memory.n_labels is None:
            near, _ = testimony.of_neighbours(found, records, own, 0, memory.points, queries.points)
            fits.append(np.c_[abs(near[:, testimony.ADAPTED]), near[:, testimony.MISFIT]])
        else:
            usable = found.cases >= 0
            alike = (memory.values[found.cases] == own[:, None]) & usable
            fits.append(alike.sum(axis=1) / np.maximum(usable.sum(axis=1), 1))
    fit = np.concatenate(fits)
    if memory.n_labels is None:
        usual = np.median(fit[:, 0]) + fit[:, 1] + 1e-9 * (memory.values.std() or 1.0)
        return np.asarray(1 / (1 + (fit[:, 0] / (3 * usual)) ** 2))
    # A rare class is outvoted everywhere, so each case is measured against the others of its class.
    usual = np.bincount(memory.solutions, fit) / np.maximum(np.bincount(memory.solutions), 1)
    return np.asarray(np.minimum((fit + 0.1) / (usual[memory.solutions] + 0.1), 1))
