"""Ordering a file's scoring, and fetching the result."""

from pathlib import Path
from typing import Any, Literal

from fastapi import UploadFile
from pydantic import Field
from sqlalchemy import Connection, Row, select

from casetwin.case_bases import actions as case_bases
from casetwin.files.options import ReadOptions
from casetwin.files.streaming import stream_queries
from casetwin.jobs import actions as jobs
from casetwin.keys.key import Key
from casetwin.models import actions as models
from casetwin.predictions.flat import answer_columns
from casetwin.problems import Conflict, NotFound
from casetwin.scoring.tables import scorings
from casetwin.service import Service
from casetwin.storage import blobs
from casetwin.web.shapes import Count, Document


class ScoringOptions(ReadOptions):
    version: Count | None = Field(None, examples=[1])
    """The live one when absent."""
    queue_reviews: bool = False
    """Record each row as a prediction, and queue the doubtful ones for review."""


class ScoringUpload(ScoringOptions):
    file: UploadFile
    """A table with the model's features, in any format that a case base can have."""


class Scoring(Document):
    id: int
    status: Literal["queued", "running", "done", "failed", "cancelled"]
    progress: float
    error: str | None
    rows: int | None = None
    bad_rows: int | None = None
    """Rows that could not be scored. The scored file's `error` column says why."""
    first_bad_rows: list[int] = Field(default_factory=list)
    """Where the first of those are in the file that was sent."""


def order(service: Service, key: Key, model: str, path: Path, options: ScoringOptions) -> Scoring:
    with service.db.read() as db:
        version = models.find_ready(db, models.find(db, model), options.version)
        schema = case_bases.by_id(db, version.case_base_id).schema
    features = [name for name, _ in version.facts["features"]]
    answers = answer_columns(version.recipe["black_box"])
    # A file that lacks a column, or cannot be read at all, is refused now and not by the job.
    next(stream_queries(path, options, schema, features, answers, recorded=options.queue_reviews), None)
    with path.open("rb") as file:
        file_id = blobs.put(service.db, file)
    kept = options.model_dump(include=set(ScoringOptions.model_fields), exclude_none=True)
    with service.db.write() as db:
        job_id = jobs.enqueue(db, key, "score", model=model, version=version.number, key_id=key.id)
        db.execute(
            scorings.insert().values(job_id=job_id, version_id=version.id, options=kept, file_id=file_id)
        )
        return get(db, key, job_id)


def find(db: Connection, job_id: int) -> Row[Any]:
    if (scoring := db.execute(select(scorings).where(scorings.c.job_id == job_id)).first()) is None:
        raise NotFound(f"There is no scoring {job_id}. It may have been deleted, or have expired.")
    return scoring


def get(db: Connection, key: Key, job_id: int) -> Scoring:
    job = jobs.get(db, key, job_id)
    find(db, job_id)
    return Scoring.model_validate(job.model_dump() | (job.result or {}))


def scored_file(db: Connection, key: Key, job_id: int) -> str:
    if (status := get(db, key, job_id).status) != "done":
        raise Conflict(
            f"Scoring {job_id} is {status}, so there is no scored file. See GET /v1/scorings/{job_id}."
        )
    file_id: str = find(db, job_id).file_id
    return file_id


def delete(db: Connection, job_id: int) -> None:
    jobs.stop(db, job_id)
    deleted = db.scalars(scorings.delete().where(scorings.c.job_id == job_id).returning(scorings.c.file_id))
    blobs.delete(db, *deleted.all())
