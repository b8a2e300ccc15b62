from datetime import date, timedelta
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config

from casetwin.black_boxes.builtin import training
from casetwin.black_boxes.builtin.estimators import ALGORITHMS
from casetwin.black_boxes.builtin.serving import BuiltinBlackBox
from casetwin.black_boxes.runtime import open_session
from casetwin_models.cases import Cases
from casetwin_models.table import Feature, Table
from casetwin_models.validation import Validation
from making import houses, loans

every_algorithm = pytest.mark.parametrize("algorithm", ALGORITHMS)
FEATURES = (Feature("a", "number"), Feature("when", "datetime"), Feature("kind", "category"))


def mixed(classes, count=200):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(count, 2)) * [0.001, 1e7]
    kinds = rng.choice(np.array(["x", "y", None], object), (count, 1))
    target = np.exp(2000 * numbers[:, 0]) + (kinds[:, 0] == "x")
    table = Table(FEATURES, numbers, kinds)
    if classes:
        return Cases(table, target.argsort().argsort() * classes // count, tuple(range(classes)))
    return Cases(table, target)


@cache
def served(algorithm, classes):
    return BuiltinBlackBox(training.train(algorithm, 1000, mixed(classes)))


def held_out(algorithm, cases):
    return training.fit(
        algorithm, cases, Validation("shuffled", "", np.arange(len(cases)) % 2), print
    ).evidence


@every_algorithm
@pytest.mark.parametrize("classes", [0, 2, 3])
def test_the_graph_answers_as_the_estimator_does(algorithm, classes):
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(600, 4)).round(1).astype(np.float32).astype(float)
    target = rows[:, 0] * rows[:, 1] + rows[:, 2]
    target = target.argsort().argsort() * classes // 600 if classes else target
    if algorithm in ("gradient_boosting", "random_forest"):
        rows[rng.random(rows.shape) < 0.1] = np.nan
    estimator, graph = ALGORITHMS[algorithm](rows[:300], target[:300], classes)
    (outputs,) = open_session(graph).run(None, {"rows": rows})
    if classes and algorithm != "random_forest":
        outputs = np.exp(outputs) / np.exp(outputs).sum(axis=1, keepdims=True)
    expected = estimator.predict_proba(rows) if classes else estimator.predict(rows)[:, None]
    np.testing.assert_allclose(outputs, expected, atol=1e-5)


@every_algorithm
def test_each_algorithm_learns_both_tasks(fit, algorithm):
    new = houses(200, seed=1)
    prices = np.array([row["price"] for row in new])
    assert abs(fit(houses(), {"algorithm": algorithm}).solutions(new) - prices).mean() < 0.2 * prices.std()
    new = loans(200, seed=1)
    answers = fit(loans(), {"algorithm": algorithm}).solutions(new)
    assert np.mean([answer == row["repaid"] for answer, row in zip(answers, new, strict=True)]) > 0.84


@every_algorithm
@pytest.mark.parametrize("classes", [0, 11])
@given(
    st.lists(
        st.tuples(
            st.floats(allow_infinity=False), st.floats(allow_infinity=False), st.none() | st.text("xy")
        ),
        min_size=1,
    )
)
def test_any_row_gets_a_finite_answer_whatever_its_batch(algorithm, classes, rows):
    cells = np.array(rows, object)
    table = Table(FEATURES, cells[:, :2].astype(float), cells[:, 2:])
    black_box = served(algorithm, classes)
    together = black_box.answer(Table.join([table, mixed(0).table]), ())
    for at in range(len(table)):
        alone = black_box.answer(table.take(slice(at, at + 1)), ())
        assert np.isfinite(alone.solutions[0]) and alone.solutions[0] == together.solutions[at]
        if classes:
            assert (alone.probabilities[0] == together.probabilities[at]).all()
            assert alone.probabilities.sum() == pytest.approx(1)


def test_errors_are_recorded_on_cases_that_the_model_has_not_learned():
    cases = mixed(2)
    noise = Cases(cases.table, np.random.default_rng(1).integers(2, size=len(cases)), cases.labels)
    assert (held_out("random_forest", noise).answers.solutions == noise.solutions).mean() < 0.65


@every_algorithm
@pytest.mark.parametrize("classes", [1, 2])
def test_a_class_that_a_fold_lacks_keeps_its_place(algorithm, classes):
    cases = mixed(classes)
    solutions = np.append(0, cases.solutions[1:] + 1)
    answers = held_out(algorithm, Cases(cases.table, solutions, tuple(range(classes + 1)))).answers
    assert answers.probabilities.shape == (len(cases), classes + 1) and answers.probabilities[0, 0] == 0
    assert (answers.solutions == solutions).mean() > 0.75


@every_algorithm
def test_offsets_and_empty_columns_cost_nothing(algorithm):
    steps = np.random.default_rng(0).random(300)
    numbers = np.column_stack([1e12 + steps, np.full(300, np.nan), np.ones(300)])
    features = tuple(Feature(name, "number") for name in "abc")
    cases = Cases(Table(features, numbers, np.empty((300, 0), object)), 1e11 + steps)
    assert abs(held_out(algorithm, cases).answers.solutions - cases.solutions).mean() < 0.03


@every_algorithm
def test_a_thousand_categories_alone_are_learned(algorithm):
    rng = np.random.default_rng(0)
    member, effects = rng.integers(1000, size=8000), rng.normal(size=1000)
    table = Table(FEATURES[2:], np.empty((8000, 0)), member.astype(str).astype(object)[:, None])
    answers = held_out(algorithm, Cases(table, effects[member])).answers
    assert (answers.solutions - effects[member]).std() < 0.5


def test_a_constant_target_is_answered_exactly():
    cases = Cases(mixed(0).table, np.full(200, 0.1))
    assert (held_out("gradient_boosting", cases).answers.solutions == 0.1).all()


def test_the_day_of_the_week_carries_into_the_future(fit):
    days = [date(2024, 1, 1) + timedelta(number) for number in range(414)]
    rows = [{"day": day.isoformat(), "price": 100.5 * (day.weekday() == 6) + day.day / 100} for day in days]
    answers = fit(rows[:400], {}, task="regression").solutions(rows[400:])
    assert answers == pytest.approx([row["price"] for row in rows[400:]], abs=5)


def test_a_dask_cluster_gives_the_same_evidence():
    from distributed import Client

    cases = mixed(3)
    with (
        Client(n_workers=1, host="127.0.0.1", dashboard_address=None),
        parallel_config("dask", n_jobs=-1),
    ):
        there = held_out("gradient_boosting", cases)
    assert (there.answers.probabilities == held_out("gradient_boosting", cases).answers.probabilities).all()
