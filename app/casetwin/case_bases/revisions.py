"""Adding, correcting and removing cases. Each change is a new revision, and the old ones stay."""

import secrets
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count, repeat
from pathlib import Path
from typing import Any

import orjson
import polars as pl
from sqlalchemy import Column, ColumnElement, Connection, Row, select

from casetwin.case_bases.case_base import CaseBase, by_id
from casetwin.case_bases.drafts import Draft, drafting
from casetwin.case_bases.intake import conform
from casetwin.case_bases.loading import batches
from casetwin.case_bases.notes import about_respelling
from casetwin.case_bases.shapes import Change, Source
from casetwin.case_bases.tables import case_bases, cases, held
from casetwin.events.actions import record
from casetwin.files import limits
from casetwin.files.cells import CHUNK_CELLS
from casetwin.files.frames import as_json, values_of
from casetwin.files.options import ReadOptions
from casetwin.files.queries import read_solution
from casetwin.files.schema import Schema, quoted
from casetwin.files.values import read_cell
from casetwin.keys.key import Key
from casetwin.problems import Conflict, Invalid, NotFound
from casetwin.service import Service
from casetwin.storage.database import to_json

STORED = ("case_base_id", "added", "position", "case_id", "cells", "source")
PROVENANCE = ("prediction_id", "chance", "confidence", "answer", "origin")
LOOK_UP = 1000


@dataclass(frozen=True)
class NewCase:
    cells: Mapping[str, Any]
    """Values by column name. Any but the target may be absent."""
    source: Source = "api"
    prediction_id: str | None = None
    chance: float | None = None
    confidence: float | None = None
    answer: Any = None
    origin: str | None = None


def append(service: Service, key: Key, case_base: CaseBase, new: list[NewCase]) -> Change:
    """Add cases, but not those of a prediction that it has ever held. With none left, nothing changes."""
    schema, id_column = case_base.schema, case_base.schema.with_role("id")
    checked = []
    for index, case in enumerate(new):
        try:
            checked.append((case, _checked(schema, case.cells)))
        except Invalid as error:
            where = f"Prediction {case.prediction_id}" if case.prediction_id else f"`cases[{index}]`"
            raise Invalid(f"{where}: {error}") from None
    with _revising(service, case_base) as (draft, base):
        with service.db.read() as db:
            mine = cases.c.case_base_id == base.id
            seen = _among(db, cases.c.prediction_id, (case.prediction_id for case in new), mine)
            ids = [cells[id_column.name] for _, cells in checked] if id_column else []
            taken = _among(db, cases.c.case_id, ids, held(base.id, base.revision))
        rows: list[tuple[Any, ...]] = []
        missing: Counter[str] = Counter()
        for case, cells in checked:
            if case.prediction_id in seen:
                continue
            seen |= {case.prediction_id} - {None}
            position = base.positions + len(rows) + 1
            case_id = str(position)
            if id_column:
                case_id = cells[id_column.name] = _free_id(cells[id_column.name], taken, case)
            answer = None if case.answer is None else to_json(case.answer)
            provenance = case.source, case.prediction_id, case.chance, case.confidence, answer, case.origin
            rows.append((base.id, base.revision + 1, position, case_id, to_json(cells), *provenance))
            missing.update(_blanks(cells))
        if not rows:
            draft.abandon()
            return Change(revision=base.revision, cases=base.cases)
        draft.insert(STORED + PROVENANCE, rows)
        with draft.publish() as db:
            return _advance(db, key, base, "cases.added", missing, added=len(rows))


def append_file(service: Service, key: Key, case_base: CaseBase, path: Path, options: ReadOptions) -> Change:
    intake = conform(path, options, case_base.schema)
    frame, id_column = intake.frame, case_base.schema.with_role("id")
    _, first_cases = next(batches(service.db, case_base, case_base.revision))
    notes = intake.notes + about_respelling(intake.columns, first_cases, frame)
    with _revising(service, case_base) as (draft, base):
        if id_column:
            ids = values_of(frame, id_column)
            with service.db.read() as db:
                if taken := _among(db, cases.c.case_id, ids, held(base.id, base.revision)):
                    raise _taken(min(taken))
            blank = ids.is_null().arg_true()
            ids = ids.scatter(blank, [_made_id() for _ in blank]) if len(blank) else ids
            frame.replace_column(frame.columns.index(id_column.name), ids.alias(id_column.name))
        write_frame(draft, frame, base.schema, base.revision + 1, base.positions)
        missing = Counter({values.name: values.null_count() for values in frame})
        with draft.publish() as db:
            change = _advance(db, key, base, "cases.added", missing, added=frame.height)
    return change.model_copy(update={"notes": notes})


def correct(
    service: Service,
    key: Key,
    case_base: CaseBase,
    case_id: str,
    changes: Mapping[str, Any],
    source: Source = "api",
    confidence: float | None = None,
) -> Change:
    """`source` and `confidence` describe the solution, and so are stored only if that changes."""
    with _revising(service, case_base) as (draft, base):
        old, schema = _current(service, base, case_id), base.schema
        before = orjson.loads(old.cells)
        cells = _checked(schema, {**before, **changes})
        if (id_column := schema.with_role("id")) and cells[id_column.name] != case_id:
            raise Invalid("A case keeps its id. Delete it, and add it again under the new one.")
        changed = {"added": base.revision + 1, "cells": to_json(cells)}
        if cells[schema.target.name] != before[schema.target.name]:
            changed |= {"source": source, "confidence": confidence}
        missing = Counter(_blanks(cells))
        missing.subtract(_blanks(before))
        with draft.publish() as db:
            _retire(db, base, old)
            db.execute(
                cases.insert().values({name: old._mapping[name] for name in STORED + PROVENANCE} | changed)
            )
            return _advance(db, key, base, "case.corrected", missing)


def remove(service: Service, key: Key, case_base: CaseBase, case_id: str) -> Change:
    with _revising(service, case_base) as (draft, base):
        old = _current(service, base, case_id)
        missing = Counter(dict.fromkeys(_blanks(orjson.loads(old.cells)), -1))
        with draft.publish() as db:
            _retire(db, base, old)
            return _advance(db, key, base, "case.deleted", missing, removed=1)


def find_case(db: Connection, case_base: CaseBase, revision: int, case_id: str) -> Row[Any]:
    query = select(cases).where(held(case_base.id, revision), cases.c.case_id == case_id)
    if case_base.schema.with_role("id") is None:
        # The id is then the position, which has an index.
        query = query.where(
            cases.c.position == (int(case_id) if case_id.isdecimal() and len(case_id) < 19 else 0)
        )
    if (row := db.execute(query.limit(1)).first()) is None:
        raise NotFound(f"Revision {revision} of {quoted(case_base.name)} has no case with this id.")
    return row


def write_frame(draft: Draft, frame: pl.DataFrame, schema: Schema, revision: int, after: int) -> None:
    """Write an upload's cases, at the positions that follow `after`."""
    id_column, size = schema.with_role("id"), max(1, CHUNK_CELLS // frame.width)
    for start in range(0, frame.height, size):
        part, first = frame.slice(start, size), after + start + 1
        ids = values_of(part, id_column).to_list() if id_column else map(str, count(first))
        cells = as_json(part, schema.columns).to_list()
        rows = zip(repeat(draft.case_base_id), repeat(revision), count(first), ids, cells, repeat("upload"))
        draft.insert(STORED, list(rows))


@contextmanager
def _revising(service: Service, case_base: CaseBase) -> Iterator[tuple[Draft, CaseBase]]:
    """The turn to write, and the case base as it is now that nobody else can change it."""
    with drafting(service.db, case_base.id) as draft:
        with service.db.read() as db:
            base = by_id(db, case_base.id)
        yield draft, base


def _advance(
    db: Connection,
    key: Key,
    base: CaseBase,
    action: str,
    missing: Counter[str],
    added: int = 0,
    removed: int = 0,
) -> Change:
    schema = base.schema.model_dump()
    for column in schema["columns"]:
        column["missing"] += missing[column["name"]]
    revision = base.revision + 1
    totals = {"cases": case_bases.c.cases + added - removed, "positions": base.positions + added}
    update = (
        case_bases.update()
        .where(case_bases.c.id == base.id)
        .values(revision=revision, schema=schema, **totals)
    )
    total = db.execute(update.returning(case_bases.c.cases)).scalar_one()
    record(db, key, action, base.name, revision=revision)
    return Change(revision=revision, cases=total, added=added)


def _current(service: Service, base: CaseBase, case_id: str) -> Row[Any]:
    with service.db.read() as db:
        return find_case(db, base, base.revision, case_id)


def _retire(db: Connection, base: CaseBase, old: Row[Any]) -> None:
    unerased = cases.update().where(cases.c.row == old.row, cases.c.cells.is_not(None))
    if not db.execute(unerased.values(removed=base.revision + 1)).rowcount:
        raise NotFound("The case was erased meanwhile.")


def _checked(schema: Schema, given: Mapping[str, Any]) -> dict[str, Any]:
    cells = {column.name: read_cell(column, given.get(column.name)) for column in schema.columns}
    for unknown in given.keys() - cells.keys():
        schema.column(unknown)
    read_solution(schema, given.get(schema.target.name))
    for column in schema.columns:
        value: Any = cells[column.name]
        if column.role == "confidence" and value is not None and not 0 <= value <= 1:
            raise Invalid(f"{quoted(column.name)} must be between 0 and 1. Correct it.")
        if column.role == "id" and len(value or "") > limits.NAME_CHARACTERS:
            raise Invalid(f"An id may have {limits.NAME_CHARACTERS} characters. Shorten it.")
    return cells


def _blanks(cells: Mapping[str, Any]) -> list[str]:
    return [name for name, value in cells.items() if value is None]


def _among(
    db: Connection, column: Column[Any], values: Iterable[Any], where: ColumnElement[bool]
) -> set[Any]:
    """Those of the values that some row has. Many are checked in one pass over the rows."""
    wanted = set(values) - {None}
    query = select(column).where(where, column.is_not(None))
    if len(wanted) <= LOOK_UP:
        return set(db.scalars(query.where(column.in_(wanted)))) if wanted else set()
    return wanted.intersection(db.scalars(query.execution_options(yield_per=LOOK_UP)))


def _free_id(given: str | None, taken: set[str], case: NewCase) -> str:
    """Two predictions may be about the same thing, so the later one's case gets an id of its own."""
    if given in taken and not case.prediction_id:
        raise _taken(given)
    case_id = _made_id() if given is None or given in taken else given
    taken.add(case_id)
    return case_id


def _made_id() -> str:
    return f"case-{secrets.token_hex(8)}"


def _taken(case_id: str) -> Conflict:
    return Conflict(
        f"There is already a case with the id {quoted(case_id)}. Correct that one, or use another id."
    )
