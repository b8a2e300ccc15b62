"""Telling a column that names rows from one that measures or counts something."""

import re

import polars as pl

from casetwin.files.schema import Column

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
    "age", "amount", "count", "cycle", "day", "dose", "hour", "minute", "month", "n", "of", "period", "quantity",
    "rank", "second", "size", "step", "t", "time", "total", "trial", "week", "x", "year",
}  # fmt: skip


def identifies_rows(column: Column, values: pl.Series, *, unnamed_first: bool) -> bool:
    """Distinct whole numbers are not enough, as prices and counts are often that: a name or a run must agree."""
    if column.type == "datetime" or (column.type == "number" and column.spelling != "integer"):
        return False
    words = re.findall(r"[a-z]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", column.name).lower()) or [""]
    if column.type == "number" and (unnamed_first or words[0] == "unnamed"):
        return True
    if values.drop_nulls().n_unique() < DISTINCT_SHARE * len(values) or len(values) < 2:
        return False
    if column.type == "category" or words[-1] in ("id", "uid", "uuid") or words[0] == "id":
        return True
    if MEASURING & {word.removesuffix("s") for word in words}:
        return False
    is_run = (values.diff().drop_nulls() == 1).all()
    return (
        (is_run and values[0] in (0, 1))
        or set(words) <= NAMING | NUMBERING | {"level"}
        or (words[-1] in NAMING | NUMBERING and (is_run or words[-1] != "index"))
    )
