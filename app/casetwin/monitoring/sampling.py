"""Reading the predictions that an index points to: all of them, or a random sample when they are many."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, Row, Select, func, select

from casetwin.monitoring import sql
from casetwin.monitoring.tables import sampled
from casetwin.monitoring.tallying import SAMPLED
from casetwin.predictions.ids import id_at
from casetwin.predictions.tables import predictions

PILOT = 300


class Drawn(NamedTuple):
    rows: Sequence[Row[Any]]
    rate: float
    """The chance that each row had of being drawn."""


@dataclass(frozen=True, slots=True)
class Sampler:
    db: Connection
    model_id: int
    version_id: int | None

    def draw(
        self,
        ids: Column[str],
        span: tuple[float, float],
        size: int,
        columns: Sequence[ColumnElement[Any]],
        *where: ColumnElement[bool],
    ) -> Drawn:
        """About `size` of the predictions in `ids`, whose table has an index that covers `where` and them."""
        table, most = ids.table, round(size / SAMPLED / 2)
        indexed = [*self._within(ids, span), *where]
        query = select(*columns).where(~predictions.c.shadow)
        if self.version_id:
            query = query.where(predictions.c.version_id == self.version_id)
        if (count := self._count(select(table.c.model_id).where(*indexed).limit(most))) < most:
            rate = min(size / max(count, 1), 1)
            query = query.select_from(table).where(*indexed, sql.drawn(self.db, ids, rate))
        else:
            # Too many to pass over, and so enough of them are among those set aside.
            aside = sampled.c.prediction_id
            pool = select(aside).where(*self._within(aside, span))
            tried = min(PILOT / max(self._count(pool), 1), 1)
            joined = sampled.join(table, ids == aside)
            found = self._count(pool.select_from(joined).where(*where, sql.drawn(self.db, aside, tried)))
            rate = min(size * tried / max(found, 1), 1)
            query = query.select_from(joined).where(
                *self._within(aside, span), *where, sql.drawn(self.db, aside, rate)
            )
            rate *= SAMPLED
        if table is not predictions:
            query = query.join(predictions, predictions.c.id == ids)
        return Drawn(self.db.execute(query).all(), rate)

    def _within(self, ids: Column[str], span: tuple[float, float]) -> list[ColumnElement[bool]]:
        return [ids.table.c.model_id == self.model_id, ids >= id_at(span[0]), ids < id_at(span[1])]

    def _count(self, query: Select[Any]) -> int:
        return self.db.execute(select(func.count()).select_from(query.subquery())).scalar_one()
