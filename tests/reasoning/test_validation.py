from dataclasses import replace

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.neighbors import KNeighborsRegressor

from casetwin_models.cases import Answers, Cases, Unsuitable
from casetwin_models.tolerance import Tolerance
from casetwin_models.twin import Twin
from casetwin_models.validation import MIN_CASES, Validation, choose_validation, cross_fit
from reasoning import worlds


def memoriser(cases, table):
    return Answers(KNeighborsRegressor(2).fit(cases.table.numbers, cases.solutions).predict(table.numbers))


def visits(patients, seed=0):
    """Ten rows a patient, who is easy to recognise and has an offset that no feature explains."""
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(patients), 10)
    x = random.normal(size=(patients, 3))[groups] + random.normal(0, 0.02, (len(groups), 3))
    solutions = 2 * x[:, 0] + random.normal(size=patients)[groups] + random.normal(0, 0.1, len(groups))
    return Cases(worlds.table_of(x), solutions, groups=groups)


@pytest.mark.parametrize(("declared", "kind"), [(True, "groups"), (False, "blocks")])
@pytest.mark.parametrize("patients", [60, 150])
def test_promises_hold_for_new_groups(declared, kind, patients):
    cases, strangers = visits(patients), visits(400, seed=1)
    cases = cases if declared else replace(cases, groups=None)
    validation = choose_validation(cases)
    twin = Twin().fit(cases, cross_fit(memoriser, cases, validation), validation)
    world = worlds.World(strangers, memoriser(cases, strangers.table), 0)
    assessment = world.assess(twin)
    assert validation.kind == kind
    assert assessment.confidence.mean() == pytest.approx(world.right(twin).mean(), abs=0.08)
    assert world.covered(assessment).mean() > 0.8


def scattered(cases):
    return replace(cases, groups=None).take(np.random.default_rng(0).permutation(len(cases)))


def learn(cases):
    validation = choose_validation(cases)
    return Twin().fit(cases, cross_fit(memoriser, cases, validation), validation)


@pytest.mark.parametrize("patients", [60, 150])
def test_where_groups_are_scattered_a_new_one_is_unfamiliar_and_a_known_one_is_not(patients):
    everything, strangers = scattered(visits(patients)), visits(100, seed=1).table
    cases, returning = everything.take(slice(100, None)), everything.table.take(slice(100))
    twin = learn(cases)
    new, known = (twin.assess(table, memoriser(cases, table)) for table in (strangers, returning))
    assert new.unfamiliar.mean() > 0.9
    assert known.unfamiliar.mean() < 0.05
    assert any("near copy" in note and "reviewed as unfamiliar" in note for note in twin.notes_)


def test_copies_of_some_rows_get_a_warning_and_leave_new_queries_familiar():
    world = worlds.numbers(400)
    twin = learn(scattered(world.cases.take(np.r_[:400, :200])))
    assert twin.assess(world.queries, memoriser(world.cases, world.queries)).unfamiliar.mean() < 0.03
    assert any("near copy" in note and "too confident" in note for note in twin.notes_)


def test_declared_groups_and_features_with_few_values_are_not_taken_for_copies():
    random = np.random.default_rng(0)
    x = random.integers(4, size=(600, 3))
    coarse = Cases(worlds.table_of(x), x.sum(axis=1) + random.normal(size=600))
    for cases in (coarse, visits(60), worlds.numbers(features=3).cases):
        assert not any("near copy" in note for note in learn(cases).notes_)


def test_groups_are_noticed_in_a_file_too_large_to_try_whole():
    assert choose_validation(replace(visits(5000), groups=None)).kind == "blocks"


def test_groups_are_noticed_within_the_classes_of_a_sorted_file():
    patients = visits(100)
    labels = (patients.solutions.reshape(-1, 10).mean(axis=1) > 0).astype(int)[patients.groups]
    order = np.argsort(labels, kind="stable")
    cases = Cases(patients.table, labels, ("well", "ill")).take(order)
    validation = choose_validation(cases)
    assert validation.kind == "blocks"
    for train, test in validation.splits():
        assert cases.solutions[test].mean() == pytest.approx(labels.mean(), abs=0.01)
        assert len(set(patients.groups[order[train]]) & set(patients.groups[order[test]])) <= 4


def test_drifting_rows_are_held_out_in_blocks():
    walk = np.random.default_rng(0).normal(size=(800, 4)).cumsum(axis=0)
    validation = choose_validation(Cases(worlds.table_of(walk[:, :3]), walk[:, 0] + walk[:, 3]))
    assert validation.kind == "blocks"
    assert "ordered or grouped" in validation.reason


@pytest.mark.parametrize("make", [worlds.numbers, worlds.classes])
@pytest.mark.parametrize(
    "sort", [lambda solutions: np.arange(len(solutions)), np.argsort, lambda s: np.argsort(-s)]
)
def test_shuffled_and_target_sorted_rows_are_shuffled(make, sort):
    cases = make().cases
    assert choose_validation(cases.take(sort(cases.solutions))).kind == "shuffled"


def test_a_time_column_lets_no_split_learn_from_its_future():
    cases = worlds.numbers().cases
    times = np.random.default_rng(0).integers(50, size=len(cases)).astype(float)
    splits = choose_validation(replace(cases, times=times)).splits()
    assert all(times[train].max() < times[test].min() for train, test in splits)
    assert times[splits[-1][1]].max() == times.max()


@pytest.mark.parametrize("timed", [False, True])
def test_no_group_is_on_both_sides_of_a_split(timed):
    cases = visits(40)
    times = cases.groups + np.random.default_rng(0).uniform(0, 5, len(cases)) if timed else None
    for train, test in choose_validation(replace(cases, times=times)).splits():
        assert not set(cases.groups[train]) & set(cases.groups[test])


@pytest.mark.parametrize("known", [600, 1200])
def test_a_black_box_that_got_worse_is_judged_by_the_latest_period(known):
    world = worlds.numbers(known).changed(times=np.arange(known + 2000.0))
    noise = np.random.default_rng(3).normal(size=known + 2000) * (world.everything.times >= 0.85 * known)
    world = world.changed(solutions=world.everything.solutions + 2 * noise)
    twin = world.fit(tolerance=Tolerance(absolute=1.0))
    assessment = world.assess(twin)
    assert 0.1 < assessment.confidence.mean() < world.right(twin).mean() + 0.05
    assert world.covered(assessment).mean() > 0.8
    assert any("that period alone" in note for note in twin.notes_)


def test_cross_fitting_gives_the_same_evidence_on_any_backend():
    cases = worlds.numbers(100).cases
    validation = choose_validation(cases)
    shares = []
    alone = cross_fit(memoriser, cases, validation, shares.append)
    assert shares == [0.2, 0.4, 0.6, 0.8, 1]
    with parallel_config("threading", n_jobs=2):
        together = cross_fit(memoriser, cases, validation)
    train, test = validation.splits()[1]
    assert alone.rows.tolist() == list(range(100))
    assert (alone.answers.solutions == together.answers.solutions).all()
    assert (
        alone.answers.solutions[test] == memoriser(cases.take(train), cases.table.take(test)).solutions
    ).all()


def test_a_huge_case_base_is_split_once():
    [(train, test)] = Validation("shuffled", "", np.arange(300_000) % 5).splits()
    assert (len(train), len(test)) == (240_000, 40_000)
    assert not np.isin(test, train).any()


def test_cases_that_cannot_be_held_out_are_refused_with_the_remedy():
    cases = worlds.numbers(50).cases
    with pytest.raises(Unsuitable, match="Add 3"):
        choose_validation(cases.take(slice(MIN_CASES - 3)))
    with pytest.raises(Unsuitable, match="group column has one value"):
        choose_validation(replace(cases, groups=np.zeros(50, int)))
    with pytest.raises(Unsuitable, match="time column has one value"):
        choose_validation(replace(cases, times=np.zeros(50)))


@pytest.mark.parametrize("make", [worlds.numbers, worlds.classes])
@pytest.mark.parametrize("declared", [{}, {"times": np.arange(40.0)}, {"groups": np.arange(40) % 2}])
def test_the_fewest_cases_train_under_every_validation(make, declared):
    world = make(MIN_CASES, asked=40 - MIN_CASES).changed(**declared)
    assert np.isfinite(world.assess(world.fit()).confidence).all()
