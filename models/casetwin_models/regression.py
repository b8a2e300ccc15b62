"""Judging a number: where the true value probably lies, and how far off the answer is likely to be."""

import math
from dataclasses import dataclass

import numpy as np

from casetwin_models.cases import Answers
from casetwin_models.compiled import Stored, row_kernel
from casetwin_models.fitting import fit_blend, fit_quantile, fit_size
from casetwin_models.judges import Verdict, odds_within
from casetwin_models.ranges import tame
from casetwin_models.table import Array
from casetwin_models.testimony import (
    ADAPTED,
    BIAS,
    ERROR,
    GAP,
    KNOWN,
    NEAREST,
    OFFSET,
    REMOTENESS,
    SPREAD,
    SURPRISE,
    ZEROS,
)
from casetwin_models.tolerance import Tolerance
from casetwin_models.witnesses import Hearing

# The opinions: the adapted neighbours, the forest, the answer corrected by its errors there, the process.
_BLEND = np.array([0.2, 0.2, 0.0, 0.5])
# The signs, with their usual weights in the true value's scale: the neighbours' spread, and the black box's
# and the process's error on them; the forest's spread and the process's error there; the opinions'
# disagreement; the nearest and mean distance; the centre's height and its square; the room below and above
# it. Then come two signs for the answer's error alone, its gap to the neighbours and the forest, and a 1.
_SCALE = np.array([0.12, 0.08, 0.1, 0.2, 0.22, 0.12, 0.12, 0, 0, 0, 0, 0])
_WALLS, _GAPS, _SIGNS = 10, 12, 15
_FLOOR = 0.12  # in units: the difference between two tiny errors should teach nothing


@dataclass
class NumberJudge(Stored):
    """Blends the opinions into a centre, then reads the rest from signs by log-linear models.

    norms : the black box's mean error (the unit of all else), the mean nearest and mean distance, the
        solutions' mean, deviation, lowest and highest, and the most that an answer strayed from the process.
    weights : (4, signs) for the true value's scale, the interval's two sides, and the answer's error.
    directness : the power of the answer's distance from the belief in the last of those.
    growth : under a relative tolerance, the unit grows with the answer once that is beyond 1 / growth.
    """

    norms: Array
    blend: Array
    weights: Array
    directness: float
    growth: float

    needs_probabilities = False
    INDICATORS = (
        "nearest_distance", "mean_distance", "neighbour_spread", "adapted_solution", "nearby_error",
        "nearby_bias",
    )  # fmt: skip

    @classmethod
    def fit(
        cls, hearing: Hearing, answers: Answers, truths: Array, level: float, tolerance: Tolerance | None
    ) -> "NumberJudge":
        given, near, deviation = answers.solutions, hearing.near, truths.std() or 1.0
        growth = 0.0
        if tolerance and tolerance.relative and truths.any():
            # In one unit for all, the errors of small answers would drown in those of large ones.
            growth = 1 / max(float(np.quantile(abs(truths[truths != 0]), 0.1)), 1e-9 * float(deviation))
        sizes = np.hypot(growth * given, 1)
        unit = max(tame(abs(truths - given) / sizes).mean(), 1e-9 * deviation)
        distances = near[:, [NEAREST, REMOTENESS]].mean(axis=0) + 1e-3
        strayed = abs(given - hearing.opinions[:, 0]).max()
        norms = np.array([unit, *distances, truths.mean(), deviation, truths.min(), truths.max(), strayed])
        units = unit * sizes
        errors = (truths - given) / units
        judge = cls(norms, _BLEND, np.zeros((4, _SIGNS)), 1.0, growth)
        opinions = judge._read(hearing, given)[0]
        judge.blend = fit_blend(opinions, errors, _BLEND * min(1, 3 / (abs(opinions).mean() + 1e-9)) ** 2, 30)
        _, centres, signs, _ = judge._read(hearing, given)
        misses, weights = (truths - centres) / units, judge.weights

        weights[0, np.r_[:_GAPS, -1]] = fit_size(signs[:, :_GAPS], abs(misses) + _FLOOR, _SCALE, 60)
        scales = np.exp(signs @ weights[0])
        for side, sign in ((1, -1), (2, 1)):
            relative = fit_quantile(signs[:, :_GAPS], sign * misses / scales, (1 + level) / 2, 100)
            weights[side, np.r_[:_GAPS, -1]] = relative
            weights[side] += weights[0]
        distance = np.log(np.hypot((centres - given) / units, scales))
        prior = np.r_[0.6, np.zeros(_GAPS), 0.1, 0.3]
        # Fitted to the root of the error, so that a few wild errors do not decide the order of all answers.
        direct = 2 * fit_size(np.c_[distance, signs[:, :-1]], np.sqrt(abs(errors) + _FLOOR), prior / 2, 40)
        judge.directness, weights[3] = float(direct[0]), direct[1:]
        return judge

    def judge(self, hearing: Hearing, answers: Answers, tolerance: Tolerance | None) -> Verdict:
        assert tolerance is not None
        given = answers.solutions
        _, centres, signs, units = self._read(hearing, given)
        belief, errors = np.empty((len(given), 4)), np.empty(len(given))
        _believe(centres, signs, given, self.weights, self.directness, units, belief, errors)
        odds = odds_within(*tolerance.bounds(given), belief, errors)
        if tolerance.relative is not None:
            # Only zero is within a share of zero, and a smooth belief gives no single value a chance.
            zeros = hearing.near[given == 0, ZEROS]
            odds[given == 0] = np.log((zeros + 0.01) / (1.01 - zeros))
        return Verdict(odds, centres, belief)

    def indicators(self, hearing: Hearing, answers: Array) -> Array:
        shown = np.empty((len(answers), len(self.INDICATORS)))
        _show(hearing.near, answers, shown)
        return shown

    def _read(self, hearing: Hearing, answers: Array) -> tuple[Array, Array, Array, Array]:
        rows = len(answers)
        read = np.empty((rows, len(_BLEND))), np.empty(rows), np.empty((rows, _SIGNS)), np.empty(rows)
        heard = hearing.near, hearing.leaves, hearing.opinions
        _read(*heard, answers, self.norms, self.growth, self.blend, *read)
        return read


@row_kernel
def _read(
    near: Array, leaves: Array, process: Array, answers: Array, norms: Array, growth: float, blend: Array,
    opinions: Array, centres: Array, signs: Array, units: Array,
) -> None:  # fmt: skip
    """Each opinion less the answer, in units; their blend; the signs; and the unit."""
    mean, deviation, lowest, highest, strayed = norms[3], norms[4], norms[5], norms[6], norms[7]
    for row in range(len(answers)):
        unit = units[row] = norms[0] * math.hypot(growth * answers[row], 1.0)
        # An answer wilder than any before must not drag the second opinion along.
        apart = answers[row] - process[row, 0]
        wild = apart - min(max(apart, -strayed), strayed)
        opinions[row, 0], opinions[row, 1] = near[row, ADAPTED] + wild, leaves[row, OFFSET] + wild
        opinions[row, 2], opinions[row, 3] = leaves[row, BIAS] / (leaves[row, KNOWN] + 0.01), wild - apart
        shift = total = square = 0.0
        for at in range(len(blend)):
            opinions[row, at] /= unit
            shift += blend[at] * opinions[row, at]
            if at != 2:
                total += opinions[row, at] / 4
                square += opinions[row, at] ** 2 / 4
        centre = centres[row] = answers[row] - wild + shift * unit
        height = 0.3 * min(max((centre - mean) / deviation, -3.0), 3.0)

        sign = signs[row]
        sign[0], sign[1] = near[row, SPREAD], (near[row, ERROR] + 0.01 * unit) / (near[row, KNOWN] + 0.01)
        sign[2], sign[3], sign[4] = near[row, SURPRISE], leaves[row, SPREAD], leaves[row, SURPRISE]
        sign[5] = unit * math.sqrt(max(square - total * total, 0.0))  # how far the opinions disagree
        sign[6], sign[7] = unit * near[row, NEAREST] / norms[1], unit * near[row, REMOTENESS] / norms[2]
        sign[_WALLS] = unit * (max(centre - lowest, 0.0) / deviation + 0.1)
        sign[_WALLS + 1] = unit * (max(highest - centre, 0.0) / deviation + 0.1)
        sign[_GAPS], sign[_GAPS + 1] = near[row, GAP], leaves[row, GAP]
        sign[8] = sign[9] = 0.0
        for at in range(_SIGNS - 1):
            sign[at] = math.log(sign[at] / unit + 0.1)
        sign[8], sign[9], sign[_SIGNS - 1] = height, height * height, 1.0


@row_kernel
def _believe(
    centres: Array, signs: Array, answers: Array, weights: Array, directness: float, units: Array,
    belief: Array, errors: Array,
) -> None:  # fmt: skip
    for row in range(len(signs)):
        belief[row, 0], unit = centres[row], units[row]
        for model in range(len(weights)):
            total = 0.0
            for at in range(_SIGNS):
                total += weights[model, at] * signs[row, at]
            size = unit * math.exp(min(max(total, -50.0), 50.0))
            if model < 3:
                belief[row, model + 1] = size
            else:
                errors[row] = (
                    size * (math.hypot(centres[row] - answers[row], belief[row, 1]) / unit) ** directness
                )


@row_kernel
def _show(near: Array, answers: Array, shown: Array) -> None:
    for row in range(len(near)):
        known = max(near[row, KNOWN], 1e-9)
        shown[row, 0], shown[row, 1], shown[row, 2] = (
            near[row, NEAREST],
            near[row, REMOTENESS],
            near[row, SPREAD],
        )
        shown[row, 3] = answers[row] + near[row, ADAPTED]
        shown[row, 4], shown[row, 5] = near[row, ERROR] / known, -near[row, BIAS] / known
