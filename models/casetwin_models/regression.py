"""Judging a number: where the true value probably lies, and so how likely the answer is within tolerance."""

from dataclasses import dataclass

import numpy as np

from casetwin_models import testimony as t
from casetwin_models.cases import Answers
from casetwin_models.compiled import Stored
from casetwin_models.judges import Verdict, odds_of
from casetwin_models.table import Array
from casetwin_models.tolerance import Tolerance
from casetwin_models.witnesses import Hearing

INDICATORS = (
    "nearest_distance", "mean_distance", "neighbour_spread", "adapted_solution", "nearby_error", "nearby_bias"
)  # fmt: skip


def indicators(hearing: Hearing, answers: Array) -> Array:
    shown = hearing.near[:, [t.NEAREST, t.REMOTENESS, t.SPREAD, t.ADAPTED, t.ERROR, t.BIAS]]
    shown[:, 3] += answers
    shown[:, 4:] /= np.maximum(hearing.near[:, t.KNOWN, None], 1e-9) * np.array([1, -1])
    return np.ascontiguousarray(shown)


@dataclass
class NumberJudge(Stored):
    unit: float
    blend: Array
    slopes: Array
    intercept: float
    needs_probabilities = False

    @classmethod
    def fit(cls, hearing: Hearing, answers: Answers, truths: Array) -> "NumberJudge":
        from scipy.optimize import nnls

        errors = truths - answers.solutions
        unit = float(abs(errors).mean()) or 1e-9 * float(abs(truths).max()) or 1e-9
        opinions = _opinions(hearing) / unit
        ridge = 2 * np.eye(opinions.shape[1])
        blend = nnls(np.r_[opinions, ridge], np.r_[errors / unit, np.zeros(len(ridge))])[0]
        signs = _signs(hearing, opinions @ blend, unit)
        centre = signs.mean(axis=0)
        misses = np.log(abs(errors / unit - opinions @ blend) + 0.2)
        gram = (signs - centre).T @ (signs - centre) + 10 * np.eye(len(centre))
        slopes = np.linalg.solve(gram, (signs - centre).T @ misses)
        return cls(unit, blend, slopes, float(misses.mean() - centre @ slopes))

    def judge(self, hearing: Hearing, answers: Answers, tolerance: Tolerance | None) -> Verdict:
        assert tolerance is not None
        shift = np.vecdot(_opinions(hearing), self.blend)
        scale = np.exp(np.vecdot(_signs(hearing, shift / self.unit, self.unit), self.slopes) + self.intercept)
        belief = np.stack([answers.solutions + shift, scale * self.unit], axis=1)
        return Verdict(odds_of(answers.solutions, belief, tolerance), belief[:, 0], belief)


def _opinions(hearing: Hearing) -> Array:
    near, leaves = hearing.near, hearing.leaves
    return np.column_stack([near[:, [t.OFFSET, t.ADAPTED, t.BIAS]], leaves[:, [t.OFFSET, t.BIAS]]]).copy("C")


def _signs(hearing: Hearing, shift: Array, unit: float) -> Array:
    near, leaves = hearing.near, hearing.leaves
    sizes = [near[:, [t.SPREAD, t.MISFIT, t.ERROR]] / unit, leaves[:, [t.SPREAD, t.GAP, t.ERROR]] / unit]
    return np.log(np.column_stack([*sizes, abs(shift), near[:, [t.NEAREST, t.REMOTENESS]]]).copy("C") + 0.1)
