"""A revision's cases, as arrays to learn from."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl
from sqlalchemy import select

from casetwin.case_bases.case_base import CaseBase, by_id
from casetwin.case_bases.tables import cases, held
from casetwin.files.cells import CHUNK_CELLS
from casetwin.files.frames import as_floats, as_table, from_json, values_of
from casetwin.files.schema import Schema
from casetwin.files.values import spell
from casetwin.storage.database import Database
from casetwin_models.cases import Cases, Label
from casetwin_models.table import Array

FACTS = {"row": pl.Int64, "chance": pl.Float64, "confidence": pl.Float64}


@dataclass(frozen=True)
class Loaded:
    rows: Array
    """`cases.row` of each case, in order."""
    frame: pl.DataFrame
    """Every column: numbers as Float64, datetimes in UTC, and categories as text, such as `3` or `True`."""
    schema: Schema
    cases: Cases


def load(database: Database, case_base: CaseBase, revision: int, features: Sequence[str]) -> Loaded:
    schema = case_base.schema
    columns = [schema.column(name) for name in features]
    facts, frame = (pl.concat(parts) for parts in zip(*batches(database, case_base, revision), strict=True))
    named = {column.role: values_of(frame, column) for column in schema.columns}
    confidence = facts["confidence"]
    if "confidence" in named:
        confidence = confidence.zip_with(confidence.is_not_null(), named["confidence"])
    loaded = Cases(
        as_table(frame, columns),
        *_solutions(schema, named["target"]),
        confidence=_if_any(confidence),
        times=_times(named["time"]) if "time" in named else None,
        groups=_groups(named["group"]) if "group" in named else None,
        chance=_if_any(facts["chance"]),
    )
    return Loaded(facts["row"].to_numpy(writable=True), frame, schema, loaded)


def batches(
    database: Database, case_base: CaseBase, revision: int
) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
    """The `FACTS` and the typed cells of a revision, in order. Each batch is one short read."""
    columns = case_base.schema.columns
    size = max(1, CHUNK_CELLS // len(columns))
    query = select(cases.c.cells, *(cases.c[name] for name in FACTS)).where(held(case_base.id, revision))
    with database.read() as db:
        last = by_id(db, case_base.id).positions
    for start in range(0, last, size):
        with database.read() as db:
            # A range, which is quick even before Postgres has statistics on a new upload.
            part = query.where(cases.c.position.between(start + 1, start + size)).order_by(cases.c.position)
            rows = db.execute(part).all()
            by_id(db, case_base.id)  # Rows vanish when a case base is deleted: fail, and give no part of it.
        values: list[Any] = list(zip(*rows, strict=True)) or [()] * (1 + len(FACTS))
        facts = pl.DataFrame(dict(zip(FACTS, values[1:], strict=True)), schema=FACTS)
        yield facts, from_json(values[0], columns)


def _solutions(schema: Schema, values: pl.Series) -> tuple[Array, tuple[Label, ...] | None]:
    if schema.task == "regression":
        return values.to_numpy(writable=True), None
    texts = sorted(values.unique(), key=lambda text: spell(schema.target, text))
    positions = values.cast(pl.Enum(texts)).to_physical().to_numpy().astype(np.int64)
    return positions, tuple(spell(schema.target, text) for text in texts)


def _if_any(values: pl.Series) -> Array | None:
    return values.to_numpy(writable=True) if values.count() else None


def _times(values: pl.Series) -> Array | None:
    """A case with no time came after those stored before it."""
    times = np.array(as_floats(values))
    if not values.count():
        return None
    latest = np.nan_to_num(np.fmax.accumulate(times), nan=np.nanmin(times))
    return np.where(np.isnan(times), latest, times)


def _groups(values: pl.Series) -> Array:
    """A case with no group is a group of its own."""
    codes = values.rank("dense").fill_null(0).to_numpy().astype(np.int64) - 1
    codes[codes < 0] = codes.max(initial=-1) + 1 + np.arange(values.null_count())
    return codes
