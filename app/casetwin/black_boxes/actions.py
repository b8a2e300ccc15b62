"""Checking, fitting and loading a black box of any kind."""

from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from casetwin.black_boxes import supplied, uploads
from casetwin.black_boxes.builtin.serving import BuiltinBlackBox
from casetwin.black_boxes.evidence import NEVER_ON_LEARNED
from casetwin.black_boxes.interface import BlackBox, Fitted, Progress
from casetwin.black_boxes.remote import endpoint
from casetwin.black_boxes.shapes import BlackBoxSpec, Builtin, Remote, Split, Supplied, Uploaded
from casetwin.black_boxes.uploaded import fitting, serving
from casetwin.files.schema import Schema, quoted
from casetwin.problems import Invalid
from casetwin.service import Service
from casetwin.settings import Settings
from casetwin_models.cases import State
from casetwin_models.validation import Validation

if TYPE_CHECKING:
    from casetwin.case_bases.loading import Loaded

__all__ = ["BlackBox", "Fitted", "check", "fit", "load", "warm_up"]


def check(
    db: Connection, settings: Settings, spec: BlackBoxSpec, schema: Schema, features: list[str]
) -> None:
    """Refuse, before any job is queued, what cannot work."""
    if isinstance(spec, Builtin):
        return
    for name in sorted(spec.columns()):
        if schema.column(name).role == "target":
            raise Invalid(f"{quoted(name)} is the target, so the black box cannot claim it. Name another.")
    if isinstance(spec.trained_on, Split) and schema.column(spec.trained_on.column).type == "datetime":
        raise Invalid("`trained_on.column` holds dates. Name a column that marks the learned cases.")
    if spec.trained_on == "all" and not isinstance(spec, Uploaded):
        raise Invalid(
            f'`trained_on` is "all", and a {spec.kind} model cannot be refitted. {NEVER_ON_LEARNED}'
        )
    if isinstance(spec, Supplied):
        return supplied.check(spec, schema)
    if spec.labels and schema.task == "regression":
        raise Invalid("`labels` does not apply to regression. Remove it.")
    if isinstance(spec, Uploaded):
        fitting.check(spec, uploads.get(db, spec.file, Invalid), schema.task, features)
    else:
        endpoint.check(settings, spec, schema, features)


def fit(
    service: Service, spec: BlackBoxSpec, loaded: "Loaded", validation: Validation, progress: Progress
) -> Fitted:
    match spec:
        case Builtin():
            from casetwin.black_boxes.builtin import training

            fitted = training.fit(spec.algorithm, loaded.cases, validation, progress)
        case Supplied():
            fitted = supplied.fit(spec, loaded)
        case Uploaded():
            fitted = fitting.fit(spec, *uploads.fetch(service.db, spec.file), loaded, validation, progress)
        case Remote():
            fitted = endpoint.fit(service.settings, spec, loaded, progress)
    return replace(fitted, state=fitted.state | {"kind": spec.kind})


def load(settings: Settings, state: State) -> BlackBox:
    match state["kind"]:
        case "builtin":
            return BuiltinBlackBox(state)
        case "supplied":
            return supplied.SuppliedBlackBox(state)
        case "uploaded":
            return serving.load(state)
    return endpoint.load(settings, state)


def warm_up() -> None:
    """Import what training needs, before a job waits for it."""
    from casetwin.black_boxes.builtin.graphs import constant
    from casetwin.black_boxes.runtime import open_session

    import_module("casetwin.black_boxes.builtin.training")
    open_session(constant(1, 0))
