"""The estimates and tests, on simulated predictions whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casetwin.monitoring import evidence
from casetwin.monitoring.baseline import compare, spread
from casetwin.monitoring.bins import MISSING, MOST, Bins
from casetwin.monitoring.estimates import Rows, accuracy, evened
from casetwin.monitoring.tallying import WIDTHS
from casetwin.monitoring.volumes import pieces

AUDIT_RATE = 0.05


def predictions(rng, count=4000, audit_rate=AUDIT_RATE):
    """Overconfident ones, in ten buckets, so that leaning on their confidence would show."""
    confidence = rng.beta(6, 1, count).clip(0.01, 0.999)
    doubtful = confidence < 0.8
    made = Rows(
        np.arange(count) * 10 // count,
        doubtful.astype(int),
        np.where(doubtful, 1, audit_rate),
        (confidence * 10).astype(int),
        np.ones(count),
        confidence,
        np.zeros(count),
    )
    return made, rng.random(count) < confidence**2


def estimate(made, right, known):
    return accuracy(*evened(made, replace(made, value=right.astype(float)).take(known)))


def queued(made, rng):
    return rng.random(len(made)) < made.chance


SELECTIONS = {
    "verdicts alone": queued,
    "outcomes at random": lambda made, rng: rng.random(len(made)) < 0.2,
    "outcomes mostly for the reviewed": lambda made, rng: queued(made, rng) | (rng.random(len(made)) < 0.05),
    "reviewers who lag, least confident first": lambda made, rng: (
        queued(made, rng) & ((made.reasons == 0) | (made.value < 0.76))
    ),
}


@pytest.mark.parametrize("selection", SELECTIONS)
def test_accuracy_is_unbiased_and_its_interval_covers(selection):
    rng, errors, covered, widths = np.random.default_rng(0), [], [], []
    for _ in range(200):
        made, right = predictions(rng)
        found = estimate(made, right, SELECTIONS[selection](made, rng))
        low, high = found.interval
        errors.append(found.value - right.mean())
        covered.append(low <= right.mean() <= high)
        widths.append(high - low)
    assert abs(np.mean(errors)) < 0.01
    assert np.mean(covered) >= 0.94
    assert np.mean(widths) < 0.15


def test_with_every_outcome_accuracy_is_the_plain_share():
    made, right = predictions(np.random.default_rng(1))
    assert estimate(made, right, np.ones(len(made), bool)).value == pytest.approx(right.mean())


@pytest.mark.parametrize("count", [1000, 20_000])
@pytest.mark.parametrize("outcomes_come_late", [False, True])
def test_a_time_with_every_outcome_does_not_drown_out_one_with_only_audits(count, outcomes_come_late):
    rng, errors, covered = np.random.default_rng(2), [], []
    for _ in range(150):
        made, right = predictions(rng, count)
        late = made.group >= 5
        right &= ~late | (rng.random(count) < 0.5)
        found = estimate(made, right, (late == outcomes_come_late) | queued(made, rng))
        errors.append(found.value - right.mean())
        covered.append(found.interval[0] <= right.mean() <= found.interval[1])
    assert abs(np.mean(errors)) < 0.015
    assert np.mean(covered) >= 0.94


def test_a_share_of_all_is_exactly_one_whatever_the_weights():
    for count in range(100, 130):
        made, _ = predictions(np.random.default_rng(0), count)
        made, every = replace(made, weight=np.full(count, 2043 / 1501)), np.ones(count, bool)
        assert made.mean(every) == estimate(made, every, every).value == 1


def test_without_audits_verdicts_say_nothing_of_the_whole():
    rng = np.random.default_rng(3)
    made, right = predictions(rng, audit_rate=0)
    found = estimate(made, right, queued(made, rng))
    assert (found.value, found.interval) == (None, None)
    assert "no audits" in found.reason


def test_a_small_part_with_no_truth_widens_the_interval_by_its_whole_share():
    made, right = predictions(np.random.default_rng(4))
    unseen = (made.group == 0) & (made.reasons == 0)
    made = replace(made, chance=np.where(unseen, 0, made.chance))
    low, high = estimate(made, right, ~unseen).interval
    assert low < (right & ~unseen).mean() < (right | unseen).mean() < high


def first_alarm(wrong, allowed, every):
    looks = range(every, len(wrong) + 1, every)
    alarms = (end for end in looks if evidence.weigh(wrong[:end], allowed[:end])[0] >= evidence.ALARM)
    return next(alarms, None)


def test_a_promise_kept_to_the_limit_raises_no_alarm_however_often_it_is_checked():
    rng, allowed = np.random.default_rng(5), np.full(2000, 0.05)
    assert not any(first_alarm(rng.random(2000) < 0.05, allowed, 10) for _ in range(50))


def test_a_long_good_record_does_not_hide_a_break():
    rng, allowed = np.random.default_rng(6), np.full(3300, 0.05)
    for _ in range(10):
        wrong = rng.random(3300) < np.repeat([0.02, 0.3], [3000, 300])
        assert 3000 < first_alarm(wrong, allowed, 50) <= 3200
        assert abs(evidence.weigh(wrong, allowed)[1] - 3000) < 100


def test_drift_is_named_only_where_it_is():
    rng, false_alarms = np.random.default_rng(7), 0
    cases = rng.normal(size=(500, 20))
    bins = [Bins.of("number", column) for column in cases.T]

    def spread_of(rows):
        return spread(np.column_stack([own.place(column) for own, column in zip(bins, rows.T, strict=True)]))

    for size in [30, 100, 2000] * 30:
        false_alarms += compare(spread_of(cases), spread_of(rng.normal(size=(size, 20))))[1].any()
    assert false_alarms <= 1
    moved = rng.normal(size=(300, 20))
    moved[:, 3] += 1
    moved[:100, 7] = np.nan
    assert np.flatnonzero(compare(spread_of(cases), spread_of(moved))[1]).tolist() == [3, 7]
    assert compare(spread_of(cases), spread_of(moved[:10])) is None


@given(st.lists(st.floats(-1e30, 1e30) | st.sampled_from([0.0, 1.0, np.nan])), st.floats(-1e30, 1e30))
def test_every_number_has_a_named_bin(numbers, other):
    bins, values = Bins.of("number", np.array(numbers)), np.array([*numbers, other])
    placed = bins.place(values)
    assert ((placed == MISSING) == np.isnan(values)).all()
    assert placed.max() < len(bins.names()) <= MOST


def test_a_rare_value_is_told_from_the_usual_one():
    bins = Bins.of("number", np.array([0.0] * 99 + [1.0]))
    assert [bins.names()[at] for at in bins.place(np.array([0.0, 1.0]))] == ["under 1", "from 1"]


@given(st.integers(0, 10_000), st.integers(0, 10_000))
def test_pieces_cover_a_span_exactly_once(start, minutes):
    reached = start * 60
    for width, low, high in pieces(start * 60, (start + minutes) * 60, WIDTHS):
        assert (low, low % width, high % width) == (reached, 0, 0)
        reached = high
    assert reached == (start + minutes) * 60
