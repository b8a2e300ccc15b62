"""Smyth and McKenna's model of case-base competence (1998), on a sparse graph of neighbours."""

from dataclasses import dataclass

import numpy as np

from casetwin_models.memory import Memory
from casetwin_models.papers.solutions import SolutionSpace, similarity
from casetwin_models.table import Array

RETRIEVED = 5
"""A case can solve the problems of those cases that have it among this many nearest."""
_PARTNERS = 8


@dataclass(frozen=True, slots=True)
class Competence:
    """
    solvers : (cases, retrieved) the retrieved cases that solve each case, with -1 for those that do not.
    groups : (cases,) each case's competence group: the cases linked to it by shared coverage.
    sizes : (groups,)
    densities : (groups,) the mean similarity of two of its cases, sampled if it has more than nine.
    coverages : (groups,) 1 + size * (1 - density), which is 1 for a lone case.
    reliabilities : (groups,) the share of retrievals for the group's cases that solve them.
    """

    solvers: Array
    groups: Array
    sizes: Array
    densities: Array
    coverages: Array
    reliabilities: Array

    @classmethod
    def of(cls, memory: Memory, nearest: Array, space: SolutionSpace) -> "Competence":
        """`nearest` are (cases, retrieved) each case's neighbours, without itself."""
        retrieved = nearest >= 0
        solves = retrieved & space.solves(memory.solutions[nearest], memory.solutions[:, None])
        groups = components(nearest, solves)
        sizes, densities = np.bincount(groups), _densities(memory.points, groups)
        coverages = 1 + sizes * (1 - densities)
        hits, tries = (np.bincount(groups, found.sum(axis=1)) for found in (solves, retrieved))
        return cls(
            np.where(solves, nearest, -1), groups, sizes, densities, coverages, hits / np.maximum(tries, 1)
        )

    @property
    def figure(self) -> float:
        """From 0 to 1: the groups' reliability, weighted by how much of the problem space each covers."""
        return float(self.reliabilities @ self.coverages / self.coverages.sum())

    def reachability_set(self, case: int) -> set[int]:
        """The cases that solve this one."""
        return {case, *self.solvers[case].tolist()} - {-1}

    def coverage_set(self, case: int) -> set[int]:
        """The cases that this one solves."""
        return {case, *np.nonzero(self.solvers == case)[0].tolist()}


def components(neighbours: Array, linked: Array) -> Array:
    """(cases,) a number for each set of cases that is connected through `linked` ones of their neighbours."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    ends = np.nonzero(linked)[0], neighbours[linked]
    graph = coo_array((np.ones(linked.sum()), ends), shape=(len(neighbours),) * 2)
    return np.asarray(connected_components(graph, directed=False)[1])


def _densities(points: Array, groups: Array) -> Array:
    """Each group's mean similarity. Its cases form a ring in random order, and each meets the next few."""
    order = np.lexsort((np.random.default_rng(0).random(len(groups)), groups))
    sizes, group = np.bincount(groups), groups[order]
    first, size = (np.cumsum(sizes) - sizes)[group], sizes[group]
    totals = np.zeros(len(sizes))
    for step in range(1, _PARTNERS + 1):
        partners = order[first + (np.arange(len(order)) - first + step) % size]
        alike = similarity(np.linalg.norm(points[order] - points[partners], axis=1))
        totals += np.bincount(group, alike * (step < size))
    return np.where(sizes > 1, totals / np.maximum(sizes * np.minimum(sizes - 1, _PARTNERS), 1), 1.0)
