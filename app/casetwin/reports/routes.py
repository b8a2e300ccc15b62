from typing import Annotated, TypeAlias

from fastapi import APIRouter, Path

from casetwin.jobs.actions import Job
from casetwin.reports import actions, evaluation
from casetwin.reports.shapes import ComparisonReport, HealthReport, Report
from casetwin.web.access import AdminKey, Serving
from casetwin.web.shapes import ModelName, Name, VersionNumber

router = APIRouter(prefix="/v1", tags=["Reports"])

CaseBaseName: TypeAlias = Annotated[Name, Path(openapi_examples={"demo": {"value": "diabetes"}})]


@router.get("/models/{model}/versions/{version}/report")
def get_report(service: Serving, _: AdminKey, model: ModelName, version: VersionNumber) -> Report:
    """Whether to trust a version's confidence, and what the policy does, on held-out answers."""
    return evaluation.show(service, model, version)


@router.post("/models/{model}/versions/{version}/comparison", status_code=202)
def order_comparison(service: Serving, key: AdminKey, model: ModelName, version: VersionNumber) -> Job:
    """Try every method, baseline and reasoner on a version's cases. While a job is open, this gives it."""
    with service.db.write() as db:
        return actions.order_comparison(db, key, model, version)


@router.get("/models/{model}/versions/{version}/comparison")
def get_comparison(
    service: Serving, key: AdminKey, model: ModelName, version: VersionNumber
) -> ComparisonReport:
    """The latest comparison and the state of its job. Start one with POST first."""
    with service.db.read() as db:
        return actions.comparison(db, key, model, version)


@router.post("/case-bases/{name}/health", status_code=202)
def order_health_report(service: Serving, key: AdminKey, name: CaseBaseName) -> Job:
    """Look for thin regions, duplicates, contradictions, leaking features and mislabelled cases."""
    with service.db.write() as db:
        return actions.order_health(db, key, name)


@router.get("/case-bases/{name}/health")
def get_health_report(service: Serving, key: AdminKey, name: CaseBaseName) -> HealthReport:
    """The latest health report and the state of its job. Start one with POST first."""
    with service.db.read() as db:
        return actions.health(db, key, name)
