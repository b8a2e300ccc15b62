"""From a recorded prediction to the cells of a case."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

import orjson
from sqlalchemy import Row

from casetwin.black_boxes.shapes import BlackBoxSpec, Supplied
from casetwin.files import limits
from casetwin.files.schema import Schema
from casetwin.files.values import read_cell
from casetwin.predictions.figures import Figures
from casetwin.problems import Invalid


def answered_by(spec: BlackBoxSpec, recipe: Mapping[str, Any]) -> bool:
    """Whether the answers that were supplied to a version with this recipe are this black box's."""
    given = recipe["black_box"]
    named = given.get("solution_column"), given.get("version")
    return isinstance(spec, Supplied) and named == (spec.solution_column, spec.version)


def cells_of(prediction: Row[Any], schema: Schema, spec: BlackBoxSpec, *, own_answer: bool) -> dict[str, Any]:
    """All but the solution. With `own_answer`, the case also counts as evidence of the black box's errors."""
    given = orjson.loads(prediction.features)
    if isinstance(spec, Supplied):
        for name in (spec.solution_column, *(spec.probability_columns or {}).values()):
            given.pop(name, None)
    if own_answer:
        probabilities = Figures(*orjson.loads(prediction.figures)).supplied_probabilities
        given |= spec.recorded(orjson.loads(prediction.solution), probabilities)
    cells = {}
    for column in schema.columns:
        # What a request held beside its features was never checked, and must not block retaining for good.
        with suppress(Invalid):
            value = read_cell(column, given.get(column.name))
            too_long = column.role == "id" and len(str(value)) > limits.NAME_CHARACTERS
            if value is not None and column.role not in ("target", "confidence") and not too_long:
                cells[column.name] = value
    # Left missing, a numeric time counts as the latest, and a group as one of the case's own.
    if (time := schema.with_role("time")) and time.type == "datetime":
        cells.setdefault(time.name, datetime.fromtimestamp(prediction.created, UTC).isoformat())
    return cells
