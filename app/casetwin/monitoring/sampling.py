"""Reading the predictions that an index points to: all of them, or a random sample when they are many."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import Column, ColumnElement, Connection, FromClause, Row, func, select

from casetwin.monitoring import sql
from casetwin.monitoring.tables import sampled
from casetwin.monitoring.tallying import SAMPLED
from casetwin.predictions.ids import id_at
from casetwin.predictions.tables import predictions

PILOT = 300
LOOK_UP = 10
"""Looking one row up by its key costs about as much as passing over so many entries of an index."""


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
        table, aside = ids.table, sampled.c.prediction_id
        query = select(*columns).where(~predictions.c.shadow)
        if self.version_id:
            query = query.where(predictions.c.version_id == self.version_id)

        # A trial on a few of the predictions that were set aside tells about how many `ids` has.
        pool, joined = self._within(aside, span), sampled.join(table, ids == aside)
        pooled = self._count(sampled, *pool)
        tried = min(PILOT / max(pooled, 1), 1)
        found = self._count(joined, *pool, *where, sql.drawn(self.db, aside, tried)) / tried
        rate = min(size / max(found, 1), 1)
        if found >= size / 2 and LOOK_UP * rate * pooled < found / SAMPLED:
            query = query.select_from(joined).where(*pool, *where, sql.drawn(self.db, aside, rate))
            rate *= SAMPLED
        else:
            indexed = [*self._within(ids, span), *where]
            rate = min(size / max(self._count(table, *indexed), 1), 1)
            query = query.select_from(table).where(*indexed, sql.drawn(self.db, ids, rate))
        if table is not predictions:
            query = query.join(predictions, predictions.c.id == ids)
        return Drawn(self.db.execute(query).all(), rate)

    def _within(self, ids: Column[str], span: tuple[float, float]) -> list[ColumnElement[bool]]:
        return [ids.table.c.model_id == self.model_id, ids >= id_at(span[0]), ids < id_at(span[1])]

    def _count(self, source: FromClause, *where: ColumnElement[bool]) -> int:
        return self.db.execute(select(func.count()).select_from(source).where(*where)).scalar_one()
