"""What an examination finds. It names cases, and holds none of their values."""

from dataclasses import dataclass
from typing import Generic, TypeVar

Case = TypeVar("Case")
Entry = TypeVar("Entry")


@dataclass(frozen=True, slots=True)
class Listing(Generic[Entry]):
    count: int
    """How many were found."""
    items: list[Entry]
    """At most 50, the gravest or largest first."""


@dataclass(frozen=True, slots=True)
class CompetenceGroup(Generic[Case]):
    """Cases that are linked by solving one another."""

    size: int
    density: float
    """The mean similarity of two of its cases."""
    coverage: float
    """How much of the problem space it covers: 1 + size * (1 - density)."""
    reliability: float
    """The share of its cases' five nearest that solve them."""
    typical_case: Case
    """The one that solves most others."""


@dataclass(frozen=True, slots=True)
class ThinRegion(Generic[Case]):
    """Cases whose neighbours are far away."""

    size: int
    remoteness: float
    """How many times farther than usual the neighbours of its loneliest case are."""
    features: list[str]
    """Those in which that case differs most from its neighbours."""
    members: list[Case]
    """At most ten."""


@dataclass(frozen=True, slots=True)
class SameProblem(Generic[Case]):
    """Cases that are equal in every feature."""

    size: int
    members: list[Case]
    """At most ten."""


@dataclass(frozen=True, slots=True)
class Leak:
    feature: str
    dependence: float
    """0 if the feature says nothing of the target, and near 1 if it alone gives the target away."""


@dataclass(frozen=True, slots=True)
class Suspect(Generic[Case]):
    """A case whose solution does not fit those of its neighbours."""

    case: Case
    confidence: float
    neighbours: list[Case]


@dataclass(frozen=True, slots=True)
class Findings(Generic[Case]):
    summary: str
    cases: int
    examined: int
    """Duplicates and contradictions are sought among all cases, and the rest among this many."""
    competence: float
    """From 0 to 1: how reliably similar cases have the same solution, over the space that they cover."""
    lone_cases: int
    """Cases that solve no other, and that no other solves."""
    groups: Listing[CompetenceGroup[Case]]
    thin_regions: Listing[ThinRegion[Case]]
    duplicates: Listing[SameProblem[Case]]
    """Sets of cases with the same features and the same solution."""
    contradictions: Listing[SameProblem[Case]]
    """Sets of cases with the same features, whose solutions disagree."""
    leaks: Listing[Leak]
    mislabelled: Listing[Suspect[Case]]
    notes: list[str]
