"""Each named part inside a whole twin."""

import numpy as np
import pytest

from casetwin_models.cases import Answers, Cases, Evidence
from casetwin_models.papers import METHODS, REASONERS
from casetwin_models.table import Feature, Table
from casetwin_models.twin import Twin
from casetwin_models.validation import choose_validation

PAIRS = list(zip(REASONERS, METHODS, strict=True))


def problems(count, seed, classes):
    """Cases, and the answers of a black box that is far off on a fifth of them."""
    rng = np.random.default_rng(seed)
    points = rng.normal(size=(count, 2))
    table = Table((Feature("a", "number"), Feature("b", "number")), points, np.empty((count, 0), object))
    truths = points @ [2, 1] + rng.normal(0, 0.2, count)
    answers = truths + rng.normal(0, np.where(rng.random(count) < 0.2, 4, 0.2))
    if classes:
        return Cases(table, (truths > 0).astype(int), ("no", "yes")), Answers((answers > 0).astype(int))
    return Cases(table, truths), Answers(answers)


def twin_of(classes=False, **settings):
    cases, answers = problems(400, 0, classes)
    return Twin(**settings).fit(cases, Evidence(np.arange(400), answers), choose_validation(cases))


@pytest.mark.parametrize(
    ("reasoner", "method", "classes"),
    [(*pair, False) for pair in PAIRS] + [(*pair, True) for pair in PAIRS[:3]],
)
def test_a_stored_twin_answers_one_row_as_the_fitted_one_answers_a_batch(reasoner, method, classes):
    twin = twin_of(classes, reasoner=reasoner, method=method)
    cases, answers = problems(20, 1, classes)
    batch = twin.assess(cases.table, answers)
    alone = Twin.from_state(twin.state()).assess(cases.table.take(slice(7, 8)), answers.take(slice(7, 8)))
    assert alone.score[0] == batch.score[7]
    assert alone.second_opinion[0] == batch.second_opinion[7]
    assert alone.explanation.extras[0] == batch.explanation.extras[7]


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("method", ["weighted_average", "fuzzy_preference", "naive", "random"])
def test_a_score_finds_gross_errors_and_its_probability_holds_on_new_cases(method, classes):
    twin = twin_of(classes, method=method)
    cases, answers = problems(2000, 1, classes)
    found = twin.assess(cases.table, answers, cases=0)
    holds = twin.tolerance_.holds if twin.tolerance_ else np.equal
    right = holds(answers.solutions, cases.solutions)
    outranks = (found.score[right][:, None] > found.score[~right]).mean()
    assert outranks == pytest.approx(0.5, abs=0.08) if method == "random" else outranks > 0.7
    assert found.confidence.mean() == pytest.approx(right.mean(), abs=0.05)


def test_the_users_weights_decide_which_case_is_nearest():
    twin = twin_of(reasoner="nearest", weights={"a": 0, "b": 1})
    cases, answers = problems(400, 0, False)
    asked = Table(cases.table.features, cases.table.numbers * [0, 1], cases.table.categories)
    assert twin.assess(asked, answers).second_opinion == pytest.approx(cases.solutions)
