"""Faults that are planted in a case base are found, and a sound one raises no alarm."""

import numpy as np
import pytest

from casetwin_models.cases import Cases, Unsuitable
from casetwin_models.health import examination
from casetwin_models.health.examination import dependence, examine
from casetwin_models.table import Feature, Table


def sound(count=400):
    rng = np.random.default_rng(0)
    points = rng.random((count, 2))
    return points, points.sum(axis=1) + rng.normal(0, 0.02, count)


def cases_of(points, solutions, labels=None, **categories):
    features = [Feature(f"x{at}", "number") for at in range(points.shape[1])]
    features += [Feature(name, "category") for name in categories]
    texts = np.array(list(categories.values()), object).reshape(-1, len(points)).T
    return Cases(Table(tuple(features), points, texts), solutions, labels)


def test_a_sound_case_base_raises_no_alarm_even_if_sorted_by_its_target():
    points, solutions = sound()
    order = np.argsort(solutions)
    found = examine(cases_of(points[order], solutions[order], constant=["same"] * 400))
    listings = found.thin_regions, found.duplicates, found.contradictions, found.leaks
    assert [listing.count for listing in listings] == [0, 0, 0, 0]
    assert found.mislabelled.count <= 4
    assert sum(group.size for group in found.groups.items) + found.lone_cases == 400


def test_competence_falls_when_similar_cases_have_unrelated_solutions():
    points, solutions = sound()
    assert examine(cases_of(points, solutions)).competence > 0.7
    assert examine(cases_of(points, solutions[::-1])).competence < 0.3


def test_copies_are_duplicates_or_contradictions_by_their_solutions():
    points, solutions = sound()
    points[0, 1] = np.nan
    points[[10, 11, 20, 30, 40]] = points[[0, 0, 2, 3, 4]]
    solutions[[10, 11, 20, 30, 40]] = solutions[[0, 0, 2, 3, 4]] + [0, 0, 1, 0.001, 0]
    found = examine(
        cases_of(points, solutions, shop=[None] * 40 + ["other"] * 360), names=np.arange(400) + 1000
    )
    assert [same.members for same in found.duplicates.items] == [[1000, 1010, 1011]]
    assert [same.members for same in found.contradictions.items] == [[1002, 1020]]


def test_a_far_corner_is_one_thin_region():
    points, solutions = sound()
    points[:3] = [[3, 0.5], [3.2, 0.5], [3.4, 0.5]]
    (region,) = examine(cases_of(points, solutions)).thin_regions.items
    assert (region.members, region.features) == ([2, 1, 0], ["x0"])


def test_a_feature_that_gives_the_target_away_is_named():
    points, solutions = sound()
    numbers = examine(cases_of(np.c_[points, np.exp(solutions)], solutions))
    assert [leak.feature for leak in numbers.leaks.items] == ["x2"]
    rare = (solutions > 1.7).astype(int)
    classes = examine(
        cases_of(points, rare, (0, 1), refund=np.where(rare, "paid", None), code=list(map(str, range(400))))
    )
    assert [leak.feature for leak in classes.leaks.items] == ["refund"]


def test_dependence_compares_adjacent_solutions_with_chance():
    # Adjacent ranks differ by 1, and two of the ranks 1 to 5 by 2 on average.
    assert dependence(np.arange(5), np.array([1.0, 2, 4, 8, 16]), classes=False) == 0.5
    # One step in three changes the label, and four pairs in six differ.
    assert dependence(np.arange(4), np.array([0, 0, 1, 1]), classes=True) == pytest.approx(0.5)


@pytest.mark.parametrize("classes", [False, True])
def test_wrong_solutions_head_the_suspects(classes):
    points, solutions = sound()
    wrong = np.flatnonzero(abs(solutions - 1) > 0.4)[:5]
    solutions[wrong] = 2 - solutions[wrong]
    cases = cases_of(points, (solutions > 1).astype(int), (0, 1)) if classes else cases_of(points, solutions)
    assert {suspect.case for suspect in examine(cases).mislabelled.items[:5]} == set(wrong)


def test_a_huge_case_base_is_sampled_and_says_so(monkeypatch):
    monkeypatch.setattr(examination, "MOST_EXAMINED", 100)
    points, solutions = sound()
    found = examine(cases_of(np.r_[points, points], np.r_[solutions, solutions]))
    assert (found.cases, found.examined, found.duplicates.count, len(found.duplicates.items)) == (
        800,
        100,
        400,
        50,
    )
    assert "sample of 100" in found.notes[-1]


def test_cases_that_are_all_alike_can_be_examined():
    found = examine(cases_of(np.ones((30, 1)), np.ones(30)))
    assert (found.competence, found.duplicates.items[0].size, found.mislabelled.count) == (1, 30, 0)


def test_too_few_cases_are_refused():
    with pytest.raises(Unsuitable, match="20 cases"):
        examine(cases_of(*sound(19)))
