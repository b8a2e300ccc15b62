"""Everything that the cases have to say about a query, gathered for the judges."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from casetwin_models import search, testimony
from casetwin_models.cases import Evidence
from casetwin_models.compiled import Stored
from casetwin_models.forest import Forest
from casetwin_models.memory import Memory, Queries
from casetwin_models.process import Process, Similarity, Targets
from casetwin_models.results import MAX_CASES
from casetwin_models.table import Array
from casetwin_models.validation import Validation, sample

_FOREST_CASES = 40_000
_NO_UNITS = np.empty(0, np.int64)
_ERRORS = slice(testimony.ERROR, testimony.KNOWN + 1)


class Hearing(NamedTuple):
    """The testimony and votes of the nearest cases and of the forest's leaves, and the process's opinion."""

    near: Array
    near_votes: Array
    leaves: Array
    leaf_votes: Array
    opinions: Array

    def take(self, rows: Array) -> "Hearing":
        return Hearing(*(part[rows] for part in self))

    @staticmethod
    def join(parts: Sequence["Hearing"]) -> "Hearing":
        return Hearing(*map(np.concatenate, zip(*parts, strict=True)))


@dataclass
class Witnesses(Stored):
    """Three views of similarity: the nearest cases, a Gaussian process, and the leaves of a forest.

    errors : (cases,) the black box's held-out error on each case; NaN where it learned the case.
    surprises : (cases,) for regression, the size of the process's held-out error on each case.
    weights : (cases, 2) each case's weight as a neighbour and in a leaf, from its confidence. An estimated
        confidence counts only in the first: it rests on held-out cases' solutions, and flatters a forest.
    tested : when some errors are unknown, the leaves of a search tree over the cases with known ones.
    """

    errors: Array
    surprises: Array
    weights: Array
    tested: Array | None
    process: Process
    forest: Forest

    @classmethod
    def fit(
        cls, memory: Memory, evidence: Evidence, validation: Validation, similarity: Similarity, given: Array
    ) -> "Witnesses":
        """`given` is the user's confidence in each case, or NaN."""
        trust = np.nan_to_num(given, nan=1.0)
        worth = similarity.worth(trust)
        weights = np.c_[np.where(np.isnan(given), memory.confidence, worth), worth].astype(np.float32)
        count, solutions, everyone = len(memory), memory.solutions, np.arange(len(memory))
        truths, answers = solutions[evidence.rows], evidence.answers.solutions
        errors, surprises = np.full(count, np.nan), np.zeros(count, np.float32)
        errors[evidence.rows] = truths - answers if memory.n_labels is None else truths != answers
        tested = search.arrange(memory.points, evidence.rows) if 0 < len(truths) < 0.98 * count else None

        # Anchors and trees cost time with every query, and matter less as the nearest cases grow nearer.
        anchors = sample(everyone, 4_000 if count <= 4_000 else 2_560 if count <= 10_000 else 1_024)
        targets = Targets.fit(solutions[anchors], memory.n_labels)
        process = Process.fit(similarity, targets, anchors, memory.points, solutions, trust, validation)
        if memory.n_labels is None:
            surprises = abs(solutions - process.opinions(memory.held_out(everyone))[:, 0])

        rows = sample(everyone, _FOREST_CASES)
        # The forest must not split on the process's opinions: among similar cases, a left-out opinion
        # falls as the case's own solution rises, and trees would read the solution from it.
        inputs = memory.points[rows]
        trees = 6 * int(np.clip(8e5 / len(rows) / (20 + inputs.shape[1]), 4, 25)) if count <= 10_000 else 18
        bags = np.array([validation.bag(tree)[rows] for tree in range(trees)])
        forest = Forest.grow(inputs, solutions[rows], rows, bags, least=4 + len(rows) // 2_500)
        return cls(errors, surprises, weights, tested, process, forest).attach(memory)

    def attach(self, memory: Memory) -> "Witnesses":
        """Prepare to hear the cases of this memory, as it is now."""
        known = ~np.isnan(self.errors)
        weights = np.maximum(self.weights, 1e-4)
        weights[memory.hidden] = 0
        errors = np.where(known, self.errors, 0)
        self._records = np.column_stack([memory.solutions, errors, known, self.surprises, weights])
        self._tested = None
        if self.tested is not None:
            tree = search.plant(memory.points, self.tested)
            search.hide(tree, memory.hidden)
            self._tested = tree, search.keyed(tree, memory.solutions)
        return self

    def hear(self, queries: Queries, answers: Array) -> Hearing:
        """`answers` are the black box's solutions, as float64."""
        memory, points, validation = queries.memory, queries.points, queries.validation
        asked = self._records, answers, memory.n_labels or 0
        near, votes = testimony.of_neighbours(queries.retrieve(MAX_CASES), *asked, memory.points, points)
        if self._tested is not None:
            found = queries.search(*self._tested, MAX_CASES, memory.budget)
            near[:, _ERRORS] = testimony.of_neighbours(found, *asked, memory.points, points)[0][:, _ERRORS]
        opinions = self.process.opinions(queries)
        spans, units = self.forest.leaves(points), _NO_UNITS
        if validation is not None:
            units = validation.units.astype(np.int64)
            for tree in range(spans.shape[1]):
                spans[validation.bag(tree)[queries.rows], tree] = 0
        leaves = testimony.of_leaves(spans, self.forest.members, *asked, units, queries.barred)
        return Hearing(near, votes, *leaves, opinions)
