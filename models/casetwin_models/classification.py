"""Judging a label: how probable each label is, starting from the black box's own probabilities."""

from dataclasses import dataclass

import numpy as np

from casetwin_models import testimony as t
from casetwin_models.calibration import fit_choice
from casetwin_models.cases import Answers
from casetwin_models.compiled import Stored
from casetwin_models.judges import Verdict, odds_of
from casetwin_models.table import Array
from casetwin_models.tolerance import Tolerance
from casetwin_models.witnesses import Hearing

INDICATORS = (
    "nearest_distance", "mean_distance", "neighbour_vote", "forest_vote", "distance_to_label", "nearby_error"
)  # fmt: skip


def indicators(hearing: Hearing, answers: Array) -> Array:
    rows, labels, near = np.arange(len(answers)), answers.astype(np.intp), hearing.near
    shown = np.empty((len(rows), len(INDICATORS)))
    shown[:, :2] = near[:, t.NEAREST : t.REMOTENESS + 1]
    shown[:, 2:5:2] = hearing.near_votes[rows, :, labels]
    shown[:, 3] = hearing.leaf_votes[rows, labels]
    shown[:, 5] = near[:, t.ERROR] / np.maximum(near[:, t.KNOWN], 1e-9)
    return shown


@dataclass
class LabelJudge(Stored):
    weights: Array
    needs_probabilities: bool

    @classmethod
    def fit(cls, hearing: Hearing, answers: Answers, truths: Array) -> "LabelJudge":
        features = _features(hearing, answers)
        prior = (
            np.array([0.0, 0.1, 0.5, 0.0, 0.5])
            if answers.probabilities is not None
            else np.array([1.0, 0.1, 0.5, 0])
        )
        chosen = truths[:, None] == np.arange(features.shape[1])
        least = np.r_[-np.inf, np.zeros(len(prior) - 1)]
        return cls(
            fit_choice(features, chosen.astype(float), prior, 10.0, least), answers.probabilities is not None
        )

    def judge(self, hearing: Hearing, answers: Answers, tolerance: Tolerance | None) -> Verdict:
        if not self.needs_probabilities:
            answers = Answers(answers.solutions)
        scores = np.vecdot(_features(hearing, answers), self.weights)
        belief = np.exp(scores - scores.max(axis=1, keepdims=True))
        belief /= belief.sum(axis=1, keepdims=True)
        return Verdict(odds_of(answers.solutions, belief, None), belief.argmax(axis=1), belief)


def _features(hearing: Hearing, answers: Answers) -> Array:
    answered = answers.solutions[:, None] == np.arange(hearing.leaf_votes.shape[1])
    votes = [np.log(hearing.near_votes[:, 0] + 0.02), np.log(hearing.leaf_votes + 0.005)]
    own = [] if answers.probabilities is None else [np.log(answers.probabilities + 1e-5)]
    return np.stack([answered, *votes, -np.log(hearing.near_votes[:, 1] + 0.02), *own], axis=2)
