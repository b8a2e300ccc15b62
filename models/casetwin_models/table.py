"""The typed table that black boxes and twins both take."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
FeatureType: TypeAlias = Literal["number", "category", "datetime"]


class Feature(NamedTuple):
    name: str
    type: FeatureType


@dataclass(frozen=True, slots=True)
class Table:
    """Raw feature values in two blocks, so that a wide row costs as few array calls as a narrow one.

    numbers : (rows, numbers and datetimes) float64, in the order of `features`. A datetime is
        seconds since 1970 in UTC. NaN is missing.
    categories : (rows, categories) object, in the order of `features`. Each is text; None is missing.
    """

    features: tuple[Feature, ...]
    numbers: Array
    categories: Array

    def __len__(self) -> int:
        return len(self.numbers)

    @property
    def number_names(self) -> list[str]:
        return [feature.name for feature in self.features if feature.type != "category"]

    @property
    def category_names(self) -> list[str]:
        return [feature.name for feature in self.features if feature.type == "category"]

    def columns(self) -> dict[str, Array]:
        """Each feature's values, by name, in the order of `features`."""
        values = dict(zip(self.number_names, self.numbers.T, strict=True))
        values |= dict(zip(self.category_names, self.categories.T, strict=True))
        return {feature.name: values[feature.name] for feature in self.features}

    def take(self, rows: Array | slice) -> "Table":
        return Table(self.features, self.numbers[rows], self.categories[rows])

    @staticmethod
    def join(tables: Sequence["Table"]) -> "Table":
        if len(tables) == 1:
            return tables[0]
        numbers = np.concatenate([table.numbers for table in tables])
        return Table(tables[0].features, numbers, np.concatenate([table.categories for table in tables]))
