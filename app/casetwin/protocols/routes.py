from importlib.metadata import version as release
from typing import Any

import orjson
from fastapi import APIRouter, Request

from casetwin.models import actions as models
from casetwin.predictions.routes import PREDICTING
from casetwin.predictions.shapes import Options
from casetwin.problems import NotFound
from casetwin.protocols import open_inference, rows
from casetwin.protocols.mlflow import Invocation, Invoked
from casetwin.protocols.open_inference import Inference, Inferred, ModelMetadata
from casetwin.web import health
from casetwin.web.access import PredictKey, Serving
from casetwin.web.shapes import ModelName, VersionNumber

router = APIRouter(tags=["Other protocols"])

MODEL, VERSION = "/v2/models/{model}", "/v2/models/{model}/versions/{version}"
IN_PATH = {"name": "version", "in": "path", "required": True, "schema": {"type": "integer"}, "example": 1}


async def invocations(request: Request, model: ModelName, body: Invocation) -> bytes:
    """Predictions in the shapes of MLflow's scoring server."""
    answers = await rows.answer(request, model, body.rows(), body.params or {})
    results = [{name: answer[name] for name in rows.RESULTS} for answer in answers]
    return orjson.dumps({"predictions": results})


async def infer(request: Request, model: ModelName, body: Inference) -> bytes:
    """Predictions by the Open Inference Protocol of KServe, MLServer and Triton."""
    options: Options = {"mode": "shadow" if (body.parameters or {}).get("mode") == "shadow" else "live"}
    if (named := request.path_params.get("version")) is not None:
        if not (named.isdecimal() and len(named) < 10 and int(named)):
            raise NotFound("There is no such version. Versions are numbered from 1.")
        options["version"] = int(named)
    version = (await request.app.state.predictor.head(model, options.get("version"))).version
    answers = await rows.answer(request, model, body.rows(rows.input_names(version)), options)
    return orjson.dumps(open_inference.inferred(body, answers, version.facts["labels"]))


router.add_api_route("/v1/models/{model}/invocations", invocations, response_model=Invoked, **PREDICTING)
router.add_api_route(f"{MODEL}/infer", infer, response_model=Inferred, **PREDICTING)
VERSIONED: dict[str, Any] = PREDICTING | {
    "openapi_extra": {"parameters": [IN_PATH, *PREDICTING["openapi_extra"]["parameters"]]}
}
router.add_api_route(f"{VERSION}/infer", infer, name="infer_version", response_model=Inferred, **VERSIONED)


@router.get(VERSION)
def version_metadata(
    service: Serving, _: PredictKey, model: ModelName, version: VersionNumber
) -> ModelMetadata:
    """The inputs and outputs of a version."""
    with service.db.read() as db:
        return open_inference.metadata(models.find_ready(db, models.find(db, model), version))


@router.get(MODEL)
def model_metadata(service: Serving, _: PredictKey, model: ModelName) -> ModelMetadata:
    """The inputs and outputs of the live version."""
    with service.db.read() as db:
        return open_inference.metadata(models.find_ready(db, models.find(db, model)))


@router.get(f"{VERSION}/ready")
def version_ready(
    service: Serving, key: PredictKey, model: ModelName, version: VersionNumber
) -> dict[str, Any]:
    """200 if the version can answer."""
    return {"name": version_metadata(service, key, model, version).name, "ready": True}


@router.get(f"{MODEL}/ready")
def model_ready(service: Serving, key: PredictKey, model: ModelName) -> dict[str, Any]:
    """200 if the model has a live version."""
    return {"name": model_metadata(service, key, model).name, "ready": True}


@router.get("/v2")
def server_metadata(_: PredictKey) -> dict[str, Any]:
    """The server's name, release and extensions."""
    return {"name": "casetwin", "version": release("casetwin"), "extensions": ["binary_tensor_data"]}


@router.get("/v2/health/live")
def server_live(_: PredictKey) -> dict[str, bool]:
    """As /health/live, but with a key."""
    return {"live": True}


@router.get("/v2/health/ready")
def server_ready(service: Serving, _: PredictKey) -> dict[str, bool]:
    """As /health/ready, but with a key."""
    health.ready(service)
    return {"ready": True}
