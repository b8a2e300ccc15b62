"""Registering, showing and deleting case bases."""

import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
from sqlalchemy import Connection, Row, select
from sqlalchemy.exc import IntegrityError

from casetwin.case_bases.case_base import CaseBase, by_id, find
from casetwin.case_bases.drafts import drafting
from casetwin.case_bases.first_file import infer
from casetwin.case_bases.loading import batches
from casetwin.case_bases.revisions import NewCase, append, find_case, write_frame
from casetwin.case_bases.shapes import CaseBaseDocument, CaseDocument, Preview, PreviewForm, RegisterForm
from casetwin.case_bases.tables import case_bases, cases, held
from casetwin.events.actions import record
from casetwin.files.cells import frame_of
from casetwin.files.frames import as_json, as_text, values_of
from casetwin.files.schema import Schema, listed, quoted
from casetwin.files.writer import write_csv
from casetwin.keys.key import Key
from casetwin.models.tables import models, versions
from casetwin.problems import Conflict, Invalid
from casetwin.service import Service
from casetwin.storage.database import Database
from casetwin.web.shapes import Page, Paging
from casetwin_models.validation import MIN_CASES

__all__ = [
    "CaseBase", "NewCase", "append", "by_id", "case", "delete", "export", "find", "page", "page_cases",
    "preview", "register",
]  # fmt: skip

PREVIEW_ROWS = 10


def preview(path: Path, form: PreviewForm) -> Preview:
    intake = infer(path, form)
    rows = [orjson.loads(row) for row in as_json(intake.frame.head(PREVIEW_ROWS), intake.columns)]
    return Preview(
        task=intake.task, cases=intake.frame.height, columns=intake.columns, notes=intake.notes, rows=rows
    )


def register(service: Service, key: Key, path: Path, form: RegisterForm) -> CaseBaseDocument:
    taken = Conflict(
        f"There is already a case base {quoted(form.name)}. Choose another name, or add cases to it."
    )
    with service.db.read() as db:
        if db.scalar(select(case_bases.c.id).where(case_bases.c.name == form.name)):
            raise taken
    intake = infer(path, form)
    schema, count = Schema.model_validate(intake, from_attributes=True), intake.frame.height
    if count < MIN_CASES:
        raise Invalid(
            f"A case base needs at least {MIN_CASES} cases with a solution, and the file has {count}. "
            f"Add {MIN_CASES - count} more."
        )
    if not schema.features:
        raise Invalid(" ".join(["The file has no feature to compare cases by. Add one.", *intake.notes]))
    with service.db.write() as db:
        unpublished = {"revision": 0, "cases": 0, "positions": 0, "created": time.time()}
        new = case_bases.insert().values(schema=schema.model_dump(), notes=intake.notes, **unpublished)
        case_base_id = db.execute(new.returning(case_bases.c.id)).scalar_one()
    with drafting(service.db, case_base_id) as draft:
        write_frame(draft, intake.frame, schema, revision=1, after=0)
        with draft.publish() as db:
            published = {"name": form.name, "revision": 1, "cases": count, "positions": count}
            try:
                db.execute(case_bases.update().where(case_bases.c.id == case_base_id).values(published))
            except IntegrityError:
                raise taken from None
            record(db, key, "case_base.registered", form.name, cases=count)
            return by_id(db, case_base_id).document()


def page(db: Connection, paging: Paging) -> Page[CaseBaseDocument]:
    named = select(case_bases).where(case_bases.c.name.is_not(None))
    return paging.page(db, named, case_bases.c.id, lambda row: CaseBase.of(row).document())


def page_cases(
    db: Connection, case_base: CaseBase, paging: Paging, revision: int | None = None
) -> Page[CaseDocument]:
    query = select(cases).where(held(case_base.id, case_base.at(revision)))
    return paging.page(db, query, cases.c.position, _shown)


def case(db: Connection, case_base: CaseBase, case_id: str, revision: int | None = None) -> CaseDocument:
    return _shown(find_case(db, case_base, case_base.at(revision), case_id))


def export(database: Database, case_base: CaseBase, revision: int) -> Iterator[bytes]:
    columns = case_base.schema.columns
    for number, (_, frame) in enumerate(batches(database, case_base, revision)):
        texts = {column.name: as_text(values_of(frame, column), column) for column in columns}
        yield write_csv(frame_of(texts), header=number == 0)


def delete(service: Service, key: Key, case_base: CaseBase) -> None:
    with drafting(service.db, case_base.id) as draft:
        with draft.commit() as db:
            users = select(models.c.name).join(versions).where(versions.c.case_base_id == case_base.id)
            if names := db.scalars(users.distinct().order_by(models.c.name)).all():
                raise Conflict(
                    f"Versions of {listed(names)} refer to {quoted(case_base.name)}. Delete those first."
                )
            if db.execute(case_bases.delete().where(case_bases.c.id == case_base.id)).rowcount:
                record(db, key, "case_base.deleted", case_base.name)
        draft.abandon()


def _shown(row: Row[Any]) -> CaseDocument:
    own = {"id": row.case_id, "cells": orjson.loads(row.cells), "revision": row.added}
    return CaseDocument.model_validate(dict(row._mapping) | own)
