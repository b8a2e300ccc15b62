"""COBB's mechanisms, against examples worked out on paper."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from casetwin_models.cases import Answers, Unsuitable
from casetwin_models.papers import METHODS, cheetham
from casetwin_models.papers.cheetham import Preferences
from casetwin_models.papers.cobb import FuzzyPreference, Naive, WeightedAverage
from casetwin_models.papers.competence import Competence
from casetwin_models.papers.reasoners import Nearest
from casetwin_models.papers.solutions import SolutionSpace
from casetwin_models.tolerance import Tolerance

NUMBERS, LABELS = SolutionSpace(span=100, absolute=5), SolutionSpace(None)


def fitted(name, taught):
    """A method, and what it makes of the held-out cases."""
    queries = taught.memory.held_out(taught.evidence.rows)
    opinions = Nearest.fit(replace(taught, options={})).solve(queries, False).values
    method = METHODS[name].fit(taught, opinions)
    return method, method.score(queries, taught.evidence.answers, opinions, True)


def test_the_threshold_is_the_users_tolerance_or_a_twentieth_of_the_span(lesson):
    memory = lesson(range(101), [*range(100), 1e9]).memory  # the 1st and 99th percentiles are 1 and 99
    assert SolutionSpace.of(memory).threshold.absolute == approx(4.9)
    assert SolutionSpace.of(memory, Tolerance(relative=0.2)).threshold == Tolerance(relative=0.2)


def test_distance_is_about_a_share_of_the_span_and_keeps_order_beyond_it():
    distances = NUMBERS.distance(np.array([0, -5, 200, 300]), np.zeros(4))
    assert distances[:2] == approx([0, 0.05], abs=1e-4)
    assert distances[2] < distances[3] < 1
    assert LABELS.distance(np.array([0, 7]), np.array([0, 1])).tolist() == [0, 1]


def test_a_relative_tolerance_of_5_percent_gives_cheethams_own_error():
    space = SolutionSpace(span=1000, relative=0.05)
    assert space.error(np.array([108, -45, 1]), np.array([100, -50, 0])) == approx([0.08, 0.1, 1])


def test_the_five_indicators_count_the_cases_with_the_best_solution(lesson):
    # At distances 0, 1, 2 and 3, similarity is 1, 1/3, 1/7 and 1/13. The second and third are within 5 of 52.
    queries = lesson([0, 1, 2, 3, 9], [10, 50, 55, 90, 52]).memory.ask(np.zeros((1, 1), np.float32))
    values = cheetham.indicators(queries, np.array([52.0]), NUMBERS, k=4)
    assert values[0] == approx([1 / 3, 10 / 21, 2, 0.5, 5 / 21])


def test_the_tree_puts_the_most_telling_indicator_first():
    values = np.random.default_rng(0).random((400, 5))
    assert cheetham.select_indicators(values, (values[:, 3] > 0.5) & (values[:, 1] > 0.2)) == [3, 1]
    assert cheetham.select_indicators(values, np.ones(400, bool)) == [0, 1, 2, 3, 4]


def test_the_error_curve_joins_the_cubics_extrema_and_inflection_point():
    # x³ - 3x has extrema at -1 and 1, and bends at 0.
    x = np.linspace(-3, 3, 50)
    assert cheetham.error_curve(x, x**3 - 3 * x) == approx(
        np.array([[-3, -1, 0, 1, 3], [-18, 2, 0, -2, 18]]), abs=1e-9
    )
    assert cheetham.error_curve(x, x**3 + 3 * x)[0] == approx([-3, 0, 3], abs=1e-9)


def test_an_indicator_with_few_values_gets_their_mean_errors():
    errors = np.array([0, 0.2, 0.6, 1])
    assert cheetham.error_curve(np.array([0.0, 0, 1, 1]), errors) == approx(np.array([[0, 1], [0.1, 0.8]]))
    assert cheetham.error_curve(np.ones(4), errors) == approx(np.array([[1], [0.45]]))


@pytest.mark.parametrize(
    ("error", "confidence", "term"),
    [
        (0, 1, "good"),
        (0.04, 0.8, "good"),
        (0.06, 0.7, "questionable"),
        (0.1, 0.5, "questionable"),
        (0.55, 0.25, "poor"),
    ],
)
def test_error_maps_to_cheethams_scale(error, confidence, term):
    assert Preferences([0], [[[0, 1], [0, 1]]])(np.array([[error]])) == approx([confidence])
    assert cheetham.term(confidence) == term


def test_confidence_is_the_mean_of_the_preference_functions():
    # The errors are 5% and, past the last knot, 0: confidences of 0.75 and 1.
    preferences = Preferences([0, 2], [[[0, 1], [0.1, 0]], [[0, 4], [0.3, 0]]])
    assert preferences(np.array([[0.5, 123, 9]])) == approx([0.875])


def test_competence_groups_are_the_cases_that_solve_one_another(lesson):
    # With one case retrieved, 0 and 1 solve each other, 1 solves 2, and none solves 3.
    memory = lesson([0, 1, 3, 9], [0, 0, 0, 1], labels=2).memory
    competence = Competence.of(memory, memory.left_out(np.arange(4)).retrieve(1).cases, LABELS)
    assert [competence.coverage_set(case) for case in range(4)] == [{0, 1}, {0, 1, 2}, {2}, {3}]
    assert [competence.reachability_set(case) for case in range(4)] == [{0, 1}, {0, 1}, {1, 2}, {3}]
    assert competence.groups.tolist() == [0, 0, 0, 1]
    assert competence.densities == approx([151 / 819, 1])  # the mean of 1/3, 1/7 and 1/13
    assert competence.coverages == approx([941 / 273, 1])  # 1 + 3 * 668/819
    assert competence.figure == approx(941 / 1214)


def test_a_large_groups_sampled_density_is_near_that_of_all_its_pairs(lesson):
    x = np.linspace(0, 3, 300)
    memory, apart = lesson(x, np.zeros(300)).memory, abs(x[:, None] - x)[np.triu_indices(300, 1)]
    competence = Competence.of(memory, memory.left_out(np.arange(300)).retrieve(5).cases, NUMBERS)
    assert competence.densities == approx([(1 / (1 + apart + apart**2)).mean()], abs=0.02)


def test_the_naive_method_is_formula_1():
    assert Naive(NUMBERS, 10).combine(np.array([0.9, 0.1]), np.array([0.2, 0.8])) == approx([0.7, 0.7])


def test_the_weighted_average_is_formula_2_with_the_published_weights():
    method = WeightedAverage(NUMBERS, 10, competence=0.6, accuracy=0.5)
    assert method.combine(np.array([0.8]), np.array([0.1])) == approx([(2.7 + 0.2 + 0.9 + 1.5) / 7.75])


def test_the_fuzzy_method_averages_preferences_of_confidence_and_distance():
    method = FuzzyPreference(
        NUMBERS, 10, black_box=Preferences([0, 1], [[[0, 1], [0.1, 0]], [[0, 1], [0, 1]]])
    )
    assert method.combine(np.array([0.8]), np.array([0.1])) == approx([(0.9 + 0.5) / 2])


def test_accuracy_is_the_share_of_answers_within_the_threshold(lesson):
    truths = np.arange(20.0)
    taught = lesson(truths, truths, answers=truths + [0, 2, -2, 3] * 5, tolerance=Tolerance(absolute=2))
    assert fitted("weighted_average", taught)[0].accuracy == 0.75


def test_hill_climbing_moves_weight_to_the_predictor_that_ranks_errors(lesson):
    # The black box repeats the nearest case, give or take a little, so distance says nothing of its error.
    rng = np.random.default_rng(0)
    x = np.sort(rng.random(400))
    truths = rng.normal(size=400) * np.where(x > 0.5, 1, 0.01)
    nearest = np.argsort(abs(x[:, None] - x), axis=1)[:, 1]
    answers = truths[nearest] + rng.normal(0, 0.2, 400)
    w1, w2, *rest = fitted("weighted_average", lesson(x, truths, answers=answers, hill_climb=True))[0].weights
    assert w2 / w1 > 0.25 / 3
    assert rest == [1.5, 3]


def test_a_held_out_score_has_not_seen_its_own_error(lesson):
    rng = np.random.default_rng(0)
    x, truths = rng.random(40), rng.integers(0, 2, 40)
    taught = lesson(x, truths, labels=2, answers=rng.integers(0, 2, 40))
    queries, answers = taught.memory.held_out(np.arange(40)), taught.evidence.answers
    opinions = Nearest.fit(taught).solve(queries, False).values
    before = FuzzyPreference.fit(taught, opinions).score(queries, answers, opinions, False).values
    answers_then = Answers(answers.solutions ^ (np.arange(40) == 0))
    changed = replace(taught, evidence=replace(taught.evidence, answers=answers_then))
    after = FuzzyPreference.fit(changed, opinions).score(queries, answers, opinions, False).values
    assert after[0] == before[0]
    assert after[1] != before[1]


@given(st.sampled_from(list(METHODS)), st.integers(0, 999), st.integers(10, 60), st.sampled_from([None, 3]))
def test_scores_lie_between_0_and_1_even_among_copies(lesson, name, seed, count, labels):
    points, truths, answers = np.random.default_rng(seed).integers(0, 3, (3, count))
    _, found = fitted(name, lesson(points, truths, labels=labels, answers=answers))
    assert ((found.values >= 0) & (found.values <= 1)).all()
    assert np.isfinite(list(found.indicators.values())).all()


@pytest.mark.parametrize(
    "options",
    [
        {"hill_climb": "yes"},
        {"indicator_cases": 21},
        {"predictor_weights": [1, 2, 3]},
        {"predictor_weights": [0, 0, 1, 1]},
        {"predictor_weights": [1, -1, 1, 1]},
        {"predictor_weights": [1, 1, 1, 1], "hill_climb": True},
    ],
)
def test_a_bad_option_is_refused_by_name(options):
    with pytest.raises(Unsuitable, match=f"'{next(iter(options))}'"):
        WeightedAverage.check(options, classes=False)
