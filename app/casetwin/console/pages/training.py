"""The form that trains a model's first or next version."""

from typing import Any

from fastapi import Response
from pydantic import TypeAdapter

from casetwin import limits
from casetwin.black_boxes import uploads
from casetwin.case_bases import actions as case_bases
from casetwin.console.forms import Form, name_of
from casetwin.console.pages.models import rule_of
from casetwin.console.visits import Admin, page_router
from casetwin.models import actions, ordering
from casetwin.models.shapes import NewVersion
from casetwin.problems import Conflict, Invalid
from casetwin.web.shapes import Name, Paging

router = page_router("/train")

ALL = Paging(limit=limits.PAGE_ITEMS)
OPTIONS = {
    "builtin": ("algorithm",),
    "supplied": ("solution_column",),
    "uploaded": ("file",),
    "remote": ("protocol", "url", "secret"),
}
_name = TypeAdapter(Name).validate_python


@router.get("")
def train_page(visit: Admin) -> Response:
    """With `model`, for its next version; else for a new model, once `case_base` is chosen."""
    model, name = visit.form.text("model"), visit.form.text("case_base")
    with visit.service.db.read() as db:
        newest = actions.page_of_versions(db, _name(model), Paging(limit=1)).items if model else []
        name = name or next((version.case_base for version in newest), None)
        if name is None:
            return visit.page("choose_case_base", case_bases=case_bases.page(db, ALL).items)
        case_base, files = case_bases.find(db, _name(name)).document(), uploads.page(db, ALL).items
    return visit.page("train", model=model, case_base=case_base, files=files)


@router.post("/file", max_body_size=limits.UPLOAD_BYTES)
def upload_model_file(visit: Admin) -> Response:
    """The whole form comes with the file, so that it can be shown again with the file chosen."""
    with visit.attempt():
        upload = visit.form.file("model_file")
        made = uploads.create(
            visit.service.db, visit.key, name_of(upload.filename or "") or "model", upload.file
        )
        visit.form = Form({**visit.form.fields, "file": made.name})
    return train_page(visit)


@router.post("")
def train(visit: Admin) -> Response:
    with visit.attempt():
        new = NewVersion.model_validate(_recipe(visit.form))
        with visit.service.change() as db:
            version = ordering.order(db, visit.service.settings, visit.key, new)
            if version.version > 1 and not visit.form.text("model"):
                raise Conflict(f"There is already a model `{new.name}`. Choose another name.")
        return visit.go(f"/models/{version.name}/versions/{version.version}")
    return train_page(visit)


def _recipe(form: Form) -> dict[str, Any]:
    """What is left blank is left out, so that a later version inherits it."""
    recipe = form.texts("name", "case_base", "method")
    if kind := form.text("kind"):
        recipe["black_box"] = _black_box(form, kind)
    if form.text("tolerance"):
        relative = form.text("unit") == "relative"
        amount = form.share("tolerance") if relative else form.number("tolerance")
        recipe["tolerance"] = {"relative" if relative else "absolute": amount}
    if rule := form.text("rule"):
        recipe["policy"] = rule_of(rule, form.text("level"))
    return recipe


def _black_box(form: Form, kind: str) -> dict[str, Any]:
    black_box = {"kind": kind} | form.texts(*OPTIONS.get(kind, ()))
    if kind != "builtin":
        black_box |= form.texts("trained_on")
    if black_box.get("trained_on") == "some":
        values = [value.strip() for value in str(form.typed("split_values")).split(",") if value.strip()]
        black_box["trained_on"] = {"column": form.text("split_column"), "values": values}
    if kind == "supplied" and (lines := form.text("probability_columns")):
        pairs = [line.rpartition("=") for line in lines.splitlines() if line.strip()]
        if not all(sign for _, sign, _ in pairs):
            raise Invalid("Write each line of the probability columns as `LABEL=COLUMN`.")
        black_box["probability_columns"] = {label.strip(): column.strip() for label, _, column in pairs}
    return black_box
