"""Counting each prediction once, so that no period's volume needs a pass over its predictions."""

import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Insert, Row, case, func, literal_column, select

from casetwin.models.tables import models, versions
from casetwin.monitoring import sql
from casetwin.monitoring.tables import sampled, tallied, tallies
from casetwin.predictions.ids import id_at
from casetwin.predictions.tables import predictions
from casetwin.storage.database import Database, upsert

MINUTE, HOUR, DAY = WIDTHS = (60, 3600, 86_400)
MINUTES_KEPT = 2 * DAY
BANDS = 10
SAMPLED = 1 / 64
STEP_ROWS = 25_000
COUNTED_AFTER = 1
SETTLED_AFTER = 120
"""Seconds by which a commit may be late, or a replica's clock behind, and still be counted."""


class Tally(NamedTuple):
    version_id: int
    shadow: bool
    label: str
    reasons: int
    chance: float
    band: int
    predictions: int
    confidence: float


def moment_of(prediction_id: str) -> float:
    return int(prediction_id[:8] + prediction_id[9:13], 16) / 1000


def rounded(moment: float, width: int) -> int:
    return int(moment // width * width)


def finest(moment: float) -> int:
    """The narrowest tallies that are kept of this moment."""
    return MINUTE if moment >= rounded(time.time() - MINUTES_KEPT, HOUR) else HOUR


def marks(db: Connection, model_id: int) -> tuple[str, str]:
    found = db.execute(select(tallied.c.counted, tallied.c.settled).where(tallied.c.model_id == model_id))
    counted, settled = found.first() or ("", "")
    return counted, settled


def catch_up(database: Database, model_id: int) -> None:
    """Safe in many processes at once: a step is saved only if nobody else has saved it."""
    until = id_at(time.time() - COUNTED_AFTER)
    while _count_step(database, model_id, until) or _settle_step(database, model_id):
        pass


def uncounted(db: Connection, model_id: int) -> Iterator[tuple[int, Tally]]:
    """The tallies of the newest predictions, which are not saved yet, each with its minute."""
    low = marks(db, model_id)[0]
    while span := next_span(db, model_id, low):
        start, stop = span
        yield from ((start, tally) for tally in _count(db, model_id, low, id_at(stop)))
        low = id_at(stop)


def drop_old_minutes(database: Database, model_id: int) -> None:
    minutes = tallies.c.model_id == model_id, tallies.c.width == MINUTE
    with database.read() as db:
        oldest = db.scalar(select(func.min(tallies.c.start)).where(*minutes))
    if oldest is not None and finest(oldest + HOUR) != MINUTE:
        with database.write() as db:
            db.execute(tallies.delete().where(*minutes, tallies.c.start < oldest + 10 * MINUTE))


def _between(model_id: int, low: str, high: str) -> ColumnElement[bool]:
    return (predictions.c.model_id == model_id) & (predictions.c.id >= low) & (predictions.c.id < high)


def next_span(db: Connection, model_id: int, low: str, high: str = "g") -> tuple[int, int] | None:
    """The minute, or long ago the hour, of the first prediction between two ids."""
    ids = select(predictions.c.id).where(_between(model_id, low, high))
    if (first := db.scalar(ids.order_by(predictions.c.id).limit(1))) is None:
        return None
    width = finest(moment_of(first))
    start = rounded(moment_of(first), width)
    return start, start + width


def _count(db: Connection, model_id: int, low: str, high: str) -> list[Tally]:
    """This pass is what monitoring costs for each prediction, so its keys are kept plain."""
    task, c = versions.c.facts["task"].as_string(), predictions.c
    numeric = db.scalars(
        select(versions.c.id).where(versions.c.model_id == model_id, task == "regression")
    ).all()
    label = (case((c.version_id.in_(numeric), ""), else_=c.solution) if numeric else c.solution).label(
        "label"
    )
    band = sql.floor(db, c.confidence * literal_column(str(BANDS))).label("band")
    keys = c.version_id, c.shadow, label, c.reasons, c.chance, band
    query = select(*keys, func.count(), func.sum(c.confidence)).where(_between(model_id, low, high))
    # A sort ends soonest on the key that differs most.
    return [Tally(*row) for row in db.execute(query.group_by(*reversed(keys)))]


def _count_step(database: Database, model_id: int, until: str) -> bool:
    with database.snapshot(by_index=True) as db:
        low, settled = before = marks(db, model_id)
        if (span := next_span(db, model_id, low, until)) is None:
            return False
        high = min(id_at(span[1]), until)
        ids = select(predictions.c.id).where(_between(model_id, low, high)).order_by(predictions.c.id)
        high = db.scalar(ids.offset(STEP_ROWS).limit(1)) or high
        found, chosen = _count(db, model_id, low, high), _choose(db, model_id, low, high)
    # No late commit can follow what is counted this long after the fact.
    if settled == low and span[1] < time.time() - SETTLED_AFTER:
        settled = high
    return _save(database, model_id, before, (high, settled), span, found, chosen)


def _settle_step(database: Database, model_id: int) -> bool:
    """Add what a minute holds beyond its tallies. The index alone shows that, as usual, it is nothing."""
    with database.snapshot(by_index=True) as db:
        counted, settled = before = marks(db, model_id)
        span = next_span(db, model_id, settled, id_at(time.time() - SETTLED_AFTER))
        if span is None or span[1] > time.time() - SETTLED_AFTER:
            return False
        low, high = id_at(span[0]), id_at(span[1])
        kept = select(*tallies.c[Tally._fields]).where(
            tallies.c.model_id == model_id, tallies.c.width == span[1] - span[0], tallies.c.start == span[0]
        )
        saved = {tuple(row[:-2]): row for row in db.execute(kept)}
        stored = db.execute(select(func.count()).where(_between(model_id, low, high))).scalar_one()
        late, chosen = [], []
        if stored != sum(row.predictions for row in saved.values()):
            late = [_beyond(tally, saved.get(tally[:-2])) for tally in _count(db, model_id, low, high)]
            chosen = _choose(db, model_id, low, high)
    late = [tally for tally in late if tally.predictions > 0]
    return _save(database, model_id, before, (max(counted, high), high), span, late, chosen)


def _beyond(tally: Tally, saved: Row[Any] | None) -> Tally:
    if saved is None:
        return tally
    return tally._replace(
        predictions=tally.predictions - saved.predictions, confidence=tally.confidence - saved.confidence
    )


def _choose(db: Connection, model_id: int, low: str, high: str) -> list[str]:
    lot = sql.drawn(db, predictions.c.id, SAMPLED)
    return list(db.scalars(select(predictions.c.id).where(_between(model_id, low, high), lot)))


def _save(
    database: Database,
    model_id: int,
    before: tuple[str, str],
    after: tuple[str, str],
    span: tuple[int, int],
    found: Sequence[Tally],
    chosen: Sequence[str],
) -> bool:
    """Move the marks and add to the tallies, unless another process has. False once the model is deleted."""
    rows = [
        {"model_id": model_id, "width": width, "start": rounded(span[0], width), **tally._asdict()}
        for width in WIDTHS
        if width >= span[1] - span[0]
        for tally in found
    ]
    model = select(models.c.id).where(models.c.id == model_id).with_for_update(read=True, key_share=True)
    move = tallied.update().filter_by(model_id=model_id, counted=before[0], settled=before[1])
    still = select(predictions.c.id, predictions.c.model_id).where(predictions.c.id.in_(chosen))
    with database.write() as db:
        if db.scalar(model) is None:
            return False
        if not any(before):
            db.execute(
                upsert(db, tallied).values(model_id=model_id, counted="", settled="").on_conflict_do_nothing()
            )
        if db.execute(move.values(counted=after[0], settled=after[1])).rowcount and rows:
            db.execute(_addition(db), rows)
            db.execute(upsert(db, sampled).from_select(list(sampled.c), still).on_conflict_do_nothing())
    return True


def _addition(db: Connection) -> Insert:
    add = upsert(db, tallies)
    sums = {name: tallies.c[name] + add.excluded[name] for name in ("predictions", "confidence")}
    return add.on_conflict_do_update(index_elements=tallies.primary_key, set_=sums)
