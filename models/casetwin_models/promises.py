"""From a judge's verdict to the figures that are promised: confidence, intervals and plausible labels."""

from dataclasses import dataclass

import numpy as np

from casetwin_models.calibration import Calibration, ScoreScale, conformal_bound
from casetwin_models.compiled import Stored
from casetwin_models.judges import Verdict, odds_of
from casetwin_models.named import Findings
from casetwin_models.table import Array
from casetwin_models.tolerance import Tolerance


@dataclass
class Promises(Stored):
    """The maps that make the figures hold on held-out cases.

    answer, opinion : calibrate the black box's answer and the second opinion.
    scale : turns a named method's score into log-odds, which then stand in for the judge's.
    reach : for numbers, how many scales from the centre an interval starts and ends; for classes,
        the least probability of a plausible label. None when the cases are too few for the level.
    """

    answer: Calibration
    opinion: Calibration
    scale: ScoreScale | None
    reach: list[float] | None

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
            return cls(answer, opinion, scale, _interval_reach((truths - belief[:, 0]) / belief[:, 1], level))
        probabilities = _share_out(belief, answers, answer(odds))
        bound = conformal_bound(-probabilities[np.arange(len(truths)), truths], level)
        return cls(answer, opinion, scale, None if bound is None else [-bound])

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
            interval = belief[:, :1] + (belief[:, 1] / discount)[:, None] * self.reach if self.reach else None
            return confidence, interval, None, None, opinion, second
        rows = np.arange(len(belief))
        probabilities = _share_out(belief, answers, confidence)
        plausible = probabilities >= (self.reach[0] if self.reach else 0) * (discount * discount)[:, None]
        plausible[rows, probabilities.argmax(axis=1)] = True
        second = np.where(opinion == answers, confidence, probabilities[rows, opinion] * discount)
        return confidence, None, plausible, probabilities, opinion, second


def _interval_reach(misses: Array, level: float) -> list[float] | None:
    if len(misses) * (1 - level) >= 30:  # enough in each tail to tell them apart
        below, above = (conformal_bound(side * misses, (1 + level) / 2) for side in (-1, 1))
    else:
        below = above = conformal_bound(abs(misses), level)
    return None if below is None or above is None else [-below, above]


def _share_out(belief: Array, answers: Array, confidence: Array) -> Array:
    """Probabilities that give each answer its confidence, and the other labels the rest as believed."""
    rows = np.arange(len(belief))
    probabilities = belief + 1e-12
    probabilities[rows, answers] = 0
    probabilities *= ((1 - confidence) / probabilities.sum(axis=1))[:, None]
    probabilities[rows, answers] = confidence
    return probabilities
