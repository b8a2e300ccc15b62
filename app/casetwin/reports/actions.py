"""Asking for the reports that take a job, and showing them."""

from collections.abc import Callable
from typing import Any

import orjson
from sqlalchemy import Connection, Row, Table, select

from casetwin.case_bases import actions as case_bases
from casetwin.case_bases import tables
from casetwin.jobs import actions as jobs
from casetwin.jobs.actions import Job, Kind
from casetwin.keys.key import Key
from casetwin.models import actions as models
from casetwin.problems import Invalid, NotFound
from casetwin.reports.shapes import ComparisonReport, FoundCase, HealthReport
from casetwin.reports.tables import comparisons, health_reports
from casetwin_models.validation import MIN_CASES

_ERASED = FoundCase(id=None, solution=None, current=False)


def order_comparison(db: Connection, by: Key, name: str, number: int) -> Job:
    version = models.find_ready(db, models.find(db, name, lock=True), number)
    return _order(db, by, "compare", comparisons, version.id)


def order_health(db: Connection, by: Key, name: str) -> Job:
    named = select(tables.case_bases.c.id).where(tables.case_bases.c.name == name)
    db.execute(named.with_for_update(key_share=True))
    case_base = case_bases.find(db, name)
    if case_base.cases < MIN_CASES:
        raise Invalid(f"A health report needs {MIN_CASES} cases and there are {case_base.cases}. Add more.")
    return _order(db, by, "health", health_reports, case_base.id)


def _order(db: Connection, by: Key, kind: Kind, table: Table, subject_id: int) -> Job:
    """Queue a job, unless one is open for this subject. The caller holds the subject's lock."""
    this = table.c.subject_id == subject_id
    earlier = db.scalar(select(table.c.job_id).where(this))
    if earlier and (job := jobs.get(db, by, earlier)).status in ("queued", "running"):
        return job
    job_id = jobs.enqueue(db, by, kind, subject_id=subject_id)
    write = table.update().where(this) if earlier else table.insert()
    db.execute(write.values(subject_id=subject_id, job_id=job_id))
    return jobs.get(db, by, job_id)


def _latest(db: Connection, table: Table, subject_id: int, what: str) -> Row[Any]:
    if (row := db.execute(select(table).where(table.c.subject_id == subject_id)).first()) is None:
        raise NotFound(f"No {what} was asked for yet. POST to this address to start one.")
    return row


def comparison(db: Connection, key: Key, name: str, number: int) -> ComparisonReport:
    row = _latest(db, comparisons, models.find_version(db, models.find(db, name), number).id, "comparison")
    return ComparisonReport(job=jobs.get(db, key, row.job_id), result=row.result)


def health(db: Connection, key: Key, name: str) -> HealthReport:
    case_base = case_bases.find(db, name)
    row = _latest(db, health_reports, case_base.id, "health report")
    job = jobs.get(db, key, row.job_id)
    if row.result is None:
        return HealthReport(job=job, revision=None, result=None)
    rows: set[int] = set()
    _with_cases(row.result["findings"], rows.add)
    cases, target = tables.cases, case_base.schema.target.name
    found = {
        case.row: FoundCase(
            id=case.case_id,
            solution=orjson.loads(case.cells)[target],
            current=case.removed is None or case.removed > case_base.revision,
        )
        for case in db.execute(select(cases).where(cases.c.row.in_(rows), cases.c.cells.is_not(None)))
    }
    findings = _with_cases(row.result["findings"], lambda row: found.get(row, _ERASED))
    return HealthReport(job=job, revision=row.result["revision"], result=findings)


def _with_cases(value: Any, convert: Callable[[int], object], key: str = "") -> Any:
    """A copy of the findings with each case row converted."""
    if isinstance(value, dict):
        return {name: _with_cases(item, convert, name) for name, item in value.items()}
    if isinstance(value, list):
        return [_with_cases(item, convert, key) for item in value]
    return convert(value) if key in ("case", "typical_case", "members", "neighbours") else value
