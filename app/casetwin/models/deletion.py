"""Deleting versions and models. Recorded predictions go only when that is asked for."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, exists, select

from casetwin.events.actions import record
from casetwin.jobs.actions import stop
from casetwin.keys.key import Key
from casetwin.models import actions
from casetwin.models.tables import models, versions
from casetwin.predictions.chores import delete_in_chunks
from casetwin.predictions.tables import predictions
from casetwin.problems import Conflict
from casetwin.service import Service
from casetwin.storage import blobs


def delete_version(service: Service, by: Key, name: str, number: int, *, with_predictions: bool) -> None:
    def find(db: Connection, *, lock: bool) -> tuple[Row[Any], Row[Any]]:
        model = actions.find(db, name, lock=lock)
        if model.live == number:
            raise Conflict(f"Version {number} is live. Promote another first, or delete the whole model.")
        return model, actions.find_version(db, model, number)

    with service.db.read() as db:
        model, version = find(db, lock=False)
    made = (predictions.c.model_id == model.id) & (predictions.c.version_id == version.id)
    _clear(service, made, with_predictions)
    with service.change() as db:
        model, version = find(db, lock=True)
        _drop(db, [version], made, with_predictions)
        actions.update(db, model, history=[earlier for earlier in model.history if earlier != number])
        record(db, by, "version.deleted", name, version=number)


def delete_model(service: Service, by: Key, name: str, *, with_predictions: bool) -> None:
    with service.db.read() as db:
        made = predictions.c.model_id == actions.find(db, name).id
    _clear(service, made, with_predictions)
    with service.change() as db:
        model = actions.find(db, name, lock=True)
        _drop(
            db,
            db.execute(actions.VERSIONS.where(versions.c.model_id == model.id)).all(),
            made,
            with_predictions,
        )
        db.execute(models.delete().where(models.c.id == model.id))
        record(db, by, "model.deleted", name)


def _clear(service: Service, made: ColumnElement[bool], allowed: bool) -> None:
    if allowed:
        return delete_in_chunks(service, made)
    with service.db.read() as db:
        if db.scalar(select(exists().where(made))):
            raise Conflict(
                "Recorded predictions refer to it. Add `?with_predictions=true` to delete them too, "
                "with their reviews and outcomes."
            )


def _drop(
    db: Connection, doomed: Sequence[Row[Any]], made: ColumnElement[bool], with_predictions: bool
) -> None:
    if with_predictions:
        db.execute(predictions.delete().where(made))  # Those made since the chunks were deleted.
    for version in doomed:
        stop(db, version.job_id)
        db.execute(versions.delete().where(versions.c.id == version.id))
        blobs.delete(db, version.state_id, version.held_out_id)
