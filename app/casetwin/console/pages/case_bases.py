from contextlib import suppress

from fastapi import Response

from casetwin import limits
from casetwin.case_bases import actions, revisions
from casetwin.case_bases.case_base import CaseBase
from casetwin.case_bases.routes import export_case_base
from casetwin.console.visits import Admin, Visit, page_router
from casetwin.files.options import ReadOptions
from casetwin.files.reader import spooled
from casetwin.problems import NotFound
from casetwin.reports import actions as reports
from casetwin.web.shapes import Name

router = page_router("/case-bases")


@router.get("")
def case_bases_page(visit: Admin) -> Response:
    with visit.service.db.read() as db:
        return visit.page("case_bases", page=actions.page(db, visit.paging()))


@router.get("/{name}")
def case_base_page(visit: Admin, name: Name) -> Response:
    return visit.page("case_base", case_base=_find(visit, name).document())


@router.get("/{name}/cases")
def cases_page(visit: Admin, name: Name) -> Response:
    case_base = _find(visit, name)
    with visit.service.db.read() as db:
        page = actions.page_cases(db, case_base, visit.paging(25))
    return visit.page("cases", case_base=case_base.document(), page=page)


@router.get("/{name}/case")
def case_page(visit: Admin, name: Name, id: str) -> Response:
    case_base = _find(visit, name)
    with visit.service.db.read() as db:
        return visit.page("case", case_base=case_base.document(), case=actions.case(db, case_base, id))


@router.post("/{name}/case")
def change_case(visit: Admin, name: Name, id: str) -> Response:
    service, case_base = visit.service, _find(visit, name)
    with visit.attempt():
        if visit.form.text("remove"):
            change = revisions.remove(service, visit.key, case_base, id)
        else:
            cells = {case_base.schema.target.name: visit.form.text("solution")}
            change = revisions.correct(service, visit.key, case_base, id, cells)
        return visit.go(f"/case-bases/{name}", f"Saved as revision {change.revision}. Train again to use it.")
    return case_page(visit, name, id)


@router.get("/{name}/health")
def health_page(visit: Admin, name: Name) -> Response:
    case_base, health = _find(visit, name), None
    with suppress(NotFound), visit.service.db.read() as db:
        health = reports.health(db, visit.key, name)
    return visit.page("health", case_base=case_base.document(), health=health)


@router.post("/{name}/health")
def examine(visit: Admin, name: Name) -> Response:
    with visit.attempt():
        with visit.service.db.write() as db:
            reports.order_health(db, visit.key, name)
        return visit.go(f"/case-bases/{name}/health")
    return health_page(visit, name)


@router.post("/{name}/files", max_body_size=limits.UPLOAD_BYTES)
def add_file(visit: Admin, name: Name) -> Response:
    with visit.attempt(), spooled(visit.form.file("file")) as path:
        change = revisions.append_file(visit.service, visit.key, _find(visit, name), path, ReadOptions())
        added = f"Added {change.added:,} cases as revision {change.revision}."
        return visit.go(f"/case-bases/{name}", added, *change.notes)
    return case_base_page(visit, name)


@router.get("/{name}/export")
def download(visit: Admin, name: Name) -> Response:
    return export_case_base(visit.service, _find(visit, name))


@router.post("/{name}/delete")
def remove_case_base(visit: Admin, name: Name) -> Response:
    with visit.attempt():
        actions.delete(visit.service, visit.key, _find(visit, name))
        return visit.go("/case-bases", f"Deleted {name}.")
    return case_base_page(visit, name)


def _find(visit: Visit, name: str) -> CaseBase:
    with visit.service.db.read() as db:
        return actions.find(db, name)
