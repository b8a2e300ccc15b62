"""Backups. A backup is a SQLite database, whichever kind it came from or goes to."""

import shutil
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from alembic.migration import MigrationContext
from sqlalchemy import Connection, Table, func, select, text
from sqlalchemy.exc import DatabaseError

from casetwin.problems import Conflict, Invalid
from casetwin.service import Service
from casetwin.settings import Settings
from casetwin.storage.blobs import chunks
from casetwin.storage.database import Database
from casetwin.storage.migrate import migrate, require_current
from casetwin.storage.pulse import pulse
from casetwin.storage.schema import metadata

TABLES = [table for table in metadata.sorted_tables if table is not pulse]
COPIED_ROWS = 5000
COPIED_CHUNKS = 16


def backup(settings: Settings, path: Path) -> dict[str, int]:
    """Copy one moment of the database, which may be in use, to a new file. Gives the rows by table."""
    if path.exists():
        raise Conflict(f"{path} exists already. Name a new file.")
    source = Service(settings).db
    with _scratch(path.parent) as (draft, target), source.snapshot() as db:
        require_current(db)
        migrate(target)
        counts = _copy(db, target)
        target.engine.dispose()
        with closing(sqlite3.connect(draft)) as connection:
            connection.execute("PRAGMA journal_mode=DELETE")  # So that it opens on read-only media.
        draft.chmod(0o600)
        draft.rename(path)
    return counts


def restore(settings: Settings, path: Path) -> dict[str, int]:
    """Fill an empty database from a backup, all or nothing. The backup is not changed."""
    if not path.is_file():
        raise Invalid(f"There is no file {path}.")
    with _scratch(None) as (draft, source):
        shutil.copyfile(path, draft)
        try:
            with source.read() as db:
                revision = MigrationContext.configure(db).get_current_revision()
        except DatabaseError:
            revision = None
        if revision is None:
            raise Invalid(f"{path} is not a casetwin backup. Make one with `casetwin backup`.")
        migrate(source)
        target = Service(settings).db
        migrate(target)
        with source.snapshot() as db:
            return _copy(db, target)


@contextmanager
def _scratch(parent: Path | None) -> Iterator[tuple[Path, Database]]:
    with tempfile.TemporaryDirectory(prefix=".casetwin-", dir=parent) as folder:
        path = Path(folder, "backup.db")
        database = Database(f"sqlite:///{path}")
        try:
            yield path, database
        finally:
            database.engine.dispose()


def _copy(source: Connection, target: Database) -> dict[str, int]:
    counts = dict.fromkeys((table.name for table in TABLES), 0)
    with target.write() as db:
        if any(db.execute(select(table).limit(1)).first() for table in TABLES):
            raise Conflict("The database already holds data. Restore into an empty one.")
        for table in TABLES:
            size = COPIED_CHUNKS if table is chunks else COPIED_ROWS
            for rows in (
                source.execute(select(table).execution_options(yield_per=size)).mappings().partitions()
            ):
                db.execute(table.insert(), [dict(row) for row in rows])
                counts[table.name] += len(rows)
            _carry_counter(source, db, table)
    return counts


def _carry_counter(source: Connection, target: Connection, table: Table) -> None:
    """The id of a deleted row is never given out again: an erased or cached row may still be known by it."""
    if (column := table.autoincrement_column) is None:
        return
    names = {"table": table.name, "column": column.name}
    sequence = "pg_get_serial_sequence(:table, :column)"
    if source.dialect.name == "sqlite":
        last = source.scalar(text("SELECT seq FROM sqlite_sequence WHERE name = :table"), names)
    else:
        last = source.scalar(text(f"SELECT pg_sequence_last_value({sequence}::regclass)"), names)
    if not (last := last or source.scalar(select(func.max(column)))):
        return
    if target.dialect.name == "sqlite":
        target.execute(text("DELETE FROM sqlite_sequence WHERE name = :table"), names)
        target.execute(text("INSERT INTO sqlite_sequence VALUES (:table, :last)"), names | {"last": last})
    else:
        target.execute(text(f"SELECT setval({sequence}, :last)"), names | {"last": last})
