"""Noticing queries that are unlike the cases."""

from dataclasses import dataclass

import numpy as np

from casetwin_models.compiled import Stored, row_kernel
from casetwin_models.encoding import Encoded
from casetwin_models.memory import Memory
from casetwin_models.ranges import Doubt, usual_range
from casetwin_models.table import Array
from casetwin_models.testimony import NEAREST, SURPRISE
from casetwin_models.witnesses import Hearing


@dataclass
class Familiarity(Stored):
    """The limits of the ordinary, beyond those of single features, which the encoder knows.

    distance : how far from every case a query may lie.
    low, high : the plausible answers.
    dissent : how strongly the cases may contradict an answer. Well beyond that of held-out answers,
        nothing says whether the black box knows better or has gone wrong.
    surprise : the mean error of the Gaussian process, against which dissent on a number is measured.
    """

    distance: float
    low: float
    high: float
    dissent: float
    surprise: float

    @classmethod
    def fit(cls, hearing: Hearing, memory: Memory, answers: Array) -> "Familiarity":
        # Random cases are about 1.4 apart. The floor is for case bases in which every case has duplicates.
        distance = max(2 * float(np.quantile(hearing.near[:, NEAREST], 0.99)), 0.7)
        surprise = float(hearing.near[:, SURPRISE].mean() + 1e-6 * memory.values.std())
        dissent = np.empty(len(answers))
        _dissent(*hearing, answers, surprise, dissent)
        if memory.n_labels is not None:
            return cls(
                distance,
                0.0,
                float(memory.n_labels),
                max(1.5 * float(np.quantile(dissent, 0.99)), 30.0),
                surprise,
            )
        low, high = usual_range(memory.values)
        return cls(distance, low, high, 1.5 * float(dissent.max()), surprise)

    def bounded(self, answers: Array) -> Array:
        """The answers as float64, with absurd ones drawn in so far that sums over them stay exact."""
        reach = 1e4 * (self.high - self.low)
        return np.asarray(np.minimum(np.maximum(answers, self.low - reach), self.high + reach), float)

    def doubt(self, encoded: Encoded, hearing: Hearing, answers: Array) -> tuple[Array, Array, Array]:
        """Each query's `Doubt`, the feature that it concerns, and the factor by which confidence falls."""
        dissent, discount = np.empty(len(answers)), np.empty(len(answers))
        _dissent(*hearing, answers, self.surprise, dissent)
        limits = self.distance, self.low, self.high, self.dissent
        _doubt(hearing.near, answers, dissent, limits, encoded.excess, encoded.doubts, discount)
        return encoded.doubts, encoded.doubted, discount


@row_kernel
def _dissent(
    near: Array, near_votes: Array, leaves: Array, leaf_votes: Array, opinions: Array, answers: Array,
    surprise: float, dissent: Array,
) -> None:  # fmt: skip
    for row in range(len(answers)):
        if leaf_votes.shape[1]:
            label = int(answers[row])
            dissent[row] = 1 / (near_votes[row, 0, label] / 2 + leaf_votes[row, label] / 2 + 0.005)
        else:
            usual = (near[row, SURPRISE] + leaves[row, SURPRISE] + surprise) / 3
            dissent[row] = abs(answers[row] - opinions[row, 0]) / usual


@row_kernel
def _doubt(
    near: Array, answers: Array, dissent: Array, limits: tuple[float, float, float, float], excess: Array,
    doubts: Array, discount: Array,
) -> None:  # fmt: skip
    distance, low, high, usual_dissent = limits
    for row in range(len(answers)):
        remoteness, contradiction = near[row, NEAREST] / distance, dissent[row] / (usual_dissent + 1e-9)
        if doubts[row]:
            pass
        elif not low <= answers[row] <= high:
            doubts[row] = Doubt.IMPLAUSIBLE_ANSWER.value
        elif remoteness > 1:
            doubts[row] = Doubt.FAR.value
        elif contradiction > 1:
            doubts[row] = Doubt.CONTRADICTED_ANSWER.value
        # Nothing held out says how the black box does here, so the factor is caution and no estimate.
        discount[row] = 0.5 / max(excess[row], remoteness, contradiction) if doubts[row] else 1.0
