"""The best that is known of each prediction. An outcome overrides a verdict, whichever came first."""

import time
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import orjson
from sqlalchemy import Connection, Row, select

from casetwin.case_bases.case_base import by_id
from casetwin.files.queries import Labels, read_solution
from casetwin.files.schema import listed, quoted
from casetwin.keys.key import Key
from casetwin.models.shapes import Facts
from casetwin.models.tables import versions
from casetwin.outcomes.tables import truths
from casetwin.problems import Invalid
from casetwin.storage.database import to_json, upsert
from casetwin_models.cases import Label
from casetwin_models.tolerance import Tolerance


class Truth(NamedTuple):
    prediction_id: str
    model_id: int
    solution: Label
    right: bool
    certainty: float | None = None


class Marker:
    """Reads true solutions, and marks one version's answers against them."""

    def __init__(self, db: Connection, version_id: int) -> None:
        found = select(versions.c.facts, versions.c.case_base_id).where(versions.c.id == version_id)
        version = db.execute(found).one()
        facts = Facts.model_validate(version.facts)
        self.schema, self.labels = by_id(db, version.case_base_id).schema, facts.labels
        self.tolerance = Tolerance(**facts.tolerance.model_dump()) if facts.tolerance else None
        self._position = Labels(facts.labels or ()).position

    def mark(self, prediction: Row[Any], given: object, *, new_label: bool = False) -> Truth:
        solution, answer = self._read(given, new_label), orjson.loads(prediction.solution)
        if self.tolerance:
            right = bool(self.tolerance.holds(np.array(float(answer)), np.array(float(solution))))
        else:
            right = self._position(solution) == self._position(answer)
        return Truth(prediction.id, prediction.model_id, solution, right)

    def _read(self, given: object, new_label: bool) -> Label:
        if self.labels is None:
            if new_label:
                raise Invalid("`new_label` applies to classes, and this model predicts numbers. Remove it.")
        elif (position := self._position(given)) is not None:
            return self.labels[position]
        elif not new_label:
            raise Invalid(
                f"{quoted(given)} is not a label of this model. Use {listed(self.labels)}, or set "
                "`new_label` if it is a new one."
            )
        return read_solution(self.schema, given)


def store(db: Connection, by: Key, source: Literal["outcome", "verdict"], known: Sequence[Truth]) -> None:
    insert = upsert(db, truths)
    new = insert.excluded
    # An outcome that is sent again changes nothing, not even its time.
    replaces = (truths.c.source == "verdict") | (
        (new.source == "outcome") & (new.solution != truths.c.solution)
    )
    common = {"source": source, "key_id": by.id, "created": time.time()}
    db.execute(
        insert.on_conflict_do_update(
            index_elements=[truths.c.prediction_id],
            set_={name: new[name] for name in ("solution", "right", "certainty", *common)},
            where=replaces,
        ),
        [truth._asdict() | common | {"solution": to_json(truth.solution)} for truth in known],
    )


def withdraw_verdict(db: Connection, prediction_id: str) -> None:
    db.execute(truths.delete().where(truths.c.prediction_id == prediction_id, truths.c.source == "verdict"))
