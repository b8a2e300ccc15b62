"""Recording what turned out to be true. Everything is checked before anything is stored."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sqlalchemy import Connection, Row, select

from casetwin.case_bases.case_base import by_id
from casetwin.files.cells import Cells, batched
from casetwin.files.frames import convert, misfit
from casetwin.files.notation import Notation
from casetwin.files.reader import read_cells
from casetwin.files.schema import quoted
from casetwin.keys.key import Key
from casetwin.models import actions as models
from casetwin.outcomes import truths
from casetwin.outcomes.shapes import Choices, NewOutcome, NewOutcomes, OutcomesForm, Receipt
from casetwin.outcomes.status import Outcome, outcomes_of
from casetwin.predictions import records
from casetwin.predictions.chores import PAUSE_SECONDS
from casetwin.predictions.tables import predictions
from casetwin.problems import Invalid, TooLarge
from casetwin.service import Service

CHUNK = 250
FILE_ROWS = 500_000
NAMING = {"casetwin_prediction_id": "id", "prediction_id": "id", "id": "id", "reference": "reference"}
"""The columns by which a file may name predictions, the preferred first."""


class Given(NamedTuple):
    position: int
    by: str
    """`id` or `reference`."""
    name: str
    solution: object


def record_one(db: Connection, key: Key, prediction_id: str, new: NewOutcome) -> Outcome:
    prediction = records.find(db, key, prediction_id)
    truth = truths.Marker(db, prediction.version_id).mark(prediction, new.solution, new_label=new.new_label)
    truths.store(db, key, "outcome", [truth])
    return outcomes_of(db, [prediction_id])[prediction_id]


def record_many(service: Service, key: Key, model: str, new: NewOutcomes) -> Receipt:
    with service.db.read() as db:
        model_id = models.find(db, model).id
    given = (
        Given(position, "id" if one.id else "reference", one.id or one.reference or "", one.solution)
        for position, one in enumerate(new.outcomes)
    )
    return _record(service, key, model_id, given, new, "`outcomes[{}]`".format)


def record_file(service: Service, key: Key, model: str, path: Path, form: OutcomesForm) -> Receipt:
    with service.db.read() as db:
        live = models.find_ready(db, models.find(db, model))
        target = by_id(db, live.case_base_id).schema.target
    cells, notation = read_cells(path, form, [*NAMING, "solution", target.name]), Notation(form)
    if len(cells) > FILE_ROWS:
        raise TooLarge(f"The file has over {FILE_ROWS:,} outcomes. Send it in parts.")
    naming = next(filter(cells.find, NAMING), "prediction_id")
    names = cells.text(cells.require(naming, ", `id` or `reference`, to name the predictions"))
    column = _column_of_outcomes(cells, target.name)
    solutions, misfits = convert(cells, column, target, notation)
    if len(misfits):
        raise Invalid(misfit(cells, column, target, misfits[0]))
    if len(unnamed := (names.is_null() & solutions.is_not_null()).arg_true()):
        raise Invalid(f"{quoted(naming)} is empty on {cells.places(unnamed)}. Name the prediction.")
    given = (
        Given(position, NAMING[naming], name, solution)
        for position, (name, solution) in enumerate(zip(names, solutions, strict=True))
        if solution is not None
    )
    receipt = _record(service, key, live.model_id, given, form, lambda at: cells.place(at).capitalize())
    receipt.notes += [*cells.notes, *notation.notes.values()]
    if column != (answers := cells.find("solution")) and answers:
        receipt.notes.append(f"The outcomes were read from {quoted(column)}, and not from {quoted(answers)}.")
    if len(blank := solutions.is_null().arg_true()):
        receipt.notes.append(f"Left out for having no {quoted(column)}: {cells.places(blank)}.")
    return receipt


def _column_of_outcomes(cells: Cells, target: str) -> str:
    """A scored file has the model's answers in `solution`. Taken as outcomes, they would all be right."""
    if cells.find("casetwin_decision") or (cells.find("confidence") and cells.find("decision")):
        return cells.require(target, " for the outcomes, and a scored file's `solution` is only the answer")
    return cells.find(target) or cells.require("solution", f" or {quoted(target)}")


def _record(
    service: Service,
    key: Key,
    model_id: int,
    given: Iterable[Given],
    choices: Choices,
    place: Callable[[int], str],
) -> Receipt:
    known: dict[str, truths.Truth] = {}
    markers: dict[int, truths.Marker] = {}
    unknown = 0
    with service.db.read() as db:
        for outcome, named in _matched(db, key, model_id, given):
            try:
                if not named and not choices.skip_unknown:
                    raise Invalid(
                        f"No prediction of this model that this key may read has the {outcome.by} "
                        f"{quoted(outcome.name)}. Correct it, or set `skip_unknown`."
                    )
                unknown += not named
                for row in named:
                    if row.version_id not in markers:
                        markers[row.version_id] = truths.Marker(db, row.version_id)
                    truth = markers[row.version_id].mark(row, outcome.solution, new_label=choices.new_label)
                    if known.setdefault(row.id, truth) != truth:
                        raise Invalid("Its prediction was given another solution further up. Keep one.")
            except Invalid as error:
                raise Invalid(f"{place(outcome.position)}: {error}") from None
    # In short commits, so that predictions pass between them. Sending the same again does no harm.
    for part in batched(sorted(known), CHUNK):
        with service.db.write() as db:
            truths.store(db, key, "outcome", [known[prediction_id] for prediction_id in part])
        time.sleep(PAUSE_SECONDS)
    return Receipt(recorded=len(known), unknown=unknown, notes=[])


def _matched(
    db: Connection, key: Key, model_id: int, given: Iterable[Given]
) -> Iterator[tuple[Given, list[Row[Any]]]]:
    columns = (predictions.c[name] for name in ("id", "reference", "model_id", "version_id", "solution"))
    own = select(*columns).where(predictions.c.model_id == model_id, *records.readable_by(key))
    for part in batched(given, CHUNK):
        found = defaultdict(list)
        for by in {outcome.by for outcome in part}:
            names = [outcome.name for outcome in part if outcome.by == by]
            for row in db.execute(own.where(predictions.c[by].in_(names))):
                found[by, getattr(row, by)].append(row)
        yield from ((outcome, found[outcome.by, outcome.name]) for outcome in part)
