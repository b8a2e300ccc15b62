"""The cases as a twin remembers them, and their retrieval."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from casetwin_models import search
from casetwin_models.cases import State
from casetwin_models.compiled import Stored
from casetwin_models.table import Array
from casetwin_models.validation import Validation

if TYPE_CHECKING:
    from casetwin_models.graph import Graph

_EXACT_WORK = 2_000_000  # coordinates that an exact search may have to scan
_ROUGH_LEAVES = 12


class Neighbours(NamedTuple):
    """(rows, k) case positions, the nearest first, and Euclidean distances; padded with -1 and infinity."""

    cases: Array
    distances: Array


@dataclass
class Memory(Stored):
    """Encoded cases, searchable for any number of neighbours.

    points : (cases, dimensions) float32, weighted; two random cases are about 1.4 apart.
    solutions : (cases,) float64 values, or int64 positions among the `n_labels` labels.
    confidence : (cases,) how far each solution is trusted: the user's figure, or else an estimate.
    hidden : positions of erased cases.
    validation : how cases are held out. Known only while the twin is being fitted.
    """

    points: Array
    solutions: Array
    n_labels: int | None
    confidence: Array
    leaves: Array
    hidden: Array
    graph: bytes | None
    validation: Validation | None = field(default=None, init=False)

    def __post_init__(self) -> None:
        self.tree = search.plant(self.points, self.leaves)
        self.keys = search.keyed(self.tree, self.solutions, labels=self.n_labels is not None)
        self.values = np.asarray(self.solutions, float)
        self.budget = search.EXACT
        self._graph: Graph | None = None
        self._visible: Array | None = None
        if self.graph is not None:
            from casetwin_models import graph

            self._graph, self.graph, self.budget = graph.Graph(self.graph), None, _ROUGH_LEAVES
        self.hide(self.hidden)

    @classmethod
    def of(
        cls, points: Array, solutions: Array, n_labels: int | None, validation: Validation | None = None
    ) -> "Memory":
        """A memory of these cases, all fully trusted."""
        stored = None
        if points.size > _EXACT_WORK and points.shape[1] > 6:
            from casetwin_models import graph

            stored = graph.Graph.build(points)
        leaves = search.arrange(points, np.arange(len(points)))
        solutions = np.array(solutions, float if n_labels is None else np.int64)
        memory = cls(points, solutions, n_labels, np.ones(len(points)), leaves, np.empty(0, np.int64), stored)
        memory.validation = validation
        return memory

    def __len__(self) -> int:
        return len(self.points)

    def state(self) -> State:
        return super().state() | {"graph": self._graph.stored() if self._graph else None}

    def hide(self, rows: Array) -> None:
        """Never retrieve these cases again."""
        if not len(rows):
            return
        self.hidden = np.union1d(self.hidden, rows)
        search.hide(self.tree, rows)
        self._visible = np.packbits(~np.isin(np.arange(len(self)), self.hidden), bitorder="little")

    def ask(self, points: Array) -> "Queries":
        """New problems, which may retrieve any case."""
        return Queries(self, points, None, None)

    def held_out(self, rows: Array) -> "Queries":
        """Cases as queries that retrieve neither themselves nor their block, group or future."""
        if self.validation is None:
            return self.left_out(rows)
        return Queries(self, self.points[rows], rows, self.validation)

    def left_out(self, rows: Array) -> "Queries":
        """Cases as queries that may retrieve any case but themselves."""
        return Queries(self, self.points[rows], rows, self._singly)

    @cached_property
    def _singly(self) -> Validation:
        return Validation("shuffled", "", np.zeros(len(self), np.int8))

    def _retrieve(self, queries: "Queries", k: int) -> Neighbours:
        if self._graph is None:
            return queries.search(self.tree, self.keys, k, search.EXACT)
        rows, validation = queries.rows, queries.validation
        if rows is None or validation is None:
            cases, distances = self._graph.find(queries.points, k, self._visible)
        elif validation.kind == "shuffled":
            cases, distances = self._graph.find(queries.points, k + 1, self._visible)
            others = np.argsort(cases == rows[:, None], axis=1, kind="stable")[:, :k]
            cases, distances = np.take_along_axis(cases, others, 1), np.take_along_axis(distances, others, 1)
        else:
            cases, distances = np.empty((len(rows), k), np.int64), np.empty((len(rows), k), np.float32)
            for first, last in np.unique(queries.barred, axis=0):
                fold = queries.barred[:, 0] == first
                allowed = np.packbits(
                    (validation.units < first) | (validation.units > last), bitorder="little"
                )
                cases[fold], distances[fold] = self._graph.find(queries.points[fold], k, allowed)
        short = cases[:, -1] < 0
        if short.any():  # the graph got stuck among duplicates or barred cases
            again = queries.take(short).search(self.tree, self.keys, k, 8 * _ROUGH_LEAVES)
            cases[short], distances[short] = again
        return Neighbours(cases, distances)


@dataclass
class Queries:
    """Problems to reason about: new ones, or cases that are held out.

    points : (rows, dimensions) float32.
    rows : (rows,) for held-out cases, their positions in the memory.
    """

    memory: Memory
    points: Array
    rows: Array | None
    validation: Validation | None
    _found: Neighbours | None = field(default=None, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.points)

    def take(self, part: Array | slice) -> "Queries":
        return Queries(
            self.memory, self.points[part], None if self.rows is None else self.rows[part], self.validation
        )

    def retrieve(self, k: int) -> Neighbours:
        """The k nearest cases that each query may use. Asking again, or for fewer, costs no search."""
        if self._found is None or self._found.cases.shape[1] < k:
            self._found = self.memory._retrieve(self, k)
        if self._found.cases.shape[1] == k:
            return self._found
        return Neighbours(*(np.ascontiguousarray(found[:, :k]) for found in self._found))

    def allows(self, cases: Array) -> Array:
        """(rows, m) whether each query may use the (m,) or (rows, m) cases, however they were chosen."""
        allowed = np.broadcast_to(~np.isin(cases, self.memory.hidden), (len(self), cases.shape[-1]))
        if self.validation is None:
            return allowed
        units = self.validation.units[cases]
        return np.asarray(allowed & ((units < self.barred[:, :1]) | (units > self.barred[:, 1:])))

    @property
    def barred(self) -> Array:
        """(rows, 2) the first and last unit of the validation that each query may not use."""
        if self.rows is None or self.validation is None:
            barred = np.empty((len(self), 2))
            barred.fill(np.inf)
            return barred
        return np.stack(self.validation.barred(self.rows), axis=1)

    def search(self, tree: search.Tree, keys: search.Keys, k: int, budget: int) -> Neighbours:
        """Retrieve from one tree of cases; its `keys` are replaced when cases are held out."""
        if self.validation is not None:
            keys = search.keyed(tree, self.validation.units)
        return Neighbours(*search.find(tree, keys, self.points, self.barred, False, k, budget))
