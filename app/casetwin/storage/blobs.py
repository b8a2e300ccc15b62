"""Large values, such as stored models and files, kept in the database in chunks."""

import time
import uuid
from collections.abc import Iterator
from itertools import chain
from typing import IO

from sqlalchemy import (
    Column,
    Connection,
    Double,
    ForeignKey,
    Integer,
    LargeBinary,
    Table,
    Text,
    exists,
    select,
)

from casetwin.limits import MB
from casetwin.problems import Unavailable
from casetwin.service import Service
from casetwin.storage.database import Database, metadata

CHUNK_BYTES = MB
ABANDONED_SECONDS = 3600

blobs = Table(
    "blobs",
    metadata,
    Column("id", Text, primary_key=True),
    Column("created", Double, nullable=False),
)
chunks = Table(
    "chunks",
    metadata,
    Column("blob_id", ForeignKey("blobs.id", ondelete="CASCADE"), primary_key=True),
    Column("number", Integer, primary_key=True, autoincrement=False),
    Column("data", LargeBinary, nullable=False),
)


def put(database: Database, source: IO[bytes]) -> str:
    """Store a file, one short commit a chunk. It is kept while a foreign key refers to its id."""
    blob_id = uuid.uuid4().hex
    with database.write() as db:
        db.execute(blobs.insert().values(id=blob_id, created=time.time()))
    # Even an empty file has a chunk, which tells it from a deleted one.
    for number, data in enumerate(
        chain([source.read(CHUNK_BYTES)], iter(lambda: source.read(CHUNK_BYTES), b""))
    ):
        with database.write() as db:
            db.execute(chunks.insert().values(blob_id=blob_id, number=number, data=data))
    return blob_id


def stream(database: Database, blob_id: str) -> Iterator[bytes]:
    stored = chunks.c.blob_id == blob_id
    with database.read() as db:
        numbers = db.scalars(select(chunks.c.number).where(stored).order_by(chunks.c.number)).all()
    for number in numbers or [0]:
        with database.read() as db:
            data = db.scalar(select(chunks.c.data).where(stored, chunks.c.number == number))
        if data is None:
            raise Unavailable("What was being read has just been replaced or deleted. Retry shortly.")
        yield data


def delete(db: Connection, *blob_ids: str | None) -> None:
    db.execute(blobs.delete().where(blobs.c.id.in_(blob_ids)))


def sweep(service: Service) -> None:
    """Delete blobs that nothing refers to, such as those of an interrupted job."""
    unused = [
        ~exists().where(key.parent == blobs.c.id)
        for table in metadata.tables.values()
        for key in table.foreign_keys
        if key.references(blobs) and table is not chunks
    ]
    old = blobs.c.created < time.time() - ABANDONED_SECONDS
    with service.db.read() as db:
        abandoned = db.scalars(select(blobs.c.id).where(old, *unused)).all()
    for blob_id in abandoned:
        with service.db.write() as db:
            delete(db, blob_id)
