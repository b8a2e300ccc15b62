"""What both protocols share: rows in, and four results for each row out."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import orjson
from fastapi import Request

from casetwin.files.queries import BadRow
from casetwin.limits import BATCH_ITEMS
from casetwin.predictions.flat import answer_columns, item_of
from casetwin.predictions.routes import ask
from casetwin.predictions.shapes import Options
from casetwin.problems import Invalid

Row: TypeAlias = dict[str, Any] | list[Any]
"""By name, or in the order of `input_names`."""

RESULTS = ("solution", "confidence", "decision", "id")


def input_names(version: Any) -> list[str]:
    return [name for name, _ in version.facts["features"]] + answer_columns(version.recipe["black_box"])


def from_columns(columns: Mapping[str, Sequence[Any]]) -> list[Row]:
    if len({len(values) for values in columns.values()}) > 1:
        raise Invalid("The inputs differ in length. Give each one value for every row.")
    return [dict(zip(columns, values, strict=True)) for values in zip(*columns.values(), strict=True)]


async def answer(request: Request, model: str, rows: Sequence[Row], options: Options) -> list[dict[str, Any]]:
    if not 1 <= len(rows) <= BATCH_ITEMS:
        raise Invalid(f"The request has {len(rows):,} rows. Send from 1 to {BATCH_ITEMS:,}.")
    version = (await request.app.state.predictor.head(model, options.get("version"))).version
    names, black_box = input_names(version), version.recipe["black_box"]
    items = [item_of(_named(row, names), black_box) for row in rows]
    try:
        return [*map(orjson.loads, await ask(request, model, items, options, brief=True))]
    except BadRow as error:
        raise Invalid(f"Row {error.index}: {error}") from None


def _named(row: Row, names: list[str]) -> dict[str, Any]:
    if isinstance(row, list) and len(row) != len(names):
        raise Invalid(f"A row has {len(row)} values. Send {len(names)}, in this order: {', '.join(names)}.")
    cells = row.items() if isinstance(row, dict) else zip(names, row, strict=True)
    # In a tensor or a frame, NaN is the only way to say "missing".
    return {name: None if value != value else value for name, value in cells}
