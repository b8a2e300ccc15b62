from typing import Annotated, TypeAlias

from fastapi import APIRouter, Depends, Form, Path, Query
from fastapi.responses import StreamingResponse

from casetwin import limits
from casetwin.case_bases import actions, revisions
from casetwin.case_bases.case_base import CaseBase, find
from casetwin.case_bases.shapes import (
    CaseBaseDocument,
    CaseDocument,
    CasesUpload,
    Change,
    Correction,
    NewCases,
    Preview,
    PreviewUpload,
    RegisterUpload,
)
from casetwin.files.reader import spooled
from casetwin.web.access import AdminKey, Serving
from casetwin.web.shapes import Count, Name, Page, Paged

router = APIRouter(prefix="/v1/case-bases", tags=["Case bases"])

MULTIPART = "multipart/form-data"


def _named(service: Serving, _: AdminKey, name: Annotated[Name, Path(examples=["diabetes"])]) -> CaseBase:
    with service.db.read() as db:
        return find(db, name)


Named: TypeAlias = Annotated[CaseBase, Depends(_named)]
CaseId: TypeAlias = Annotated[str, Path(examples=["1"])]
Revision: TypeAlias = Annotated[
    Count | None, Query(description="An earlier revision; the latest when absent.")
]


@router.post("", status_code=201, max_body_size=limits.UPLOAD_BYTES)
def register_case_base(
    service: Serving, key: AdminKey, form: Annotated[RegisterUpload, Form(media_type=MULTIPART)]
) -> CaseBaseDocument:
    """Register a table of past cases. Types and task are inferred, and `notes` says how."""
    with spooled(form.file) as path:
        return actions.register(service, key, path, form)


@router.post("/preview", max_body_size=limits.UPLOAD_BYTES)
def preview_case_base(_: AdminKey, form: Annotated[PreviewUpload, Form(media_type=MULTIPART)]) -> Preview:
    """See how a file would be read, with or without a target. Nothing is stored."""
    with spooled(form.file) as path:
        return actions.preview(path, form)


@router.get("")
def list_case_bases(service: Serving, _: AdminKey, paging: Paged) -> Page[CaseBaseDocument]:
    """List case bases, oldest first."""
    with service.db.read() as db:
        return actions.page(db, paging)


@router.get("/{name}")
def get_case_base(case_base: Named) -> CaseBaseDocument:
    """A case base's latest revision, with its columns."""
    return case_base.document()


@router.delete("/{name}", status_code=204)
def delete_case_base(service: Serving, key: AdminKey, case_base: Named) -> None:
    """Delete a case base with all its revisions. Refused while a version of a model refers to it."""
    actions.delete(service, key, case_base)


@router.get(
    "/{name}/export",
    response_class=StreamingResponse,
    responses={200: {"content": {"text/csv": {"schema": {"type": "string"}}}}},
)
def export_case_base(service: Serving, case_base: Named, revision: Revision = None) -> StreamingResponse:
    """The cases as CSV. A text that a spreadsheet would run as a formula starts with an apostrophe."""
    revision = case_base.at(revision)
    headers = {"Content-Disposition": f'attachment; filename="{case_base.name}-{revision}.csv"'}
    return StreamingResponse(actions.export(service.db, case_base, revision), 200, headers, "text/csv")


@router.get("/{name}/cases")
def list_cases(
    service: Serving, case_base: Named, paging: Paged, revision: Revision = None
) -> Page[CaseDocument]:
    """Page through cases in their order, each with where it came from."""
    with service.db.read() as db:
        return actions.page_cases(db, case_base, paging, revision)


@router.post("/{name}/cases", status_code=201)
def add_cases(service: Serving, key: AdminKey, case_base: Named, new: NewCases) -> Change:
    """Add cases as a new revision: all of them, or none if one is invalid."""
    return revisions.append(service, key, case_base, [revisions.NewCase(cells) for cells in new.cases])


@router.post("/{name}/files", status_code=201, max_body_size=limits.UPLOAD_BYTES)
def add_cases_from_file(
    service: Serving,
    key: AdminKey,
    case_base: Named,
    form: Annotated[CasesUpload, Form(media_type=MULTIPART)],
) -> Change:
    """Add the cases of a file as a new revision. Columns are matched by name."""
    with spooled(form.file) as path:
        return revisions.append_file(service, key, case_base, path, form)


@router.get("/{name}/cases/{id:path}")
def get_case(service: Serving, case_base: Named, id: CaseId, revision: Revision = None) -> CaseDocument:
    """One case, with where it came from."""
    with service.db.read() as db:
        return actions.case(db, case_base, id, revision)


@router.patch("/{name}/cases/{id:path}")
def correct_case(
    service: Serving, key: AdminKey, case_base: Named, id: CaseId, correction: Correction
) -> Change:
    """Change some of a case's values, as a new revision. Trained versions keep the old ones."""
    return revisions.correct(service, key, case_base, id, correction.cells)


@router.delete("/{name}/cases/{id:path}")
def delete_case(service: Serving, key: AdminKey, case_base: Named, id: CaseId) -> Change:
    """Leave a case out of the next revision. Earlier revisions, and their versions, still hold it."""
    return revisions.remove(service, key, case_base, id)
