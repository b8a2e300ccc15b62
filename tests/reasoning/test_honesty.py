"""Confidence, intervals and plausible labels keep their word on new queries."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from casetwin_models.cases import Answers, Unsuitable
from casetwin_models.policy import Policy, reason_names, route
from casetwin_models.tolerance import Tolerance
from reasoning import worlds


@pytest.mark.parametrize("situation", worlds.HARD)
def test_promises_hold_in_hard_situations(situation):
    # What 30 cases promise holds on average over case bases, and only roughly for any one.
    promised, delivered, covered, flagged = [], [], [], []
    for seed in range(6 if situation.startswith("30") else 1):
        world = worlds.HARD[situation](seed)
        twin = world.fit()
        assessment = world.assess(twin, cases=0)
        assert ((assessment.confidence > 0) & (assessment.confidence < 1)).all()
        surer = assessment.confidence >= np.median(assessment.confidence)
        promised.append([assessment.confidence[half].mean() for half in (surer, ~surer)])
        delivered.append([world.right(twin)[half].mean() for half in (surer, ~surer)])
        covered.append(world.covered(assessment).mean())
        flagged.append(assessment.unfamiliar.mean())
    assert (np.mean(promised, axis=0) < np.mean(delivered, axis=0) + 0.05).all()
    assert np.mean(promised, axis=0) == pytest.approx(np.mean(delivered, axis=0), abs=0.09)
    assert np.mean(covered) > 0.86
    assert np.mean(flagged) < 0.03


def test_confidence_finds_the_errors(of_numbers):
    world, twin = of_numbers
    assert roc_auc_score(world.right(twin), world.assess(twin).confidence) > 0.8


def test_confidence_ranks_no_worse_than_the_black_boxs_own_probability(of_classes):
    world, twin = of_classes
    own = roc_auc_score(world.right(twin), world.answers.probabilities.max(axis=1))
    assert roc_auc_score(world.right(twin), world.assess(twin).confidence) > own


def test_the_second_opinion_is_as_often_right_as_it_says(of_either):
    world, twin = of_either
    assessment = world.assess(twin)
    holds = twin.tolerance_.holds if twin.tolerance_ else np.equal
    right = holds(assessment.second_opinion, world.truths).mean()
    assert right > world.right(twin).mean()
    assert assessment.second_confidence.mean() == pytest.approx(right, abs=0.04)


def test_intervals_widen_with_the_noise_and_leave_a_biased_answer(of_numbers):
    world, twin = of_numbers
    interval, x = world.assess(twin).interval, world.queries.numbers
    width, centre = interval[:, 1] - interval[:, 0], interval.mean(axis=1)
    assert width[x[:, 1] > 1].mean() > 1.5 * width[x[:, 1] < -1].mean()
    assert (world.answers.solutions - centre)[x[:, 2] > 1.2].mean() > 0.6


@pytest.mark.parametrize("level", [0.5, 0.98])
def test_the_level_can_be_set(level):
    world = worlds.numbers(1000)
    covered = world.covered(world.assess(world.fit(level=level))).mean()
    assert covered == pytest.approx(level, abs=3.5 * np.sqrt(level * (1 - level) / 700))


def test_too_few_cases_for_the_level_give_no_bound_and_say_how_many_are_needed():
    numbers, classes = worlds.numbers(30), worlds.classes(30)
    twin = numbers.fit(level=0.99)
    assert numbers.assess(twin).interval is None
    assert any("takes 99 held-out cases" in note and "Add 69" in note for note in twin.notes_)
    assert classes.assess(classes.fit(level=0.99)).plausible.all()


def test_a_relative_tolerance_makes_answers_near_zero_doubtful():
    world = worlds.numbers(800)
    twin = world.fit(tolerance=Tolerance(relative=0.3))
    confidence, size = world.assess(twin).confidence, abs(world.answers.solutions)
    for part in (size < 0.3, size > 3):
        assert confidence[part].mean() == pytest.approx(world.right(twin)[part].mean(), abs=0.1)
    assert confidence[size < 0.3].mean() < 0.3 < 0.7 < confidence[size > 3].mean()


def test_a_relative_tolerance_finds_the_errors_of_small_and_large_answers_alike():
    world = worlds.numbers(1000, shape=np.exp)
    twin = world.fit(tolerance=Tolerance(relative=0.4))
    assessment, right = world.assess(twin), world.right(twin)
    assert roc_auc_score(right, assessment.confidence) > 0.72
    for part in np.array_split(np.argsort(world.answers.solutions), 3):
        assert assessment.confidence[part].mean() == pytest.approx(right[part].mean(), abs=0.08)
        assert world.covered(assessment)[part].mean() > 0.8


@pytest.mark.parametrize("floor", [0, -np.inf])
def test_an_answer_of_zero_is_trusted_under_a_relative_tolerance_if_similar_cases_are_zero(floor):
    world = worlds.numbers(800, shape=lambda values: np.maximum(values, floor))
    world = replace(world, given=Answers(np.maximum(world.given.solutions, 0)))
    twin = world.fit(tolerance=Tolerance(relative=0.1))
    confidence, right, zero = world.assess(twin).confidence, world.right(twin), world.answers.solutions == 0
    for part in (zero, ~zero):
        assert confidence[part].mean() == pytest.approx(right[part].mean(), abs=0.05)
    assert roc_auc_score(right, confidence) > 0.8


def test_probabilities_add_up_and_give_the_answer_its_confidence(of_classes):
    world, twin = of_classes
    unlikeliest = Answers(world.answers.probabilities.argmin(axis=1), world.answers.probabilities)
    for answers in (world.answers, unlikeliest):
        assessment = twin.assess(world.queries, answers)
        assert assessment.probabilities.sum(axis=1) == pytest.approx(1)
        assert (
            assessment.probabilities[np.arange(len(answers)), answers.solutions] == assessment.confidence
        ).all()
        assert assessment.plausible.any(axis=1).all()
    assert assessment.confidence.mean() < 0.15


@pytest.mark.parametrize("make", [worlds.numbers, worlds.classes])
def test_a_black_box_that_never_errs_gets_a_bounded_confidence(make):
    world = make(100)
    world = replace(world, given=Answers(world.everything.solutions))
    twin = world.fit()
    assessment = world.assess(twin)
    assert np.median(assessment.confidence) > 0.9
    assert assessment.confidence.max() < 0.996
    assert np.isfinite(assessment.explanation.indicators).all()
    assert any("right on all 100" in note for note in twin.notes_)


def test_a_constant_target_gets_a_plain_message():
    world = worlds.numbers(50)
    with pytest.raises(Unsuitable, match="same solution"):
        world.changed(solutions=np.ones(len(world.everything))).fit()


def test_a_useless_black_box_is_all_reviewed_unless_the_user_sets_the_tolerance():
    world = worlds.guessing(0)
    twin = world.fit(inherited_tolerance=Tolerance(absolute=5.0))
    _, reasons = route(Policy(), twin.held_out_, None).decide(world.assess(twin), world.answers)
    assert twin.tolerance_ == Tolerance(absolute=5.0)
    assert all("useless_black_box" in reason_names(mask) for mask in reasons.tolist())
    assert not world.fit(tolerance=Tolerance(absolute=5.0)).held_out_.useless


@pytest.mark.parametrize("placeholder", [99_999, -9_999])
@pytest.mark.parametrize("in_answers", [False, True])
def test_one_placeholder_among_the_cases_spoils_nothing(of_numbers, placeholder, in_answers):
    world = worlds.numbers(800)
    (world.given if in_answers else world.everything).solutions[5] = placeholder
    twin = world.fit()
    assessment, clean = world.assess(twin), world.assess(of_numbers[1])
    assert not twin.held_out_.useless
    assert twin.held_out_.error.max() > 9_000
    assert roc_auc_score(world.right(twin), assessment.confidence) > 0.85
    assert np.diff(assessment.interval).mean() < 1.15 * np.diff(clean.interval).mean()
    assert any("1 of the solutions" in note for note in twin.notes_) != in_answers


def test_huge_solutions_that_the_black_box_foresees_are_learned_as_they_are():
    world = worlds.numbers(800, shape=lambda values: values + 1000 * (values > 5))
    twin = world.fit()
    assert twin.memory_.solutions.max() > 1000
    assert not any("drew them in" in note for note in twin.notes_)


def test_errors_on_learned_cases_are_no_evidence():
    world = replace(worlds.numbers(1500), unlearned=np.arange(0, 1500, 5))
    twin = world.fit()
    errors = world.assess(twin).explanation
    nearby = errors.indicators[:, errors.indicator_names.index("nearby_error")]
    assert twin.held_out_.rows.tolist() == world.unlearned.tolist()
    assert nearby.min() > 0
    assert nearby.mean() == pytest.approx(abs(world.answers.solutions - world.truths).mean(), rel=0.2)


def test_cases_from_review_do_not_skew_the_default_tolerance():
    world = worlds.numbers(800)
    errors = abs(world.given.solutions - world.everything.solutions)
    reviewed = np.arange(len(errors)) % 2 == 0
    reviewed &= errors > 0.8
    twin = world.changed(chance=np.where(reviewed, 1.0, np.nan)).fit()
    assert (twin.held_out_.random == ~reviewed[:800]).all()
    assert twin.tolerance_.absolute == pytest.approx(
        np.quantile(errors[:800][~reviewed[:800]], 0.9), rel=0.06
    )


def test_distrusted_cases_count_less_in_the_second_opinion():
    world, random = worlds.numbers(800), np.random.default_rng(5)
    spoilt = (random.random(2800) < 0.3) & (np.arange(2800) < 800)
    noisy = world.changed(solutions=world.everything.solutions + spoilt * random.normal(0, 4, 2800))
    told = noisy.changed(confidence=np.where(spoilt, 0.05, 1.0))
    twins = noisy.fit(), told.fit()
    unaided, aided = (abs(world.assess(twin).second_opinion - world.truths).mean() for twin in twins)
    estimated = twins[0].memory_.confidence
    assert aided < 0.9 * unaided
    assert roc_auc_score(~spoilt[:800], estimated) > 0.8
