"""What is read of a period, in one snapshot, and the three ways to divide it."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import orjson
from sqlalchemy import Connection, Row, select

from casetwin.case_bases import actions as case_bases
from casetwin.files.queries import Queries
from casetwin.files.schema import Column
from casetwin.files.values import read_category, read_moment, read_number
from casetwin.models.tables import versions
from casetwin.monitoring.baseline import Baseline, rows_for
from casetwin.monitoring.bins import Bins
from casetwin.monitoring.estimates import Rows, evened, unseen_like
from casetwin.monitoring.figures import Division
from casetwin.monitoring.period import Period
from casetwin.monitoring.sampling import Drawn, Sampler
from casetwin.monitoring.shapes import Sample, View
from casetwin.monitoring.tallying import BANDS
from casetwin.monitoring.volumes import Volumes
from casetwin.outcomes.tables import truths
from casetwin.predictions.tables import predictions
from casetwin.problems import Invalid
from casetwin.reviews.tables import reviews
from casetwin_models.table import Array

TRUTHS, WAITING = 3000, 300
"""The most that are read. Beyond that, they are sampled."""
MOST_LABELS = 50

SHARED = list(predictions.c["created", "solution", "reasons", "chance", "confidence"])
REALISED = ["outcome_share", "accuracy", "accepted_error", "overconfidence", "calibration"]


class Found:
    """Drawn predictions, by column."""

    def __init__(self, *draws: Drawn) -> None:
        self.sampled = any(draw.rate < 1 for draw in draws)
        self.weight = np.repeat([1 / draw.rate for draw in draws], [len(draw.rows) for draw in draws])
        rows = [row for draw in draws for row in draw.rows]
        self._columns = dict(zip(rows[0]._fields, zip(*rows, strict=True), strict=True)) if rows else {}

    def __getitem__(self, name: str) -> Sequence[Any]:
        return self._columns.get(name, ())

    def numbers(self, name: str) -> Array:
        return np.array(self[name], float)

    def rows(self, value: Array) -> Rows:
        band = (self.numbers("confidence") * BANDS).astype(np.intp)
        reasons = np.array(self["reasons"], np.intp)
        chance, unseen = self.numbers("chance"), np.zeros(len(band))
        return Rows(np.zeros_like(band), reasons, chance, band, self.weight, value, unseen)

    @cached_property
    def features(self) -> list[dict[str, Any]]:
        return [orjson.loads(text) for text in self["features"]]


class Reading:
    def __init__(self, db: Connection, version: Row[Any], view: View, period: Period) -> None:
        """`version` is the one whose cases the queries are compared with."""
        self.period, only = period, version.id if view.version else None
        schema = case_bases.by_id(db, version.case_base_id).schema
        self.column = None if view.segment is None else schema.column(view.segment)
        self.baseline = Baseline.model_validate(
            db.scalar(select(versions.c.baseline).where(versions.c.id == version.id))
        )
        self.features = names = list(self.baseline.bins)

        volumes = Volumes(db, version.model_id, only, period.starts.step)
        spans = {period.whole, period.due}
        self.in_time = {span: volumes.read(span, "start") for span in spans}
        self.in_labels = {span: volumes.read(span, "label") for span in spans if version.facts["labels"]}
        self._draw(Sampler(db, version.model_id, only), rows_for(len(names)))

        # Only queries that were checked against these columns can be read as them.
        kin = select(versions.c.id, versions.c.facts).where(
            versions.c.model_id == version.model_id,
            versions.c.case_base_id == version.case_base_id,
            versions.c.facts.is_not(None),
        )
        alike = [id_ for id_, facts in db.execute(kin) if {name for name, _ in facts["features"]} >= {*names}]
        self.comparable = np.flatnonzero(np.isin(self.queries["version_id"], alike))
        table = Queries(schema, names).table([self.queries.features[at] for at in self.comparable.tolist()])
        self.placed = np.column_stack(
            [self.baseline.bins[name].place(values) for name, values in table.columns().items()]
        )

    def _draw(self, sampler: Sampler, size: int) -> None:
        # One version's predictions may fill only a part of the period.
        starts = [row[0] for row in self.in_time[self.period.whole]]
        low, high = (min(starts), max(starts) + self.period.starts.step) if starts else (0, 0)
        outcome = truths.c.source == "outcome"
        probe = select(outcome).where(truths.c.prediction_id == predictions.c.id).scalar_subquery()
        columns = [*SHARED, *predictions.c["version_id", "features"], probe.label("outcome")]
        self.queries = Found(sampler.draw(predictions.c.id, (low, high), size, columns))

        shared = [*SHARED, predictions.c.features] if self.column else SHARED
        due = max(low, self.period.due[0]), min(high, self.period.due[1])
        columns = [*shared, truths.c.right, outcome.label("outcome")]
        most = min(TRUTHS, 2 * size) if self.column else TRUTHS
        self.truths = Found(sampler.draw(truths.c.prediction_id, due, most, columns))
        self.waiting = Found(
            *(
                sampler.draw(
                    reviews.c.prediction_id, (low, high), WAITING, shared, reviews.c.status == status
                )
                for status in ("pending", "claimed")
            )
        )

    @cached_property
    def by_time(self) -> Division:
        def bucket(moments: Sequence[float]) -> Array:
            return (np.array(moments, np.int64) - self.period.starts.start) // self.period.starts.step

        made, due = (_tallied(self.in_time[span], bucket) for span in (self.period.whole, self.period.due))
        known = replace(self.truths.rows(self.truths.numbers("right")), group=bucket(self.truths["created"]))
        return self._divided(made, *evened(due, known), lambda found: bucket(found["created"]))

    def by_label(self) -> tuple[Division, list[str]]:
        """Each label is its JSON."""
        counts = Counter[str]()
        for label, *_, count, _ in self.in_labels[self.period.whole]:
            counts[label] += count
        groups = {label: at for at, (label, _) in enumerate(counts.most_common(MOST_LABELS)) if label}

        def group(labels: Sequence[str]) -> Array:
            return np.array([groups.get(label, -1) for label in labels], np.intp)

        made, due = (_tallied(self.in_labels[span], group) for span in (self.period.whole, self.period.due))
        due, known = unseen_like(due, self.by_time.due), self.by_time.truths
        return self._divided(made, due, known, lambda found: group(found["solution"])), [*groups]

    def by_segment(self, column: Column) -> tuple[Division, Bins]:
        """Tallies know nothing of columns, so here the volumes too come from the queries that were read."""
        queries = self.queries
        values = {found: _values(column, found.features) for found in (queries, self.truths, self.waiting)}
        # Ranges are those of the cases, so that a segment can be compared with the cases in it.
        bins = self.baseline.bins.get(column.name)
        if bins is None or column.type == "category":
            bins = Bins.of(column.type, values[queries])
        made = replace(queries.rows(queries.numbers("confidence")), group=bins.place(values[queries]))
        if queries.sampled and len(made):
            made = replace(made, weight=np.full(len(made), self.by_time.made.weight.sum() / len(made)))
        due, known = unseen_like(made.take(self._are_due), self.by_time.due), self.by_time.truths
        return self._divided(made, due, known, lambda found: bins.place(values[found]), queries.sampled), bins

    def samples(self) -> list[Sample]:
        drawn = {
            "predictions": (self.queries, ["drift", "drifted", *(["segments"] if self.column else [])]),
            "truths": (self.truths, REALISED),
            "waiting": (self.waiting, ["waiting", "queue_age"]),
        }
        return [
            Sample(of=name, size=len(found.weight), figures=figures)
            for name, (found, figures) in drawn.items()
            if found.sampled
        ]

    @cached_property
    def _are_due(self) -> Array:
        created = self.queries.numbers("created")
        return (self.period.due[0] <= created) & (created < self.period.due[1])

    def _divided(
        self, made: Rows, due: Rows, known: Rows, group: Callable[[Found], Array], sampled: bool = False
    ) -> Division:
        of_queries, of_truths = group(self.queries), group(self.truths)
        probes = replace(self.queries.rows(np.nan_to_num(self.queries.numbers("outcome"))), group=of_queries)
        waiting = self.waiting.rows(time.time() - self.waiting.numbers("created"))
        return Division(
            made=made,
            due=due,
            truths=replace(known, group=of_truths),
            outcomes=replace(
                known, group=of_truths, weight=self.truths.weight, value=self.truths.numbers("outcome")
            ),
            probes=probes.take(self._are_due & (sampled or self.truths.sampled)),
            waiting=replace(waiting, group=group(self.waiting)),
            queries=of_queries[self.comparable],
            placed=self.placed,
            features=self.features,
            sampled=sampled,
        )


def _tallied(rows: Sequence[Sequence[Any]], group: Callable[[Sequence[Any]], Array]) -> Rows:
    reasons, chance, band, count, confidence = np.array([row[1:] for row in rows], float).reshape(-1, 5).T
    groups, mean = group([row[0] for row in rows]), confidence / count
    return Rows(
        groups, reasons.astype(np.intp), chance, band.astype(np.intp), count, mean, np.zeros_like(mean)
    )


def _values(column: Column, rows: list[dict[str, Any]]) -> Array:
    """A column that is no feature may be absent, and was never checked. What cannot be read is missing."""

    def read(value: object) -> object:
        with suppress(Invalid):
            if column.type == "datetime":
                return (moment := read_moment(column, value)) and moment.timestamp()
            return (read_category if column.type == "category" else read_number)(column, value)
        return None

    return np.array(
        [read(row.get(column.name)) for row in rows], object if column.type == "category" else float
    )
