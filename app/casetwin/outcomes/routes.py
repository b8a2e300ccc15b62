from typing import Annotated

from fastapi import APIRouter, Form

from casetwin import limits
from casetwin.files.reader import spooled
from casetwin.outcomes import actions
from casetwin.outcomes.shapes import NewOutcome, NewOutcomes, OutcomesUpload, Receipt
from casetwin.outcomes.status import Outcome
from casetwin.retaining.routes import router as retaining
from casetwin.web.access import PredictKey, Serving
from casetwin.web.shapes import ModelName

router = APIRouter(prefix="/v1", tags=["Outcomes"])


@router.post("/predictions/{id}/outcome")
def record_outcome(service: Serving, key: PredictKey, id: str, new: NewOutcome) -> Outcome:
    """Say what turned out to be true. It overrides a verdict, and replaces an earlier outcome."""
    with service.db.write() as db:
        return actions.record_one(db, key, id, new)


@router.post("/models/{model}/outcomes")
def record_outcomes(service: Serving, key: PredictKey, model: ModelName, new: NewOutcomes) -> Receipt:
    """One or many outcomes, by prediction id or by reference. If one is invalid, none is stored."""
    return actions.record_many(service, key, model, new)


@router.post("/models/{model}/outcomes/file", max_body_size=limits.UPLOAD_BYTES)
def record_outcomes_from_file(
    service: Serving,
    key: PredictKey,
    model: ModelName,
    form: Annotated[OutcomesUpload, Form(media_type="multipart/form-data")],
) -> Receipt:
    """A file of outcomes, in any format that a case base may have. If a row is invalid, none is stored."""
    with spooled(form.file) as path:
        return actions.record_file(service, key, model, path, form)


router.include_router(retaining)
