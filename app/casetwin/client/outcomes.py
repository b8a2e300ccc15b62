"""Telling the service what turned out to be true."""

from dataclasses import dataclass
from os import PathLike
from typing import Any, Unpack

from casetwin.client.connection import Connection, at
from casetwin.client.options import ReadOptions, Solution
from casetwin.client.predictions import as_reference
from casetwin.client.results import Outcome, Result
from casetwin.client.values import Table, as_file, rows


class Receipt(Result):
    recorded: int
    unknown: int
    notes: list[str]


def _with_spelt_reference(row: dict[str, Any]) -> dict[str, Any]:
    return row | {"reference": as_reference(row["reference"])} if "reference" in row else row


@dataclass(frozen=True)
class Outcomes:
    _api: Connection

    def record(self, id: str, solution: Solution, *, new_label: bool = False) -> Outcome:
        """The true solution of the prediction with this id."""
        body = {"solution": solution, "new_label": new_label}
        return self._api.post(Outcome, at("predictions", id, "outcome"), body)

    def record_many(
        self,
        model: str,
        table: Table,
        *,
        skip_unknown: bool = False,
        new_label: bool = False,
        **options: Unpack[ReadOptions],
    ) -> Receipt:
        """A table with a column `id` or `reference`, and one called `solution` or as the target is."""
        if not isinstance(table, str | PathLike):
            table = map(_with_spelt_reference, rows(table))
        with as_file(table) as file:
            form = {"skip_unknown": skip_unknown, "new_label": new_label, **options}
            return self._api.upload(Receipt, at("models", model, "outcomes", "file"), file, form)
