from fastapi import APIRouter

from casetwin.erasure import actions
from casetwin.erasure.actions import Erasure, Subject
from casetwin.erasure.rebuilding import order_rebuild
from casetwin.jobs import actions as jobs
from casetwin.jobs.actions import Job
from casetwin.models import actions as models
from casetwin.web.access import AdminKey, Serving
from casetwin.web.shapes import ModelName, VersionNumber

router = APIRouter(prefix="/v1", tags=["Erasure"])


@router.post("/erasures", status_code=202)
def erase(service: Serving, key: AdminKey, subject: Subject) -> Erasure:
    """Take a case, or the predictions with a reference, out of every answer and all stored data, for good."""
    return actions.erase(service, key, subject)


@router.post("/models/{model}/versions/{version}/rebuild", status_code=202)
def rebuild_version(service: Serving, key: AdminKey, model: ModelName, version: VersionNumber) -> Job:
    """Try again to train a version without its erased cases, after the erasure's own job failed."""
    with service.db.write() as db:
        return jobs.get(db, key, order_rebuild(db, models.find_ready(db, models.find(db, model), version)))
