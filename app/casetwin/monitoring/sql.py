"""The few things that SQLite and Postgres spell differently."""

from typing import Any
from zlib import crc32

from sqlalchemy import (
    BigInteger,
    Column,
    ColumnElement,
    Connection,
    Integer,
    cast,
    func,
    literal_column,
)

GOLDEN = 2654435769
"""2**32 over the golden ratio: its multiples spread evenly, and fall in step with no pattern in the rows."""


def floor(db: Connection, positive: ColumnElement[Any]) -> ColumnElement[int]:
    return cast(positive if db.dialect.name == "sqlite" else func.floor(positive), Integer)


def drawn(db: Connection, ids: Column[str], rate: float) -> ColumnElement[bool]:
    """True for a share of a table's rows, the same ones each time. It needs nothing but an index on `ids`."""
    table = ids.table.name
    # Seeded by the table, so that a draw from `sampled` is independent of the draw that filled it.
    bits = f"hashtextextended({table}.{ids.name}, {crc32(table.encode())})"
    if db.dialect.name == "sqlite":
        bits = f"({table}.rowid & {2**31 - 1}) * {GOLDEN}"
    return literal_column(f"(({bits}) & {2**32 - 1})", BigInteger) < round(rate * 2**32)
