"""Connections and transactions, the same on SQLite and Postgres."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from itertools import chain
from typing import Any, TypeAlias

import orjson
from sqlalchemy import (
    JSON,
    BigInteger,
    Connection,
    Dialect,
    Integer,
    MetaData,
    PoolProxiedConnection,
    Table,
    create_engine,
    event,
    make_url,
)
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

Rows: TypeAlias = Sequence[tuple[Any, ...]]

WAIT_SECONDS = 30
KEPT_CONNECTIONS, MOST_CONNECTIONS = 8, 20
COPY_FROM_ROWS = 16
STATEMENT_ROWS = 50
SQLITE_PRAGMAS = (
    "journal_mode=WAL", "wal_autocheckpoint=3000", "synchronous=FULL", "foreign_keys=ON",
    "secure_delete=ON", "temp_store=MEMORY",
)  # fmt: skip
BY_INDEX = (
    "SET LOCAL jit = off; SET LOCAL enable_seqscan = off; "
    "SET LOCAL enable_bitmapscan = off; SET LOCAL enable_hashjoin = off; SET LOCAL enable_mergejoin = off; "
    "SET LOCAL join_collapse_limit = 1; SET LOCAL max_parallel_workers_per_gather = 0"
)
"""For queries that walk one index and look up a few rows by key. Postgres cannot tell how few a filter
leaves, nor how many rows came since it last looked, and would pass over whole tables."""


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
        # SQLite's one writer may as well keep its connection, and with it a warm cache of pages.
        self._appender: PoolProxiedConnection | None = None
        # Threads queue on a lock, where SQLite would have them sleep and try again.
        self._writer = threading.Lock() if self.is_sqlite else nullcontext()
        if self.is_sqlite:
            event.listen(self.engine, "connect", _prepare_sqlite)

    def read(self) -> Connection:
        """For a `with` block in which each statement sees what is committed when it starts."""
        return self.engine.connect()

    @contextmanager
    def snapshot(self, *, by_index: bool = False) -> Iterator[Connection]:
        """A block in which every statement sees the same moment."""
        with self.engine.connect() as db:
            db.exec_driver_sql(
                "BEGIN" if self.is_sqlite else "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ"
            )
            if by_index and not self.is_sqlite:
                db.exec_driver_sql(BY_INDEX)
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

    def append(self, *inserts: tuple[Table, tuple[str, ...], Rows]) -> None:
        """A `write` of nothing but `insert_rows`. It skips SQLAlchemy, which takes longer than they do."""
        dialect = self.engine.dialect
        try:
            with self._writer:
                connection = self._appender or self.engine.raw_connection()
                try:
                    cursor = connection.cursor()
                    if self.is_sqlite:
                        self._appender = connection
                        cursor.execute("BEGIN IMMEDIATE")
                    for table, columns, rows in inserts:
                        _insert(cursor, self.is_sqlite, table, columns, rows)
                    connection.commit()
                except BaseException:
                    self._appender = None
                    connection.close()  # The pool rolls it back, or discards it if it is dead.
                    raise
                if not self.is_sqlite:
                    connection.close()
        except dialect.loaded_dbapi.Error as error:
            if isinstance(error, dialect.loaded_dbapi.OperationalError):
                self.write_failed = True
                self.engine.dispose()  # After a restart, the other idle connections are dead too.
            raise _translated(error, dialect) from error

    def forget_deleted(self) -> None:
        """SQLite zeroes what is deleted, but its log keeps old pages. Postgres vacuums by itself."""
        if self.is_sqlite:
            with self.read() as db:
                db.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")


def _prepare_sqlite(connection: Any, _: object) -> None:
    for pragma in SQLITE_PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def to_json(value: object) -> str:
    return orjson.dumps(value, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def upsert(db: Connection, table: Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that can be told what to do on a conflict."""
    return sqlite.insert(table) if db.dialect.name == "sqlite" else postgresql.insert(table)


def insert_rows(db: Connection, table: Table, columns: tuple[str, ...], rows: Rows) -> None:
    """Insert plain values, with JSON already as text, several times faster than `insert()` does."""
    try:
        _insert(db.connection.cursor(), db.dialect.name == "sqlite", table, columns, rows)
    except db.dialect.loaded_dbapi.Error as error:
        raise _translated(error, db.dialect) from error


def _insert(cursor: Any, is_sqlite: bool, table: Table, columns: tuple[str, ...], rows: Rows) -> None:
    if is_sqlite or len(rows) < COPY_FROM_ROWS:
        if is_sqlite and len(rows) >= STATEMENT_ROWS:
            # Each run of a statement opens the table and its indexes anew.
            values = [chain.from_iterable(rows)] * (STATEMENT_ROWS * len(columns))
            cursor.executemany(_statement(table, columns, "?", STATEMENT_ROWS), zip(*values, strict=False))
            rows = rows[len(rows) - len(rows) % STATEMENT_ROWS :]
        statement = _statement(table, columns, "?" if is_sqlite else "%s")
        if len(rows) == 1:
            cursor.execute(statement, rows[0])
        elif rows:
            cursor.executemany(statement, rows)
        return
    with cursor.copy(f"COPY {_target(table, columns)} FROM STDIN") as copy:
        for row in rows:
            copy.write_row(row)


@cache
def _statement(table: Table, columns: tuple[str, ...], mark: str, rows: int = 1) -> str:
    row = f"({','.join([mark] * len(columns))})"
    return f"INSERT INTO {_target(table, columns)} VALUES {','.join([row] * rows)}"


def _target(table: Table, columns: tuple[str, ...]) -> str:
    names = ",".join(f'"{table.c[name].name}"' for name in columns)
    return f'"{table.name}" ({names})'


def _translated(error: Exception, dialect: Dialect) -> Exception:
    """The driver's error as SQLAlchemy would have raised it."""
    return DBAPIError.instance(None, None, error, dialect.loaded_dbapi.Error, dialect=dialect)
