"""The reasoners, against worked examples and a literal reading of the ConfCBR paper."""

import math
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casetwin_models.cases import Unsuitable
from casetwin_models.papers import REASONERS
from casetwin_models.papers.options import climb


def solve(name, lesson, *query):
    return REASONERS[name].fit(lesson).solve(lesson.memory.ask(np.array([query], np.float32)), True)


def test_nearest_reuses_a_solution_unchanged(lesson):
    assert solve("nearest", lesson([0, 1, 4], [10, 20, 50]), 2.4).values == [20]


def test_knn_weighs_by_inverse_distance(lesson):
    # The two nearest are 1 and 2 away: (20 / 1 + 50 / 2) / (1 / 1 + 1 / 2).
    assert solve("knn", lesson([-1, 1, 4], [10, 20, 50], cases=2), 2).values == pytest.approx([30])


def test_a_query_equal_to_a_case_gets_its_solution(lesson):
    assert solve("knn", lesson([0, 1, 4], [10, 20, 50], cases=3), 1).values == pytest.approx([20], abs=1e-3)


@pytest.mark.parametrize(("query", "label"), [(0.5, 0), (1.4, 1)])
def test_knn_votes_on_labels(lesson, query, label):
    # At 0.5 the votes are 2 against 0.4 + 0.33. At 1.4 they are 0.71 against 0.63 + 0.48.
    assert solve("knn", lesson([0, 3, 3.5], [0, 1, 1], labels=2, cases=3), query).values == [label]


@pytest.mark.parametrize(("alpha", "solution"), [(0, 10), (1, 10), (2, 20)])
def test_formula_1_trades_distance_for_confidence(lesson, alpha, solution):
    # The nearer case ranks 1, 0.6 and 0.36 as alpha grows. The sure one, twice as far, ranks 0.5.
    taught = lesson([1, 2], [10, 20], [0.6, 1], cases=1, alpha=alpha)
    assert solve("confknn", taught, 0).values == [solution]


def test_a_rule_carries_a_difference_beyond_all_cases(lesson):
    # The query is 2 past the last case. Only the pair (1, 3) is 2 apart, and its solutions differ by 30.
    found = solve("ear", lesson([0, 1, 3, 7], [0, 10, 40, 100], cases=1, rules=1), 9)
    rule = {"from_case": 1, "to_case": 2, "change": 30, "confidence": 1}
    base = {"case": 3, "solution": 100, "confidence": 1, "rules": [rule], "adapted": 130}
    assert found.values == [130]
    assert found.extras == [{"adaptation": {"solution": 130, "base_cases_used": 1, "base_cases": [base]}}]


@pytest.mark.parametrize(("beta", "solution"), [(0, 130), (1, 130), (2, 140)])
def test_formula_2_trades_fit_for_confidence(lesson, beta, solution):
    # A step of 2.25 is needed. The pair (1, 3) misses it by 0.25 with confidence 0.5, and so ranks
    # 4, 2 and 1 as beta grows. The sure pair (0, 3) misses it by 0.75, and ranks 1.33.
    taught = lesson([0, 1, 3, 7], [0, 10, 40, 100], [1, 0.5, 1, 1], cases=1, rules=1, alpha=0, beta=beta)
    assert solve("confcbr", taught, 9.25).values == [solution]


def algorithm_1(points, solutions, confidence, query, cases, rules, alpha, beta):
    ranked = sorted(range(len(points)), key=lambda c: -(confidence[c] ** alpha) / math.dist(points[c], query))
    pool = ranked[: math.ceil(len(points) / 20)]

    def adapt(base):
        def rank(pair):
            i, j = pair
            return (confidence[i] * confidence[j]) ** beta / math.dist(
                points[j] - points[i], query - points[base]
            )

        best = sorted(permutations(pool, 2), key=rank, reverse=True)[:rules]
        return solutions[base] + np.mean([solutions[j] - solutions[i] for i, j in best])

    return np.mean([adapt(base) for base in pool[:cases]])


@given(st.integers(0, 999), st.integers(1, 8), st.integers(1, 25), st.floats(0, 4), st.floats(0, 4))
def test_confcbr_is_the_papers_algorithm(lesson, seed, cases, rules, alpha, beta):
    rng = np.random.default_rng(seed)
    query, *points = rng.normal(size=(101, 3)).astype(np.float32).astype(float)
    solutions, confidence = rng.normal(size=100), rng.uniform(0.1, 1, 100)
    settings = {"cases": cases, "rules": rules, "alpha": alpha, "beta": beta}
    expected = algorithm_1(points, solutions, confidence, query, **settings)
    found = solve("confcbr", lesson(points, solutions, confidence, **settings), *query)
    assert found.values == pytest.approx([expected])


@pytest.mark.parametrize("name", REASONERS)
def test_a_case_is_not_used_while_held_out_or_once_erased(lesson, name):
    taught = lesson(range(30), [*range(29), 1e6], [0.5] * 29 + [1])
    reasoner, memory = REASONERS[name].fit(taught), taught.memory
    assert reasoner.solve(memory.held_out(np.array([29])), False).values < 40
    memory.hide(np.arange(2, 30))
    assert 0 <= reasoner.solve(memory.ask(memory.points[29:]), True).values[0] < 40


@pytest.mark.parametrize("name", ["confknn", "confcbr"])
def test_copies_and_cases_of_no_confidence_give_finite_solutions(lesson, name):
    assert 1 <= solve(name, lesson([5] * 6, [1, 2, 3] * 2, [0] * 6, alpha=1), 5).values[0] <= 3


def test_hill_climbing_stops_at_the_first_valley_and_keeps_given_settings():
    heights = [9, 5, 3, 4, 0]
    found = climb(
        lambda at: heights[at["x"]] + abs(at["y"] - 2),
        {"x": 0, "y": 0, "z": 7},
        {"x": range(5), "y": range(3)},
    )
    assert found == {"x": 2, "y": 2, "z": 7}


def test_case_confidence_lowers_the_error_under_the_papers_noise(lesson):
    rng = np.random.default_rng(0)
    points, confidence = rng.normal(size=(300, 2)), rng.normal(0.8, 0.2, 300).clip(0, 1)
    truths = 20 + points @ [3, -2]
    taught = lesson(points, truths * (1 + rng.choice([-1, 1], 300) * (1 - confidence)), confidence)
    queries = taught.memory.left_out(np.arange(300))
    errors = {
        name: np.std(kind.fit(taught).solve(queries, False).values - truths)
        for name, kind in REASONERS.items()
    }
    assert errors["confcbr"] < 0.8 * errors["ear"]
    assert errors["confknn"] < 0.8 * errors["knn"]


@pytest.mark.parametrize(
    "options", [{"cases": 0}, {"cases": 2.5}, {"rules": 33}, {"rules": True}, {"alpha": -1}, {"beta": "1"}]
)
def test_a_bad_option_is_refused_by_name(lesson, options):
    with pytest.raises(Unsuitable, match=f"'{next(iter(options))}'"):
        REASONERS["confcbr"].fit(lesson([0, 1], [0, 1], **options))


@pytest.mark.parametrize("name", ["ear", "confcbr"])
def test_labels_cannot_be_adapted(lesson, name):
    with pytest.raises(Unsuitable, match=f"'{name}' adapts numbers"):
        REASONERS[name].fit(lesson([0, 1], [0, 1], labels=2))
