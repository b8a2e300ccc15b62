"""Erasure: the one thing that changes case rows and versions after the fact."""

from typing import Any, Self

import orjson
from pydantic import ConfigDict, model_validator
from sqlalchemy import Connection, Row, select

from casetwin.case_bases import actions as case_bases
from casetwin.case_bases import revisions
from casetwin.case_bases.tables import case_bases as bases
from casetwin.case_bases.tables import cases, origin_of
from casetwin.erasure.rebuilding import hold, order_rebuild
from casetwin.erasure.tables import erased
from casetwin.events.actions import record
from casetwin.files.schema import quoted
from casetwin.keys.key import Key
from casetwin.models import actions as models
from casetwin.models.shapes import Spelt
from casetwin.models.tables import models as model_rows
from casetwin.models.tables import versions
from casetwin.predictions.tables import predictions, repeats
from casetwin.problems import NotFound
from casetwin.service import Service
from casetwin.web.shapes import Body, Document, Name, Words


class Subject(Body):
    """A case, or the predictions with a reference. It is in the body, since addresses end up in logs."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"case_base": "diabetes", "case": "17"}]})

    case_base: Name | None = None
    case: Spelt | None = None
    """The case's id."""
    model: Name | None = None
    reference: Words | None = None

    @model_validator(mode="after")
    def _names_one_thing(self) -> Self:
        if self.model_dump(exclude_none=True).keys() not in ({"case_base", "case"}, {"model", "reference"}):
            raise ValueError("give either `case_base` and `case`, or `model` and `reference`")
        return self


class Erasure(Document):
    cases: int
    """Case rows that were blanked, earlier corrections included."""
    predictions: int
    """Predictions that were deleted, with their reviews and outcomes."""
    rebuilds: list[int]
    """The jobs that train versions again without the cases. Stored models hold them until these end."""


def erase(service: Service, by: Key, subject: Subject) -> Erasure:
    """A case that was made from a prediction holds the same values, so each takes the other with it."""
    with service.db.read() as db:
        rows, prediction_ids = _find(db, subject)
        current = [
            (case_bases.by_id(db, row.case_base_id), row.case_id) for row in rows if row.removed is None
        ]
    if not rows and not prediction_ids:
        raise NotFound(
            "Nothing is stored under this id or reference. Check the names; or it is erased already."
        )
    for case_base, case_id in current:
        revisions.remove(service, by, case_base, case_id)
    with service.change() as db:
        # Looking again finds a correction that came in between; none can follow the removal.
        rows, prediction_ids = _find(db, subject)
        rebuilds = {job for row in rows for job in _blank(db, row)}
        deleted = db.execute(predictions.delete().where(predictions.c.id.in_(prediction_ids))).rowcount
        done = Erasure(cases=len(rows), predictions=deleted, rebuilds=sorted(rebuilds))
        record(db, by, "erased", subject.case_base or subject.model or "", **done.model_dump())
    service.db.forget_deleted()
    return done


def _find(db: Connection, subject: Subject) -> tuple[list[Row[Any]], set[str]]:
    """The subject's case rows, through all corrections, and its predictions."""
    stored = select(cases).where(cases.c.cells.is_not(None))
    if subject.case_base:
        named = (
            cases.c.case_base_id == case_bases.find(db, subject.case_base).id,
            cases.c.case_id == subject.case,
        )
        rows = db.execute(stored.where(*named)).all()
        prediction_ids = _with_repeats(db, {row.prediction_id for row in rows if row.prediction_id})
    else:
        rows = db.execute(
            stored.where(cases.c.origin == origin_of(subject.model or "", subject.reference))
        ).all()
        # Its cases outlive a deleted model.
        model = select(model_rows.c.id).where(model_rows.c.name == subject.model).scalar_subquery()
        named = predictions.c.model_id == model, predictions.c.reference == subject.reference
        prediction_ids = set(db.scalars(select(predictions.c.id).where(*named)))
    retained = db.execute(stored.where(cases.c.prediction_id.in_(prediction_ids)))
    return sorted(
        {row.row: row for row in (*rows, *retained)}.values(), key=lambda row: row.row
    ), prediction_ids


def _with_repeats(db: Connection, prediction_ids: set[str]) -> set[str]:
    """A repeat of the query, such as a shadow prediction, would be retained in the erased one's place."""
    first = predictions.alias()
    return prediction_ids.union(
        db.scalars(select(predictions.c.id).where(first.c.id.in_(prediction_ids), repeats(first)))
    )


def _blank(db: Connection, row: Row[Any]) -> list[int]:
    """Blank a case row, and give the jobs that rebuild the versions that hold it."""
    hold(db, row.case_base_id)
    _unquote(db, row)
    blank = {"cells": None, "answer": None, "origin": None, "case_id": ""}
    db.execute(cases.update().where(cases.c.row == row.row).values(blank))
    db.execute(erased.insert().values(case_base_id=row.case_base_id, row=row.row))
    holding = models.VERSIONS.where(
        versions.c.case_base_id == row.case_base_id,
        versions.c.revision.between(row.added, (row.removed or 2**31) - 1),
        versions.c.state_id.is_not(None),
    )
    return [order_rebuild(db, version) for version in db.execute(holding).all()]


def _unquote(db: Connection, row: Row[Any]) -> None:
    """A note on how the file was read can quote a cell, such as a label that only one case has."""
    quotes = [quoted(value) for value in orjson.loads(row.cells).values() if value is not None]
    own = bases.c.id == row.case_base_id
    notes = db.execute(select(bases.c.notes).where(own)).scalar_one()
    db.execute(bases.update().where(own).values(notes=[n for n in notes if not any(q in n for q in quotes)]))
