"""Judging a label: how probable each label is, starting from the black box's own probabilities."""

import math
from dataclasses import dataclass

import numpy as np

from casetwin_models.cases import Answers
from casetwin_models.compiled import Stored, row_kernel
from casetwin_models.fitting import fit_choice, fit_odds
from casetwin_models.judges import Verdict, odds_of
from casetwin_models.table import Array
from casetwin_models.testimony import ERROR, KNOWN, NEAREST, REMOTENESS
from casetwin_models.tolerance import Tolerance
from casetwin_models.witnesses import Hearing

# What speaks for a label, and the usual weights: being the answer, the black box's probability, the
# neighbours' vote, the nearness of its nearest case, the forest's vote, and the process's score.
_WITH_PROBABILITIES = np.array([0.0, 0.3, 0.0, 0.15, 0.35, 0.55])
_WITHOUT = np.array([0.7, 0.0, 0.0, 0.15, 0.35, 0.55])
_LEAST = np.array([-np.inf, 0, 0, 0, 0, 0])
_NONE = np.empty((0, 0))


@dataclass
class LabelJudge(Stored):
    """One set of weights scores every label, so that a rare label needs no evidence of its own.

    distance : the mean distance to the nearest case.
    slopes : how the answer's log-odds hold, in general and with that distance, and their intercept.
    """

    weights: Array
    distance: float
    slopes: Array
    needs_probabilities: bool

    INDICATORS = (
        "nearest_distance", "mean_distance", "neighbour_vote", "forest_vote", "distance_to_label",
        "nearby_error",
    )  # fmt: skip

    @classmethod
    def fit(
        cls, hearing: Hearing, answers: Answers, truths: Array, level: float, tolerance: Tolerance | None
    ) -> "LabelJudge":
        informed, distance = answers.probabilities is not None, float(hearing.near[:, NEAREST].mean()) + 1e-3
        judge = cls(_WITH_PROBABILITIES if informed else _WITHOUT, distance, np.array([1.0, 0, 0]), informed)
        signs = judge._read(hearing, answers)[0]
        chosen = truths[:, None] == np.arange(signs.shape[1])
        judge.weights = fit_choice(signs, chosen.astype(float), judge.weights, 10.0, _LEAST)
        odds = judge.judge(hearing, answers, None).odds
        terms = np.c_[odds, odds * judge._remoteness(hearing), np.ones(len(odds))]
        judge.slopes = fit_odds(terms, (answers.solutions == truths).astype(float), judge.slopes, 30.0)
        return judge

    def judge(self, hearing: Hearing, answers: Answers, tolerance: Tolerance | None) -> Verdict:
        belief = self._read(hearing, answers)[1]
        plain, remote, intercept = self.slopes.tolist()
        slope = np.maximum(plain + remote * self._remoteness(hearing), 0.2)
        return Verdict(
            odds_of(answers.solutions, belief, None) * slope + intercept, belief.argmax(axis=1), belief
        )

    def indicators(self, hearing: Hearing, answers: Array) -> Array:
        shown = np.empty((len(answers), len(self.INDICATORS)))
        _show(hearing.near, hearing.near_votes, hearing.leaf_votes, answers, shown)
        return shown

    def _remoteness(self, hearing: Hearing) -> Array:
        return np.asarray(np.log(hearing.near[:, NEAREST] / self.distance + 0.1) / 2)

    def _read(self, hearing: Hearing, answers: Answers) -> tuple[Array, Array]:
        shape = hearing.leaf_votes.shape
        own = np.array(answers.probabilities, float, order="C") if self.needs_probabilities else _NONE
        read = np.empty((*shape, len(self.weights))), np.empty(shape)
        votes = hearing.near_votes, hearing.leaf_votes, hearing.opinions
        _read(answers.solutions, own, *votes, self.weights, *read)
        return read


@row_kernel
def _read(
    answers: Array, own: Array, near: Array, leaves: Array, process: Array, weights: Array,
    signs: Array, belief: Array,
) -> None:  # fmt: skip
    """The signs for each label, and the probabilities that the weights make of them."""
    labels = belief.shape[1]
    for row in range(len(belief)):
        best, total = -np.inf, 0.0
        for label in range(labels):
            sign = signs[row, label]
            sign[0] = label == answers[row]
            # The floors keep any one witness, however sure, from ruling a label out.
            sign[1] = math.log(min(own[row, label], 1.0) + 1e-3) if len(own) else 0.0
            sign[2], sign[3] = math.log(near[row, 0, label] + 0.02), -math.log(near[row, 1, label] + 0.02)
            sign[4] = math.log(leaves[row, label] + 2e-3)
            if process.shape[1] == labels:
                sign[5] = 4 * process[row, label]
            else:
                sign[5] = 4 * (process[row, 0] if label else 1 - process[row, 0])
            score = 0.0
            for at in range(len(weights)):
                score += weights[at] * sign[at]
            belief[row, label], best = score, max(best, score)
        for label in range(labels):
            belief[row, label] = math.exp(belief[row, label] - best)
            total += belief[row, label]
        for label in range(labels):
            belief[row, label] /= total


@row_kernel
def _show(near: Array, votes: Array, leaves: Array, answers: Array, shown: Array) -> None:
    for row in range(len(near)):
        label = int(answers[row])
        shown[row, 0], shown[row, 1] = near[row, NEAREST], near[row, REMOTENESS]
        shown[row, 2], shown[row, 3], shown[row, 4] = (
            votes[row, 0, label],
            leaves[row, label],
            votes[row, 1, label],
        )
        shown[row, 5] = near[row, ERROR] / max(near[row, KNOWN], 1e-9)
