"""Making a schema from a case base's first file, and from what the user says about it."""

from contextlib import suppress
from pathlib import Path

import polars as pl

from casetwin.case_bases.identifiers import without_identifiers
from casetwin.case_bases.intake import Intake, read_cases, typed_cases
from casetwin.case_bases.notes import about_reading, about_roles, about_target
from casetwin.case_bases.shapes import PreviewForm
from casetwin.files import limits
from casetwin.files.cells import Cells
from casetwin.files.frames import convert, values_of
from casetwin.files.inference import Inference
from casetwin.files.notation import MARKS, Notation
from casetwin.files.schema import Column, Role, Task, quoted, with_role
from casetwin.problems import Invalid
from casetwin_models.table import FeatureType

CLASSES = 10
"""A target of whole numbers with up to this many values is taken for labels."""
WORDS = ("na", "none", "nil", "missing", "nan", "nat")
"""Marks for a missing number that are also names of real categories."""


def infer(path: Path, form: PreviewForm) -> Intake:
    cells = read_cases(path, form, [form.target] if form.target else [])
    roles, forced = _roles(cells, form), _forced(cells, form)
    private = {cells.require(name, " for `private`") for name in form.private}
    kept = {cells.require(name, " for `keep`") for name in form.keep}
    for name, role in roles.items():
        if name in kept or (name in private and role in ("target", "id")):
            option = "keep" if name in kept else "private"
            raise Invalid(f"{quoted(name)} has the role {role}, so `{option}` does not apply. Remove it.")
    notation = Notation(form)
    inference = Inference(cells, notation)
    columns = [
        _column(inference, name, roles.get(name, "feature"), forced.get(name), form) for name in cells.names
    ]
    columns = _share_marks(cells, columns)
    reading = about_reading(columns, cells)
    # What the user calls missing is so in later files and requests too.
    given = tuple(dict.fromkeys(mark.strip() for mark in form.missing))
    columns = [column.model_copy(update={"marks": column.marks + given}) for column in columns]
    if (ids := with_role(columns, "id")) and len(blank := cells.text(ids.name).is_null().arg_true()):
        raise Invalid(f"{quoted(ids.name)} is empty on {cells.places(blank)}. Give each case an id.")
    frame, notes = typed_cases(cells, columns, {name: name for name in cells.names}, notation)
    for at, column in enumerate(columns):
        found = {"missing": values_of(frame, column).null_count(), "private": column.name in private}
        columns[at] = column.model_copy(update=found)
    columns, left_out = without_identifiers(cells, frame, columns, kept)
    task: Task | None = None
    if target := with_role(columns, "target"):
        task = "classification" if target.type == "category" else "regression"
        _check_labels(target, values_of(frame, target))
        notes = about_target(target, values_of(frame, target), inferred=not form.task) + notes
    notes += [*left_out, *inference.notes, *notation.notes.values(), *reading, *about_roles(columns)]
    return Intake(task, columns, frame, [*cells.notes, *notes])


def _roles(cells: Cells, form: PreviewForm) -> dict[str, Role]:
    asked: list[tuple[str | None, str, Role]] = [
        (form.target, "target", "target"),
        (form.id_column, "id_column", "id"),
        (form.time_column, "time_column", "time"),
        (form.group_column, "group_column", "group"),
        (form.confidence_column, "confidence_column", "confidence"),
    ]
    asked += [(name, "ignore", "ignored") for name in form.ignore]
    roles: dict[str, Role] = {}
    for given, option, role in asked:
        if given and roles.setdefault(name := cells.require(given, f" for `{option}`"), role) != role:
            raise Invalid(f"{quoted(name)} cannot have both the roles {roles[name]} and {role}. Choose one.")
    return roles


def _forced(cells: Cells, form: PreviewForm) -> dict[str, FeatureType]:
    kinds: dict[str, FeatureType] = {"categorical": "category", "numeric": "number", "datetime": "datetime"}
    forced: dict[str, FeatureType] = {}
    for option, kind in kinds.items():
        for given in getattr(form, option):
            if forced.setdefault(name := cells.require(given, f" for `{option}`"), kind) != kind:
                raise Invalid(f"{quoted(name)} cannot be both a {forced[name]} and a {kind}. Choose one.")
    return forced


def _column(
    inference: Inference, name: str, role: Role, forced: FeatureType | None, form: PreviewForm
) -> Column:
    if role == "id":
        column = Column(name=name, type="category")
    elif role == "target":
        column = _target(inference, name, forced, form.task)
    elif role == "ignored" and not forced:
        # A column that is only stored must not stand in the way, nor lose a cell.
        column, trial = inference.category(name), Inference(inference.cells, inference.notation)
        with suppress(Invalid):
            inferred = trial.column(name)
            if not trial.notes and convert(inference.cells, name, inferred, trial.notation)[1].is_empty():
                column = inferred
    else:
        usual: dict[Role, FeatureType] = {"group": "category", "confidence": "number"}
        column = inference.column(name, forced or usual.get(role))
        if role == "time" and column.type == "category" and not forced:
            column = inference.column(name, "datetime")
    allowed = {"id": ["category"], "time": ["datetime", "number"], "confidence": ["number"]}.get(role)
    if allowed and (forced or column.type) not in allowed:
        raise Invalid(f"{quoted(name)} has the role {role}, so it cannot be a {forced}. Remove that option.")
    return column.model_copy(update={"role": role})


def _target(inference: Inference, name: str, forced: FeatureType | None, task: Task | None) -> Column:
    if forced == "datetime" or (forced and task and (forced == "number") != (task == "regression")):
        raise Invalid(
            f"The target {quoted(name)} cannot be a {forced} here: regression needs numbers, and "
            "classification categories. Remove that option."
        )
    noted = len(inference.notes)
    column = inference.column(name, "number" if task == "regression" else forced, dates=False)
    if column.type == "category" or task == "regression" or forced:
        return column
    if (
        any(mark.lower() not in MARKS for mark in column.marks)
        and inference.cells.text(name).n_unique() <= CLASSES + 3
    ):
        # One word among a few numbers is a rare label.
        del inference.notes[noted:]
        return inference.category(name)
    count = inference.notation.numbers(inference.cells, name, column.unit).drop_nulls().n_unique()
    if task is None and count > (CLASSES if column.spelling == "integer" else 2):
        return column
    labels = inference.cells.text(name).drop_nulls().unique()
    labels = labels.filter(~labels.is_in(column.marks)) if column.marks else labels
    spelling = inference.spelling(name, labels)
    # Such as 0,5 and 1,0 in a file with semicolons.
    if inference.notation.decimals.get(name) == "," and inference.cells.separator not in (",", None):
        spelling = "decimal"
    return Column(name=name, type="category", spelling=spelling, marks=column.marks)


def _share_marks(cells: Cells, columns: list[Column]) -> list[Column]:
    """A sign that the file uses for missing numbers, such as `?`, means the same among its categories."""
    used = {mark for column in columns for mark in column.marks}
    signs = [mark for mark in sorted(used) if mark.lower() in MARKS and mark.lower() not in WORDS]
    return [
        column.model_copy(
            update={"marks": tuple(sign for sign in signs if (cells.text(column.name) == sign).any())}
        )
        if column.type == "category" and column.role != "id" and not column.marks
        else column
        for column in columns
    ]


def _check_labels(target: Column, values: pl.Series) -> None:
    count = values.n_unique()
    if target.type == "category" and (count > limits.LABELS or count == len(values) > CLASSES * 2):
        raise Invalid(
            f"The target {quoted(target.name)} has {count:,} labels in {len(values):,} cases. Classification "
            f"takes up to {limits.LABELS:,}, and they must recur. If they are amounts, set `task` to "
            "`regression`."
        )
