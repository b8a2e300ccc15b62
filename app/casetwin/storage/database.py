"""Connections and transactions, the same on SQLite and Postgres."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

import orjson
from sqlalchemy import JSON, BigInteger, Connection, Integer, MetaData, Table, create_engine, event, make_url
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import DBAPIError, OperationalError

from casetwin.problems import Misconfigured

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)
"""Every moment in these tables is a Double: seconds since 1970, in UTC."""

Serial = BigInteger().with_variant(Integer, "sqlite")
Json = JSON(none_as_null=True)
"""For objects and lists. SQLite would hand a bare number back as a number, and not as JSON."""

WAIT_SECONDS = 30
KEPT_CONNECTIONS, MOST_CONNECTIONS = 8, 20
COPY_FROM_ROWS = 16


class Database:
    def __init__(self, url: str) -> None:
        backend = make_url(url).get_backend_name()
        if backend not in ("sqlite", "postgresql"):
            raise Misconfigured("CASETWIN_DATABASE_URL must start with sqlite:/// or postgresql://.")
        self.is_sqlite = backend == "sqlite"
        waiting = {"timeout": WAIT_SECONDS, "isolation_level": None}
        self.engine = create_engine(
            url,
            connect_args=waiting if self.is_sqlite else {"connect_timeout": 5},
            pool_size=KEPT_CONNECTIONS,
            max_overflow=MOST_CONNECTIONS - KEPT_CONNECTIONS,
            pool_timeout=WAIT_SECONDS,
            pool_use_lifo=True,
            hide_parameters=True,
            json_serializer=to_json,
            json_deserializer=orjson.loads,
        )
        self.write_failed = False
        # Threads queue on a lock, where SQLite would have them sleep and try again.
        self._writer = threading.Lock() if self.is_sqlite else nullcontext()
        if self.is_sqlite:
            event.listen(self.engine, "connect", _prepare_sqlite)

    def read(self) -> Connection:
        """For a `with` block in which each statement sees what is committed when it starts."""
        return self.engine.connect()

    @contextmanager
    def snapshot(self) -> Iterator[Connection]:
        """A block in which every statement sees the same moment."""
        with self.engine.connect() as db:
            db.exec_driver_sql(
                "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            yield db

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """A transaction, committed when the block ends. Keep it short: SQLite has one writer.

        Postgres has many, so a read that leads to a write needs `with_for_update()` or a constraint.
        """
        try:
            with self._writer, self.engine.begin() as db:
                if self.is_sqlite:
                    db.exec_driver_sql("BEGIN IMMEDIATE")
                yield db
        except OperationalError:
            self.write_failed = True
            raise

    def forget_deleted(self) -> None:
        """SQLite zeroes what is deleted, but its log keeps old pages. Postgres vacuums by itself."""
        if self.is_sqlite:
            with self.read() as db:
                db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def _prepare_sqlite(connection: Any, _: object) -> None:
    for pragma in ("journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON"):
        connection.execute(f"PRAGMA {pragma}")


def to_json(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def upsert(db: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that can be told what to do on a conflict."""
    return sqlite.insert(table) if db.dialect.name == "sqlite" else postgresql.insert(table)


def insert_rows(
    db: Connection, table: Table, columns: tuple[str, ...], rows: Sequence[tuple[Any, ...]]
) -> None:
    """Insert plain values, with JSON already as text, several times faster than `insert()` does."""
    if not rows:
        return
    target = _target(table, columns)
    if db.dialect.name == "sqlite":
        db.exec_driver_sql(f"INSERT INTO {target} VALUES ({','.join('?' * len(columns))})", rows)
    elif len(rows) < COPY_FROM_ROWS:
        db.exec_driver_sql(f"INSERT INTO {target} VALUES ({','.join(['%s'] * len(columns))})", rows)
    else:
        _copy(db, f"COPY {target} FROM STDIN", rows)


@cache
def _target(table: Table, columns: tuple[str, ...]) -> str:
    names = ",".join(f'"{table.c[name].name}"' for name in columns)
    return f'"{table.name}" ({names})'


def _copy(db: Connection, statement: str, rows: Sequence[tuple[Any, ...]]) -> None:
    import psycopg

    cursor: Any = db.connection.cursor()
    try:
        with cursor, cursor.copy(statement) as copy:
            for row in rows:
                copy.write_row(row)
    except psycopg.Error as error:
        raise DBAPIError.instance(statement, None, error, psycopg.Error) from error
