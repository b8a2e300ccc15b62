"""The monitoring document."""

import time
from collections.abc import Sequence

import numpy as np
import orjson
from sqlalchemy import Connection, func, select

from casetwin.files.queries import Labels
from casetwin.files.schema import Column
from casetwin.models import actions as models
from casetwin.monitoring import period as periods
from casetwin.monitoring import promise, tallying
from casetwin.monitoring.baseline import drift, spread
from casetwin.monitoring.reading import Reading
from casetwin.monitoring.shapes import Bucket, Figures, Labelled, Monitoring, Queue, Segment, View
from casetwin.reviews.tables import reviews
from casetwin.service import Service
from casetwin_models.cases import Label


def monitor(service: Service, name: str, view: View) -> Monitoring:
    with service.db.read() as db:
        model = models.find(db, name)
        version = models.find_ready(db, model, view.version)
    tallying.catch_up(service.db, model.id)
    with service.db.snapshot(by_index=True) as db:
        period = periods.choose(db, model, view, service.settings.retention_days)
        reading, waiting = Reading(db, version, view, period), queue(db, model.id)
    cases, by_time, labels = spread(reading.baseline.placed()), reading.by_time, version.facts["labels"]
    return Monitoring(
        model=name,
        since=period.starts.start,
        until=period.starts.stop,
        bucket=period.bucket,
        version=view.version,
        segment=view.segment,
        promise=promise.check(service, model),
        queue=waiting,
        total=Figures(**by_time.figures(None, cases)),
        buckets=[Bucket(start=start, **by_time.figures(at, cases)) for at, start in enumerate(period.starts)],
        labels=labels and _labels(reading, labels),
        segments=reading.column and _segments(reading, reading.column),
        calibration=by_time.calibration(),
        drift=drift(reading.features, cases, spread(reading.placed)),
        samples=reading.samples(),
    )


def queue(db: Connection, model_id: int) -> Queue:
    counts, oldest = {}, list[float]()
    for status in ("pending", "claimed", "expired"):
        alike = reviews.c.model_id == model_id, reviews.c.status == status
        counts[status] = db.execute(select(func.count()).where(*alike)).scalar_one()
        if counts[status] and status != "expired":
            oldest += db.scalars(
                select(reviews.c.created).where(*alike).order_by(reviews.c.prediction_id).limit(1)
            )
    return Queue(**counts, oldest_age=time.time() - min(oldest) if oldest else None)


def _labels(reading: Reading, known: Sequence[Label]) -> list[Labelled]:
    """Each is compared with the cases to which the black box gave the same label."""
    division, texts = reading.by_label()
    placed, answers, labels = reading.baseline.placed(), np.array(reading.baseline.answers), Labels(known)
    return [
        Labelled(label=label, **division.figures(at, spread(placed[answers == labels.position(label)])))
        for at, label in enumerate(map(orjson.loads, texts))
    ]


def _segments(reading: Reading, column: Column) -> list[Segment]:
    """Each is compared with the cases in the same segment, which the baseline knows only for a feature."""
    division, bins = reading.by_segment(column)
    names, placed, segments = bins.names(), reading.baseline.placed(), []
    theirs = reading.baseline.bins.get(column.name)
    for at in np.unique(division.made.group).tolist():
        cases = None
        if theirs and (same := theirs.same_as(bins, at)) is not None:
            cases = spread(placed[placed[:, reading.features.index(column.name)] == same])
        segments.append(Segment(name=names[at], **division.figures(at, cases)))
    return segments
