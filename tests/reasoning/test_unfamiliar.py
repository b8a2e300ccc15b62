"""Queries unlike the cases, and what summaries say."""

import re
from dataclasses import replace

import numpy as np
import pytest

from casetwin_models.cases import Answers
from casetwin_models.explain import summaries
from casetwin_models.policy import Policy, reason_names, route
from casetwin_models.table import Feature
from reasoning import worlds

NUMBERS = [0.0, 0.0, 0.0, 0.0, 0.0, 400.0]


@pytest.fixture(scope="module")
def twin():
    """x3 is irrelevant, x4 follows x0 and x5 counts the rows. There are few colours and many shops."""
    world = worlds.numbers(800, features=4, asked=0)
    x, rows = world.everything.table.numbers, np.arange(800)
    colours = np.random.default_rng(0).choice(["red", "green", "blue"], 800).tolist()
    shops = [None if row % 50 == 0 else f"shop {row * 7 % 531}" for row in rows]
    table = worlds.table_of(np.c_[x, x[:, 0] + x[:, 3] / 50, rows], colour=colours, shop=shops)
    return world.changed(table=table).fit()


def ask(twin, answer=0.0, colour="red", shop="shop 7", private=(), **numbers):
    values = [numbers.get(f"x{at}", usual) for at, usual in enumerate(NUMBERS)]
    table, answers = worlds.table_of([values], colour=[colour], shop=[shop]), Answers(np.array([answer]))
    assessment = twin.assess(table, answers)
    _, reasons = route(Policy(min_confidence=0), twin.held_out_, None).decide(assessment, answers)
    return (
        assessment,
        reason_names(int(reasons[0])),
        summaries(twin, table, answers, assessment, frozenset(private))[0],
    )


@pytest.mark.parametrize(
    ("oddity", "words"),
    [
        ({"x3": 12}, "x3 is far outside the range"),
        ({"x0": -1e308}, "x0 is far outside the range"),
        ({"x1": np.nan}, "x1 is missing"),
        ({"colour": None}, "colour is missing"),
        ({"colour": "mauve"}, 'colour "mauve" was never seen'),
        ({"x0": 3.0, "x4": -3.0}, "no case is close"),
        ({"answer": 1e300}, "anything like this answer"),
        ({"answer": 7.0}, "never strayed this far"),
    ],
)
def test_an_odd_query_is_reviewed_with_less_confidence_and_a_reason(twin, oddity, words):
    assessment, reasons, summary = ask(twin, **oddity)
    assert reasons == ["unfamiliar"]
    assert 0 < assessment.confidence[0] <= 0.5
    assert np.isfinite([*assessment.interval[0], *assessment.explanation.indicators[0]]).all()
    assert words in summary


@pytest.mark.parametrize("change", [{}, {"x5": 1e6}, {"shop": None}])
def test_an_ordinary_query_is_accepted_also_when_a_counter_has_grown(twin, change):
    assessment, reasons, summary = ask(twin, **change)
    assert not reasons
    assert assessment.confidence[0] > 0.9
    assert summary.startswith("Similar cases")


def test_a_later_date_is_familiar():
    world = worlds.numbers(100, features=4, asked=50)
    table = world.everything.table
    table.numbers[:, 3] = 1.7e9 + table.numbers[:, 3] * 1e5 + 1e9 * (np.arange(150) >= 100)
    world = world.changed(table=replace(table, features=(*table.features[:3], Feature("day", "datetime"))))
    assert world.assess(world.fit()).unfamiliar.mean() < 0.1


def test_a_new_value_is_named_but_familiar_where_new_values_are_usual(twin):
    _, reasons, summary = ask(twin, shop="kiosk")
    assert not reasons
    assert 'shop "kiosk" was never seen' in summary


def test_a_private_value_is_never_named(twin):
    summary = ask(twin, shop="kiosk", private=["shop"])[2]
    assert "this value of shop was never seen" in summary
    assert "kiosk" not in summary


def test_a_wild_answer_does_not_drag_the_second_opinion_along(twin):
    assert abs(ask(twin, answer=1e9)[0].second_opinion[0]) < 1


def test_a_label_that_all_similar_cases_contradict_is_unfamiliar():
    world = worlds.classes(labels=2, sharpness=60)
    world = replace(world, given=Answers(world.everything.solutions))
    assessment = world.fit().assess(world.queries, Answers(1 - world.truths))
    explanation = assessment.explanation
    votes = [explanation.indicator_names.index(name) for name in ("neighbour_vote", "forest_vote")]
    unsupported = explanation.indicators[:, votes].max(axis=1) < 0.02
    assert unsupported.sum() > 100
    assert assessment.unfamiliar[unsupported].all()
    assert assessment.confidence[unsupported].max() < 0.2


def told(world, twin):
    assessment = world.assess(twin)
    texts = summaries(twin, world.queries, world.answers, assessment)
    for row in np.flatnonzero(~assessment.unfamiliar):
        explanation = assessment.explanation
        assert not re.search("confiden|accept|review", texts[row])
        indicators = dict(zip(explanation.indicator_names, explanation.indicators[row], strict=True))
        yield texts[row], world.answers.solutions[row], assessment.second_opinion[row], indicators


def test_summaries_of_numbers_are_true_to_the_figures(of_numbers):
    high = 0
    for text, _, opinion, indicators in told(*of_numbers):
        stated, amount = map(float, re.findall(r"-?\d+\.\d+", text))
        sign = 1 if " high " in text else -1 if " low " in text else 0
        assert stated == pytest.approx(opinion, abs=0.0051)
        assert amount == pytest.approx(
            sign * indicators["nearby_bias"] or indicators["nearby_error"], abs=0.0051
        )
        high += sign
    assert high > 100


def test_summaries_of_labels_are_true_to_the_figures(of_classes):
    for text, answer, opinion, indicators in told(*of_classes):
        vote, error = (int(share) / 100 for share in re.findall(r"(\d+)%", text))
        assert (vote, error) == pytest.approx(
            (indicators["neighbour_vote"], indicators["nearby_error"]), abs=0.0051
        )
        assert re.findall(r"kind (\d)", text) == [str(label) for label in dict.fromkeys([answer, opinion])]


def test_a_case_differs_most_in_the_feature_that_was_changed(of_numbers):
    world, twin = of_numbers
    moved = worlds.table_of(world.cases.table.numbers[:50] + np.array([0, 0.002, 0]))
    explanation = twin.assess(moved, world.given.take(slice(50))).explanation
    assert (explanation.cases[:, 0] == np.arange(50)).all()
    assert (explanation.differences[:, 0] == [1, -1, -1]).all()
