"""Sending queries in batches, and reading predictions back."""

import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

import orjson

from casetwin.client.connection import Connection, at
from casetwin.client.errors import BadInput, CasetwinError
from casetwin.client.results import Predictions, Recorded
from casetwin.client.values import Rows, encode, given, is_from, plain, rows

BATCH_ROWS = 2500
BATCH_CHARACTERS = 8_000_000
"""Both are well inside the service's limits, so that several clients' batches can wait together."""


def idempotency(key: str | None) -> str:
    if key is None:
        return uuid.uuid4().hex
    if not re.fullmatch(r"[!-~]{1,150}", key):
        raise BadInput("`idempotency_key` must be 1 to 150 printable ASCII characters, without spaces.")
    return key


def as_reference(value: Any) -> str | None:
    """A frame holds the id 7 as 7.0 once its column has a gap, and it must stay the same reference."""
    value = plain(value)
    return None if value is None else str(int(value) if type(value) is float and value % 1 == 0 else value)


def items_of(
    table: Rows,
    solutions: Iterable[Any] | None,
    probabilities: Rows | None,
    references: Iterable[Any] | None,
    black_box_version: str | None,
) -> list[str]:
    """Each row as the JSON of a batch's item. All are encoded before any is sent."""
    shared = given(black_box_version=black_box_version)
    items = [{"features": features, **shared} for features in rows(table)]
    beside: list[tuple[str, str, Any, Any]] = [
        ("solutions", "solution", solutions, lambda values: map(plain, values)),
        ("probabilities", "probabilities", probabilities, rows),
        ("references", "reference", references, lambda values: map(as_reference, values)),
    ]
    for argument, field, column, read in beside:
        if column is None:
            continue
        if isinstance(column, str) or len(values := list(read(column))) != len(items):
            raise BadInput(f"`{argument}` must have a value for each of the {len(items):,} rows.")
        for item, value in zip(items, values, strict=True):
            if value is not None:
                item[field] = value
    # As text, since orjson's bytes hold on to a far larger buffer than they fill.
    return [encode(item).decode() for item in items]


def _batches(items: list[str]) -> Iterator[list[orjson.Fragment]]:
    batch: list[orjson.Fragment] = []
    size = 0
    for item in items:
        if batch and (len(batch) == BATCH_ROWS or size + len(item) > BATCH_CHARACTERS):
            yield batch
            batch, size = [], 0
        batch.append(orjson.Fragment(item))
        size += len(item)
    if batch:
        yield batch


def ask(
    api: Connection, model: str, table: Any, items: list[str], options: Mapping[str, Any], key: str
) -> Predictions:
    path, index = at("models", model, "predict", "batch"), None
    if is_from(table, "pandas", "DataFrame"):
        index = table.index
    answers: list[dict[str, Any]] = []
    for batch in _batches(items):
        done = len(answers)
        try:
            reply = api.call("POST", path, {"items": batch, **options}, idempotency_key=f"{key}/{done}")
        except CasetwinError as error:
            error.detail = _by_row(error.detail, done)
            error.answered = Predictions(answers, None if index is None else index[:done])
            if done:
                error.detail += f" The first {done:,} rows were answered, and are recorded."
            raise
        answers += reply["predictions"]
    return Predictions(answers, index)


def _by_row(detail: str, offset: int) -> str:
    """The service counts within a batch, and the caller within the whole table."""
    return re.sub(
        r"`items\[(\d+)\](?:\.([^`]+))?`",
        lambda found: f"Row {int(found[1]) + offset}" + (f", `{found[2]}`" if found[2] else ""),
        detail,
    )


@dataclass(frozen=True)
class Records:
    _api: Connection

    def get(self, id: str) -> Recorded:
        """A prediction as it was given, with its inputs, its review and its outcome."""
        return self._api.get(Recorded, at("predictions", id))

    def list(
        self,
        model: str | None = None,
        *,
        reference: str | int | None = None,
        decision: Literal["accept", "review"] | None = None,
        max_confidence: float | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Iterator[Recorded]:
        """Newest first. A time with no zone is in UTC."""
        return self._api.pages(
            Recorded,
            at("predictions"),
            model=model,
            reference=as_reference(reference),
            decision=decision,
            max_confidence=max_confidence,
            since=since,
            until=until,
        )
