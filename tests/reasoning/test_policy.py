import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from casetwin_models.cases import Unsuitable
from casetwin_models.policy import Policy, reason_names, route, what_if
from casetwin_models.results import HeldOut
from casetwin_models.tolerance import Tolerance


def held_out(confidence, right, **changes):
    count = len(confidence)
    zeros = np.zeros(count, int)
    plain = {"rows": np.arange(count), "solutions": zeros, "truths": zeros, "second_opinions": zeros}
    plain |= {"unfamiliar": zeros > 0, "random": zeros == 0, "useless": False}
    return HeldOut(confidence=confidence, score=confidence, right=right, error=1.0 - right, **plain | changes)


def drawn(count, seed, flattery=1.0):
    """Answers whose true risk is uniform up to 0.3, so that those accepted from risk r down err r / 2."""
    random = np.random.default_rng(seed)
    risk = random.uniform(0, 0.3, count)
    return held_out(1 - risk / flattery, random.random(count) >= risk)


@pytest.mark.parametrize(("count", "flattery"), [(150, 1), (1000, 1), (1000, 3)])
def test_certificates_break_in_at_most_one_fit_in_twenty(count, flattery):
    thresholds = np.array(
        [
            route(Policy(max_error_rate=0.08), drawn(count, seed, flattery), None).thresholds[0]
            for seed in range(600)
        ]
    )
    true_rates = (1 - thresholds) * flattery / 2
    assert (true_rates > 0.08).mean() <= 0.05
    assert count < 1000 or flattery > 1 or np.median(true_rates) > 0.05


def test_a_certificate_takes_the_number_of_cases_that_it_names():
    def routing(count):
        return route(Policy(max_error_rate=0.01), held_out(np.full(count, 0.999), np.ones(count, bool)), None)

    assert routing(100).thresholds[0] == 1
    assert "199 more cases" in routing(100).notes[0]  # 0.99 ** 299 is the first power below 0.05
    assert routing(298).thresholds[0] == 1
    assert routing(299).thresholds[0] == 0.999


def test_cases_from_review_certify_nothing():
    reviewed = held_out(np.full(500, 0.99), np.ones(500, bool), random=np.arange(500) < 10)
    assert route(Policy(max_error_rate=0.05), reviewed, None).thresholds[0] == 1


def test_an_unreachable_rate_says_how_often_the_best_answers_err():
    coin = held_out(np.linspace(0.4, 0.6, 1000), np.arange(1000) % 2 == 0)
    assert "most confident are wrong" in route(Policy(max_error_rate=0.05), coin, None).notes[0]


@given(st.floats(0, 1), st.integers(1, 300))
def test_a_budget_is_never_overspent_on_the_held_out_answers(budget, count):
    answers = drawn(count, count)
    threshold = route(Policy(review_budget=budget), answers, None).thresholds[0]
    assert budget - 1.001 / count <= what_if(answers, threshold).share_reviewed <= budget + 1e-6


def test_a_budget_holds_on_new_queries(of_either):
    world, twin = of_either
    routing = route(Policy(review_budget=0.2), twin.held_out_, twin.labels)
    assert (routing.decide(world.assess(twin), world.answers)[1] > 0).mean() == pytest.approx(0.2, abs=0.05)


def test_a_label_can_have_a_policy_of_its_own(of_classes):
    world, twin = of_classes
    policy = Policy(
        min_confidence=0.6, by_label={1: Policy(max_error_rate=0.001), 2: Policy(review_budget=0.5)}
    )
    routing, assessment, answered = (
        route(policy, twin.held_out_, twin.labels),
        world.assess(twin),
        world.answers.solutions,
    )
    thresholds, reasons = routing.decide(assessment, world.answers)
    assert (thresholds[answered == 0] == 0.6).all()
    assert ((reasons == 0) == (assessment.confidence >= thresholds) & ~assessment.unfamiliar).all()
    assert all("uncertified" in reason_names(mask) for mask in reasons[answered == 1].tolist())
    assert (reasons[answered == 2] > 0).mean() == pytest.approx(0.5, abs=0.1)
    assert routing.notes[0].startswith('For "kind 1"')


def test_what_if_counts_the_reviewed_and_the_errors_among_the_rest():
    answers = held_out(
        np.array([0.9, 0.9, 0.8, 0.95, 0.5]),
        np.array([True, False, True, True, False]),
        unfamiliar=np.arange(5) == 3,
        solutions=np.array([0, 1, 0, 0, 0]),
    )
    result = what_if(answers, 0.8)
    assert (result.accepted, result.share_reviewed, result.error_rate) == pytest.approx((3, 0.4, 1 / 3))
    assert result.error_interval == pytest.approx((0.0084, 0.9057), abs=1e-4)
    assert what_if(answers, 0.8, label=0).error_rate == 0
    assert what_if(answers, 0.99).error_rate is None


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: Policy(min_confidence=0.8, review_budget=0.1),
        lambda: Policy(max_error_rate=1.5),
        lambda: route(Policy(by_label={0: Policy()}), drawn(10, 0), None),
        lambda: route(Policy(by_label={2: Policy()}), drawn(10, 0), ("a", "b")),
        lambda: Tolerance(),
        lambda: Tolerance(absolute=0),
        lambda: Tolerance(absolute=1, relative=0.1),
        lambda: Tolerance(relative=10),
    ],
)
def test_a_rule_that_makes_no_sense_is_refused(attempt):
    with pytest.raises(Unsuitable):
        attempt()


@given(st.integers(-1000, 1000), st.integers(-1000, 1000), st.integers(1, 99))
def test_tolerances_hold_up_to_and_including_their_edge(answer, truth, size):
    tenths = np.array([answer / 10]), np.array([truth / 10])
    assert Tolerance(absolute=size / 10).holds(*tenths)[0] == (abs(answer - truth) <= size)
    assert Tolerance(relative=size / 100).holds(*tenths)[0] == (
        100 * abs(answer - truth) <= size * abs(truth)
    )
