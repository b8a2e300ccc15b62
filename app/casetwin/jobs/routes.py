from fastapi import APIRouter
from sqlalchemy import select

from casetwin.jobs import actions
from casetwin.jobs.actions import Job
from casetwin.jobs.tables import jobs
from casetwin.web.access import AdminKey, PredictKey, Serving
from casetwin.web.shapes import Count, Page, Paged

router = APIRouter(prefix="/v1/jobs", tags=["Jobs"])


@router.get("")
def list_jobs(service: Serving, _: AdminKey, paging: Paged) -> Page[Job]:
    """List background jobs, newest first."""
    with service.db.read() as db:
        return paging.page(db, select(jobs), jobs.c.id, Job.model_validate, descending=True)


@router.get("/{id}")
def get_job(service: Serving, key: PredictKey, id: Count) -> Job:
    """Follow a job. A predict key sees only its own."""
    with service.db.read() as db:
        return actions.get(db, key, id)


@router.post("/{id}/cancel")
def cancel_job(service: Serving, key: PredictKey, id: Count) -> Job:
    """Stop a job that is queued or running."""
    with service.db.write() as db:
        return actions.cancel(db, key, id)
