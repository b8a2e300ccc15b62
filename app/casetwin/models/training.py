"""The jobs that train a version."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sqlalchemy import Connection, Row, select

from casetwin.black_boxes import actions as black_boxes
from casetwin.case_bases import actions as case_bases
from casetwin.case_bases.loading import Loaded, load
from casetwin.erasure.rebuilding import rebuild_if_erased
from casetwin.jobs.attempt import Attempt
from casetwin.keys.key import WORKER
from casetwin.models import actions, policies
from casetwin.models.recipes import features_of, make_twin
from casetwin.models.shapes import Facts, Recipe, Tolerance
from casetwin.models.tables import versions
from casetwin.monitoring.baseline import describe
from casetwin.problems import NotFound
from casetwin.reports.evaluation import evaluate
from casetwin.service import Service
from casetwin.storage import blobs, states
from casetwin_models import twin as twins
from casetwin_models.validation import Validation, choose_validation


class Prepared(NamedTuple):
    """A version's cases, and its black box with the evidence of its errors."""

    recipe: Recipe
    loaded: Loaded
    validation: Validation
    fitted: black_boxes.Fitted


def warm_up() -> None:
    black_boxes.warm_up()
    twins.warm_up()


def prepare(service: Service, version: Row[Any], progress: Callable[[float], None]) -> Prepared:
    recipe = Recipe.model_validate(version.recipe)
    with service.db.read() as db:
        case_base = case_bases.by_id(db, version.case_base_id)
    loaded = load(service.db, case_base, version.revision, features_of(recipe, case_base.schema))
    if version.facts and (labels := version.facts["labels"]):
        # Recorded predictions hold positions among these, so erasing a label's last case must not move them.
        positions = np.array([labels.index(label) for label in loaded.cases.labels or ()], np.int64)
        cases = dataclasses.replace(
            loaded.cases, solutions=positions[loaded.cases.solutions], labels=tuple(labels)
        )
        loaded = dataclasses.replace(loaded, cases=cases)
    validation = choose_validation(loaded.cases)
    return Prepared(
        recipe, loaded, validation, black_boxes.fit(service, recipe.black_box, loaded, validation, progress)
    )


def train(attempt: Attempt) -> None:
    """Train a version, or train it again without erased cases. The first that is ready goes live."""
    service = attempt.service
    with service.db.read() as db:
        version = _find(db, attempt)
        inherited = _inherited_tolerance(db, version)
    recipe, loaded, validation, fitted = prepare(
        service, version, lambda share: attempt.progress(0.5 * share)
    )
    if version.policy:
        policies.check(version.policy, fitted.cases.labels)
    twin = make_twin(recipe, inherited)
    twin.fit(fitted.cases, fitted.evidence, validation, lambda share: attempt.progress(0.5 + 0.45 * share))

    state_id, size = states.save(
        service.db, {"twin": twin.state(), "black_box": fitted.state, "rows": loaded.rows}
    )
    trained = {
        "state_id": state_id,
        "state_bytes": size,
        "held_out_id": states.save(service.db, twin.held_out_.state())[0],
        "facts": _facts(twin, loaded, fitted).model_dump(mode="json"),
        "report": evaluate(twin, fitted.cases, validation, fitted.notes),
        "baseline": describe(twin, fitted.cases, loaded.schema),
    }
    with service.db.write() as db:
        # The model before the job, as a deletion takes them, or the two could wait for each other.
        model = actions.find(db, version.name, lock=True)
        attempt.finish_in(db, model=version.name, version=version.number)
        replaced = _find(db, attempt)
        db.execute(versions.update().where(versions.c.id == version.id).values(trained))
        blobs.delete(db, replaced.state_id, replaced.held_out_id)
        rebuild_if_erased(db, version, loaded.rows)
        if model.live is None and version.facts is None:
            actions.promote(db, WORKER, model.name, version.number)


def _find(db: Connection, attempt: Attempt) -> Row[Any]:
    wanted = (
        versions.c.model_id == attempt.payload["model_id"],
        versions.c.number == attempt.payload["number"],
    )
    if (version := db.execute(actions.VERSIONS.where(*wanted)).first()) is None:
        raise NotFound("The version was deleted.")
    return version


def _inherited_tolerance(db: Connection, version: Row[Any]) -> Tolerance | None:
    """A default tolerance stays as it was, so that confidence means the same from version to version."""
    facts = version.facts
    if facts is None and version.keeps_tolerance:
        earlier = versions.c.model_id == version.model_id, versions.c.number < version.number
        ready = select(versions.c.facts).where(*earlier, versions.c.facts.is_not(None))
        facts = db.scalar(ready.order_by(versions.c.number.desc()).limit(1))
    return Facts.model_validate(facts).tolerance if facts and facts["tolerance_is_default"] else None


def _facts(twin: twins.Twin, loaded: Loaded, fitted: black_boxes.Fitted) -> Facts:
    probe = fitted.cases.table.take(fitted.evidence.rows[:1]), fitted.evidence.answers.take(slice(1))
    explanation = twin.assess(*probe).explanation
    assert explanation is not None
    return Facts.model_validate(
        {
            "task": loaded.schema.task,
            "target": loaded.schema.target.name,
            "features": twin.features,
            "private": [column.name for column in loaded.schema.columns if column.private],
            "labels": twin.labels,
            "cases": len(fitted.cases),
            "method": twin.method,
            "reasoner": twin.reasoner,
            "tolerance": twin.tolerance_ and dataclasses.asdict(twin.tolerance_),
            "tolerance_is_default": twin.tolerance_is_default_,
            "indicators": explanation.indicator_names,
            "brackets": explanation.slots,
        }
    )
