"""A column's values in a few bins, for drift and for segments."""

from collections import Counter
from itertools import pairwise

import numpy as np
from pydantic import BaseModel

from casetwin_models.table import Array, FeatureType

RANGES = 5
CATEGORIES = 30
MOST = CATEGORIES + 2
MISSING, OTHER = 0, 1


class Bins(BaseModel):
    """The first bin is for missing values. Then come ranges, or `(other)` and the commonest categories."""

    type: FeatureType
    edges: list[float] = []
    categories: list[str] = []

    @classmethod
    def of(cls, kind: FeatureType, values: Array) -> "Bins":
        if kind == "category":
            counts = Counter(value for value in values.tolist() if value is not None)
            return cls(type=kind, categories=[category for category, _ in counts.most_common(CATEGORIES)])
        present = values[~np.isnan(values)]
        if not len(present):
            return cls(type=kind)
        edges = np.quantile(present, np.arange(1, RANGES) / RANGES, method="lower")
        lowest, above = present.min(), present[present > present.min()]
        if not len(above):
            return cls(type=kind, edges=[lowest, lowest + max(abs(lowest), 1) * 1e-9])
        # The lowest value, when it is common, gets a bin of its own: a column of mostly zeros has two.
        return cls(type=kind, edges=np.unique(np.maximum(edges, above.min())).tolist())

    def place(self, values: Array) -> Array:
        if self.type == "category":
            bins = {None: MISSING} | {category: OTHER + 1 + at for at, category in enumerate(self.categories)}
            return np.array([bins.get(value, OTHER) for value in values.tolist()], np.intp)
        return np.where(np.isnan(values), MISSING, 1 + np.searchsorted(self.edges, values, side="right"))

    def same_as(self, other: "Bins", position: int) -> int | None:
        """The bin, if there is one, that holds the same values as one of `other`."""
        if self == other or position == MISSING:
            return position
        if position == OTHER or (category := other.categories[position - OTHER - 1]) not in self.categories:
            return None
        return OTHER + 1 + self.categories.index(category)

    def names(self) -> list[str]:
        if self.type == "category" or not self.edges:
            return ["(missing)", "(other)", *self.categories]
        edges = [self._spell(edge) for edge in self.edges]
        ranges = [f"{low} to under {high}" for low, high in pairwise(edges)]
        return ["(missing)", f"under {edges[0]}", *ranges, f"from {edges[-1]}"]

    def _spell(self, edge: float) -> str:
        if self.type == "datetime":
            return str(np.datetime64(int(edge), "s")).removesuffix("T00:00:00")
        return f"{edge:.15g}"
