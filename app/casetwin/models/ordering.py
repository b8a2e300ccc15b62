"""Checking a request for a version, and queueing its training."""

import time
from typing import Any

from sqlalchemy import Connection, Row, select

from casetwin.black_boxes import actions as black_boxes
from casetwin.case_bases import actions as case_bases
from casetwin.events.actions import record
from casetwin.files.schema import Schema
from casetwin.jobs.actions import enqueue
from casetwin.keys.key import Key
from casetwin.models import actions
from casetwin.models.recipes import features_of, make_twin
from casetwin.models.shapes import Loop, NewVersion, Policy, Recipe, Version
from casetwin.models.tables import models, versions
from casetwin.problems import Conflict, Invalid
from casetwin.settings import Settings


def order(db: Connection, settings: Settings, by: Key, new: NewVersion) -> Version:
    """Queue a model's first or next version."""
    if db.scalar(select(models.c.id).where(models.c.name == new.name)) is None:
        first = {"policy": Policy().model_dump(), "loop": Loop().model_dump(), "history": [], "latest": 0}
        db.execute(models.insert().values(name=new.name, created=time.time(), **first))
    model = actions.find(db, new.name, lock=True)
    parent = parent_of(db, model)
    if not (name := new.case_base or (parent and parent.case_base)):
        raise Invalid("`case_base` is required for a model's first version.")
    case_base = case_bases.find(db, name)
    if parent and case_bases.by_id(db, parent.case_base_id).schema.task != case_base.schema.task:
        raise Conflict(
            f"{name} is for {case_base.schema.task}, unlike the model {new.name}. Use another name."
        )

    given = {field: getattr(new, field) for field in new.model_fields_set & set(Recipe.model_fields)}
    recipe = Recipe.model_validate((parent.recipe if parent else {}) | given)
    policy = new.policy.model_dump() if new.policy else parent.policy if parent else None
    _check(db, settings, recipe, policy, case_base.schema)

    number = model.latest + 1
    actions.update(db, model, latest=number)
    actions.change_loop(db, by, new.name, new)
    db.execute(
        versions.insert().values(
            model_id=model.id,
            number=number,
            case_base_id=case_base.id,
            revision=case_base.revision,
            recipe=recipe.model_dump(mode="json", exclude_none=True),
            keeps_tolerance="tolerance" not in given,
            policy=policy,
            job_id=enqueue(db, by, "train", model_id=model.id, number=number),
            created=time.time(),
        )
    )
    record(db, by, "version.ordered", new.name, version=number)
    return actions.show_version(actions.find_version(db, model, number))


def parent_of(db: Connection, model: Row[Any]) -> Row[Any] | None:
    """The version to inherit from: the newest, passing over failed ones if there is another."""
    query = actions.VERSIONS.where(versions.c.model_id == model.id).order_by(versions.c.number.desc())
    return min(db.execute(query), key=lambda version: actions.status(version) == "failed", default=None)


def _check(
    db: Connection, settings: Settings, recipe: Recipe, policy: dict[str, Any] | None, schema: Schema
) -> None:
    regression = schema.task == "regression"
    if recipe.tolerance and not regression:
        raise Invalid("`tolerance` applies to regression, and this case base has classes. Remove it.")
    if policy and policy.get("by_label") and regression:
        raise Invalid("`policy.by_label` applies to classes, and this case base has numbers. Remove it.")
    twin, features = make_twin(recipe), features_of(recipe, schema)
    twin.check(None if regression else (), features)
    black_boxes.check(db, settings, recipe.black_box, schema, features)
