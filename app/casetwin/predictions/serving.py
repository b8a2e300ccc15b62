"""A version in memory: it checks queries, assesses them, and commits their records."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import repeat
from random import choice, random
from typing import Any, TypeAlias

import numpy as np
import orjson
from sqlalchemy import Connection, func, select

from casetwin.black_boxes import actions as black_boxes
from casetwin.case_bases import actions as case_bases
from casetwin.erasure.rebuilding import erased_among
from casetwin.erasure.tables import erased
from casetwin.files.queries import BadRow, Queries
from casetwin.keys.key import Key
from casetwin.models import actions as models
from casetwin.models.policies import routing
from casetwin.models.shapes import Facts, Recipe
from casetwin.predictions import figures
from casetwin.predictions.ids import new_ids
from casetwin.predictions.presenter import Answer, Presenter
from casetwin.predictions.shapes import Item
from casetwin.predictions.tables import predictions
from casetwin.problems import Conflict
from casetwin.reviews.tables import reviews
from casetwin.service import Service
from casetwin.storage import states
from casetwin.storage.database import insert_rows
from casetwin_models.cases import Answers
from casetwin_models.explain import summaries
from casetwin_models.results import Assessment
from casetwin_models.table import Array, Table
from casetwin_models.twin import Twin

PREDICTION = (
    "id", "model_id", "version_id", "key_id", "created", "shadow", "reference", "idempotency", "features",
    "solution", "confidence", "reasons", "chance", "figures",
)  # fmt: skip
REVIEW = ("prediction_id", "model_id", "status", "audit", "rank", "created")

Records: TypeAlias = list[tuple[Any, ...]]
"""Each is a `Record`, as a plain tuple."""


@dataclass(frozen=True, slots=True)
class Head:
    """A ready version, with what can change about it while it is in memory."""

    model: Any
    version: Any
    erasures: int


def find_head(db: Connection, name: str, number: int | None) -> Head:
    model = models.find(db, name)
    version = models.find_ready(db, model, number)
    erasures = select(func.count()).where(erased.c.case_base_id == version.case_base_id)
    return Head(model, version, db.execute(erasures).scalar_one())


@dataclass(slots=True)
class Work:
    """Checked queries from one request. `answers` is None until the black box has been asked."""

    key: Key
    shadow: bool
    cases: int
    items: Sequence[Item]
    inputs: Sequence[str]
    idempotency: Sequence[str] | None
    table: Table
    answers: Answers | None

    def __len__(self) -> int:
        return len(self.items)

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


class Served:
    def __init__(self, service: Service, head: Head) -> None:
        self.database, version = service.db, head.version
        with self.database.read() as db:
            self.schema = case_bases.by_id(db, version.case_base_id).schema
        state = states.fetch(self.database, version.state_id)
        self.twin = Twin.from_state(state["twin"])
        self.black_box = black_boxes.load(service.settings, state["black_box"])
        self.rows = np.append(state["rows"], 0)
        self.facts = Facts.model_validate(version.facts)
        self.private = frozenset(self.facts.private)
        self.queries = Queries(self.schema, [feature.name for feature in self.facts.features])
        self.spec = Recipe.model_validate(version.recipe).black_box
        self.declared = self.spec.version
        self.presenter = Presenter(self.database, version.name, version.number, self.facts)
        self.policy: dict[str, Any] | None = None
        self.erasures = 0
        self.follow(head)
        if len(self.rows) < self.presenter.room:
            self.presenter.read(self.rows.tolist(), case_values=True)
        # An estimate: the arrays, as much again for what is built from them, and the cases that are shown.
        shown = min(len(self.rows), self.presenter.room) * (200 + 25 * len(self.presenter.shown))
        self.size: int = 2 * version.state_bytes + shown + self.black_box.extra_bytes

    def follow(self, head: Head) -> None:
        """Take up changes of policy, and erasures."""
        if (policy := head.version.policy or head.model.policy) != self.policy:
            held_out = self.twin.held_out_
            self.routing, self.policy = routing(policy, held_out, self.facts.labels), policy
            doubtful = held_out.confidence[held_out.confidence < self.routing.thresholds.max()]
            self.doubtful = doubtful if len(doubtful) else held_out.confidence
        if head.erasures > self.erasures:
            with self.database.read() as db:
                self.twin.hide(erased_among(db, head.version.case_base_id, self.rows))
            self.presenter.forget()
            self.erasures = head.erasures
        self.head, self.ids = head, (head.model.id, head.version.id)
        self.audit_rate = head.model.loop["audit_rate"]

    def check(self, key: Key, items: Sequence[Item], *, shadow: bool, cases: int) -> Work:
        """Raises `BadRow` for the first item that cannot be answered."""
        table = self.queries.table([item["features"] for item in items])
        inputs, supplied = [], self.black_box.supplied
        for index, item in enumerate(items):
            if len(item) > 1:
                self._check_fields(index, item)
            try:
                inputs.append(orjson.dumps(item["features"]).decode())
            except orjson.JSONEncodeError as error:
                raise BadRow(
                    f"`features` cannot be stored: {error}. Send such a value as text.", index
                ) from None
        answers = self.black_box.answer(table, items) if supplied else None
        return Work(key, shadow, cases, items, inputs, None, table, answers)

    def _check_fields(self, index: int, item: Item) -> None:
        if not self.black_box.supplied and ("solution" in item or "probabilities" in item):
            raise BadRow("This model's own black box answers. Remove `solution` and `probabilities`.", index)
        if self.declared and item.get("black_box_version", self.declared) != self.declared:
            raise Conflict(
                f"This version was trained on the answers of {self.declared!r}, and says nothing of "
                f"{item['black_box_version']!r}. Train a version on that one's answers."
            )

    def assess(self, table: Table, answers: Answers, cases: int) -> tuple[Assessment, Array, Array]:
        """The assessment, each answer's threshold, and its reasons for review. Nothing is recorded."""
        assessment = self.twin.assess(table, answers, cases)
        return assessment, *self.routing.decide(assessment, answers)

    def answer(self, works: Sequence[Work]) -> list[list[Answer]]:
        """Answer requests that ask for the same number of cases, in one batch and one commit."""
        table, items = Table.join([work.table for work in works]), [i for work in works for i in work.items]
        given = [work.answers for work in works if work.answers is not None]
        answers = Answers.join(given) if given else self.black_box.answer(table, items)
        records = self.records(items, table, answers, self.twin.assess(table, answers, works[0].cases))
        start = 0
        parts = [(work, records[start : (start := start + len(work))]) for work in works]
        # Shown before the commit: once the records are stored, nothing is left that could fail.
        shown = [self.presenter.answers(part, case_values=work.key.case_values) for work, part in parts]
        self.commit(parts)
        return shown

    def records(
        self, items: Sequence[Item], table: Table, answers: Answers, assessment: Assessment
    ) -> Records:
        thresholds, reasons = self.routing.decide(assessment, answers)
        told = assessment.explanation and summaries(self.twin, table, answers, assessment, self.private)
        supplied = [item.get("probabilities") for item in items]
        solutions = figures.spelt(answers.solutions, self.facts.labels)
        if self.black_box.supplied and self.facts.labels is None:
            written = (item["solution"] for item in items)  # 3 stays 3, and does not become 3.0.
            solutions = [own if own == read else read for own, read in zip(written, solutions, strict=True)]
        columns = (
            new_ids(time.time(), len(items)),
            solutions,
            assessment.confidence.tolist(),
            reasons.tolist(),
            [item.get("reference") for item in items],
            figures.gather(assessment, thresholds, supplied, told, self.facts.labels, self.rows),
        )
        return list(zip(*columns, strict=True))

    def commit(self, parts: Sequence[tuple[Work, Records]]) -> None:
        """Store predictions, and queue their reviews, in one transaction."""
        (model_id, version_id), audit_rate, now, dumps = self.ids, self.audit_rate, time.time(), orjson.dumps
        stored, queued = [], []
        for work, records in parts:
            key_id, shadow, retries = work.key.id, work.shadow, work.idempotency or repeat(None)
            for record, inputs, retry in zip(records, work.inputs, retries, strict=False):
                prediction_id, solution, confidence, reasons, reference, rest = record
                chance = 0.0 if shadow else 1.0 if reasons else audit_rate
                stored.append((
                    prediction_id, model_id, version_id, key_id, now, shadow, reference, retry, inputs,
                    dumps(solution).decode(), confidence, reasons, chance, dumps(rest).decode(),
                ))  # fmt: skip
                if random() < chance:
                    rank = confidence if reasons else float(choice(self.doubtful))
                    queued.append((prediction_id, model_id, "pending", not reasons, rank, now))
        with self.database.write() as db:
            insert_rows(db, predictions, PREDICTION, stored)
            insert_rows(db, reviews, REVIEW, queued)
