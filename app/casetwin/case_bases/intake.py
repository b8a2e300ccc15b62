"""From a file to typed cases: under a schema that is inferred, or one that a case base has."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from casetwin.case_bases.identifiers import identifies_rows
from casetwin.case_bases.shapes import PreviewForm
from casetwin.files import limits
from casetwin.files.cells import Cells, frame_of
from casetwin.files.frames import convert, misfit, values_of
from casetwin.files.inference import Inference
from casetwin.files.notation import MARKS, MOMENT, Notation
from casetwin.files.options import ReadOptions
from casetwin.files.queries import read_solution
from casetwin.files.reader import read_cells
from casetwin.files.schema import Column, Role, Schema, Task, listed, quoted
from casetwin.problems import Invalid
from casetwin_models.table import FeatureType

CLASSES = 10
"""A target of whole numbers with up to this many values is taken for labels."""
WORDS = ("na", "none", "nil", "missing", "nan", "nat")
"""Marks for a missing number that are also names of real categories."""
TOTAL = r"(?i)^((grand |sub)?totals?|sum|summe|gesamt|average):?$"
EMPTY = {"number": pl.Float64(), "category": pl.String(), "datetime": MOMENT}


@dataclass(frozen=True)
class Intake:
    task: Task | None
    columns: list[Column]
    frame: pl.DataFrame
    notes: list[str]


def infer(path: Path, form: PreviewForm) -> Intake:
    cells = _without_total(read_cells(path, form, [form.target] if form.target else []))
    roles, forced = _roles(cells, form), _forced(cells, form)
    private = {cells.require(name, " for `private`") for name in form.private}
    kept = {cells.require(name, " for `keep`") for name in form.keep}
    for name in (kept & roles.keys()) | {name for name in private if roles.get(name) in ("target", "id")}:
        raise Invalid(
            f"{quoted(name)} has the role {roles[name]}, so `keep` or `private` does not apply to it."
        )
    notation = Notation(form)
    inference = Inference(cells, notation)
    columns = [
        _column(inference, name, roles.get(name, "feature"), forced.get(name), form) for name in cells.names
    ]
    columns = _share_marks(cells, columns)
    frame, notes = _typed(cells, columns, {name: name for name in cells.names}, notation)
    if (id_column := _with_role(columns, "id")) and (blank := values_of(frame, id_column).is_null()).any():
        raise Invalid(
            f"{quoted(id_column.name)} is empty on {cells.places(blank.arg_true())}. Give each case an id."
        )
    for at, column in enumerate(columns):
        values = values_of(frame, column)
        columns[at] = column.model_copy(
            update={"missing": values.null_count(), "private": column.name in private}
        )
    columns = _without_identifiers(cells, frame, columns, kept, notes)
    target = _with_role(columns, "target")
    task: Task | None = None
    if target:
        task = "classification" if target.type == "category" else "regression"
        notes = _about_target(target, values_of(frame, target), form) + notes
    notes = [*cells.notes, *notes, *inference.notes, *notation.notes.values(), *_about_types(columns, cells)]
    return Intake(task, columns, frame, notes)


def conform(path: Path, options: ReadOptions, schema: Schema) -> Intake:
    """A file of further cases. It needs the features and the target, and may have the other columns."""
    cells, notation = _without_total(read_cells(path, options, schema.names)), Notation(options)
    sources = {column.name: cells.require(column.name) for column in [*schema.features, schema.target]}
    sources |= {name: found for name in schema.names if (found := cells.find(name))}
    for name in cells.names:
        if name not in sources.values() and name not in cells.unnamed:
            raise Invalid(f"The file has a column {quoted(name)}, which the case base lacks. Remove it.")
    frame, notes = _typed(cells, schema.columns, sources, notation)
    if schema.task == "classification":
        for label in values_of(frame, schema.target).unique(maintain_order=True):
            try:
                read_solution(schema, label)
            except Invalid as error:
                where = (cells.text(sources[schema.target.name]) == label).arg_true()
                raise Invalid(f"{cells.places(where).capitalize()}: {error}") from None
    return Intake(schema.task, schema.columns, frame, [*cells.notes, *notes, *notation.notes.values()])


def _with_role(columns: list[Column], role: Role) -> Column | None:
    return next((column for column in columns if column.role == role), None)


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
        try:
            inferred = trial.column(name)
            if not trial.notes and convert(inference.cells, name, inferred, trial.notation)[1].is_empty():
                column = inferred
        except Invalid:
            pass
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
    text = inference.cells.text(name)
    spelling = inference.spelling(name, text.filter(~text.is_in(column.marks)) if column.marks else text)
    if spelling == "text" and name not in inference.cells.texts and text.str.contains(r"[.,]0*$|,").any():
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


def _typed(
    cells: Cells, columns: list[Column], sources: dict[str, str], notation: Notation
) -> tuple[pl.DataFrame, list[str]]:
    """The cases that have a solution, and a note on those that have none."""
    typed, notes = {}, []
    for column in columns:
        if (name := sources.get(column.name)) is None:
            typed[column.name] = pl.Series(dtype=EMPTY[column.type]).extend_constant(None, len(cells))
            continue
        typed[column.name], misfits = convert(cells, name, column, notation)
        if not misfits.is_empty():
            raise Invalid(misfit(cells, name, column, misfits[0]))
        _check_role(cells, column, typed[column.name])
    if (target := _with_role(columns, "target")) and (unsolved := typed[target.name].is_null()).any():
        if unsolved.all():
            raise Invalid(f"The target {quoted(target.name)} has no values. Every case needs its solution.")
        notes.append(f"Left out for having no {quoted(target.name)}: {cells.places(unsolved.arg_true())}.")
        typed = {name: values.filter(~unsolved) for name, values in typed.items()}
    return frame_of(typed), notes


def _check_role(cells: Cells, column: Column, values: pl.Series) -> None:
    if column.role == "confidence" and (wrong := ~values.is_between(0, 1)).any():
        where = cells.places(wrong.arg_true())
        raise Invalid(f"{quoted(column.name)} must be between 0 and 1, and is not on {where}. Correct it.")
    if column.role == "id" and (repeated := values.is_duplicated() & values.is_not_null()).any():
        first = values.filter(repeated)[0]
        raise Invalid(
            f"{quoted(column.name)} has {quoted(first)} on {cells.places((values == first).arg_true())}. Give "
            "each case its own id, or make this the `group_column`."
        )
    if column.role == "id" and (long := values.str.len_chars() > limits.NAME_CHARACTERS).any():
        where = cells.places(long.arg_true())
        raise Invalid(f"An id may have {limits.NAME_CHARACTERS} characters. Shorten it on {where}.")


def _without_total(cells: Cells) -> Cells:
    last = len(cells) - 1
    name = next((name for name in cells.names if cells.text(name)[last]), cells.names[0])
    text = cells.text(name)
    if not (last and text.tail(1).str.contains(TOTAL).any() and (text == text[last]).sum() == 1):
        return cells
    note = (
        f"{cells.place(last).capitalize()} starts with {quoted(text[last])}, so it was left out as a summary."
    )
    return cells.where(pl.int_range(last + 1, eager=True) < last, note)


def _without_identifiers(
    cells: Cells, frame: pl.DataFrame, columns: list[Column], kept: set[str], notes: list[str]
) -> list[Column]:
    features = [column for column in columns if column.role == "feature"]
    open_to_doubt = [column for column in features if column.name not in kept]
    empty = [column.name for column in open_to_doubt if column.missing == frame.height]
    naming = [
        column.name
        for column in open_to_doubt
        if column.name not in empty
        and identifies_rows(
            column,
            values_of(frame, column),
            unnamed_first=column is columns[0] and column.name in cells.unnamed,
        )
    ]
    if naming:
        notes.append(
            f"Not a feature, since it seems to identify rows: {listed(naming)}. Name it in `keep` to make it "
            "one, or as `id_column` to identify cases by it."
        )
    if empty:
        notes.append(f"Not a feature, since it is empty: {listed(empty)}.")
    return [
        column.model_copy(update={"role": "ignored"}) if column.name in empty + naming else column
        for column in columns
    ]


def _about_target(target: Column, values: pl.Series, form: PreviewForm) -> list[str]:
    count, name = values.n_unique(), quoted(target.name)
    if target.type == "category" and (
        count > limits.LABELS or (count > CLASSES * 2 and count == len(values))
    ):
        raise Invalid(
            f"The target {name} has {count:,} labels in {len(values):,} cases. Classification takes up to "
            f"{limits.LABELS:,}, and needs labels that recur. If they are amounts, set `task` to `regression`."
        )
    notes = [f"Every case has the same {name}, so there is nothing to learn yet."] * (count == 1)
    if form.task:
        return notes
    if target.type == "number":
        return [
            f"The task is regression, since {name} has {count:,} different numbers. `task` overrules this."
        ]
    return [f"The task is classification, since {name} has {count:,} labels. `task` overrules this.", *notes]


def _about_types(columns: list[Column], cells: Cells) -> list[str]:
    notes = []
    for kind, plural in (("number", "numbers"), ("category", "categories"), ("datetime", "dates")):
        if names := [column.name for column in columns if (column.role, column.type) == ("feature", kind)]:
            notes.append(f"Features read as {plural}: {listed(names)}.")
    for column in columns:
        if column.date_order:
            notes.append(
                f"Dates in {quoted(column.name)} were read with the {column.date_order.replace('_', ' ')}."
            )
        if column.role == "time" and column.missing:
            notes.append(f"A case with no {quoted(column.name)} counts as being as late as any before it.")
    if marked := [column for column in columns if column.marks]:
        marks = sorted({mark for column in marked for mark in column.marks})
        notes.append(f"Read as missing: {listed(marks)} in {listed(column.name for column in marked)}.")
    if signed := [
        column.name
        for column in columns
        if column.type == "category" and "?" not in column.marks and (cells.text(column.name) == "?").any()
    ]:
        notes.append(
            f"`?` was kept as a category in {listed(signed)}. If it is not one, name it in `missing`."
        )
    return notes
