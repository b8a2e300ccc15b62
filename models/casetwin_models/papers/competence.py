"""Smyth and McKenna's model of case-base competence (1998), on a sparse graph of neighbours."""

from dataclasses import dataclass

import numpy as np

from casetwin_models.memory import Neighbours
from casetwin_models.papers.solutions import SolutionSpace, similarity
from casetwin_models.table import Array

RETRIEVED = 5
"""A case can solve the problems of those cases that have it among this many nearest."""


@dataclass(frozen=True, slots=True)
class Competence:
    """
    solvers : (cases, retrieved) the retrieved cases that solve each case, with -1 for those that do not.
    groups : (cases,) each case's competence group: the cases linked to it by shared coverage.
    sizes : (groups,)
    densities : (groups,) the mean similarity between a case and its solvers; 0 for a lone case.
    coverages : (groups,) 1 + size * (1 - density); 1 for a lone case.
    reliabilities : (groups,) the share of retrievals for the group's cases that solve them.
    """

    solvers: Array
    groups: Array
    sizes: Array
    densities: Array
    coverages: Array
    reliabilities: Array

    @classmethod
    def of(cls, solutions: Array, nearest: Neighbours, space: SolutionSpace) -> "Competence":
        """`nearest` holds each case's neighbours, without itself."""
        retrieved = nearest.cases >= 0
        solves = retrieved & space.solves(solutions[nearest.cases], solutions[:, None])
        groups = components(nearest.cases, solves)
        sizes, links = np.bincount(groups), np.bincount(groups, solves.sum(axis=1))
        alike = np.bincount(groups, (similarity(nearest.distances) * solves).sum(axis=1))
        densities = alike / np.maximum(links, 1)
        coverages = np.where(sizes > 1, 1 + sizes * (1 - densities), 1.0)
        reliabilities = links / np.maximum(np.bincount(groups, retrieved.sum(axis=1)), 1)
        return cls(np.where(solves, nearest.cases, -1), groups, sizes, densities, coverages, reliabilities)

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
