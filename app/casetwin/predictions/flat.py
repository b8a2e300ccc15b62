"""Queries that come as flat rows, from a file or another protocol."""

from typing import Any

from casetwin.predictions.shapes import Item


def answer_columns(black_box: dict[str, Any]) -> list[str]:
    """A supplied black box's answer comes in the columns that held it in the case base."""
    solution = [black_box["solution_column"]] if "solution_column" in black_box else []
    return [*solution, *black_box.get("probability_columns", {}).values()]


def item_of(row: dict[str, Any], black_box: dict[str, Any]) -> Item:
    item: Item = {"features": row}
    if (solution := row.get(black_box.get("solution_column", ""))) is not None:
        item["solution"] = solution
    if columns := black_box.get("probability_columns"):
        item["probabilities"] = {label: row[name] for label, name in columns.items() if name in row}
    return item
