"""Everything that the cases have to say about a query, gathered for the judges."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from casetwin_models import search, testimony
from casetwin_models.cases import Evidence
from casetwin_models.compiled import Stored
from casetwin_models.forest import Forest
from casetwin_models.memory import Memory, Queries
from casetwin_models.results import MAX_CASES
from casetwin_models.table import Array
from casetwin_models.validation import Validation, sample

_FOREST_CASES = 40_000
_NO_UNITS = np.empty(0, np.int64)


class Hearing(NamedTuple):
    """The testimony of the nearest cases and of those in the same leaves, with their votes for labels."""

    near: Array
    near_votes: Array
    leaves: Array
    leaf_votes: Array

    def take(self, rows: Array) -> "Hearing":
        return Hearing(*(part[rows] for part in self))


@dataclass
class Witnesses(Stored):
    """
    errors : (cases,) the black box's held-out error on each case; NaN where it learned the case.
    tested : when many errors are unknown, the leaves of a search tree over the cases with known ones.
    """

    errors: Array
    tested: Array | None
    forest: Forest

    @classmethod
    def fit(cls, memory: Memory, evidence: Evidence, validation: Validation) -> "Witnesses":
        truths, given = memory.solutions[evidence.rows], evidence.answers.solutions
        errors = np.full(len(memory), np.nan)
        errors[evidence.rows] = truths - given if memory.n_labels is None else truths != given
        tested = search.arrange(memory.points, evidence.rows) if len(truths) < 0.5 * len(memory) else None
        rows, bags = _bags(memory, validation)
        forest = Forest.grow(
            memory.points, memory.solutions, rows, bags, leaf=2 + len(rows) // 10_000, share=0.5
        )
        return cls(errors, tested, forest).attach(memory)

    def attach(self, memory: Memory) -> "Witnesses":
        """Prepare to hear the cases of this memory, as it is now."""
        known = ~np.isnan(self.errors)
        trust = np.maximum(memory.confidence, 1e-3)
        trust[memory.hidden] = 0
        self._records = np.column_stack([memory.solutions, trust, np.where(known, self.errors, 0), known])
        self._tested = None
        if self.tested is not None:
            tree = search.plant(memory.points, self.tested)
            tree.blocks.transpose(0, 2, 1)[np.isin(self.tested, memory.hidden)] = np.inf
            self._tested = tree, search.keyed(tree, memory.solutions)
        return self

    def hear(self, queries: Queries, answers: Array) -> Hearing:
        """`answers` are the black box's solutions, as float64."""
        memory, points, validation = queries.memory, queries.points, queries.validation
        asked = self._records, answers, memory.n_labels or 0
        near, votes = testimony.of_neighbours(queries.retrieve(MAX_CASES), *asked, memory.points, points)
        if self._tested is not None:
            found = queries.search(*self._tested, MAX_CASES, memory.budget)
            tested, _ = testimony.of_neighbours(found, *asked, memory.points, points)
            near[:, testimony.ERROR : testimony.KNOWN + 1] = tested[:, testimony.ERROR : testimony.KNOWN + 1]
        spans, units = self.forest.leaves(points), _NO_UNITS
        if validation is not None:
            units = validation.units.astype(np.int64)
            for tree in range(spans.shape[1]):
                spans[validation.bag(tree)[queries.rows], tree] = 0
        leaves = testimony.of_leaves(spans, self.forest.members, *asked, units, queries.barred)
        return Hearing(near, votes, *leaves)


def _bags(memory: Memory, validation: Validation) -> tuple[Array, Array]:
    rows = sample(np.arange(len(memory)), _FOREST_CASES)
    trees = 3 * int(np.clip(1.5e6 / len(rows) / (8 + memory.points.shape[1]), 10, 50))
    return rows, np.array([validation.bag(tree)[rows] for tree in range(trees)])


def estimate_confidence(memory: Memory) -> Array:
    """(cases,) how well each case's solution fits those of its neighbours, from 0 to 1."""
    count, fits = len(memory), []
    records = np.column_stack([memory.solutions, np.ones(count), np.zeros((count, 2))])
    for rows in np.array_split(np.arange(count), 1 + count // 100_000):
        queries = memory.left_out(rows)
        found = queries.search(
            memory.tree, memory.keys, MAX_CASES, memory.budget if count > 30_000 else search.EXACT
        )
        own = records[rows, 0]
        near, _ = testimony.of_neighbours(found, records, own, 0, memory.points, queries.points)
        if memory.n_labels is None:
            fits.append(np.c_[abs(near[:, testimony.ADAPTED]), near[:, testimony.MISFIT]])
        else:
            usable = found.cases >= 0
            fits.append(((memory.solutions[found.cases] == own[:, None]) & usable).sum(1) / usable.sum(1))
    fit = np.concatenate(fits)
    if memory.n_labels is None:
        usual = np.median(fit[:, 0]) + fit[:, 1] + 1e-9 * (memory.solutions.std() or 1.0)
        return np.asarray(1 / (1 + (fit[:, 0] / (2 * usual)) ** 2))
    # A rare class is outvoted everywhere, so each case is measured against the others of its class.
    usual = np.bincount(memory.solutions, fit) / np.maximum(np.bincount(memory.solutions), 1)
    return np.asarray(np.minimum((fit + 0.1) / (usual[memory.solutions] + 0.1), 1))
