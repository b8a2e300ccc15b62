"""Volumes stay exact, and samples honest, whatever happens to the rows."""

import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest
from sqlalchemy import func, select

import making
from casetwin.monitoring import actions, baseline, reading, tallying
from casetwin.monitoring.shapes import View
from casetwin.monitoring.tables import tallies
from casetwin.predictions.tables import predictions
from servers import ok, until

DAY = 86_400


@pytest.fixture
def loans(api, name):
    return making.model(api, name, making.loans())


def test_each_prediction_is_counted_once_in_its_bucket_though_many_count(service, look, plant, loans):
    moments = time.time() - np.random.default_rng(0).exponential(DAY, 120).clip(max=9 * DAY)
    model = plant(loans, [{"moment": moment} for moment in moments.tolist()])
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda _: tallying.catch_up(service.db, model.id), range(4)))
    for bucket, width, since in [("day", DAY, 0), ("hour", 3600, 0), ("minute", 60, time.time() - 20_000)]:
        since = int(max(since, moments.min()) // width * width)
        document = actions.monitor(
            service, loans, View(since=datetime.fromtimestamp(since, UTC), bucket=bucket)
        )
        found = {int(one.start.timestamp()): one.predictions for one in document.buckets if one.predictions}
        assert found == Counter((moments[moments >= since] // width * width).astype(int).tolist())
    assert look(loans)["total"]["predictions"] == 120


def test_a_late_commit_is_counted_when_its_minute_settles(service, look, plant, loans, monkeypatch):
    minute = time.time() // 60 * 60 - 60
    model = plant(loans, [{"moment": minute + 30}] * 3)
    tallying.catch_up(service.db, model.id)
    plant(loans, [{"moment": minute + 10, "confidence": confidence} for confidence in (0.55, 0.91)])
    assert look(loans)["total"]["predictions"] == 3
    monkeypatch.setattr(tallying, "SETTLED_AFTER", 0)
    tallying.catch_up(service.db, model.id)
    total = look(loans)["total"]
    assert (total["predictions"], total["reviewed"]) == (5, 1)
    assert total["estimated_accuracy"] == pytest.approx((3 * 0.95 + 0.55 + 0.91) / 5)


def test_volumes_outlive_their_predictions_but_not_their_model(api, service, look, plant, loans):
    model = plant(loans, [{"moment": time.time() - 3 * 3600, "right": True}] * 200)
    assert look(loans)["total"]["accuracy"]["known"] == 200
    with service.db.write() as db:
        db.execute(predictions.delete().where(predictions.c.model_id == model.id))
    total = look(loans, since=int(time.time()) - DAY)["total"]
    assert (total["predictions"], total["accuracy"]["known"]) == (200, 0)
    ok(api.delete(f"/v1/models/{loans}"))
    with service.db.read() as db:
        assert db.scalar(select(func.count()).where(tallies.c.model_id == model.id)) == 0


def test_old_minutes_are_dropped_and_their_hours_kept(service, look, plant, loans, monkeypatch):
    model = plant(loans, [{"moment": time.time() - DAY}])
    assert look(loans)["total"]["predictions"] == 1
    monkeypatch.setattr(tallying, "MINUTES_KEPT", 3600)
    tallying.drop_old_minutes(service.db, model.id)
    with service.db.read() as db:
        assert set(db.scalars(select(tallies.c.width).where(tallies.c.model_id == model.id))) == {3600, DAY}


def test_a_long_period_has_exact_volumes_and_says_what_is_sampled(service, look, plant, loans, monkeypatch):
    rng, count, now = np.random.default_rng(0), 24_000, time.time()
    confidence = rng.uniform(0.6, 0.99, count)
    right, rows = rng.random(count) < confidence - 0.1, making.loans(1000, seed=1) * 24
    made = [
        {"moment": now - 5 - at / 100, "confidence": sure, "features": making.features(row), "right": hit}
        for at, (sure, row, hit) in enumerate(zip(confidence.tolist(), rows, right.tolist(), strict=True))
    ]
    plant(loans, made)
    until(lambda: look(loans)["total"]["predictions"] == count)

    def check(document):
        total = document.total
        assert (total.predictions, total.reviewed) == (count, (confidence < 0.8).sum())
        assert (total.outcome_share, total.drifted) == (pytest.approx(1), [])
        low, high = total.accuracy.interval
        assert abs(total.accuracy.value - right.mean()) < high - low < 0.15
        for segment in document.segments:
            assert segment.predictions == pytest.approx(count / 3, rel=0.4)
        assert [sample.of for sample in document.samples] == ["predictions", "truths"]
        assert "segments" in document.samples[0].figures
        return total.accuracy

    first = check(actions.monitor(service, loans, View(segment="job")))
    assert first == actions.monitor(service, loans, View(segment="job")).total.accuracy
    # With smaller samples, these rows are too many to pass over, as a million are.
    monkeypatch.setattr(baseline, "MOST_ROWS", 300)
    monkeypatch.setattr(reading, "TRUTHS", 300)
    assert 200 < check(actions.monitor(service, loans, View(segment="job"))).known < 400
