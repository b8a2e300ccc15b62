"""Finding models and versions, and choosing which is live."""

from typing import Any

from sqlalchemy import Connection, Row, Select, select

from casetwin.case_bases.tables import case_bases
from casetwin.events.actions import record
from casetwin.jobs.tables import jobs
from casetwin.keys.key import Key
from casetwin.models.shapes import Loop, Model, Status, Version
from casetwin.models.tables import models, versions
from casetwin.problems import Conflict, NotFound
from casetwin.web.shapes import Page, Paging

# The report and the baseline are large, and read only where they are shown.
VERSIONS: Select[*tuple[Any, ...]] = (
    select(
        *(column for column in versions.c if column.name not in ("report", "baseline")),
        models.c.name,
        models.c.live,
        case_bases.c.name.label("case_base"),
        jobs.c.status.label("job_status"),
        jobs.c.progress,
        jobs.c.error,
    )
    .select_from(versions)
    .join(models)
    .join(case_bases)
    .join(jobs, jobs.c.id == versions.c.job_id)
)


def find(db: Connection, name: str, *, lock: bool = False) -> Row[Any]:
    query = select(models).where(models.c.name == name)
    model = db.execute(query.with_for_update(key_share=True) if lock else query).first()
    if model is None:
        raise NotFound(f"There is no model called {name[:100]!r}. GET /v1/models lists them.")
    return model


def find_version(db: Connection, model: Row[Any], number: int) -> Row[Any]:
    version = db.execute(VERSIONS.where(versions.c.model_id == model.id, versions.c.number == number)).first()
    if version is None:
        raise NotFound(
            f"{model.name} has no version {number}. GET /v1/models/{model.name}/versions lists them."
        )
    return version


def find_ready(db: Connection, model: Row[Any], number: int | None = None) -> Row[Any]:
    """The named version, or else the live one."""
    if not (number := number or model.live):
        raise Conflict(f"{model.name} has no live version. See GET /v1/models/{model.name}/versions.")
    version = find_version(db, model, number)
    if (state := status(version)) == "failed":
        raise Conflict(f"Version {number} of {model.name} failed: {version.error} Train another.")
    if state != "ready":
        raise Conflict(f"Version {number} of {model.name} is still {state}. Wait until it is ready.")
    return version


def status(version: Row[Any]) -> Status:
    if version.state_id:
        return "ready"
    return (
        "queued"
        if version.job_status == "queued"
        else "training"
        if version.job_status == "running"
        else "failed"
    )


def show(model: Row[Any]) -> Model:
    fields = {name: getattr(model, name) for name in ("name", "live", "latest", "policy", "created")}
    return Model.model_validate(fields | model.loop)


def show_version(version: Row[Any]) -> Version:
    derived = {"version": version.number, "status": status(version), "job": version.job_id}
    return Version.model_validate(version._asdict() | derived | {"live": version.live == version.number})


def page(db: Connection, key: Key, paging: Paging) -> Page[Model]:
    query = select(models) if key.models is None else select(models).where(models.c.name.in_(key.models))
    return paging.page(db, query, models.c.id, show)


def page_of_versions(db: Connection, name: str, paging: Paging) -> Page[Version]:
    query = VERSIONS.where(versions.c.model_id == find(db, name).id)
    return paging.page(db, query, versions.c.number, show_version, descending=True)


def update(db: Connection, model: Row[Any], **changes: object) -> Model:
    return show(
        db.execute(models.update().where(models.c.id == model.id).values(changes).returning(models)).one()
    )


def change_loop(db: Connection, by: Key, name: str, loop: Loop) -> Model:
    model, changes = (
        find(db, name, lock=True),
        loop.model_dump(include=set(Loop.model_fields), exclude_unset=True),
    )
    if changes:
        record(db, by, "model.changed", name, **changes)
    return update(db, model, loop=model.loop | changes)


def promote(db: Connection, by: Key, name: str, number: int) -> Model:
    model = find(db, name, lock=True)
    version = find_ready(db, model, number)
    if number == model.live:
        return show(model)
    record(db, by, "model.promoted", name, version=number, policy=version.policy)
    db.execute(versions.update().where(versions.c.id == version.id).values(policy=None))
    history = [*model.history, model.live] if model.live else model.history
    return update(db, model, live=number, history=history, policy=version.policy or model.policy)


def roll_back(db: Connection, by: Key, name: str) -> Model:
    model = find(db, name, lock=True)
    if not model.history:
        raise Conflict(f"No other version of {name} was live before. Promote the one that you want.")
    *history, number = model.history
    find_ready(db, model, number)
    record(db, by, "model.rolled_back", name, version=number)
    return update(db, model, live=number, history=history)
