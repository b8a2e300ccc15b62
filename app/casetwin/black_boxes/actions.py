"""Checking, fitting and loading a black box of any kind."""

from dataclasses import replace
from importlib import import_module
from typing import TYPE_CHECKING

from sqlalchemy import Connection

from casetwin.black_boxes import supplied
from casetwin.black_boxes.builtin.serving import BuiltinBlackBox
from casetwin.black_boxes.evidence import NEVER_ON_LEARNED
from casetwin.black_boxes.interface import BlackBox, Fitted, Progress
from casetwin.black_boxes.shapes import BlackBoxSpec, Builtin, Supplied
from casetwin.files.schema import Schema, quoted
from casetwin.problems import Invalid
from casetwin.service import Service
from casetwin.settings import Settings
from casetwin_models.cases import State
from casetwin_models.validation import Validation

if TYPE_CHECKING:
    from casetwin.case_bases.loading import Loaded

__all__ = ["BlackBox", "Fitted", "check", "fit", "load", "warm_up"]


def check(db: Connection, settings: Settings, spec: BlackBoxSpec, schema: Schema) -> None:
    """Refuse, before any job is queued, what cannot work."""
    if isinstance(spec, Builtin):
        return
    for name in sorted(spec.columns()):
        if schema.column(name).role == "target":
            raise Invalid(f"{quoted(name)} is the target, so the black box cannot claim it. Name another.")
    if spec.trained_on == "all":
        raise Invalid(f'`trained_on` is "all". {NEVER_ON_LEARNED}')
    assert isinstance(spec, Supplied)
    supplied.check(spec, schema)


def fit(
    service: Service, spec: BlackBoxSpec, loaded: "Loaded", validation: Validation, progress: Progress
) -> Fitted:
    if isinstance(spec, Builtin):
        from casetwin.black_boxes.builtin import training

        fitted = training.fit(spec.algorithm, loaded.cases, validation, progress)
    else:
        assert isinstance(spec, Supplied)
        fitted = supplied.fit(spec, loaded)
    return replace(fitted, state=fitted.state | {"kind": spec.kind})


def load(settings: Settings, state: State) -> BlackBox:
    return BuiltinBlackBox(state) if state["kind"] == "builtin" else supplied.SuppliedBlackBox(state)


def warm_up() -> None:
    """Import what training needs, before a job waits for it."""
    from casetwin.black_boxes.builtin.graphs import constant
    from casetwin.black_boxes.runtime import open_session

    import_module("casetwin.black_boxes.builtin.training")
    open_session(constant(1, 0))
