"""Retaining: truths become cases, but for the newest, and the next version is trained on them."""

import math
import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import orjson
from sqlalchemy import Connection, Row, exists, func, select

from casetwin.case_bases import actions as case_bases
from casetwin.case_bases.actions import CaseBase, NewCase
from casetwin.case_bases.drafts import drafting
from casetwin.case_bases.revisions import correct
from casetwin.case_bases.tables import cases, held, origin_of
from casetwin.erasure.actions import Subject, erase
from casetwin.files.cells import batched
from casetwin.files.values import read_cell
from casetwin.keys.key import Key
from casetwin.models import actions as models
from casetwin.models.ordering import order, parent_of
from casetwin.models.shapes import NewVersion, Recipe
from casetwin.models.tables import versions
from casetwin.outcomes.tables import retentions, truths, withheld
from casetwin.predictions.tables import predictions
from casetwin.problems import Conflict
from casetwin.retaining.cells import answered_by, cells_of
from casetwin.retaining.selection import Period, candidates, in_case_base
from casetwin.retaining.shapes import Retain, Retained
from casetwin.service import Service
from casetwin.storage.database import insert_rows

MOST_RETAINED = 100_000
MOST_WITHHELD = 5000
CHUNK = 1000


def retain(service: Service, by: Key, name: str, wanted: Retain) -> Retained:
    """Calls take turns, or one would retain what another is about to withhold.

    The turn is a draft under an id that no case base has. To outlast its lease costs only an extra version.
    """
    with service.db.read() as db:
        model_id = models.find(db, name).id
    with drafting(service.db, -model_id) as turn:
        retained = _retain(service, by, name, wanted)
        with suppress(Conflict):
            turn.abandon()
    return retained


def _retain(service: Service, by: Key, name: str, wanted: Retain) -> Retained:
    started, sources = time.time(), ["outcome", "verdict"] if wanted.verdicts else ["outcome"]
    notes: list[str] = []
    with service.db.read() as db:
        model = models.find(db, name)
        live = models.find_ready(db, model)
        parent = parent_of(db, model) or live
        base = case_bases.by_id(db, parent.case_base_id)
        ready = db.execute(
            models.VERSIONS.where(versions.c.model_id == model.id, versions.c.facts.is_not(None))
        )
        recipes = {row.id: row.recipe for row in ready if row.facts["target"] == base.schema.target.name}
        known = candidates(db, model.id, list(recipes), base.id, sources)
        taken, kept = _split(known, wanted.withhold)
        if len(taken) > MOST_RETAINED:
            notes.append(f"{len(taken) - MOST_RETAINED:,} more are waiting. Call again to retain them.")
        new = _new_cases(db, base, parent, recipes, taken[:MOST_RETAINED], notes)
        period = Period(db, model.id, base.id, kept) if kept else None
        corrections = _corrections(db, model.id, base)

    for case_id, new_truth in corrections.items():
        correct(service, by, base, case_id, new_truth.cells, new_truth.source, new_truth.confidence)
    change = case_bases.append(service, by, base, new)
    if change.added:
        _erase_orphans(service, by, base, change.revision)
    with service.db.write() as db:
        version = _train(db, service, by, name, base.id)
        if version:
            _withhold(db, version, live.number, started, period)
    if not version:
        notes.append("Nothing new is known, so no version is trained.")
        notes += ["Set `withhold` to 0 to retain the withheld predictions now."] if kept else []
    return Retained(
        case_base=base.name,
        revision=change.revision,
        added=change.added,
        corrected=len(corrections),
        withheld=len(kept),
        version=version.number if version else None,
        notes=notes,
    )


def _split(known: Sequence[Row[Any]], share: float) -> tuple[list[Row[Any]], list[Row[Any]]]:
    """Those to retain and those to withhold. What was withheld stays so until newer truths replace it."""
    fresh = [row for row in known if not row.was_withheld]
    if share and not fresh:
        return [], list(known)
    kept = fresh[len(fresh) - min(math.floor(share * len(fresh) + 1e-9), MOST_WITHHELD) :]
    ids = {row.id for row in kept}
    return [row for row in known if row.id not in ids], kept


def _new_cases(
    db: Connection,
    base: CaseBase,
    parent: Row[Any],
    recipes: dict[int, Any],
    taken: list[Row[Any]],
    notes: list[str],
) -> list[NewCase]:
    chances = _chances_of_outcomes(db, parent.model_id, base.id, taken, notes)
    spec, schema, new = Recipe.model_validate(parent.recipe).black_box, base.schema, []
    columns = truths.c.source, truths.c.certainty, truths.c.solution.label("truth")
    recorded = select(predictions, *columns).join_from(predictions, truths).order_by(predictions.c.id)
    for part in batched(taken, CHUNK):
        for row in db.execute(recorded.where(predictions.c.id.in_([row.id for row in part]))):
            cells = cells_of(row, schema, spec, own_answer=answered_by(spec, recipes[row.version_id]))
            cells[schema.target.name] = orjson.loads(row.truth)
            chance = chances.get(row.id, row.chance)
            answer = {"solution": orjson.loads(row.solution), "confidence": row.confidence}
            origin = origin_of(parent.name, row.reference)
            new.append(NewCase(cells, row.source, row.id, chance, row.certainty, answer, origin))
    return new


def _chances_of_outcomes(
    db: Connection, model_id: int, case_base_id: int, taken: list[Row[Any]], notes: list[str]
) -> dict[str, float | None]:
    """None for outcomes that came regardless of review, whose cases may then support a certificate."""
    outcomes = [row for row in taken if row.source == "outcome"]
    if not outcomes:
        return {}
    period = Period(db, model_id, case_base_id, outcomes)
    if period.is_random():
        return dict.fromkeys(row.id for row in outcomes)
    notes.append(
        "The outcomes are too few, or too unlike the other predictions, to pass as a random sample. Their "
        "cases teach the model, but no error rate is certified on them."
    )
    return {row.id: period.chance(row.stratum) for row in outcomes}


def _corrections(db: Connection, model_id: int, base: CaseBase) -> dict[str, NewCase]:
    """New solutions by case id, for truths that have changed since they were retained, as by a late outcome.

    A truth is compared with what retaining last wrote, or it would undo an admin's correction.
    """
    last = select(func.max(retentions.c.created)).join_from(retentions, versions)
    since, target = db.scalar(last.where(versions.c.model_id == model_id)) or 0, base.schema.target
    earlier = cases.alias()
    retained = (
        select(earlier.c.cells)
        .where(earlier.c.prediction_id == cases.c.prediction_id, earlier.c.source != "api")
        .where(in_case_base(base.id, earlier))
        .order_by(earlier.c.added.desc())
        .limit(1)
    )
    changed = (
        select(cases.c.case_id, cases.c.cells, retained.scalar_subquery().label("retained"), truths)
        .join_from(truths, cases, cases.c.prediction_id == truths.c.prediction_id)
        .where(truths.c.model_id == model_id, truths.c.created > since, held(base.id, base.revision))
    )
    return {
        row.case_id: NewCase({target.name: solution}, row.source, confidence=row.certainty)
        for row in db.execute(changed)
        if (solution := read_cell(target, orjson.loads(row.solution)))
        not in (orjson.loads(cells)[target.name] for cells in (row.cells, row.retained))
    }


def _erase_orphans(service: Service, by: Key, base: CaseBase, revision: int) -> None:
    """A prediction that was erased while its case was being written must not live on in it."""
    orphans = select(cases.c.case_id).where(
        held(base.id, revision),
        cases.c.position > base.positions,
        cases.c.added == revision,
        ~exists().where(predictions.c.id == cases.c.prediction_id),
    )
    with service.db.read() as db:
        case_ids = db.scalars(orphans).all()
    for case_id in case_ids:
        erase(service, by, Subject(case_base=base.name, case=case_id))


def _train(db: Connection, service: Service, by: Key, name: str, case_base_id: int) -> Row[Any] | None:
    """Order a version, unless the newest has every retained case. This finishes a call that was cut off."""
    model = models.find(db, name, lock=True)
    parent = parent_of(db, model)
    if parent is None or parent.case_base_id != case_base_id:
        return None
    unlearned = exists().where(
        in_case_base(case_base_id),
        cases.c.prediction_id.is_not(None),
        cases.c.added > parent.revision,
    )
    if not db.scalar(select(unlearned)):
        return None
    return models.find_version(db, model, order(db, service.settings, by, NewVersion(name=name)).version)


def _withhold(db: Connection, version: Row[Any], live: int, started: float, period: Period | None) -> None:
    about = {"version_id": version.id, "live": live, "created": started}
    db.execute(retentions.insert().values(predictions=period.size if period else 0, **about))
    if period:
        rows = [(version.id, row.id, 1 / period.chance(row.stratum)) for row in period.sample]
        insert_rows(db, withheld, ("version_id", "prediction_id", "weight"), rows)
