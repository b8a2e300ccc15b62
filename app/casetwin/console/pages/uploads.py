"""From a file to a case base: send it, see how it was read, put that right, register it."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

from fastapi import Response
from pydantic import ValidationError

from casetwin import limits
from casetwin.case_bases import actions
from casetwin.case_bases.shapes import Preview, PreviewForm, RegisterForm
from casetwin.console import pending
from casetwin.console.forms import Form, name_of
from casetwin.console.pages.case_bases import case_bases_page
from casetwin.console.visits import Admin, page_router
from casetwin.files.schema import listed
from casetwin.problems import Invalid

router = page_router("/uploads")

READING = ("columns", "header_row", "sheet", "encoding", "separator", "decimal", "date_order")


@router.post("", max_body_size=limits.UPLOAD_BYTES)
def upload(visit: Admin) -> Response:
    with visit.attempt():
        return visit.go(f"/uploads/{pending.keep(visit.service, visit.key, visit.form.file('file'))}")
    return case_bases_page(visit)


@router.get("/{id}")
def preview_page(visit: Admin, id: str) -> Response:
    filename = pending.filename(visit.service, visit.key, id)
    preview: Preview | None = None
    with pending.on_disk(visit.service, visit.key, id) as path:
        with visit.attempt():
            choices = _reading(visit.form) | _choices(visit.form)
            preview = actions.preview(path, PreviewForm.model_validate(choices))
        if preview is None:
            # Without the choice that failed, the columns can still be shown to choose again.
            with suppress(Invalid, ValidationError):
                preview = actions.preview(path, PreviewForm.model_validate(_reading(visit.form)))
    return visit.page("upload", id=id, filename=filename, name=name_of(filename), preview=preview)


@router.post("/{id}")
def read_again_or_register(visit: Admin, id: str) -> Response:
    if visit.form.text("register"):
        with visit.attempt(), pending.on_disk(visit.service, visit.key, id) as path:
            fields = _reading(visit.form) | _choices(visit.form) | visit.form.texts("name")
            made = actions.register(visit.service, visit.key, path, RegisterForm.model_validate(fields))
            pending.discard(visit.service, visit.key, id)
            return visit.go("/train", f"Registered {made.cases:,} cases.", case_base=made.name)
    return preview_page(visit, id)


@router.post("/{id}/discard")
def discard(visit: Admin, id: str) -> Response:
    pending.discard(visit.service, visit.key, id)
    return visit.go("/case-bases")


def _reading(form: Form) -> dict[str, Any]:
    return form.texts(*READING) | {
        "missing": [mark.strip() for mark in str(form.typed("missing")).split(",")]
    }


def _choices(form: Form) -> dict[str, Any]:
    """Each column's two menus name the option of the API that the column is given to."""
    chosen = defaultdict(list)
    for column, option in [*form.each("type").items(), *form.each("role").items()]:
        if option:
            chosen[option].append(column)
    choices = form.texts("target", "task")
    for option, columns in chosen.items():
        if option.endswith("_column") and len(columns) > 1:
            raise Invalid(f"Only one column can be the `{option}`, and {listed(columns)} are. Change one.")
        choices[option] = columns[0] if option.endswith("_column") else columns
    return choices
