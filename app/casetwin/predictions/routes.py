from collections.abc import Sequence
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request

from casetwin.files.queries import BadRow
from casetwin.predictions import records
from casetwin.predictions.predictor import Predictor
from casetwin.predictions.presenter import Answer
from casetwin.predictions.records import Search
from casetwin.predictions.shapes import Batch, Item, Options, Prediction, Predictions, Query, Recorded
from casetwin.problems import Invalid
from casetwin.web.access import PredictKey, Serving
from casetwin.web.direct import DirectRoute
from casetwin.web.openapi import BLACK_BOX_ERRORS
from casetwin.web.shapes import ModelName, Page, Paged

IDEMPOTENCY = {
    "name": "Idempotency-Key",
    "in": "header",
    "schema": {"type": "string", "minLength": 1, "maxLength": 200},
    "description": "A retry with the same value gets the first answer, and makes no second prediction.",
}
PREDICTING: dict[str, Any] = {
    "methods": ["POST"],
    "route_class_override": DirectRoute,
    "responses": BLACK_BOX_ERRORS,
    "openapi_extra": {"parameters": [IDEMPOTENCY]},
}

router = APIRouter(prefix="/v1", tags=["Predictions"])


async def ask(
    request: Request, model: str, items: Sequence[Item], options: Options, *, brief: bool = False
) -> list[Answer]:
    predictor: Predictor = request.app.state.predictor
    request.scope["recorded"] = True
    idempotency = request.scope["by_header"].get(b"idempotency-key")
    return await predictor.predict(request.scope["key"], model, items, options, idempotency, brief)


async def predict(request: Request, model: ModelName, body: Query) -> bytes:
    """The black box's solution, how far to trust it, and why. It is recorded before it is sent."""
    [answer] = await ask(request, model, [body], body)
    return answer


async def predict_batch(request: Request, model: ModelName, body: Batch) -> bytes:
    """Many predictions, in the order of the items. If an item is invalid, nothing is stored."""
    try:
        answers = await ask(request, model, body["items"], body)
    except BadRow as error:
        raise Invalid(f"`items[{error.index}]`: {error}") from None
    # Wrapping the ends first saves a copy of the whole.
    answers[0] = b'{"predictions":[' + answers[0]
    answers[-1] += b"]}"
    return b",".join(answers)


router.add_api_route("/models/{model}/predict", predict, response_model=Prediction, **PREDICTING)
router.add_api_route("/models/{model}/predict/batch", predict_batch, response_model=Predictions, **PREDICTING)


@router.get("/predictions", response_model_exclude_unset=True)
def list_predictions(
    service: Serving, key: PredictKey, search: Annotated[Search, Depends()], paging: Paged
) -> Page[Recorded]:
    """Search predictions, newest first. A predict key finds only its own."""
    return records.page(service, key, search, paging)


@router.get("/predictions/{id}", response_model_exclude_unset=True)
def get_prediction(service: Serving, key: PredictKey, id: str) -> Recorded:
    """A prediction as it was given, with its inputs, its review and its outcome."""
    return records.get(service, key, id)
