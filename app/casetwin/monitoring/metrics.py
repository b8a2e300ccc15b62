"""Figures for Prometheus. All come from the database, so every process and replica gives the same."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from prometheus_client.metrics_core import (
    CounterMetricFamily,
    GaugeMetricFamily,
    HistogramMetricFamily,
    Metric,
)
from prometheus_client.registry import Collector
from sqlalchemy import Connection, Row, func, select

from casetwin.jobs.tables import jobs
from casetwin.keys.key import Key
from casetwin.models.tables import models, versions
from casetwin.monitoring import promise, tallying
from casetwin.monitoring.actions import queue
from casetwin.monitoring.tables import tallies
from casetwin.monitoring.tallying import BANDS, DAY
from casetwin.service import Service
from casetwin.webhooks.outbox import undelivered
from casetwin_models.policy import UNFAMILIAR


@dataclass(frozen=True)
class Metrics(Collector):
    """Of the models that the key may use. No series is named by a label or any other value of a case."""

    service: Service
    key: Key

    def collect(self) -> Iterator[Metric]:
        with self.service.db.read() as db:
            found = db.execute(select(models).where(models.c.live.is_not(None)).order_by(models.c.name))
            live = [model for model in found if self.key.may_use(model.name)]
        for model in live:
            tallying.catch_up(self.service.db, model.id)
        yield from _promises(self.service, live)
        with self.service.db.read() as db:
            yield from _volumes(db, live)
            yield from _queues(db, live)
            if self.key.models is None:
                yield _jobs(db)


def _volumes(db: Connection, live: list[Row[Any]]) -> list[Metric]:
    """From the saved tallies alone, which neither pruning nor erasure makes fall."""
    named = ["model", "version"]
    made = CounterMetricFamily(
        "casetwin_predictions", "Predictions made.", labels=[*named, "mode", "decision"]
    )
    unfamiliar = CounterMetricFamily("casetwin_unfamiliar", "Live queries unlike any case.", labels=named)
    confidence = HistogramMetricFamily("casetwin_confidence", "Confidence of live predictions.", labels=named)
    keys = tallies.c["version_id", "shadow", "reasons", "band"]
    sums = func.sum(tallies.c.predictions).label("made"), func.sum(tallies.c.confidence).label("confidence")
    edges = [*(str(band / BANDS) for band in range(1, BANDS)), "+Inf"]
    for model in live:
        days = select(*keys, *sums).where(tallies.c.model_id == model.id, tallies.c.width == DAY)
        counted = db.execute(days.group_by(*keys)).all()
        ready = select(versions.c.id, versions.c.number).where(
            versions.c.model_id == model.id, versions.c.state_id.is_not(None)
        )
        for version_id, number in db.execute(ready).all():
            names, kinds, bands = [model.name, str(number)], Counter[tuple[str, str]](), [0] * BANDS
            strange = total = 0
            for row in counted:
                if row.version_id == version_id:
                    count = int(row.made)
                    kinds["shadow" if row.shadow else "live", "review" if row.reasons else "accept"] += count
                    if not row.shadow:
                        bands[row.band] += count
                        strange += count * bool(row.reasons & UNFAMILIAR)
                        total += row.confidence
            # A series that starts at zero lets Prometheus see its first rise.
            for mode in ("live", "shadow"):
                for decision in ("accept", "review"):
                    made.add_metric([*names, mode, decision], kinds[mode, decision])
            unfamiliar.add_metric(names, strange)
            confidence.add_metric(names, list(zip(edges, accumulate(bands), strict=True)), total)
    return [made, unfamiliar, confidence]


def _promises(service: Service, live: list[Row[Any]]) -> list[Metric]:
    version = _gauge("live_version", "The number of the live version.")
    standing = _gauge("promise", "1 for the status of the live version's promise.", "status")
    error = _gauge("accepted_error", "Error rate of the latest accepted answers with a truth.", "kind")
    for model in live:
        judged = promise.check(service, model)
        version.add_metric([model.name], judged.version)
        for status in ("holding", "broken", "unknown"):
            standing.add_metric([model.name, status], judged.status == status)
        calibration = judged.checks[0]
        if calibration.realised_error.value is not None and calibration.promised_error is not None:
            error.add_metric([model.name, "realised"], calibration.realised_error.value)
            error.add_metric([model.name, "promised"], calibration.promised_error)
    return [version, standing, error]


def _queues(db: Connection, live: list[Row[Any]]) -> list[Metric]:
    reviews = _gauge("reviews", "Reviews that have no verdict.", "status")
    age = _gauge("oldest_review_age_seconds", "How long the oldest open review has waited.")
    outbox = _gauge("webhook_messages", "Messages that are not delivered.", "status")
    for model in live:
        found = queue(db, model.id)
        for status in ("pending", "claimed", "expired"):
            reviews.add_metric([model.name, status], getattr(found, status))
        age.add_metric([model.name], found.oldest_age or 0)
        for status, count in zip(("waiting", "failed"), undelivered(db, model.id), strict=True):
            outbox.add_metric([model.name, status], count)
    return [reviews, age, outbox]


def _jobs(db: Connection) -> Metric:
    gauge = GaugeMetricFamily("casetwin_jobs", "Jobs that have not ended.", labels=["status"])
    for status in ("queued", "running"):
        gauge.add_metric(
            [status], db.execute(select(func.count()).where(jobs.c.status == status)).scalar_one()
        )
    return gauge


def _gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"casetwin_{name}", meaning, labels=["model", *labels])
