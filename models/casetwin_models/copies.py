"""Noticing cases that repeat one another, as undeclared groups and duplicated rows do."""

from typing import NamedTuple

import numpy as np

from casetwin_models.memory import Memory, Queries
from casetwin_models.table import Array
from casetwin_models.validation import sample

_MOST_TRIED = 500
_MOST_COPIES = 100
_LEAP = 4  # how much farther than its copies the next case must lie
_NEARLY_ALL = 0.9


class Copies(NamedTuple):
    """Held-out cases were answered with their near copies in view, which a new entity will not have.

    share : of the held-out cases that had one.
    reach : if nearly all had, the distance within which a query has one too.
    """

    share: float
    reach: float | None

    @property
    def note(self) -> str:
        rest = "may be far too confident" if self.reach is None else "is reviewed as unfamiliar"
        return (
            f"{self.share:.0%} of held-out cases had a near copy among the other cases. The figures hold for "
            f"queries that repeat a case as often, and the answer to one that repeats none {rest}. "
            "If several rows describe one entity, declare a group column; if rows were copied, remove them."
        )


def find_copies(memory: Memory, rows: Array, owners: Array) -> Copies | None:
    """Whether most of these held-out cases have near copies. `owners` are the axes' features."""
    rows, k = sample(rows, _MOST_TRIED), min(_MOST_COPIES, len(memory) // 10)
    queries = memory.held_out(rows)
    spacings = _spacings(queries, k)
    if len(spacings) <= len(rows) / 2:
        return None
    # Where features have few values, any query repeats a case, even one put together at random.
    donors = np.random.default_rng(0).integers(len(memory), size=(len(rows), owners.max() + 1))
    mixed = np.take_along_axis(memory.points, donors[:, owners], axis=0)
    if len(_spacings(memory.ask(np.ascontiguousarray(mixed)), k)) > len(spacings) / 2:
        return None
    reach = float(np.median(spacings)) / 3
    share = float((queries.retrieve(1).distances < reach).mean())
    return Copies(share, reach if share >= _NEARLY_ALL else None)


def _spacings(queries: Queries, k: int) -> Array:
    """For each query that has copies, the distance to the nearest case that is none: after a leap."""
    distances = queries.retrieve(k).distances
    leaps = (distances[:, 1:] > _LEAP * distances[:, :-1] + 1e-3) & np.isfinite(distances[:, 1:])
    return np.asarray(np.where(leaps, distances[:, 1:], 0).max(axis=1)[leaps.any(axis=1)])
