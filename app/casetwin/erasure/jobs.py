"""The job that takes erased cases out of a stored version."""

import orjson
from sqlalchemy import ColumnElement, and_, select

from casetwin.black_boxes import actions as black_boxes
from casetwin.case_bases.actions import by_id
from casetwin.erasure.tables import erased
from casetwin.jobs.attempt import Attempt
from casetwin.models import actions
from casetwin.models.recipes import features_of
from casetwin.models.shapes import Recipe
from casetwin.models.tables import versions
from casetwin.models.training import train
from casetwin.predictions.figures import Figures, cases_in
from casetwin.predictions.tables import predictions
from casetwin.problems import Invalid
from casetwin.storage import blobs
from casetwin.storage.database import to_json
from casetwin_models.cases import Unsuitable

CHUNK = 500


def rebuild(attempt: Attempt) -> None:
    _drop_adaptations(attempt)
    _check_settings(attempt)
    try:
        train(attempt)
    except (Invalid, Unsuitable) as error:
        _withdraw(attempt, f"It cannot be trained without its erased cases, so it was withdrawn. {error}")
    attempt.service.db.forget_deleted()


def _version(attempt: Attempt) -> ColumnElement[bool]:
    payload = attempt.payload
    return and_(versions.c.model_id == payload["model_id"], versions.c.number == payload["number"])


def _check_settings(attempt: Attempt) -> None:
    """A host that is no longer allowed is the operator's to mend, and no reason to withdraw a version."""
    with attempt.service.db.read() as db:
        if version := db.execute(select(versions).where(_version(attempt))).first():
            recipe, schema = Recipe.model_validate(version.recipe), by_id(db, version.case_base_id).schema
            features = features_of(recipe, schema)
            black_boxes.check(db, attempt.service.settings, recipe.black_box, schema, features)


def _drop_adaptations(attempt: Attempt) -> None:
    """A recorded adaptation holds the solutions of the cases that it used."""
    with attempt.service.db.read() as db:
        version = db.execute(select(versions).where(_version(attempt))).first()
        if version is None or version.facts["reasoner"] not in ("ear", "confcbr"):
            return
        gone = set(db.scalars(select(erased.c.row).where(erased.c.case_base_id == version.case_base_id)))
    made = predictions.c.model_id == version.model_id, predictions.c.version_id == version.id
    query, done = select(predictions.c.id, predictions.c.figures).where(*made).order_by(predictions.c.id), ""
    while True:
        with attempt.write() as db:
            rows = db.execute(query.where(predictions.c.id > done).limit(CHUNK)).all()
            for done, stored in rows:
                figures = Figures(*orjson.loads(stored))
                if figures.extras and not gone.isdisjoint(cases_in(figures.extras)):
                    del figures.extras["adaptation"]
                    db.execute(predictions.update().filter_by(id=done).values(figures=to_json(list(figures))))
        if not rows:
            return


def _withdraw(attempt: Attempt, reason: str) -> None:
    """Erasure comes before service. The version's predictions can still be read."""
    this = _version(attempt)
    with attempt.service.db.write() as db:
        version = db.execute(actions.VERSIONS.where(this)).one()
        model = actions.find(db, version.name, lock=True)
        attempt.fail_in(db, reason)
        emptied = dict.fromkeys(("state_id", "state_bytes", "held_out_id", "report", "baseline"))
        db.execute(versions.update().where(this).values(job_id=attempt.id, **emptied))
        blobs.delete(db, version.state_id, version.held_out_id)
        history = [number for number in model.history if number != version.number]
        actions.update(db, model, live=None if model.live == version.number else model.live, history=history)
