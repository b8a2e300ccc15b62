"""From records to the JSON of their answers, the same when they are given and when they are read back.

Building each answer as a dict took longer than the reasoning. So a batch is turned into JSON a column at a
time, and each row's pieces fill one template, whose shape is `Prediction`.
"""

from collections.abc import Iterable
from functools import cache
from itertools import compress, repeat
from typing import Any, TypeAlias

import numpy as np
from orjson import Fragment, dumps

from casetwin.models.policies import spell
from casetwin.models.shapes import Facts
from casetwin.predictions.figures import GRADES, NONE, Figures, Records, as_json, cases_in, unpack, with_cases
from casetwin.predictions.shelf import Shelf
from casetwin.predictions.template import SLOT, Template, with_slots
from casetwin.storage.database import Database
from casetwin_models.policy import reason_names
from casetwin_models.table import Array

Answer: TypeAlias = bytes
"""The JSON of a `Prediction`."""

Columns: TypeAlias = list[Iterable[bytes]]

KEPT_CLOSINGS = 20_000
CASE = Fragment(SLOT * 3)
"""Its opening, its likeness and its closing."""
LIKENESS = np.full(2 * GRADES + 3, b"", object)  # The last is for `NONE`.
LIKENESS[:NONE] = [
    b',"similarity":%b,"agrees":%b' % (dumps(code // 2 / GRADES), dumps(code % 2 == 1))
    for code in range(2 * GRADES + 2)
]


class Presenter:
    """Shows one version's predictions."""

    def __init__(self, database: Database, model: str, version: int, facts: Facts) -> None:
        self.facts = facts
        self.heading: dict[str, Any] = {"id": ..., "model": model, "version": version}
        self.shelves = {values: Shelf(database, facts, case_values=values) for values in (True, False)}
        self.labels = [dumps(label) for label in facts.labels or ()]
        self.closing = cache(self._closing)
        self.template = cache(self._template)

    def answers(self, records: Records, *, case_values: bool, explain: bool = True) -> list[Answer]:
        figures, shown = records.figures, 0
        numbers = as_json(figures.numbers.ravel())
        columns: Columns = [as_json(records.ids), records.solutions]
        if self.facts.method != "calibrated":
            columns.append(numbers[1::4])
        columns += [as_json(records.confidence), map(_decision, records.reasons.tolist()), numbers[::4]]
        if self.labels:
            opinions = map(self.labels.__getitem__, figures.numbers[:, 2].astype(int).tolist())
            plausible = (b",".join(compress(self.labels, row)) for row in figures.plausible.tolist())
            columns += [opinions, numbers[3::4], plausible, *_columns(figures.spread)]
        else:
            interval = repeat(b"null") if figures.spread is None else as_json(figures.spread)
            columns += [numbers[2::4], numbers[3::4], interval]
        if explain and figures.cases is not None:
            shown = figures.cases.shape[1] // 3
            columns += self._explanations(figures, shown, self.shelves[case_values])
        if referenced := any(records.references):
            columns.append(b',"reference":' + dumps(given) if given else b"" for given in records.references)
        return self.template(shown, referenced).fill(columns)

    def _template(self, shown: int, referenced: bool) -> Template:
        """For answers that show so many cases, the bracketing ones included."""
        facts = self.facts
        shape = self.heading | {"solution": ..., "confidence": ..., "confidence_kind": "probability"}
        if facts.method != "calibrated":
            shape |= {"confidence_kind": "score", "probability": ...}
        shape["tolerance"] = facts.tolerance and facts.tolerance.model_dump()
        shape |= {"decision": ..., "threshold": ..., "second_opinion": {"solution": ..., "confidence": ...}}
        if facts.labels:
            shape |= {"plausible": [...], "probabilities": dict.fromkeys(map(spell, facts.labels), ...)}
        else:
            shape["interval"] = ...
        if shown:
            explanation = {
                "summary": ...,
                "cases": [CASE] * (shown - len(facts.brackets)),
                "bracketing": dict.fromkeys(facts.brackets, CASE),
                "indicators": dict.fromkeys(facts.indicators, ...),
            }
            shape["explanation"] = Fragment(_extensible(explanation))
        return Template(_extensible(shape) if referenced else with_slots(shape))

    def _explanations(self, figures: Figures, shown: int, shelf: Shelf) -> Columns:
        codes = figures.cases.ravel()
        rows, likeness, differences = codes[::3].tolist(), LIKENESS[codes[1::3]], codes[2::3].tolist()
        openings = shelf.openings(rows)
        if shelf.blank:
            differences = [
                0 if row in shelf.blank else packed for row, packed in zip(rows, differences, strict=True)
            ]
        case = [iter(openings), iter(likeness.tolist()), map(self.closing, differences)]
        extras = [_extras(own, shelf) for own in figures.extras] if figures.extras else repeat(b"")
        return [as_json(figures.summary), *case * shown, *_columns(figures.indicators), extras]

    def _closing(self, differences: int) -> bytes:
        if differences == NONE:
            return b""
        if self.closing.cache_info().currsize > KEPT_CLOSINGS:
            self.closing.cache_clear()
        names = (self.facts.features[position].name for position in unpack(differences))
        # That a private feature differs from the query's would give its value away.
        return b',"differences":%b}' % dumps([name for name in names if name not in self.facts.private])


def _columns(matrix: Array) -> Columns:
    return [iter(as_json(matrix.ravel()))] * int(matrix.shape[1])


def _extensible(shape: dict[str, Any]) -> bytes:
    """With one more slot, for further fields."""
    return with_slots(shape)[:-1] + SLOT + b"}"


@cache
def _decision(reasons: int) -> bytes:
    return b'%b,"reasons":%b' % (dumps("review" if reasons else "accept"), dumps(reason_names(reasons)))


def _extras(extras: dict[str, Any] | None, shelf: Shelf) -> bytes:
    shown = b""
    for name, extra in (extras or {}).items():
        shelf.fetch(used := cases_in(extra))
        # An adaptation gives away the solutions of the cases in it.
        if shelf.blank.isdisjoint(used):
            shown += b",%b:%b" % (dumps(name), dumps(with_cases(extra, shelf.ids.get)))
    return shown
