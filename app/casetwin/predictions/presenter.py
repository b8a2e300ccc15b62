"""From records to the JSON of their answers, the same when they are given and when they are read back.

Building each answer as a dict took longer than the reasoning. So a batch is turned into JSON a column at a
time, and each row's pieces fill one template, whose shape is `Prediction`.
"""

from collections.abc import Iterable, Sequence
from functools import cache
from itertools import compress, repeat
from typing import Any, TypeAlias

import numpy as np
from orjson import Fragment, dumps

from casetwin.models.policies import spell
from casetwin.models.shapes import Facts
from casetwin.predictions.figures import (
    GRADES,
    NONE,
    SLOT,
    Figures,
    Records,
    as_json,
    cases_in,
    fill,
    unpack,
    with_cases,
)
from casetwin.predictions.shelf import Shelf
from casetwin.storage.database import Database
from casetwin_models.policy import reason_names

Answer: TypeAlias = bytes
"""The JSON of a `Prediction`."""

Columns: TypeAlias = list[Iterable[bytes]]

KEPT_CLOSINGS = 20_000
CASE = SLOT * 3
"""Its opening, its likeness and its closing."""
LIKENESS = [
    *(
        b',"similarity":%b,"agrees":%b' % (dumps(code // 2 / GRADES), dumps(code % 2 == 1))
        for code in range(2 * GRADES + 2)
    ),
    b"",  # For `NONE`.
]


class Presenter:
    """Shows one version's predictions."""

    def __init__(self, database: Database, model: str, version: int, facts: Facts) -> None:
        self.facts = facts
        self.shelves = {values: Shelf(database, facts, case_values=values) for values in (True, False)}
        self.labels = [dumps(label) for label in facts.labels or ()]
        self.closing = cache(self._closing)
        self.explained = cache(self._explained)
        scored = facts.method != "calibrated"
        shape: dict[str, Any] = {
            "id": ...,
            "model": model,
            "version": version,
            "solution": ...,
            "confidence": ...,
        }
        shape |= (
            {"confidence_kind": "score", "probability": ...} if scored else {"confidence_kind": "probability"}
        )
        shape |= {
            "tolerance": facts.tolerance and facts.tolerance.model_dump(),
            "decision": ...,
            "threshold": ...,
        }
        shape["second_opinion"] = {"solution": ..., "confidence": ...}
        if facts.labels:
            shape |= {"plausible": [...], "probabilities": dict.fromkeys(map(spell, facts.labels), ...)}
        else:
            shape["interval"] = ...
        self.template = _template(shape)[:-1]

    def answers(self, records: Records, *, case_values: bool, explain: bool = True) -> list[Answer]:
        figures, template = records.figures, self.template
        thresholds, scores, opinions, second_confidence = _columns(figures.numbers)
        columns: Columns = [as_json(records.ids), records.solutions]
        if self.facts.method != "calibrated":
            columns.append(scores)
        columns += [as_json(records.confidence), map(_decision, records.reasons.tolist()), thresholds]
        if self.labels:
            opinions = [self.labels[position] for position in figures.numbers[:, 2].astype(int).tolist()]
            plausible = (b",".join(compress(self.labels, row)) for row in figures.plausible.tolist())
            columns += [opinions, second_confidence, plausible, *_columns(figures.spread)]
        else:
            columns += [
                opinions,
                second_confidence,
                repeat(b"null") if figures.spread is None else as_json(figures.spread),
            ]
        if explain and figures.cases is not None:
            template += self.explained(figures.cases.shape[1] // 3 - len(self.facts.brackets))
            columns += self._explanations(figures, self.shelves[case_values])
        if any(records.references):
            template += SLOT
            columns.append(b',"reference":' + dumps(given) if given else b"" for given in records.references)
        return list(fill(template + b"}", columns))

    def _explained(self, similar: int) -> bytes:
        shape = {
            "summary": ...,
            # The comma before a similar case is a piece too, since a small case base may have too few.
            "cases": [Fragment(SLOT.join([CASE] * similar))],
            "bracketing": dict.fromkeys(self.facts.brackets, Fragment(CASE)),
            "indicators": dict.fromkeys(self.facts.indicators, ...),
        }
        return b',"explanation":' + _template(shape)[:-1] + SLOT + b"}"  # The last slot is for extras.

    def _explanations(self, figures: Figures, shelf: Shelf) -> Columns:
        by_slot = figures.cases.reshape(len(figures.cases), -1, 3).T.reshape(3, -1)
        rows, likeness, differences = by_slot.tolist()
        openings = shelf.openings(rows)
        if shelf.blank:
            differences = [
                0 if row in shelf.blank else packed for row, packed in zip(rows, differences, strict=True)
            ]
        pieces = openings, list(map(LIKENESS.__getitem__, likeness)), list(map(self.closing, differences))
        count = len(figures.cases)
        similar = len(rows) - count * len(self.facts.brackets)
        columns: Columns = [as_json(figures.summary)]
        for start in range(0, len(rows), count):
            slot = slice(start, start + count)
            commas: Iterable[bytes] = repeat(b",")
            if start < similar and NONE in rows[slot]:
                commas = [b"" if row == NONE else b"," for row in rows[slot]]
                openings[slot] = [b"" if opening == b"null" else opening for opening in openings[slot]]
            if 0 < start < similar:
                columns.append(commas)
            columns += [piece[slot] for piece in pieces]
        extras = (_extras(own, shelf) for own in figures.extras) if figures.extras else repeat(b"")
        return [*columns, *_columns(figures.indicators), extras]

    def _closing(self, differences: int) -> bytes:
        if differences == NONE:
            return b""
        if self.closing.cache_info().currsize > KEPT_CLOSINGS:
            self.closing.cache_clear()
        names = (self.facts.features[position].name for position in unpack(differences))
        # That a private feature differs from the query's would give its value away.
        return b',"differences":%b}' % dumps([name for name in names if name not in self.facts.private])


def _columns(matrix: np.ndarray[Any, Any]) -> Sequence[list[bytes]]:
    pieces, width = as_json(matrix.ravel()), matrix.shape[1]
    return [pieces[column::width] for column in range(width)]


def _template(shape: dict[str, Any]) -> bytes:
    """JSON with a slot for each `...`."""
    return dumps(shape, default=lambda _: Fragment(SLOT))


@cache
def _decision(reasons: int) -> bytes:
    return b'%b,"reasons":%b' % (dumps("review" if reasons else "accept"), dumps(reason_names(reasons)))


def _extras(extras: dict[str, Any] | None, shelf: Shelf) -> bytes:
    shown = b""
    for name, extra in (extras or {}).items():
        shelf.openings(used := cases_in(extra))
        # An adaptation gives away the solutions of the cases in it.
        if shelf.blank.isdisjoint(used):
            shown += b",%b:%b" % (dumps(name), dumps(with_cases(extra, shelf.case_id)))
    return shown
