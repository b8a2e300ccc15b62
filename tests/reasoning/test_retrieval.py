import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from casetwin_models import memory as memories
from casetwin_models.bracketing import choose_cases
from casetwin_models.memory import Memory
from casetwin_models.twin import Twin
from casetwin_models.validation import Validation
from reasoning import worlds


def scattered(count, dimensions, seed=0):
    return np.random.default_rng(seed).normal(size=(count, dimensions)).astype(np.float32)


@given(st.integers(1, 700), st.integers(1, 12), st.integers(1, 30), st.booleans())
def test_the_tree_finds_what_brute_force_finds(count, dimensions, k, tied):
    points, asked = scattered(count, dimensions).round(0 if tied else 6), scattered(9, dimensions, 1)
    found = Memory.of(points, np.zeros(count), None).ask(asked).retrieve(k)
    distances = cdist(asked, points)
    assert found.distances[:, :count] == pytest.approx(np.sort(distances)[:, :k], abs=1e-4)
    assert np.take_along_axis(distances, found.cases[:, :count], 1) == pytest.approx(
        found.distances[:, :count], abs=1e-4
    )
    assert (found.cases[:, count:] == -1).all()


@pytest.fixture(params=["exact", "approximate"])
def remember(request, monkeypatch):
    if request.param == "approximate":
        monkeypatch.setattr(memories, "_EXACT_WORK", 0)
    return Memory.of


def test_retrieval_recalls_the_nearest_cases_also_after_storage(remember):
    points, asked = scattered(5000, 12), scattered(100, 12, 1)
    memory = Memory.from_state(remember(points, np.zeros(5000), None).state())
    nearest = cdist(asked, points).argsort()[:, :20]
    assert (
        np.mean([np.isin(*pair) for pair in zip(memory.ask(asked).retrieve(20).cases, nearest, strict=True)])
        >= 0.95
    )


def test_a_case_is_left_out_by_identity_and_finds_its_duplicate(remember):
    points = np.tile(scattered(300, 8), (2, 1))
    found = remember(points, np.zeros(600), None).left_out(np.arange(600)).retrieve(3)
    assert (found.cases[:, 0] == (np.arange(600) + 300) % 600).all()
    assert (found.cases != np.arange(600)[:, None]).all()


@pytest.mark.parametrize(("kind", "allowed"), [("groups", np.not_equal), ("time", np.less)])
def test_a_held_out_case_retrieves_neither_its_group_nor_its_future(remember, kind, allowed):
    folds, rows = np.arange(1000) // 200, np.arange(200, 1000)
    points = scattered(1000, 8) + 10 * folds[:, None].astype(np.float32)
    queries = remember(points, np.zeros(1000), None, Validation(kind, "", folds)).held_out(rows)
    found = queries.retrieve(10).cases
    assert (found >= 0).all()
    assert allowed(folds[found], folds[rows, None]).all()
    assert (queries.allows(np.arange(1000)) == allowed(folds, folds[rows, None])).all()


def test_a_rare_class_is_bracketed_from_afar_until_its_case_is_hidden(remember):
    points, labels = scattered(4000, 8), np.arange(4000) % 2 * 70
    points[7], labels[7] = 9, 7
    memory, answers = remember(points, labels, 71), np.full(50, 7.0)

    def supporting():
        return choose_cases(memory.ask(scattered(50, 8, 1)), answers, (answers, answers), 1, np.arange(8))[0][
            :, 1
        ]

    assert (supporting() == 7).all()
    memory.hide(np.array([7]))
    assert (supporting() == -1).all()
    assert 7 not in memory.ask(points[7:8]).retrieve(5).cases


def test_shown_cases_are_the_nearest_of_their_kind(of_either):
    world, twin = of_either
    explanation, answers = world.assess(twin, cases=4).explanation, world.answers.solutions[:, None]
    distances, solutions = (
        cdist(twin.encoder_.encode(world.queries).points, twin.memory_.points),
        world.cases.solutions,
    )
    agrees = twin.tolerance_.holds(answers, solutions) if twin.tolerance_ else answers == solutions
    kinds = {
        "supporting": agrees,
        "opposing": ~agrees,
        "below": solutions < answers,
        "above": solutions > answers,
    }
    rows = np.arange(len(answers))
    assert distances[rows[:, None], explanation.cases[:, :4]] == pytest.approx(
        np.sort(distances)[:, :4], abs=1e-4
    )
    for slot, found in zip(explanation.slots, explanation.cases[:, 4:].T, strict=True):
        nearest = np.where(kinds[slot], distances, np.inf).min(axis=1)
        assert np.where(found < 0, np.inf, distances[rows, found]) == pytest.approx(nearest, abs=1e-4)
        assert kinds[slot][rows, found][found >= 0].all()
    assert (explanation.agrees == agrees[rows[:, None], explanation.cases] & (explanation.cases >= 0)).all()
    assert (np.diff(explanation.similarity[:, :4]) <= 1e-6).all()
    assert 0 <= explanation.similarity.min() <= explanation.similarity.max() <= 1


def test_hidden_cases_stay_hidden_in_a_stored_twin(of_either):
    world, original = of_either
    twin, erased = Twin.from_state(original.state()), np.arange(0, 800, 2)
    twin.hide(erased)
    assert np.isin(world.assess(original).explanation.cases, erased).any()
    for hiding in (twin, Twin.from_state(twin.state())):
        assessment = world.assess(hiding, cases=20)
        assert not np.isin(assessment.explanation.cases, erased).any()
        assert np.isfinite(assessment.confidence).all()


def test_a_features_unit_does_not_change_the_neighbours():
    world = worlds.numbers(800, asked=200)
    grams = world.changed(table=worlds.table_of(world.everything.table.numbers * [1000, 1, 1] + [1e6, 0, 0]))
    before, after = (w.assess(w.fit()).explanation.cases[:, 0] for w in (world, grams))
    assert (before == after).mean() > 0.97


def test_relevant_features_weigh_more_unless_the_user_says_otherwise():
    world = worlds.numbers(800, features=5, asked=200)
    learned = world.fit().feature_weights_
    assert min(learned["x0"], learned["x1"]) > 3 * max(learned["x3"], learned["x4"])
    twin = world.fit(weights={"x0": 0, "x4": 500})
    explanation = world.assess(twin).explanation
    gaps = abs(world.cases.table.numbers[explanation.cases[:, 0]] - world.queries.numbers).mean(axis=0)
    assert (twin.feature_weights_["x0"], twin.feature_weights_["x4"]) == (0, 500)
    assert gaps[4] < 0.03 < 0.8 < gaps[0]
    assert 0 not in explanation.differences
