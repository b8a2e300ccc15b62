"""Keeping model files. One never changes, so that a version can be rebuilt from it."""

import hashlib
import io
import time
from contextlib import closing
from typing import IO, Any

from pydantic import ValidationError
from sqlalchemy import Connection, Row, select

from casetwin.black_boxes.shapes import Description, UploadDocument
from casetwin.black_boxes.tables import uploads
from casetwin.black_boxes.uploaded.child import OPEN_SECONDS, Child
from casetwin.black_boxes.uploaded.files import FILE_BYTES, recognise
from casetwin.events.actions import record
from casetwin.keys.key import Key
from casetwin.models.tables import models, versions
from casetwin.problems import BlackBoxFailed, BlackBoxTimedOut, Conflict, Invalid, NotFound, Problem
from casetwin.storage import blobs
from casetwin.storage.database import Database
from casetwin.web.shapes import Page, Paging


def create(database: Database, by: Key, name: str, source: IO[bytes]) -> UploadDocument:
    with database.read() as db:
        if db.scalar(select(uploads.c.name).where(uploads.c.name == name)):
            raise Conflict(f"A black box is already uploaded as `{name}`. Choose another name.")
    file = source.read(FILE_BYTES + 1)
    facts = {
        "description": inspect(file).model_dump(),
        "bytes": len(file),
        "sha256": hashlib.sha256(file).hexdigest(),
        "blob_id": blobs.put(database, io.BytesIO(file)),
    }
    with database.write() as db:
        db.execute(uploads.insert().values(name=name, created=time.time(), **facts))
        record(db, by, "black_box.uploaded", name, sha256=facts["sha256"])
        return get(db, name)


def inspect(file: bytes) -> Description:
    form = recognise(file)
    try:
        with closing(Child(form, file)) as child:
            return Description(format=form, **child.call(OPEN_SECONDS, "describe"))
    except (BlackBoxFailed, BlackBoxTimedOut) as error:
        raise Invalid(f"The file could not be opened as {form}. {error}") from None
    except ValidationError:
        raise Invalid("The model's classes are not text, numbers or booleans. Fit it with such.") from None


def get(db: Connection, name: str, absent: type[Problem] = NotFound) -> UploadDocument:
    return _document(_row(db, name, absent))


def page(db: Connection, paging: Paging) -> Page[UploadDocument]:
    return paging.page(db, select(uploads), uploads.c.name, _document)


def fetch(database: Database, name: str) -> tuple[Description, bytes]:
    with database.read() as db:
        row = _row(db, name, Invalid)
    return _document(row), b"".join(blobs.stream(database, row.blob_id))


def delete(db: Connection, by: Key, name: str) -> None:
    row = _row(db, name, NotFound)
    recipes = select(models.c.name, versions.c.number, versions.c.recipe).join_from(models, versions)
    for model, number, recipe in db.execute(recipes).all():
        if recipe["black_box"].get("file") == name:
            raise Conflict(f"Version {number} of `{model}` uses this file. Delete that version first.")
    db.execute(uploads.delete().where(uploads.c.name == name))
    blobs.delete(db, row.blob_id)
    record(db, by, "black_box.deleted", name)


def _row(db: Connection, name: str, absent: type[Problem]) -> Row[Any]:
    if (row := db.execute(select(uploads).where(uploads.c.name == name)).first()) is None:
        raise absent(f"No black box is uploaded as `{name}`. GET /v1/black-boxes lists them; POST adds one.")
    return row


def _document(row: Row[Any]) -> UploadDocument:
    return UploadDocument.model_validate({**row._mapping, **row.description})
