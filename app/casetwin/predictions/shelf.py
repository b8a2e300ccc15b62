"""Case rows, as the start of the JSON object that shows each in an explanation."""

from collections.abc import Sequence
from contextlib import suppress
from operator import itemgetter
from typing import cast

import orjson
from sqlalchemy import bindparam, select

from casetwin.case_bases.tables import cases
from casetwin.models.shapes import Facts
from casetwin.predictions.figures import NONE
from casetwin.storage.database import Database

KEPT_CELLS = 2_000_000
FETCHED_ROWS = 5000
CELLS = select(cases.c.row, cases.c.case_id, cases.c.cells).where(
    cases.c.row.in_(bindparam("rows", expanding=True))
)


class Shelf:
    """Reads rows as they are needed, and keeps them. `blank` are those that show no values."""

    def __init__(self, database: Database, facts: Facts, *, case_values: bool) -> None:
        self.database, self.target, self.case_values = database, facts.target, case_values
        self.names = [feature.name for feature in facts.features if feature.name not in facts.private]
        self.room = KEPT_CELLS // (len(self.names) + 10)
        self.clear()

    def clear(self) -> None:
        self.kept: dict[int, bytes] = {NONE: b"null"}
        self.ids: dict[int, str | None] = {}
        self.blank: set[int] = set()

    def openings(self, rows: Sequence[int]) -> Sequence[bytes]:
        """For two rows or more."""
        pick = itemgetter(*rows)
        with suppress(KeyError):
            return cast(Sequence[bytes], pick(self.kept))
        self.fetch(rows)
        return cast(Sequence[bytes], pick(self.kept))

    def fetch(self, rows: Sequence[int]) -> None:
        if set(rows).difference(self.kept):
            if len(self.kept) > self.room:
                self.clear()
            self._read(list(set(rows).difference(self.kept)))

    def _read(self, rows: list[int]) -> None:
        with self.database.read() as db:
            for start in range(0, len(rows), FETCHED_ROWS):
                for row, case_id, cells in db.execute(CELLS, {"rows": rows[start : start + FETCHED_ROWS]}):
                    case = {"id": cells and case_id, "features": None, "solution": None}
                    if cells and self.case_values:
                        values = orjson.loads(cells)
                        case["features"] = {name: values.get(name) for name in self.names}
                        case["solution"] = values[self.target]
                    else:
                        self.blank.add(row)
                    self.kept[row], self.ids[row] = orjson.dumps(case)[:-1], case["id"]
