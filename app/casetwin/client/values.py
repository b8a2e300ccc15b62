"""From Python, numpy, pandas and polars values to JSON. None of those libraries is imported for it."""

import math
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import date, time, timedelta
from decimal import Decimal
from enum import Enum
from os import PathLike
from pathlib import Path
from typing import IO, Any, Protocol, TypeAlias
from uuid import UUID

import orjson
from pydantic import BaseModel

from casetwin.client.errors import BadInput


class Frame(Protocol):
    """A pandas or polars DataFrame."""

    @property
    def columns(self) -> Any: ...


Rows: TypeAlias = Frame | Iterable[Mapping[str, Any]] | Mapping[str, Sequence[Any]]
"""A frame, a dict for each row, or a dict of columns."""
File: TypeAlias = str | PathLike[str]
Table: TypeAlias = Rows | File

AS_THEY_ARE = {str, int, bool, type(None), orjson.Fragment}
SLICE_ROWS = 5000


def given(**fields: Any) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value is not None}


def is_from(value: object, library: str, kind: str) -> bool:
    """A library that was never imported cannot have made the value."""
    return isinstance(value, getattr(sys.modules.get(library), kind, ()))


def plain(value: Any) -> Any:
    """The value in JSON's own types. NaN, NaT and NA are missing values."""
    if type(value) in AS_THEY_ARE:
        return value
    if isinstance(value, float):
        if math.isinf(value):
            # JSON has no infinity, and would carry it as a missing value.
            raise BadInput("Infinity cannot be sent. Give a finite number, or None for a missing value.")
        return float(value) if value == value else None
    if isinstance(value, Mapping):
        return {_name(name): plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple | set | frozenset):
        return [plain(item) for item in value]
    if is_from(value, "numpy", "datetime64"):
        return plain(value.astype("datetime64[us]").item())
    if is_from(value, "numpy", "timedelta64"):
        return plain(value.astype("timedelta64[us]").item())
    if is_from(value, "numpy", "floating") or isinstance(value, Decimal):
        return plain(float(value))
    if is_from(value, "numpy", "ndarray") and value.ndim:
        return plain(list(value))
    if hasattr(value, "tolist"):
        return plain(value.tolist())
    if isinstance(value, date | time):
        return value.isoformat() if value == value else None
    return _rare(value)


def _rare(value: Any) -> Any:
    if value is getattr(sys.modules.get("pandas"), "NA", None):
        return None
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, Enum):
        return plain(value.value)
    if isinstance(value, BaseModel):
        return value.model_dump(mode="json", exclude_none=True)
    if is_from(value, "polars", "Series"):
        return plain(value.to_list())
    if isinstance(value, str | UUID) or any(
        is_from(value, "pandas", kind) for kind in ("Interval", "Period")
    ):
        return str(value)
    raise BadInput(f"A value of type {type(value).__name__} cannot be sent. Give a number, a text or a date.")


def _name(name: Any) -> str:
    if type(name) is str:
        return name
    spelt = plain(name)
    return spelt if isinstance(spelt, str) else orjson.dumps(spelt).decode()


def dumps(value: Any) -> bytes:
    return encode(plain(value))


def encode(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except orjson.JSONEncodeError as error:
        raise BadInput(f"A value cannot be sent: {error}. Give it as plain text.") from None


def names(frame: Frame) -> list[str]:
    found = list(map(_name, frame.columns))
    if repeated := sorted({name for name in found if found.count(name) > 1}):
        raise BadInput(f"The frame has more than one column called {repeated[0]!r}. Rename or drop one.")
    return found


def row(values: Any, place: str = "The row") -> dict[str, Any]:
    """A dict, or one row of a pandas frame, as plain values by column name."""
    if not hasattr(values, "items") or hasattr(values, "columns"):
        raise BadInput(f"{place} is a {type(values).__name__}. Give a dict of values by column name.")
    cells = {}
    for name, value in values.items():
        try:
            cells[_name(name)] = plain(value)
        except BadInput as error:
            raise BadInput(f"{place}, column {name!r}: {error}") from None
    return cells


def rows(table: Any) -> Iterator[dict[str, Any]]:
    """Plain rows, in order. A pandas index is not a column."""
    if is_from(table, "pandas", "DataFrame"):
        table = _zipped(names(table), _tuples(table))
    elif is_from(table, "polars", "DataFrame"):
        table = table.iter_rows(named=True)
    elif isinstance(table, Mapping):
        lengths = {len(column) if _is_column(column) else -1 for column in table.values()}
        if len(lengths) > 1 or -1 in lengths:
            raise BadInput("A dict must hold columns of equal length. Give a single row in a list.")
        table = _zipped(list(table), zip(*table.values(), strict=True))
    elif isinstance(table, str | bytes) or not isinstance(table, Iterable):
        raise BadInput(f"A {type(table).__name__} is not a table. Give a DataFrame, or a list of dicts.")
    return (row(values, f"Row {index}") for index, values in enumerate(table))


def _tuples(frame: Any) -> Iterator[tuple[Any, ...]]:
    """As `itertuples`, which is slow on columns that Arrow holds."""
    for start in range(0, len(frame), SLICE_ROWS):
        part = frame.iloc[start : start + SLICE_ROWS]
        yield from zip(*(column.tolist() for _, column in part.items()), strict=True)


def _is_column(values: object) -> bool:
    return hasattr(values, "__len__") and not isinstance(values, str | bytes | Mapping)


def _zipped(columns: list[str], tuples: Iterable[tuple[Any, ...]]) -> Iterator[dict[str, Any]]:
    return (dict(zip(columns, values, strict=True)) for values in tuples)


def categories(table: Any) -> list[str]:
    """The columns that a frame itself declares to be categories."""
    return _typed_as(table, "categor", "enum")


def durations(table: Any) -> list[str]:
    return _typed_as(table, "timedelta", "duration")


def texts(table: Any) -> set[str]:
    """The columns in which a frame's first rows hold texts, whatever those look like."""
    first = rows(table.head(SLICE_ROWS)) if _is_frame(table) else ()
    return {name for cells in first for name, value in cells.items() if isinstance(value, str)}


def _typed_as(table: Any, *kinds: str) -> list[str]:
    dtypes = zip(names(table), table.dtypes, strict=True) if _is_frame(table) else ()
    return [name for name, kind in dtypes if str(kind).lower().startswith(kinds)]


def _is_frame(table: Any) -> bool:
    return is_from(table, "pandas", "DataFrame") or is_from(table, "polars", "DataFrame")


@contextmanager
def as_file(table: Table) -> Iterator[IO[bytes]]:
    """A file as it is. Rows go as JSON Lines, so that a case and a query are spelt alike."""
    if isinstance(table, str | PathLike):
        with Path(table).open("rb") as source:
            yield source
        return
    with tempfile.TemporaryFile() as file:
        file.writelines(encode(cells) + b"\n" for cells in rows(table))
        file.seek(0)
        yield file
