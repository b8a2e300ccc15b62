from typing import Annotated

from fastapi import APIRouter, Depends
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from casetwin.monitoring import actions
from casetwin.monitoring.metrics import Metrics
from casetwin.monitoring.shapes import Monitoring, View
from casetwin.web.access import AdminKey, PredictKey, Serving
from casetwin.web.shapes import ModelName

router = APIRouter(tags=["Monitoring"])


@router.get("/v1/models/{model}/monitoring")
def get_monitoring(
    service: Serving, _: AdminKey, model: ModelName, view: Annotated[View, Depends()]
) -> Monitoring:
    """How the model is doing: in total, over time, by label and by a segment column.

    Shadow predictions stay out. Volumes are exact, and `samples` names the figures that are not.
    """
    return actions.monitor(service, model, view)


@router.get("/metrics", response_class=PlainTextResponse)
def get_metrics(service: Serving, key: PredictKey) -> PlainTextResponse:
    """Figures for Prometheus, of the models that the key may use. Every replica gives the same."""
    return PlainTextResponse(generate_latest(Metrics(service, key)), media_type=CONTENT_TYPE_PLAIN_0_0_4)
