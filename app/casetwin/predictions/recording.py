"""Committing predictions, and their reviews in the same transaction."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain, repeat
from random import choice, random
from typing import Any

from casetwin.keys.key import Key
from casetwin.predictions.figures import Records
from casetwin.predictions.shapes import Item
from casetwin.predictions.tables import predictions
from casetwin.reviews.tables import reviews
from casetwin.storage.database import Database
from casetwin_models.cases import Answers
from casetwin_models.table import Array, Table

REVIEW = ("prediction_id", "model_id", "status", "audit", "rank", "created")


@dataclass(slots=True)
class Work:
    """Checked queries from one request. `answers` is None until the black box has been asked.

    `cases` are found and recorded; they are in the answer too unless it is `brief`.
    """

    key: Key
    shadow: bool
    cases: int
    items: Sequence[Item]
    inputs: Sequence[str]
    idempotency: Sequence[str] | None
    table: Table
    answers: Answers | None
    brief: bool = False

    def __len__(self) -> int:
        return len(self.items)

    @property
    def kind(self) -> tuple[object, ...]:
        """Requests of one kind can share a batch."""
        return self.shadow, self.cases, self.brief, self.key.case_values

    def part(self, start: int, stop: int) -> "Work":
        if stop - start >= len(self):
            return self
        rows = slice(start, stop)
        return replace(
            self,
            items=self.items[rows],
            inputs=self.inputs[rows],
            idempotency=self.idempotency and self.idempotency[rows],
            table=self.table.take(rows),
            answers=self.answers and self.answers.take(rows),
        )


@dataclass(frozen=True, slots=True)
class Recorder:
    """`doubtful` are typical confidences of reviewed answers, among which audits are ranked."""

    database: Database
    model_id: int
    version_id: int
    audit_rate: float
    doubtful: Array

    def commit(self, works: Sequence[Work], records: Records) -> None:
        now, confidence, reasons = time.time(), records.confidence.tolist(), records.reasons.tolist()
        chance = [0.0 if works[0].shadow else 1.0 if reason else self.audit_rate for reason in reasons]
        columns: dict[str, Iterable[Any]] = {
            "id": records.ids,
            "model_id": repeat(self.model_id),
            "version_id": repeat(self.version_id),
            "key_id": chain.from_iterable(repeat(work.key.id, len(work)) for work in works),
            "created": repeat(now),
            "features": chain.from_iterable(work.inputs for work in works),
            "solution": map(bytes.decode, records.solutions),
            "confidence": confidence,
            "reasons": reasons,
            "chance": chance,
            "figures": records.figures.encode(),
        }
        # Left out where they can be: SQLite's driver is slowest at binding None and False.
        if works[0].shadow:
            columns["shadow"] = repeat(True)
        if any(records.references):
            columns["reference"] = records.references
        if any(work.idempotency for work in works):
            columns["idempotency"] = chain.from_iterable(
                work.idempotency or repeat(None, len(work)) for work in works
            )
        stored = list(zip(*columns.values(), strict=False))
        queued = [
            (
                records.ids[at],
                self.model_id,
                "pending",
                not reasons[at],
                confidence[at] if reasons[at] else self._rank(),
                now,
            )
            for at, share in enumerate(chance)
            if random() < share
        ]
        self.database.append((predictions, tuple(columns), stored), (reviews, REVIEW, queued))

    def _rank(self) -> float:
        return float(choice(self.doubtful))
