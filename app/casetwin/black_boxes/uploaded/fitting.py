"""Measuring an uploaded black box on the cases, in the form in which it will be served."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from casetwin.black_boxes import asked
from casetwin.black_boxes.columns import select
from casetwin.black_boxes.evidence import NEVER_ON_LEARNED, unlearned
from casetwin.black_boxes.interface import Fitted, Progress
from casetwin.black_boxes.replies import Reader, tidy
from casetwin.black_boxes.shapes import Description, Uploaded
from casetwin.black_boxes.uploaded.child import Child
from casetwin.black_boxes.uploaded.serving import Held, agree
from casetwin.files.schema import Task, listed
from casetwin.problems import BlackBoxFailed, Invalid, Problem
from casetwin_models.cases import Answers, Cases, Evidence, State
from casetwin_models.table import Table
from casetwin_models.validation import Validation, cross_fit, sample

if TYPE_CHECKING:
    from casetwin.case_bases.loading import Loaded

PROBES = 64
REFIT_SECONDS = 1800
CONVERT_SECONDS = 180
PARITY = 1e-6


def check(spec: Uploaded, model: Description, task: Task, features: list[str]) -> list[str]:
    """The features that the file takes, in its order."""
    if model.task not in (None, task):
        raise Invalid(f"The uploaded model is for {model.task}, but the case base is for {task}.")
    if spec.trained_on == "all" and model.format != "skops":
        raise Invalid(f'`trained_on` is "all", and only a skops model can be refitted. {NEVER_ON_LEARNED}')
    if spec.outputs and model.format == "skops":
        raise Invalid("`outputs` does not apply to a skops model. Remove it.")
    inputs = asked.choose_inputs(spec.inputs or model.inputs, features)
    if model.width not in (None, len(inputs)):
        raise Invalid(
            f"The uploaded model takes {model.width} columns, but would get {len(inputs)}: {listed(inputs)}. "
            "List in `inputs` the features that it takes, in its order."
        )
    return inputs


def fit(
    spec: Uploaded,
    model: Description,
    file: bytes,
    loaded: "Loaded",
    validation: Validation,
    progress: Progress,
) -> Fitted:
    table = loaded.cases.table
    inputs = check(spec, model, loaded.schema.task, [feature.name for feature in table.features])
    notes = [] if spec.inputs or model.inputs else [asked.order_note(inputs)]
    rows = sample(unlearned(spec, loaded, notes), asked.MOST_ASKED)
    table = table.take(rows)

    def measure(form: str, file: bytes, held: Held, notes: list[str]) -> Fitted:
        outputs = asked.ask(held, table, inputs)
        fitted = asked.fit(spec, loaded, inputs, rows, outputs, notes, model.classes)
        fitted.state.update(format=form, file=file, probes=_probes(table, inputs, fitted.evidence.answers))
        return fitted

    with closing(Held(Child(model.format, file), spec.outputs)) as held:
        fitted = original = measure(model.format, file, held, list(notes))
        progress(0.2)
        for converted in _conversions(held, table, inputs) if model.format == "skops" else ():
            with closing(Held(Child("onnx", converted))) as rival, suppress(Problem):
                candidate = measure("onnx", converted, rival, list(notes))
                pair = asked.AskedBlackBox(held, original.state), asked.AskedBlackBox(rival, candidate.state)
                if agree(original.evidence.answers, candidate.evidence.answers, PARITY) and _alike(
                    *pair, table
                ):
                    fitted = candidate
                    fitted.notes.append("The black box is served as ONNX, which gave the same answers.")
                    break
    if model.format == "skops" and fitted is original:
        fitted.notes.append(
            "The black box has no ONNX form with the same answers, so scikit-learn serves it. If an upgrade "
            "changes its answers, this version will refuse to serve."
        )
    if spec.trained_on != "all":
        return fitted
    progress(0.4)
    evidence = cross_fit(
        partial(_refit_and_answer, file, original.state),
        fitted.cases,
        validation,
        lambda share: progress(0.4 + 0.6 * share),
    )
    _require_faithful_copies(fitted.cases, fitted.evidence, evidence)
    fitted.notes.append(
        "Its errors were measured on copies, each refitted without the cases that it answered."
    )
    return replace(fitted, evidence=evidence)


def _probes(table: Table, inputs: list[str], answers: Answers) -> State:
    rows = sample(np.arange(len(table)), PROBES)
    columns, kept = select(table.take(rows), inputs), answers.take(rows)
    stored = [(name, kind, cells.tolist() if kind == "category" else cells) for name, kind, cells in columns]
    return {"inputs": stored, "solutions": kept.solutions, "probabilities": kept.probabilities}


def _conversions(held: Held, table: Table, inputs: list[str]) -> list[bytes]:
    with suppress(Problem):
        return list(
            held.child.call(CONVERT_SECONDS, "conversions", select(table.take(slice(PROBES)), inputs))
        )
    return []


def _alike(original: asked.AskedBlackBox, converted: asked.AskedBlackBox, table: Table) -> bool:
    """Whether the two also agree, or both fail, on what the cases may never show."""
    for odd in _oddities(table.take(sample(np.arange(len(table)), 8))):
        answers = []
        for black_box in (original, converted):
            with suppress(BlackBoxFailed):
                answers.append(black_box.answer(odd, ()))
        if len(answers) == 1 or (answers and not agree(answers[0], answers[1], PARITY)):
            return False
    return True


def _oddities(table: Table) -> Iterator[Table]:
    """The rows with one column missing, with a fraction in one, and with an unseen category in one."""
    for block, odd in [
        ("numbers", np.nan),
        ("numbers", 0.37),
        ("categories", None),
        ("categories", "987654"),
    ]:
        for column in range(getattr(table, block).shape[1]):
            values = getattr(table, block).copy()
            values[:, column] = odd
            yield replace(table, **{block: values})


def _refit_and_answer(file: bytes, state: State, cases: Cases, table: Table) -> Answers:
    read, inputs, target = Reader(**state["reader"]), state["inputs"], cases.solutions
    if cases.labels is not None:  # a copy, like the model, learns no label that the model lacks
        classes = np.full(len(cases.labels), -1)
        classes[read.positions] = np.arange(len(read.positions))
        cases = cases.take(classes[target] >= 0)
        target = classes[cases.solutions]
    with closing(Child("skops", file)) as child:
        outputs = child.call(
            REFIT_SECONDS, "refit", select(cases.table, inputs), target, select(table, inputs)
        )
    return read(tidy(outputs, len(table)))


def _require_faithful_copies(cases: Cases, model: Evidence, copies: Evidence) -> None:
    """A model errs less on cases that it learned than its copies do on cases that they did not.

    If it errs more, it learned something else, and the copies' errors would flatter it.
    """
    _, in_model, in_copies = np.intersect1d(model.rows, copies.rows, return_indices=True)
    truth = cases.solutions[model.rows[in_model]]
    own, theirs = (
        abs(answers - truth) if cases.labels is None else 1.0 * (answers != truth)
        for answers in (model.answers.solutions[in_model], copies.answers.solutions[in_copies])
    )
    excess = own - theirs
    rounding = 1e-5 * abs(truth).mean() if cases.labels is None else 0
    if excess.mean() > 0.1 * theirs.mean() + 3 * excess.std() / len(excess) ** 0.5 + rounding:
        raise Invalid(
            "The uploaded model does worse on these cases than copies that never saw them, so it was not "
            "trained on them as they stand. Correct `trained_on`, or check its `inputs` and its target."
        )
