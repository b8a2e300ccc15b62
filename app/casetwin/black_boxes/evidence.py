"""Which cases can show an outside black box's errors, and how its labels meet theirs."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import TYPE_CHECKING, Any

import numpy as np

from casetwin.black_boxes.shapes import Outside, Split
from casetwin.files import limits
from casetwin.files.queries import Labels, read_solution
from casetwin.files.schema import Schema, listed, quoted
from casetwin.problems import Invalid
from casetwin_models.cases import Label
from casetwin_models.table import Array
from casetwin_models.validation import MIN_CASES

if TYPE_CHECKING:
    from casetwin.case_bases.loading import Loaded

NEVER_ON_LEARNED = (
    "Errors on cases that a black box has learned would overstate its confidence. Add cases that it has not "
    'learned and mark the others with `trained_on` {"column": NAME, "values": [...]}, or give its '
    'out-of-fold answers as a supplied black box with `trained_on` "none".'
)


def unlearned(spec: Outside, loaded: "Loaded", notes: list[str]) -> Array:
    """The positions of the cases that the black box has not learned."""
    split = spec.trained_on
    if not isinstance(split, Split):
        return np.arange(len(loaded.cases))
    cells = loaded.frame[split.column].to_list()
    marks = Labels(split.values)
    found = {cell: marks.position(cell) for cell in dict.fromkeys(cells) if cell is not None}
    others = {str(cell).casefold(): cell for cell, position in found.items() if position is None}
    matched = set(found.values())
    for value in (value for position, value in enumerate(split.values) if position not in matched):
        absent = f"No case has {quoted(value)} in {quoted(split.column)}"
        # A misspelt value would let learned cases pass as evidence.
        if matched <= {None} or get_close_matches(str(value).casefold(), others, cutoff=0.8):
            raise Invalid(f"{absent}, which holds {listed(found)}. Correct `trained_on.values`.")
        notes.append(f"{absent}.")
    if alike := [others[text] for value in split.values if (text := str(value).casefold()) in others]:
        raise Invalid(
            f"{quoted(split.column)} holds {listed(alike)}, in other letter case than `trained_on.values`. "
            "Give every spelling that marks a learned case."
        )
    rows = np.flatnonzero([found.get(cell) is None for cell in cells])
    require_enough(rows, "that the black box has not learned")
    notes.append(f"{len(cells) - len(rows):,} cases that the black box has learned serve as neighbours only.")
    return rows


def require_enough(rows: Array, which: str) -> None:
    if len(rows) < MIN_CASES:
        raise Invalid(
            f"Confidence needs {MIN_CASES} cases {which}, and there are {len(rows)}. "
            f"Add {MIN_CASES - len(rows)}."
        )


def extend_labels(
    schema: Schema, labels: tuple[Label, ...], answered: Iterable[Any], remedy: str, notes: list[str]
) -> tuple[Label, ...]:
    """The cases' labels, then any others among the black box's answers."""
    find = Labels(labels).position
    distinct = list(dict.fromkeys(answered))
    new = [value for value in distinct if find(value) is None]
    mismatch = Invalid(
        f"The black box answers {listed(new)}, but the cases' labels are {listed(labels)}. {remedy}"
    )
    if len(new) == len(distinct) or len(labels) + len(new) > limits.LABELS:
        raise mismatch
    try:
        added = tuple(dict.fromkeys(read_solution(schema, value) for value in new))
    except Invalid:
        raise mismatch from None
    if added:
        notes.append(f"The black box can answer {listed(added)}, which no case has as its label.")
    return labels + added


def positions_among(labels: Sequence[Label], values: Iterable[Any]) -> list[int]:
    """The places of values that `extend_labels` has seen."""
    positions = [at for at in map(Labels(labels).position, values) if at is not None]
    if len(set(positions)) < len(positions):
        raise Invalid(f"Two of {listed(values)} spell the same label. Give each once.")
    return positions


def improper(probabilities: Array) -> Array:
    """The rows that are not probabilities, even allowing for rounding to two places."""
    outside = (abs(probabilities - 0.5) > 0.5 + 1e-5).any(axis=1)
    slack = min(0.011 + 0.005 * probabilities.shape[1], 0.1)
    return np.flatnonzero(outside | (abs(probabilities.sum(axis=1) - 1) > slack))
