"""The figures that reports show. One that is undefined is None, and `undefined` says why under its name."""

from dataclasses import dataclass

import numpy as np

from casetwin_models.evaluation import measures
from casetwin_models.results import HeldOut
from casetwin_models.table import Array
from casetwin_models.tolerance import Tolerance

_FEWEST_RANDOM = 10


@dataclass(frozen=True, slots=True)
class Accuracy:
    """How well a black box or a reasoner solved the held-out cases."""

    share_right: float
    """With the true label, or within the tolerance."""
    mean_absolute_error: float | None
    root_mean_squared_error: float | None
    undefined: dict[str, str]


@dataclass(frozen=True, slots=True)
class Quality:
    """How well a method's score tells right answers from wrong ones."""

    method: str
    rho: float | None
    """Spearman's correlation between a higher score and a lower error: the mean over ten folds."""
    rho_interval: tuple[float, float] | None
    """At 95%."""
    rejection_score: float | None
    """The error avoided by accepting the highest scores first: 0 is chance, 1 is hindsight."""
    auroc: float | None
    """The chance that a right answer scores higher than a wrong one."""
    auroc_interval: tuple[float, float] | None
    """At 95%."""
    calibration_error: float | None
    """The mean gap between probability and share right, in ten equal groups."""
    calibration_noise: float | None
    """The gap that chance alone would leave with this many answers."""
    undefined: dict[str, str]


def fair_part(held: HeldOut) -> Array:
    """A mask without the cases from review, which are the hard ones, unless they are nearly all."""
    return held.random if held.random.sum() >= _FEWEST_RANDOM else np.ones(len(held), bool)


def errors_of(solutions: Array, truths: Array, tolerance: Tolerance | None) -> Array:
    """What confidence should rank: 0 or 1 for labels, and for numbers the error in the tolerance's terms."""
    if tolerance is None:
        return np.asarray(solutions != truths, float)
    errors = np.asarray(abs(solutions - truths), float)
    if tolerance.relative is None:
        return errors
    return np.asarray(errors / np.maximum(abs(truths), 0.01 * abs(truths).mean() or 1.0))


def accuracy(solutions: Array, truths: Array, tolerance: Tolerance | None) -> Accuracy:
    if tolerance is None:
        undefined = dict.fromkeys(
            ["mean_absolute_error", "root_mean_squared_error"], "Labels are not numbers."
        )
        return Accuracy(float((solutions == truths).mean()), None, None, undefined)
    errors = abs(solutions - truths)
    root = float(np.hypot.reduce(errors) / np.sqrt(len(errors)))
    return Accuracy(float(tolerance.holds(solutions, truths).mean()), float(errors.mean()), root, {})


def quality(method: str, scores: Array, probabilities: Array | None, errors: Array, right: Array) -> Quality:
    rho, auroc = measures.folded_rho(scores, errors), measures.auroc(scores, right)
    rejection = measures.rejection_score(scores, errors)
    gap, noise = (None, None) if probabilities is None else measures.calibration_error(probabilities, right)
    needed = measures.RHO_FOLDS * measures.FEWEST_IN_FOLD
    flat = "The scores or the errors hardly vary, so there is no order to compare."
    few = f"Ten folds take {needed} held-out answers, and there are {len(scores)}."
    one_sided = f"It takes two right and two wrong answers, and there are {right.sum()} and {(~right).sum()}."
    causes = [
        (rho, ["rho", "rho_interval"], few if len(scores) < needed else flat),
        (rejection, ["rejection_score"], "Every held-out answer has the same error."),
        (auroc, ["auroc", "auroc_interval"], one_sided),
        (gap, ["calibration_error", "calibration_noise"], "This score is not a probability."),
    ]
    undefined = {name: cause for figure, names, cause in causes if figure is None for name in names}
    (mean, mean_range), (area, area_range) = rho or (None, None), auroc or (None, None)
    return Quality(method, mean, mean_range, rejection, area, area_range, gap, noise, undefined)
