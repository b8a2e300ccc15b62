"""Each assessment in a sentence or two, for a reviewer who is not told the confidence or the decision."""

import math
from functools import lru_cache

import numpy as np

from casetwin_models.cases import Answers
from casetwin_models.encoding import UNSEEN
from casetwin_models.ranges import Doubt
from casetwin_models.results import Assessment, Explanation
from casetwin_models.table import Array, Table
from casetwin_models.twin import Twin

_DOUBTS = {
    Doubt.OUT_OF_RANGE: "{} is far outside the range of the cases",
    Doubt.NEVER_MISSING: "{} is missing, which it never is among the cases",
    Doubt.FAR: "no case is close to this query",
    Doubt.IMPLAUSIBLE_ANSWER: "no case has a solution anything like this answer",
    Doubt.CONTRADICTED_ANSWER: "the model has never strayed this far from what similar cases say",
}
_MOST_NAMED = 3


def summaries(
    twin: Twin, table: Table, answers: Answers, assessment: Assessment, private: frozenset[str] = frozenset()
) -> list[str]:
    """One summary a row, for an assessment with an explanation. No value of a `private` feature appears."""
    explanation = assessment.explanation
    if explanation is None:
        raise ValueError("Summaries rest on the explanation. Assess with cases=1 or more.")
    tell = _of_numbers if twin.labels is None else _of_labels
    texts = tell(twin, answers.solutions, assessment.second_opinion, explanation)
    for row, warnings in _warnings(twin, table, assessment, private).items():
        texts[row] = f"Take care: {'; '.join(warnings)}. {texts[row]}"
    return texts


def _indicator(explanation: Explanation, name: str) -> list[float]:
    values: list[float] = explanation.indicators[:, explanation.indicator_names.index(name)].tolist()
    return values


def _of_numbers(twin: Twin, answers: Array, opinions: Array, explanation: Explanation) -> list[str]:
    # Figures are rounded to about a tenth of the black box's usual error.
    digits = 1 - math.floor(math.log10(twin.usual_error_))
    step, texts = 10.0**-digits, []
    errors, biases = _indicator(explanation, "nearby_error"), _indicator(explanation, "nearby_bias")
    for opinion, error, bias in zip(opinions.tolist(), errors, biases, strict=True):
        leaning = 0 if abs(bias) <= 0.5 * error else 1 if bias > 0 else -1
        size = abs(bias) if leaning else error
        record = _record(round(size / step) if size >= step else 0, leaning, digits)
        texts.append(f"Similar cases point to about {_spelt(round(opinion / step), digits)}, {record}")
    return texts


@lru_cache(maxsize=10_000)
def _spelt(steps: int, digits: int) -> str:
    style = f"z,.{digits}f" if 0 < digits <= 12 else "z,.0f" if -15 < digits <= 0 else ".6g"
    return format(steps * 10.0**-digits, style)


@lru_cache(maxsize=10_000)
def _record(steps: int, leaning: int, digits: int) -> str:
    amount = _spelt(steps, digits)
    record = [f"was off by about {amount}", f"ran {amount} high", f"ran {amount} low"][leaning]
    return f"and the model {record if steps else 'had no error to speak of'} on such cases."


def _of_labels(twin: Twin, answers: Array, opinions: Array, explanation: Explanation) -> list[str]:
    names = [f'"{str(label).lower() if isinstance(label, bool) else label}"' for label in twin.labels or ()]
    votes, errors = _indicator(explanation, "neighbour_vote"), _indicator(explanation, "nearby_error")
    texts = []
    for answer, opinion, vote, error in zip(answers.tolist(), opinions.tolist(), votes, errors, strict=True):
        text = f"Weighted by similarity, {vote:.0%} of the nearest cases are {names[answer]}"
        text += f", and the model was wrong on {error:.0%} of such cases"
        texts.append(f"{text}." if opinion == answer else f"{text}; the cases point to {names[opinion]}.")
    return texts


def _warnings(
    twin: Twin, table: Table, assessment: Assessment, private: frozenset[str]
) -> dict[int, list[str]]:
    warnings: dict[int, list[str]] = {}
    if assessment.doubts is not None and assessment.doubted is not None:
        for row in assessment.doubts.nonzero()[0].tolist():
            if text := _DOUBTS.get(Doubt(assessment.doubts[row])):
                warnings[row] = [text.format(twin.features[assessment.doubted[row]].name)]
    if table.categories.size:
        for row, column in np.argwhere(twin.encoder_.codes(table) == UNSEEN).tolist():
            name, value = table.category_names[column], table.categories[row, column]
            text = f"this value of {name}" if name in private else f'{name} "{value[:60]}"'
            if len(warnings.setdefault(row, [])) < _MOST_NAMED:
                warnings[row].append(f"{text} was never seen among the cases")
    return warnings
