"""The measures, against worked examples and other libraries, and the verdict, against known truths."""

from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

from casetwin_models.cases import Answers, Cases, Evidence
from casetwin_models.evaluation import measures
from casetwin_models.evaluation.figures import errors_of, quality
from casetwin_models.evaluation.report import RiskPoint, evaluate, risk_coverage
from casetwin_models.evaluation.verdict import reach_verdict
from casetwin_models.table import Feature, Table
from casetwin_models.tolerance import Tolerance
from casetwin_models.twin import Twin
from casetwin_models.validation import choose_validation


@given(st.integers(0, 999))
def test_rho_and_auroc_agree_with_scipy_and_scikit_learn_despite_ties(seed):
    scores, errors = np.random.default_rng(seed).integers(0, 5, (2, 60))
    assert measures.rho(scores, errors) == approx(-spearmanr(scores, errors).statistic)
    assert measures.auroc(scores, errors < 3).value == approx(roc_auc_score(errors < 3, scores))


def test_the_interval_of_rho_is_students():
    # The standard error is 0.1 / 3, and t with nine degrees of freedom is 2.262.
    estimate = measures.mean_rho([0.4, 0.6] * 5 + [None])
    assert (estimate.value, *estimate.interval) == approx((0.5, 0.4246, 0.5754), abs=1e-4)


def test_the_interval_of_the_auroc_holds_the_truth_19_times_in_20():
    rng, right = np.random.default_rng(0), np.arange(200) >= 40
    truth = 0.7602  # the chance that N(1, 1) exceeds N(0, 1)
    intervals = np.array([measures.auroc(rng.normal(right), right).interval for _ in range(500)])
    assert ((intervals[:, 0] < truth) & (truth < intervals[:, 1])).mean() == approx(0.95, abs=0.03)


@pytest.mark.parametrize(
    ("scores", "expected"), [([3, 2, 1], 1), ([1, 1, 1], 0), ([3, 1, 2], 0.25), ([1, 2, 3], -1.25)]
)
def test_the_rejection_score_runs_from_chance_to_hindsight(scores, expected):
    # As answers are accepted, their mean errors sum to 1, 3, 2.5 and 5.5 in these four orders.
    assert measures.rejection_score(np.array(scores), np.array([0.0, 0, 3])) == approx(expected)


def test_calibration_error_tells_bias_from_chance():
    rng = np.random.default_rng(0)
    truth = rng.uniform(0.3, 0.8, 20_000)
    right = rng.random(20_000) < truth
    gap, noise = measures.calibration_error(truth, right)
    assert gap == approx(noise, rel=0.5)
    assert measures.calibration_error(truth + 0.1, right)[0] == approx(0.1, abs=0.01)


def test_the_risk_curve_accepts_ties_together():
    curve = risk_coverage(np.array([0.9, 0.5, 0.9, 0.2]), np.array([True, True, False, False]))
    assert curve == [RiskPoint(0.9, 0.5, 0.5), RiskPoint(0.5, 0.75, 1 / 3), RiskPoint(0.2, 1, 0.5)]


def test_under_a_relative_tolerance_errors_are_relative_too():
    assert errors_of(np.array([11.0, 1050]), np.array([10.0, 1000]), Tolerance(relative=0.1)) == approx(
        [0.1, 0.05]
    )


@pytest.mark.parametrize(
    ("count", "spread", "bias", "informative", "calibrated"),
    [
        (3000, 0.29, 0, "yes", True),
        (3000, 0.1, 0, "weakly", True),
        (3000, 0.001, 0.2, "no", False),
        (20, 0.29, 0, "unknown", None),
    ],
)
def test_the_verdict_says_only_what_the_answers_show(count, spread, bias, informative, calibrated):
    rng = np.random.default_rng(1)
    truth = 0.7 + rng.uniform(-spread, spread, count)
    right = rng.random(count) < truth
    errors = 1.0 - right
    verdict = reach_verdict(quality("", truth, truth + bias, errors, right), right, errors, errors, False)
    assert (verdict.informative, verdict.calibrated, verdict.more_accurate) == (
        informative,
        calibrated,
        "neither",
    )


def evaluated(answer, chance=None):
    """A line cut into two classes and a class of no cases, with a black box that answers `answer(x)`."""
    x = np.random.default_rng(0).permutation(np.linspace(-1, 1, 200))
    table = Table((Feature("x", "number"),), x[:, None], np.empty((200, 0), object))
    cases = Cases(table, (x > 0).astype(int), ("low", "high", "unseen"), chance=chance and chance(x))
    evidence = Evidence(np.arange(200), Answers(answer(x).astype(int)))
    return evaluate(Twin().fit(cases, evidence, choose_validation(cases)))


def test_each_class_has_its_figures_and_a_better_twin_is_named():
    report = evaluated(lambda x: x > 0.5)
    low, high, unseen = report.classes
    assert (low.cases, low.answers, low.recall, low.precision) == (100, 150, 1, approx(2 / 3))
    assert (high.recall, high.precision) == (0.5, 1)
    assert set(unseen.undefined) == {name for name, value in asdict(unseen).items() if value is None} != set()
    assert (report.black_box.share_right, report.verdict.more_accurate) == (0.75, "twin")


def test_a_black_box_that_never_errs_leaves_figures_null_with_reasons():
    report = evaluated(lambda x: x > 0)
    nulls = {name for name, value in asdict(report.confidence).items() if value is None}
    assert nulls == set(report.confidence.undefined) >= {"rho", "auroc", "rejection_score"}
    assert report.verdict.informative == "unknown"


def test_cases_from_review_do_not_skew_the_figures():
    report = evaluated(lambda x: x > 0.5, chance=lambda x: np.where((x > 0) & (x <= 0.5), 1, np.nan))
    assert (report.answers, report.black_box.share_right) == (150, 1)
