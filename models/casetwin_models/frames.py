"""From pandas and polars data frames to typed tables."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl

from casetwin_models.cases import Unsuitable
from casetwin_models.table import Feature, FeatureType, Table


def to_table(frame: Any, features: Sequence[Feature] | None = None) -> Table:
    """The frame's columns as features: typed by their dtypes, or as given and in that order."""
    if not hasattr(frame, "columns"):
        raise Unsuitable(
            f"A {type(frame).__name__} has no named columns. Give a pandas or polars data frame."
        )
    typed = frame if isinstance(frame, pl.DataFrame) else pl.from_pandas(frame)
    features = features or [Feature(name, _type(dtype)) for name, dtype in typed.schema.items()]
    numbers, categories = [], []
    for name, kind in features:
        if name not in typed.columns:
            raise Unsuitable(
                f"The frame has no column '{name}'. Give every column that the model learned from."
            )
        column = typed[name]
        if kind == "category":
            categories.append(_texts(column))
            continue
        if _type(column.dtype) != kind and column.null_count() < len(column):
            raise Unsuitable(f"Column '{name}' holds {column.dtype}, but it was a {kind}. Convert it.")
        if column.dtype in (pl.Date, pl.Datetime):
            column = column.dt.epoch("us") / 1e6
        numbers.append(column.cast(pl.Float64).to_numpy())
        if np.isinf(numbers[-1]).any():
            raise Unsuitable(
                f"Column '{name}' holds an infinite value. Replace it, with null if it is unknown."
            )
    return Table(
        tuple(features),
        np.array(numbers, float).reshape(len(numbers), len(typed)).T,
        np.array(categories, object).reshape(len(categories), len(typed)).T,
    )


def _type(dtype: pl.DataType) -> FeatureType:
    if dtype in (pl.Date, pl.Datetime):
        return "datetime"
    return "number" if dtype.is_numeric() else "category"


def _texts(column: pl.Series) -> list[str | None]:
    # pandas turns whole numbers into floats as soon as one is missing.
    if column.dtype.is_float():
        return column.fill_nan(None).cast(pl.String).str.strip_suffix(".0").to_list()
    return column.cast(pl.String).to_list()
