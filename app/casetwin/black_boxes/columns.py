"""The table's raw columns, as the types that an outside model takes."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from casetwin.black_boxes.interface import CannotAnswer
from casetwin.files.dates import write_date
from casetwin.files.schema import quoted
from casetwin.files.values import EXACT, typed, whole
from casetwin_models.table import Array, FeatureType, Table

Outputs: TypeAlias = dict[str, Array]
"""What such a model gives back. Each is (rows,) solutions, or (rows, classes) scores."""

EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Input(NamedTuple):
    name: str
    type: FeatureType
    values: Array

    def texts(self) -> list[str | None]:
        """A datetime is in ISO 8601."""
        values: list[Any] = self.values.tolist()
        if self.type == "category":
            return values
        spell = _date if self.type == "datetime" else lambda number: str(whole(number))
        return [spell(value) if value == value else None for value in values]

    def numbers(self, dtype: Any = np.float64) -> Array:
        """A datetime is seconds since 1970. NaN is missing."""
        values = self.values
        if self.type == "category":
            read = {text: np.nan if text is None else typed(text) for text in set(values)}
            if any(isinstance(value, str) for value in read.values()):
                raise CannotAnswer(
                    f"The black box takes {quoted(self.name)} as a number, but it holds text. Use a model "
                    "that encodes its own categories, or give their codes."
                )
            values = np.array([read[text] for text in values])  # whole numbers stay exact
        with np.errstate(invalid="ignore", over="ignore"):
            cast = values.astype(dtype)
        rounded = values.dtype.kind == "f" and (abs(values) >= EXACT).any()
        if cast.dtype.kind != "f" and (rounded or (cast != values).any()):
            raise CannotAnswer(
                f"The black box takes {quoted(self.name)} as {cast.dtype}, which cannot hold a fraction, a "
                "missing value or so large a number. Send one that it can hold."
            )
        return cast


def select(table: Table, names: Sequence[str]) -> list[Input]:
    columns, types = table.columns(), dict(table.features)
    return [Input(name, types[name], columns[name]) for name in names]


def _date(seconds: float) -> str:
    return write_date(EPOCH + timedelta(seconds=seconds))
