"""From a prediction's record to its answer, the same when it is given and when it is read back.

Cases are most of an answer's bytes, so they are put together from pieces of JSON that are made once.
"""

from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import orjson
from orjson import Fragment
from sqlalchemy import bindparam, select

from casetwin.case_bases.tables import cases
from casetwin.models.policies import spell
from casetwin.models.shapes import Facts
from casetwin.predictions.figures import Figures, cases_in, unpack, with_cases
from casetwin.storage.database import Database
from casetwin_models.cases import Label
from casetwin_models.policy import reason_names

Answer: TypeAlias = dict[str, Any]
"""A `Prediction` for `orjson.dumps`. Parts of it are JSON already."""

KEPT_CELLS = 2_000_000
FETCHED_ROWS = 5000
ROWS, EXTRAS = Figures._fields.index("rows"), Figures._fields.index("extras")
CELLS = select(cases.c.row, cases.c.case_id, cases.c.cells).where(
    cases.c.row.in_(bindparam("rows", expanding=True))
)


class Record(NamedTuple):
    id: str
    solution: Label
    confidence: float
    reasons: int
    reference: str | None
    figures: Sequence[Any]


class Shelf:
    """Case rows as one kind of key sees them. `openings` has the start of each one's JSON object."""

    def __init__(self) -> None:
        self.openings: dict[int, bytes] = {0: b""}
        self.blank: set[int] = set()

    def case_id(self, row: int) -> str | None:
        case_id: str | None = orjson.loads(self.openings[row] + b"}")["id"]
        return case_id


class Presenter:
    """Shows one version's predictions, and keeps the cases that it has read."""

    def __init__(self, database: Database, model: str, version: int, facts: Facts) -> None:
        self.database, self.model, self.version, self.facts = database, model, version, facts
        self.shown = [feature.name for feature in facts.features if feature.name not in facts.private]
        self.tolerance = Fragment(facts.tolerance.model_dump_json()) if facts.tolerance else None
        self.labels = facts.labels and [spell(label) for label in facts.labels]
        self.bracketing = b"{%b}" % b",".join(orjson.dumps(name) + b":%b" for name in facts.brackets)
        self.closing = lru_cache(maxsize=20_000)(self._closing)
        self.room = KEPT_CELLS // (len(self.shown) + 10)
        self.shelves: dict[bool, Shelf] = {}

    def forget(self) -> None:
        self.shelves = {}

    def read(self, rows: Collection[int], *, case_values: bool) -> Shelf:
        """A shelf that includes these case rows."""
        shelf = self.shelves.get(case_values)
        if shelf is None or len(shelf.openings) > self.room:
            shelf = self.shelves[case_values] = Shelf()
        if missing := list(set(rows).difference(shelf.openings)):
            with self.database.read() as db:
                for start in range(0, len(missing), FETCHED_ROWS):
                    for row, case_id, cells in db.execute(
                        CELLS, {"rows": missing[start : start + FETCHED_ROWS]}
                    ):
                        case = {"id": cells and case_id, "features": None, "solution": None}
                        if cells and case_values:
                            values = orjson.loads(cells)
                            case["features"] = {name: values.get(name) for name in self.shown}
                            case["solution"] = values[self.facts.target]
                        else:
                            shelf.blank.add(row)
                        shelf.openings[row] = orjson.dumps(case)[:-1]
        return shelf

    def _closing(self, differences: int) -> bytes:
        names = (self.facts.features[position].name for position in unpack(differences))
        # That a private feature differs from the query's would give its value away.
        return b',"differences":%b}' % orjson.dumps(
            [name for name in names if name not in self.facts.private]
        )

    def answers(self, records: Sequence[Sequence[Any]], *, case_values: bool) -> list[Answer]:
        """One answer for each `Record`."""
        wanted = list(chain.from_iterable([record[-1][ROWS] or () for record in records]))
        for record in records:
            if extras := record[-1][EXTRAS]:
                wanted += cases_in(extras)
        shelf = self.read(wanted, case_values=case_values)
        return [self._answer(shelf, *record) for record in records]

    def _answer(
        self,
        shelf: Shelf,
        prediction_id: str,
        solution: Label,
        confidence: float,
        reasons: int,
        reference: str | None,
        figures: Sequence[Any],
    ) -> Answer:
        threshold, score, second_opinion, second_confidence, interval, plausible, probabilities = figures[:7]
        answer = {
            "id": prediction_id,
            "model": self.model,
            "version": self.version,
            "solution": solution,
            "confidence": confidence if score is None else score,
            "confidence_kind": "probability" if score is None else "score",
            "tolerance": self.tolerance,
            "decision": "review" if reasons else "accept",
            "threshold": threshold,
            "reasons": reason_names(reasons) if reasons else (),
            "second_opinion": {"solution": second_opinion, "confidence": second_confidence},
        }
        if score is not None:
            answer["probability"] = confidence
        if self.labels is None:
            answer["interval"] = interval
        else:
            answer["plausible"] = plausible
            answer["probabilities"] = dict(zip(self.labels, probabilities, strict=True))
        if figures[ROWS] is not None:
            answer["explanation"] = self._explanation(shelf, *figures[8:])
        if reference is not None:
            answer["reference"] = reference
        return answer

    def _explanation(
        self,
        shelf: Shelf,
        summary: str,
        rows: list[int],
        similarity: list[float],
        agrees: list[bool],
        differences: list[int],
        indicators: list[float],
        extras: dict[str, Any] | None,
    ) -> dict[str, Any]:
        openings, blank, closing = shelf.openings, shelf.blank, self.closing
        shown = [
            openings[row] + _likeness(alike, agreeing) + closing(0 if row in blank else packed)
            if row
            else b"null"
            for row, alike, agreeing, packed in zip(rows, similarity, agrees, differences, strict=False)
        ]
        similar = len(rows) - len(self.facts.brackets)
        found = similar if rows[similar - 1] else rows.index(0)
        explanation = {
            "summary": summary,
            "cases": Fragment(b"[%b]" % b",".join(shown[:found])),
            "bracketing": Fragment(self.bracketing % tuple(shown[similar:])),
            "indicators": dict(zip(self.facts.indicators, indicators, strict=False)),
        }
        for name, extra in extras.items() if extras else ():
            # An adaptation gives away the solutions of the cases in it.
            if blank.isdisjoint(cases_in(extra)):
                explanation[name] = with_cases(extra, shelf.case_id)
        return explanation


@cache
def _likeness(similarity: float, agrees: bool) -> bytes:
    """Similarities are rounded, so these are few."""
    return b',"similarity":%b,"agrees":%b' % (orjson.dumps(similarity), orjson.dumps(agrees))
