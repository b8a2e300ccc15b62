"""Whether to trust a confidence, in plain words."""

from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np

from casetwin_models.evaluation.figures import Quality
from casetwin_models.evaluation.measures import Z
from casetwin_models.table import Array

Informative: TypeAlias = Literal["yes", "weakly", "no", "unknown"]
Winner: TypeAlias = Literal["twin", "black_box", "neither"]

USEFUL_AUROC = 0.65
FEWEST_OF_EACH = 10
"""Right and wrong answers that it takes before the interval of the AUROC can be believed."""
FEWEST_FOR_CALIBRATION = 100
ALLOWED_GAP = 0.05

_WINNERS: dict[Winner, str] = {
    "twin": "The twin's second opinion is more accurate than the black box, which could be improved.",
    "black_box": "The black box is more accurate than the twin's second opinion.",
    "neither": "Neither the black box nor the twin's second opinion is clearly more accurate.",
}


@dataclass(frozen=True, slots=True)
class Assurance:
    """The verdict."""

    summary: str
    informative: Informative
    """Whether right answers get more confidence than wrong ones; `unknown` if the answers are too few."""
    calibrated: bool | None
    """Whether confidence is within 5 points of the share right, beyond chance. Null below 100 answers."""
    more_accurate: Winner
    """Whose errors are smaller, by a paired test at 95%."""


def reach_verdict(
    ranking: Quality, right: Array, errors: Array, twin_errors: Array, useless: bool
) -> Assurance:
    informative, finding = _informative(ranking, int(right.sum()), int((~right).sum()))
    gap, noise = ranking.calibration_error or 0.0, ranking.calibration_noise or 0.0
    calibrated = gap - noise <= ALLOWED_GAP if len(right) >= FEWEST_FOR_CALIBRATION else None
    subject = "it" if ranking.method == "calibrated" else "its calibrated form, not the score itself,"
    measured = f"{100 * gap:.1f} points from the share right, where chance alone gives {100 * noise:.1f}"
    promise = {
        True: f"As a probability {subject} holds: on average it is {measured}.",
        False: f"Do not read it as a probability: on average it is {measured}.",
        None: "The answers are too few to check it as a probability.",
    }[calibrated]
    winner = more_accurate(errors, twin_errors)
    warning = ["The black box is no better than always answering the median."] if useless else []
    return Assurance(
        " ".join([*warning, finding, promise, _WINNERS[winner]]), informative, calibrated, winner
    )


def more_accurate(errors: Array, twin_errors: Array) -> Winner:
    gains = (errors - twin_errors) / (max(errors.max(), twin_errors.max()) or 1.0)
    if abs(gains.mean()) <= Z * gains.std(ddof=1) / np.sqrt(len(gains)):
        return "neither"
    return "twin" if gains.mean() > 0 else "black_box"


def _informative(ranking: Quality, hits: int, misses: int) -> tuple[Informative, str]:
    unknown = "It is too early to say whether confidence is informative on this data"
    if ranking.auroc is None or ranking.auroc_interval is None or min(hits, misses) < FEWEST_OF_EACH:
        return "unknown", (
            f"{unknown}: that takes {FEWEST_OF_EACH} right and {FEWEST_OF_EACH} wrong held-out answers, "
            f"and there are {hits:,} and {misses:,}."
        )
    low, high = ranking.auroc_interval
    odds = f"a right answer outranks a wrong one {ranking.auroc:.0%} of the time, where chance gives 50%"
    if low > 0.5 and ranking.auroc >= USEFUL_AUROC:
        return "yes", f"Confidence is informative on this data: {odds}."
    if low > 0.5:
        return (
            "weakly",
            f"Confidence is only weakly informative on this data: {odds}. Review will miss many errors.",
        )
    if high < USEFUL_AUROC:
        return "no", f"Confidence is not informative on this data: {odds}. Do not rely on it to find errors."
    return "unknown", f"{unknown}: {odds}, but with so few answers that may be luck. Add cases."
