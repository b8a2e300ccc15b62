"""From a prediction's record to its answer, the same when it is given and when it is read back."""

from collections.abc import Collection, Sequence
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import orjson
from sqlalchemy import bindparam, select

from casetwin.case_bases.tables import cases
from casetwin.models.policies import spell
from casetwin.models.shapes import Facts
from casetwin.predictions.figures import Figures, unpack, with_cases
from casetwin.storage.database import Database
from casetwin_models.cases import Label
from casetwin_models.policy import reason_names

Answer: TypeAlias = dict[str, Any]
"""A `Prediction` for `orjson.dumps`. Parts that many answers share are JSON already."""

View: TypeAlias = tuple[str | None, orjson.Fragment | None, Label | None]
"""A case's id, features and solution."""

ERASED: View = None, None, None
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


class Presenter:
    """Shows one version's predictions, and keeps the cases that it has read."""

    def __init__(self, database: Database, model: str, version: int, facts: Facts) -> None:
        self.database, self.model, self.version, self.facts = database, model, version, facts
        self.shown = [feature.name for feature in facts.features if feature.name not in facts.private]
        self.tolerance = orjson.Fragment(facts.tolerance.model_dump_json()) if facts.tolerance else None
        self.labels = facts.labels and [spell(label) for label in facts.labels]
        self.room = KEPT_CELLS // (len(self.shown) + 10)
        self.views: dict[int, View] = {}
        self.differences = lru_cache(maxsize=20_000)(self._differences)

    def _differences(self, packed: int) -> list[str]:
        # That a private feature differs from the query's would give its value away.
        names = (self.facts.features[position].name for position in unpack(packed))
        return [name for name in names if name not in self.facts.private]

    def read(self, rows: Collection[int]) -> dict[int, View]:
        """Views that include these case rows."""
        if len(self.views) > self.room:
            self.views = {}
        views = self.views
        if missing := [row for row in rows if row and row not in views]:
            with self.database.read() as db:
                for start in range(0, len(missing), FETCHED_ROWS):
                    for row, case_id, cells in db.execute(
                        CELLS, {"rows": missing[start : start + FETCHED_ROWS]}
                    ):
                        views[row] = ERASED if cells is None else self._view(case_id, orjson.loads(cells))
        return views

    def _view(self, case_id: str, cells: dict[str, Any]) -> View:
        # Through text, since orjson's bytes hold on to a far larger buffer than they fill.
        features = orjson.dumps({name: cells.get(name) for name in self.shown}).decode()
        return case_id, orjson.Fragment(features), cells[self.facts.target]

    def answers(self, records: Sequence[Sequence[Any]], *, case_values: bool) -> list[Answer]:
        """One answer for each `Record`."""
        wanted = set(chain.from_iterable(record[-1][ROWS] or () for record in records))
        for record in records:
            if extras := record[-1][EXTRAS]:
                with_cases(extras, wanted.add)
        views = self.read(wanted)
        if not case_values:
            views = {row: (views[row][0], None, None) for row in wanted if row}
        return [self._answer(views, *record) for record in records]

    def _answer(
        self,
        views: dict[int, View],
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
            answer["explanation"] = self._explanation(views, *figures[8:])
        if reference is not None:
            answer["reference"] = reference
        return answer

    def _explanation(
        self,
        views: dict[int, View],
        summary: str,
        rows: list[int],
        similarity: list[float],
        agrees: list[bool],
        differences: list[int],
        indicators: list[float],
        extras: dict[str, Any] | None,
    ) -> dict[str, Any]:
        named, brackets = self.differences, self.facts.brackets
        shown = [
            {
                "id": (view := views[row])[0],
                "features": view[1],
                "solution": view[2],
                "similarity": alike,
                "agrees": agreeing,
                "differences": named(packed) if view[1] else (),
            }
            if row
            else None
            for row, alike, agreeing, packed in zip(rows, similarity, agrees, differences, strict=False)
        ]
        explanation = {
            "summary": summary,
            "cases": list(filter(None, shown[: -len(brackets)])),
            "bracketing": dict(zip(brackets, shown[-len(brackets) :], strict=False)),
            "indicators": dict(zip(self.facts.indicators, indicators, strict=False)),
        }
        for name, extra in (extras or {}).items():
            # An adaptation gives away the solutions of the cases in it.
            used: list[int] = []
            with_cases(extra, used.append)
            if all(views[row][1] for row in used):
                explanation[name] = with_cases(extra, lambda row: views[row][0])
        return explanation
