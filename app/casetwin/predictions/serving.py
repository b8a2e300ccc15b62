"""A version in memory: it checks queries, assesses them, and commits their records."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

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
from casetwin.predictions.figures import Records, as_json, gather
from casetwin.predictions.ids import new_ids
from casetwin.predictions.presenter import Answer, Presenter
from casetwin.predictions.recording import Recorder, Work
from casetwin.predictions.shapes import Item
from casetwin.problems import Conflict
from casetwin.service import Service
from casetwin.storage import states
from casetwin_models.cases import Answers
from casetwin_models.explain import summaries
from casetwin_models.results import Assessment
from casetwin_models.table import Table
from casetwin_models.twin import Twin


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


class Served:
    def __init__(self, service: Service, head: Head) -> None:
        self.database, version = service.db, head.version
        with self.database.read() as db:
            self.schema = case_bases.by_id(db, version.case_base_id).schema
        state = states.fetch(self.database, version.state_id)
        self.twin = Twin.from_state(state["twin"])
        self.black_box = black_boxes.load(service.settings, state["black_box"])
        self.rows = state["rows"]
        self.facts = Facts.model_validate(version.facts)
        self.private = frozenset(self.facts.private)
        self.queries = Queries(self.schema, [feature.name for feature in self.facts.features])
        self.spec = Recipe.model_validate(version.recipe).black_box
        self.presenter = Presenter(self.database, version.name, version.number, self.facts)
        self.policy: dict[str, Any] | None = None
        self.erasures = 0
        self.follow(head)
        shelf = self.presenter.shelves[True]
        if len(self.rows) < shelf.room:
            shelf.fetch(self.rows.tolist())
        # An estimate: the arrays, as much again for what is built from them, and the cases that are shown.
        shown = min(len(self.rows), shelf.room) * (300 + 25 * len(shelf.names))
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
            for shelf in self.presenter.shelves.values():
                shelf.clear()
            self.erasures = head.erasures
        self.head, audit_rate = head, head.model.loop["audit_rate"]
        self.recorder = Recorder(self.database, head.model.id, head.version.id, audit_rate, self.doubtful)

    def check(self, key: Key, items: Sequence[Item], *, shadow: bool, cases: int) -> Work:
        """Raises `BadRow` for the first item that cannot be answered."""
        rows = [item["features"] for item in items]
        table = self.queries.table(rows)
        for index, item in enumerate(items):
            if len(item) > 1:
                self._check_fields(index, item)
        inputs: list[str] = []
        try:
            inputs.extend(map(bytes.decode, map(orjson.dumps, rows)))
        except orjson.JSONEncodeError as error:
            raise BadRow(
                f"`features` cannot be stored: {error}. Send such a value as text.", len(inputs)
            ) from None
        answers = self.black_box.answer(table, items) if self.black_box.supplied else None
        return Work(key, shadow, cases, items, inputs, None, table, answers)

    def _check_fields(self, index: int, item: Item) -> None:
        if not self.black_box.supplied and ("solution" in item or "probabilities" in item):
            raise BadRow("This model's own black box answers. Remove `solution` and `probabilities`.", index)
        if (declared := self.spec.version) and item.get("black_box_version", declared) != declared:
            raise Conflict(
                f"This version was trained on the answers of {declared!r}, and says nothing of "
                f"{item['black_box_version']!r}. Train a version on that one's answers."
            )

    def answer(self, works: Sequence[Work]) -> list[list[Answer]]:
        """Answer requests of one kind, in one batch and one commit."""
        first = works[0]
        table, items = Table.join([work.table for work in works]), [i for work in works for i in work.items]
        given = [work.answers for work in works if work.answers is not None]
        answers = Answers.join(given) if given else self.black_box.answer(table, items)
        records = self.records(items, table, answers, self.twin.assess(table, answers, first.cases))
        # Shown before the commit: once the records are stored, nothing is left that could fail.
        shown = self.presenter.answers(records, case_values=first.key.case_values, explain=not first.brief)
        self.recorder.commit(works, records)
        remaining = iter(shown)
        return [list(islice(remaining, len(work))) for work in works]

    def records(
        self, items: Sequence[Item], table: Table, answers: Answers, assessment: Assessment
    ) -> Records:
        thresholds, reasons = self.routing.decide(assessment, answers)
        told = (
            summaries(self.twin, table, answers, assessment, self.private) if assessment.explanation else None
        )
        supplied = [item.get("probabilities") for item in items] if self.black_box.supplied else None
        return Records(
            new_ids(time.time(), len(items)),
            self._solutions(items, answers),
            assessment.confidence,
            reasons,
            [item.get("reference") for item in items],
            gather(assessment, thresholds, supplied, told, self.rows),
        )

    def _solutions(self, items: Sequence[Item], answers: Answers) -> list[bytes]:
        if self.facts.labels:
            return [self.presenter.labels[position] for position in answers.solutions.tolist()]
        if not self.black_box.supplied:
            return as_json(answers.solutions)
        # 3 stays 3, and does not become 3.0.
        pairs = zip((item["solution"] for item in items), answers.solutions.tolist(), strict=True)
        return as_json([own if own == read and abs(read) < 2**53 else read for own, read in pairs])
