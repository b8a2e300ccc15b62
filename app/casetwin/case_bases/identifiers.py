"""Telling a column that names rows from one that measures or counts something."""

import re

import polars as pl

from casetwin.files.cells import PANDAS_INDEX, Cells
from casetwin.files.frames import values_of
from casetwin.files.schema import Column, listed

DISTINCT_SHARE = 0.95
NAMING = {
    "id",
    "uid",
    "uuid",
    "guid",
    "key",
    "pk",
    "index",
    "idx",
    "row",
    "rowid",
    "rownames",
    "serial",
    "unnamed",
}
NUMBERING = {"no", "nr", "num", "number", "ref", "code", "#"}
MEASURING = {
    "age", "amount", "count", "cycle", "day", "dose", "hour", "minute", "month", "n", "of", "period",
    "quantity", "rank", "second", "size", "step", "t", "time", "total", "trial", "week", "x", "year",
}  # fmt: skip


def without_identifiers(
    cells: Cells, frame: pl.DataFrame, columns: list[Column], kept: set[str]
) -> tuple[list[Column], list[str]]:
    """The columns, with identifiers and empty ones ignored, and notes that say so."""
    notes = []
    features = [column for column in columns if column.role == "feature"]
    open_to_doubt = [column for column in features if column.name not in kept]
    empty = [column.name for column in open_to_doubt if column.missing == frame.height]
    naming = [
        column.name
        for column in open_to_doubt
        if column.name not in empty
        and _identifies_rows(
            column,
            values_of(frame, column),
            unnamed_first=column is columns[0] and column.name in cells.unnamed,
        )
    ]
    if naming:
        notes.append(
            f"Not a feature, since it seems to identify rows: {listed(naming)}. Name it in `keep` to "
            "make it one, or as `id_column` to identify cases by it."
        )
    if empty:
        notes.append(f"Not a feature, since it is empty: {listed(empty)}.")
    return [
        column.model_copy(update={"role": "ignored"}) if column.name in empty + naming else column
        for column in columns
    ], notes


def _identifies_rows(column: Column, values: pl.Series, *, unnamed_first: bool) -> bool:
    """Prices and counts can be distinct whole numbers too, so for numbers the name or a run must agree."""
    if column.type == "datetime" or (column.type == "number" and column.spelling != "integer"):
        return False
    words = re.findall(r"[a-z]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name).lower()) or [""]
    if column.type == "number" and (unnamed_first or words[0] == "unnamed" or PANDAS_INDEX in column.name):
        return True
    if values.drop_nulls().n_unique() < DISTINCT_SHARE * len(values) or len(values) < 2:
        return False
    if column.type == "category" or words[-1] in ("id", "uid", "uuid") or words[0] == "id":
        return True
    is_plural = words[-1].endswith("s") and words[-1] not in NAMING | {"obs"}
    if is_plural or MEASURING & {word.removesuffix("s") for word in words}:
        return False
    is_run = (values.diff().drop_nulls() == 1).all()
    return (
        (is_run and values[0] in (0, 1))
        or set(words) <= NAMING | NUMBERING | {"level"}
        or (words[-1] in NAMING | NUMBERING and (is_run or words[-1] != "index"))
    )
