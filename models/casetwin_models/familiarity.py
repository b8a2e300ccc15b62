"""Noticing queries that are unlike the cases."""

from dataclasses import dataclass

import numpy as np

from casetwin_models.compiled import Stored
from casetwin_models.encoding import Encoded
from casetwin_models.memory import Memory
from casetwin_models.ranges import Doubt, usual_range
from casetwin_models.table import Array
from casetwin_models.testimony import NEAREST
from casetwin_models.witnesses import Hearing


@dataclass
class Familiarity(Stored):
    """The limits of the ordinary, beyond those of single features, which the encoder knows.

    distance : how far from every case a query may lie.
    low, high : the plausible answers.
    """

    distance: float
    low: float
    high: float

    @classmethod
    def fit(cls, hearing: Hearing, memory: Memory) -> "Familiarity":
        # Random cases are about 1.4 apart. The floor is for case bases in which every case has duplicates.
        distance = max(2 * float(np.quantile(hearing.near[:, NEAREST], 0.99)), 0.7)
        return cls(
            distance, *(usual_range(memory.values) if memory.n_labels is None else (0, memory.n_labels))
        )

    def bounded(self, answers: Array) -> Array:
        """The answers as float64, with absurd ones drawn in so far that sums over them stay exact."""
        reach = 1e4 * (self.high - self.low)
        return np.asarray(np.minimum(np.maximum(answers, self.low - reach), self.high + reach), float)

    def doubt(self, encoded: Encoded, hearing: Hearing, answers: Array) -> tuple[Array, Array, Array]:
        """Each query's `Doubt`, the feature that it concerns, and the factor by which confidence falls."""
        remoteness = hearing.near[:, NEAREST] / self.distance
        others = np.where((answers < self.low) | (answers > self.high), _IMPLAUSIBLE, (remoteness > 1) * _FAR)
        doubts = np.where(encoded.doubts, encoded.doubts, others)
        # Nothing held out says how the black box does here, so the factor is caution and no estimate.
        return doubts, encoded.doubted, np.where(doubts, 0.5 / np.maximum(encoded.excess, remoteness), 1.0)


_FAR, _IMPLAUSIBLE = Doubt.FAR.value, Doubt.IMPLAUSIBLE_ANSWER.value
