from typing import Annotated

from fastapi import APIRouter, Query

from casetwin.retaining import actions, trial
from casetwin.retaining.shapes import Retain, Retained, Trial
from casetwin.web.access import AdminKey, Serving
from casetwin.web.openapi import BLACK_BOX_ERRORS
from casetwin.web.shapes import Count, ModelName, VersionNumber

router = APIRouter(prefix="/models/{model}")


@router.post("/retain")
def retain(service: Serving, key: AdminKey, model: ModelName, wanted: Retain | None = None) -> Retained:
    """Turn outcomes, and verdicts if asked, into cases, and train the next version. It is not promoted."""
    return actions.retain(service, key, model, wanted or Retain())


@router.get("/versions/{version}/trial", responses=BLACK_BOX_ERRORS)
def get_trial(
    service: Serving,
    _: AdminKey,
    model: ModelName,
    version: VersionNumber,
    against: Annotated[Count | None, Query(description="Another version than the live one.")] = None,
) -> Trial:
    """Compare a version that retaining made with the live one, on the predictions withheld from it."""
    return trial.run(service, model, version, against)
