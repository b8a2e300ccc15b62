"""The reports that take too long for a request."""

from dataclasses import asdict
from typing import Any

from sqlalchemy import Table

from casetwin.case_bases import actions as case_bases
from casetwin.case_bases.loading import load
from casetwin.jobs.attempt import Attempt
from casetwin.models.actions import VERSIONS
from casetwin.models.recipes import make_twin
from casetwin.models.shapes import Facts, Twin
from casetwin.models.tables import versions
from casetwin.models.training import prepare
from casetwin.problems import NotFound
from casetwin.reports.tables import comparisons, health_reports
from casetwin_models.evaluation import comparison
from casetwin_models.health.examination import examine


def compare(attempt: Attempt) -> None:
    with attempt.service.db.read() as db:
        version: Any = db.execute(VERSIONS.where(versions.c.id == attempt.payload["subject_id"])).first()
    if version is None:
        raise NotFound("The version was deleted.")
    recipe, _, validation, fitted = prepare(
        attempt.service, version, lambda share: attempt.progress(0.4 * share)
    )
    plain = recipe.model_copy(update={"method": "calibrated", "twin": Twin(weights=recipe.twin.weights)})
    facts = Facts.model_validate(version.facts)
    twin = make_twin(plain, facts.tolerance if facts.tolerance_is_default else None)
    compared = comparison.compare(
        twin, fitted.cases, fitted.evidence, validation, lambda share: attempt.progress(0.4 + 0.6 * share)
    )
    _publish(attempt, comparisons, asdict(compared), model=version.name, version=version.number)


def health(attempt: Attempt) -> None:
    database = attempt.service.db
    with database.read() as db:
        case_base = case_bases.by_id(db, attempt.payload["subject_id"])
    loaded = load(
        database, case_base, case_base.revision, [column.name for column in case_base.schema.features]
    )
    findings = examine(loaded.cases, loaded.rows, attempt.progress)
    result = {"revision": case_base.revision, "findings": asdict(findings)}
    _publish(attempt, health_reports, result, case_base=case_base.name)


def _publish(attempt: Attempt, table: Table, result: dict[str, Any], **subject: object) -> None:
    with attempt.finish(**subject) as db:
        db.execute(table.update().where(table.c.job_id == attempt.id).values(result=result))
