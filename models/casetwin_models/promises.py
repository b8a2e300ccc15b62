"""From a judge's verdict to the figures that are promised: confidence, intervals and plausible labels."""

from dataclasses import dataclass

import numpy as np

from casetwin_models.calibration import Calibration, ScoreScale, conformal_bound
from casetwin_models.compiled import Stored, row_kernel
from casetwin_models.judges import Verdict, odds_of
from casetwin_models.named import Findings
from casetwin_models.table import Array
from casetwin_models.tolerance import Tolerance


@dataclass
class Promises(Stored):
    """The maps that make the figures hold on held-out cases.

    answer, opinion : calibrate the black box's answer and the second opinion.
    scale : turns a named method's score into log-odds, which then stand in for the judge's.
    reach : for numbers, the factor on the sides of the judge's interval; for classes, the least
        probability of a plausible label. None when the cases are too few for the level.
    walls : values that the target evidently cannot pass, such as zero or a cap; else infinite.
    """

    answer: Calibration
    opinion: Calibration
    scale: ScoreScale | None
    reach: float | None
    walls: Array

    @classmethod
    def fit(
        cls, verdict: Verdict, found: Findings, answers: Array, truths: Array, fair: Array,
        tolerance: Tolerance | None, level: float,
    ) -> "Promises":  # fmt: skip
        """Fit on the `fair` ones among held-out answers, with their cross-fitted verdict."""
        belief, opinions, answers, truths = (
            part[fair] for part in (verdict.belief, found.opinion, answers, truths)
        )
        holds = tolerance.holds if tolerance else np.equal
        odds, scale = verdict.odds[fair], None
        if found.score is not None:
            scale = ScoreScale.fit(found.score[fair])
            odds = scale(found.score[fair])
        answer = Calibration.fit(odds, holds(answers, truths), trust=0.3 if scale else 1.0)
        opinion = Calibration.fit(odds_of(opinions, belief, tolerance), holds(opinions, truths))
        if tolerance:
            misses = truths - belief[:, 0]
            reach = conformal_bound(np.maximum(-misses / belief[:, 2], misses / belief[:, 3]), level)
            return cls(answer, opinion, scale, reach, _walls(truths))
        probabilities = _share_out(belief, answers, answer(odds))
        bound = conformal_bound(-probabilities[np.arange(len(truths)), truths], level)
        return cls(answer, opinion, scale, None if bound is None else -bound, np.empty(0))

    def keep(
        self, verdict: Verdict, found: Findings, answers: Array, discount: Array, tolerance: Tolerance | None
    ) -> tuple[Array, Array | None, Array | None, Array | None, Array, Array]:
        """Confidence, interval, plausible labels, probabilities, second opinion and its confidence.

        discount : (rows,) 1 for a familiar query, and less the stranger it is.
        """
        belief, opinion = verdict.belief, found.opinion
        odds = verdict.odds if self.scale is None or found.score is None else self.scale(found.score)
        confidence = self.answer(odds) * discount
        if tolerance:
            second = self.opinion(odds_of(opinion, belief, tolerance)) * discount
            interval = None
            if self.reach is not None:
                interval = np.empty((len(belief), 2))
                _bound(belief, self.reach, discount, self.walls, interval)
            return confidence, interval, None, None, opinion, second
        rows = np.arange(len(belief))
        probabilities = _share_out(belief, answers, confidence)
        plausible = probabilities >= (self.reach or 0) * (discount * discount)[:, None]
        plausible[rows, probabilities.argmax(axis=1)] = True
        second = np.where(opinion == answers, confidence, probabilities[rows, opinion] * discount)
        return confidence, None, plausible, probabilities, opinion, second


def _walls(truths: Array) -> Array:
    low, high = truths.min(), truths.max()
    heaped = [(truths == end).sum() >= max(5, 0.01 * len(truths)) for end in (low, high)]
    return np.array([low if heaped[0] else 0 if low >= 0 else -np.inf, high if heaped[1] else np.inf])


@row_kernel
def _bound(belief: Array, reach: float, discount: Array, walls: Array, interval: Array) -> None:
    for row in range(len(belief)):
        centre, factor = belief[row, 0], reach / discount[row]
        low, high = centre - factor * belief[row, 2], centre + factor * belief[row, 3]
        if discount[row] == 1 and low < walls[1] and high > walls[0]:
            low, high = max(low, walls[0]), min(high, walls[1])
        interval[row, 0], interval[row, 1] = low, high


def _share_out(belief: Array, answers: Array, confidence: Array) -> Array:
    """Probabilities that give each answer its confidence, and the other labels the rest as believed."""
    rows = np.arange(len(belief))
    probabilities = belief + 1e-12
    probabilities[rows, answers] = 0
    probabilities *= ((1 - confidence) / probabilities.sum(axis=1))[:, None]
    probabilities[rows, answers] = confidence
    return probabilities
