"""One part of a file, before and after the twin assesses it."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson
import polars as pl
from sqlalchemy import select

from casetwin.black_boxes.interface import CannotAnswer
from casetwin.case_bases.tables import cases, held
from casetwin.files.cells import fold, frame_of
from casetwin.files.frames import as_json
from casetwin.files.queries import BadRow
from casetwin.files.streaming import Chunk
from casetwin.jobs.attempt import Attempt
from casetwin.keys.key import Key
from casetwin.models.policies import spell
from casetwin.predictions.flat import item_of
from casetwin.predictions.recording import Work
from casetwin.predictions.serving import Served
from casetwin.predictions.shapes import Item
from casetwin.predictions.tables import predictions
from casetwin.scoring.faults import Sifter
from casetwin_models.cases import Answers
from casetwin_models.policy import reason_names
from casetwin_models.results import Assessment
from casetwin_models.table import Array, Table

CASES = 3
PARTITION_ROWS = 20_000
COMMITTED_ROWS = 500


@dataclass
class Partition:
    """`good` are the positions in `cells` of the rows that `table`, `items` and `answers` describe."""

    cells: pl.DataFrame
    lines: pl.Series
    faults: dict[int, str]
    good: Array
    table: Table
    items: list[Item]
    answers: Answers | None


class Scorer:
    def __init__(self, served: Served, attempt: Attempt, queue_reviews: bool) -> None:
        self.served, self.attempt, self.queue_reviews = served, attempt, queue_reviews
        version, self.sifter = served.head.version, Sifter(served.black_box)
        self.black_box: dict[str, Any] = version.recipe["black_box"]
        with served.database.read() as db:
            query = select(cases.c.row, cases.c.case_id).where(held(version.case_base_id, version.revision))
            ids = dict(db.execute(query).all())
        # The last stands for no case, whose position is -1.
        self.case_ids = pl.Series([*map(ids.get, served.rows.tolist()), None], dtype=pl.String)

    def ask(self, chunk: Chunk) -> Iterator[Partition]:
        """Cut a chunk into partitions, with the black box's answers."""
        items: list[Item] = []
        if self.queue_reviews or self.served.black_box.supplied:
            rows = as_json(chunk.values, [self.served.schema.column(name) for name in chunk.values.columns])
            items = [item_of(orjson.loads(row), self.black_box) for row in rows]
            for item, reference in zip(items, chunk.references, strict=False):
                if reference:
                    item["reference"] = reference
        for start in range(0, chunk.cells.height, PARTITION_ROWS):
            stop = start + PARTITION_ROWS
            own = slice(*np.searchsorted(chunk.good, [start, stop]))
            faults = {at - start: fault for at, fault in chunk.faults.items() if start <= at < stop}
            cells, lines, good = chunk.cells[start:stop], chunk.lines[start:stop], chunk.good[own] - start
            yield self._answered(
                Partition(cells, lines, faults, good, chunk.table.take(own), items[own], None)
            )

    def _answered(self, part: Partition) -> Partition:
        answer = self.sifter.answer
        try:
            part.answers = answer(part.table, part.items) if len(part.good) else None
        except (BadRow, CannotAnswer):
            for position, cause in self.sifter.faults(part.table, part.items).items():
                at = int(part.good[position])
                part.faults[at] = f"Row {part.lines[at]}: {cause}"
            kept = np.flatnonzero(~np.isin(part.good, list(part.faults)))
            part.good, part.table, part.items = (
                part.good[kept],
                part.table.take(kept),
                part.items and [part.items[i] for i in kept],
            )
            part.answers = answer(part.table, part.items) if len(kept) else None
        return part

    def finish(self, part: Partition, assessment: Assessment | None) -> pl.DataFrame:
        """The partition's own cells, with the results beside them."""
        names = ["solution", "confidence", "decision", "reasons", *(f"case_{n + 1}" for n in range(CASES))]
        names += ["prediction_id"] * self.queue_reviews
        places = pl.repeat(None, part.cells.height, dtype=pl.UInt32, eager=True)
        results = [pl.Series(dtype=pl.String)] * len(names)
        if assessment is not None and part.answers is not None:
            places = places.scatter(part.good, np.arange(len(part.good)))
            results = self._results(part, part.answers, assessment)
        added = {name: values.gather(places) for name, values in zip(names, results, strict=True)}
        added["error"] = pl.Series([part.faults.get(at) for at in range(part.cells.height)], dtype=pl.String)
        # An answer under the target's name could be sent back as an outcome.
        prefix, taken = "", set(map(fold, [*part.cells.columns, self.served.schema.target.name]))
        while any(prefix + name in taken for name in added):
            prefix += "casetwin_"
        return frame_of(part.cells.to_dict() | {prefix + name: values for name, values in added.items()})

    def _results(self, part: Partition, answers: Answers, assessment: Assessment) -> list[pl.Series]:
        assert assessment.explanation is not None
        labels, (_, reasons) = self.served.facts.labels, self.served.routing.decide(assessment, answers)
        masks, positions = np.unique(reasons, return_inverse=True)
        return [
            pl.Series([*map(spell, labels)]).gather(answers.solutions)
            if labels
            else pl.Series(answers.solutions),
            pl.Series(assessment.confidence if assessment.score is None else assessment.score),
            pl.Series(["review" if mask else "accept" for mask in masks]).gather(positions),
            pl.Series([" ".join(reason_names(mask)) or None for mask in masks.tolist()]).gather(positions),
            *(self.case_ids.gather(assessment.explanation.cases[:, n]) for n in range(CASES)),
            *([pl.Series(self._record(part, answers, assessment))] if self.queue_reviews else []),
        ]

    def _record(self, part: Partition, answers: Answers, assessment: Assessment) -> list[str]:
        """Store the rows as predictions and give their ids. Those of an earlier attempt are kept."""
        served, key = self.served, Key(self.attempt.payload["key_id"], "scoring", "predict")
        # A tab cannot be in a caller's own Idempotency-Key.
        keys = [f"\t{self.attempt.id}#{line}" for line in part.lines.gather(part.good)]
        inputs = [orjson.dumps(item["features"]).decode() for item in part.items]
        records, ids = served.records(part.items, part.table, answers, assessment), list[str]()
        whole = Work(key, False, CASES, part.items, inputs, keys, part.table, answers)
        own = predictions.c.model_id == served.head.model.id, predictions.c.key_id == key.id
        for start in range(0, len(keys), COMMITTED_ROWS):
            stop = start + COMMITTED_ROWS
            earlier = select(predictions.c.idempotency, predictions.c.id)
            with served.database.read() as db:
                stored: dict[str, str] = dict(
                    db.execute(earlier.where(*own, predictions.c.idempotency.in_(keys[start:stop]))).all()
                )
            if not stored:
                served.recorder.commit([whole.part(start, stop)], records.take(slice(start, stop)))
            ids += [stored[key] for key in keys[start:stop]] if stored else records.ids[start:stop]
        return ids
