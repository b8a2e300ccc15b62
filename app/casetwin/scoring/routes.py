from typing import Annotated

from fastapi import APIRouter, Form
from fastapi.responses import StreamingResponse

from casetwin import limits
from casetwin.files.reader import spooled
from casetwin.scoring import actions
from casetwin.scoring.actions import Scoring, ScoringUpload
from casetwin.storage import blobs
from casetwin.web.access import PredictKey, Serving
from casetwin.web.shapes import Count, ModelName

router = APIRouter(prefix="/v1", tags=["Bulk scoring"])


@router.post("/models/{model}/scorings", status_code=202, max_body_size=limits.UPLOAD_BYTES)
def score_file(
    service: Serving,
    key: PredictKey,
    model: ModelName,
    form: Annotated[ScoringUpload, Form(media_type="multipart/form-data")],
) -> Scoring:
    """Score every row of a file, as a job."""
    with spooled(form.file) as path:
        return actions.order(service, key, model, path, form)


@router.get("/scorings/{id}")
def get_scoring(service: Serving, key: PredictKey, id: Count) -> Scoring:
    """Follow a scoring. A predict key sees only its own."""
    with service.db.read() as db:
        return actions.get(db, key, id)


@router.get(
    "/scorings/{id}/file", response_class=StreamingResponse, responses={200: {"content": {"text/csv": {}}}}
)
def get_scored_file(service: Serving, key: PredictKey, id: Count) -> StreamingResponse:
    """The same rows in the same order, as CSV, with the results beside them. It is kept for seven days."""
    with service.db.read() as db:
        file_id = actions.scored_file(db, key, id)
    headers = {"Content-Disposition": f'attachment; filename="scored-{id}.csv"'}
    return StreamingResponse(blobs.stream(service.db, file_id), media_type="text/csv", headers=headers)


@router.delete("/scorings/{id}", status_code=204)
def delete_scoring(service: Serving, key: PredictKey, id: Count) -> None:
    """Stop a scoring if it runs, and delete its file."""
    with service.db.write() as db:
        actions.get(db, key, id)
        actions.delete(db, id)
