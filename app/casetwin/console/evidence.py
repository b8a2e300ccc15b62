"""A query laid out beside the cases that speak for and against its answer."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from casetwin.console import wording
from casetwin.files.values import typed
from casetwin.models.shapes import Tolerance
from casetwin.predictions.shapes import Case, Explanation
from casetwin.reviews.shapes import Evidence
from casetwin_models.table import Feature

MOST_CASES = 4
"""More columns than this would not fit beside the query."""


class Cell(NamedTuple):
    value: str
    differs: bool
    matters: bool
    """Whether it is one of the differences that set this case furthest from the query."""
    gap: str


class Line(NamedTuple):
    name: str
    value: str
    cells: list[Cell]


@dataclass(frozen=True)
class Layout:
    cases: list[Case]
    greatest: list[Line]
    other: list[Line]
    """Those in which most cases differ come first."""
    same: list[Line]


def lay_out(
    columns: Sequence[Feature], query: Mapping[str, Any], explanation: Evidence | Explanation | None
) -> Layout:
    cases = _cases(explanation) if explanation else []
    lines = {
        name: Line(
            name, _shown(kind, query.get(name)), [_cell(name, kind, query.get(name), c) for c in cases]
        )
        for name, kind in columns
    }
    ranked = sorted((rank, name) for case in cases for rank, name in enumerate(case.differences))
    greatest = [lines.pop(name) for _, name in ranked if name in lines]
    rest = sorted(lines.values(), key=lambda line: -_differing(line))
    other = [line for line in rest if _differing(line)]
    return Layout(cases, greatest, other, rest[len(other) :])


def _cases(explanation: Evidence | Explanation) -> list[Case]:
    chosen: list[Case] = []
    brackets = explanation.bracketing
    for case in (brackets.get("supporting"), brackets.get("opposing"), *explanation.cases):
        if case and case not in chosen:
            chosen.append(case)
    return chosen[:MOST_CASES]


def _differing(line: Line) -> int:
    return sum(cell.differs for cell in line.cells)


def _cell(name: str, kind: str, asked: Any, case: Case) -> Cell:
    if case.features is None:
        return Cell("", False, False, "")
    value = case.features.get(name)
    ours, theirs = _plain(asked), _plain(value)
    gap = ""
    if ours != theirs and kind == "number" and {type(ours), type(theirs)} <= {int, float}:
        gap = ("+" if theirs > ours else "\N{MINUS SIGN}") + wording.figure(abs(theirs - ours), 3)
    return Cell(_shown(kind, value), ours != theirs, name in case.differences, gap)


def _shown(kind: str, value: Any) -> str:
    plain = _plain(value)
    if plain is None:
        return "(missing)"
    return wording.value(float(plain) if kind == "number" and type(plain) in (int, float) else value)


def _plain(value: Any) -> Any:
    """A query is recorded as it was sent, perhaps with "3" for 3."""
    return (typed(value.strip()) if value.strip() else None) if isinstance(value, str) else value


def right_between(answer: float, tolerance: Tolerance) -> Iterable[float]:
    """The least and the greatest true value for which the answer is right."""
    if tolerance.relative:
        return sorted((answer / (1 + tolerance.relative), answer / (1 - tolerance.relative)))
    return answer - (tolerance.absolute or 0), answer + (tolerance.absolute or 0)
