import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import making
from casetwin.retaining.measures import Showing, conclude, measure
from making import ended, features, houses, loans, predict, predict_all
from servers import ok, refused


def report(api, model, made, rows):
    outcomes = [
        {"id": one["id"], "solution": row.get("price") or row["repaid"]}
        for one, row in zip(made, rows, strict=True)
    ]
    ok(api.post(f"/v1/models/{model}/outcomes", json={"outcomes": outcomes}))


def live_through(api, model, rows):
    made = predict_all(api, model, rows, cases=0)
    report(api, model, made, rows)
    return made


def retain(api, model, **options):
    return ok(api.post(f"/v1/models/{model}/retain", json=options))


def retained(api, model):
    """The cases that came from predictions, by prediction id."""
    listed = ok(api.get(f"/v1/case-bases/{model}/cases", params={"limit": 1000}))["items"]
    return {case["prediction_id"]: case for case in listed if case["prediction_id"]}


def trial(api, model, version):
    state = ended(api, model, version)
    assert state["status"] == "ready", state["error"]
    return ok(api.get(f"/v1/models/{model}/versions/{version}/trial"))


def test_after_a_shift_the_next_version_is_shown_to_be_better_and_nothing_is_retained_twice(api, name):
    making.model(api, name, houses(), black_box={"algorithm": "gradient_boosting"})
    larger = [row | {"area": row["area"] + 300, "price": row["price"] + 600_000} for row in houses(400, 1)]
    made = live_through(api, name, larger[:300])

    first = retain(api, name)
    assert (first["added"], first["withheld"], first["version"]) == (240, 60, 2)
    cases = retained(api, name)
    assert list(cases) == [one["id"] for one in made[:240]]
    case = cases[made[0]["id"]]
    assert (case["cells"], case["source"], case["chance"]) == (larger[0], "outcome", None)
    assert case["answer"] == {"solution": made[0]["solution"], "confidence": made[0]["confidence"]}

    tried = trial(api, name, 2)
    assert (tried["verdict"], tried["against"], tried["predictions"]) == ("better", 1, 60)
    accuracy = tried["measures"][0]
    assert accuracy["live"]["interval"][1] < accuracy["new"]["interval"][0]
    assert ok(api.get(f"/v1/models/{name}"))["live"] == 1
    refused(api.get(f"/v1/models/{name}/versions/1/trial"), 404, "retaining")

    again = retain(api, name)
    assert (again["added"], again["withheld"], again["version"]) == (0, 60, None)
    ok(api.post(f"/v1/models/{name}/promote", json={"version": 2}))
    assert trial(api, name, 2) == tried

    live_through(api, name, larger[300:])
    later = retain(api, name)
    assert (later["added"], later["withheld"], later["version"]) == (60 + 80, 20, 3)
    assert trial(api, name, 3)["verdict"] == "no_clear_difference"
    learned = ok(api.get(f"/v1/models/{name}/versions/2/trial", params={"against": 3}))
    assert (learned["verdict"], learned["predictions"]) == ("too_few", 0)
    assert retain(api, name, withhold=0.0)["added"] == 20


def test_verdicts_are_retained_when_asked_and_a_late_outcome_corrects_the_case(api, name):
    making.model(api, name, loans(), audit_rate=0.5)
    made = {one["id"]: one for one in predict_all(api, name, loans(60, seed=1))}
    unsure, *queued = [one["prediction_id"] for one in ok(api.get(f"/v1/reviews?model={name}"))["items"]]
    ok(api.post(f"/v1/reviews/{unsure}/verdict", json={"verdict": "cannot_tell"}))
    for one in queued:
        ok(api.post(f"/v1/reviews/{one}/verdict", json={"verdict": "confirm", "certainty": 0.7}))
    assert retain(api, name)["version"] is None

    assert retain(api, name, verdicts=True, withhold=0.0)["version"] == 2
    cases = retained(api, name)
    assert list(cases) == queued
    assert {(made[one]["decision"], case["chance"]) for one, case in cases.items()} == {
        ("accept", 0.5),
        ("review", 1.0),
    }
    assert {(case["source"], case["confidence"]) for case in cases.values()} == {("verdict", 0.7)}

    truth = "good" if made[queued[0]]["solution"] == "bad" else "bad"
    ok(api.post(f"/v1/predictions/{queued[0]}/outcome", json={"solution": truth}))
    ok(api.delete(f"/v1/case-bases/{name}/cases/{cases[queued[1]]['id']}"))
    late = retain(api, name, verdicts=True)
    assert (late["added"], late["corrected"], late["version"]) == (0, 1, 3)
    case = retained(api, name)[queued[0]]
    assert (case["cells"]["repaid"], case["source"], case["confidence"]) == (truth, "outcome", None)
    assert case["chance"] == cases[queued[0]]["chance"]
    assert retain(api, name, verdicts=True)["version"] is None


def test_a_correction_by_an_admin_stands_until_the_truth_changes_again(api, name):
    making.model(api, name, houses(), policy={"min_confidence": 1.0})
    made = predict(api, name, houses(1, seed=1)[0])["id"]
    verdict, said = f"/v1/reviews/{made}/verdict", {"verdict": "correct", "certainty": 0.7}
    ok(api.post(verdict, json=said | {"solution": 35}))
    ended(api, name, retain(api, name, verdicts=True)["version"])

    def after_retaining():
        retain(api, name, verdicts=True)
        case = retained(api, name)[made]
        return case["cells"]["price"], case["source"], case["confidence"]

    ok(api.patch(f"/v1/case-bases/{name}/cases/301", json={"cells": {"price": 350_000}}))
    ok(api.delete(f"/v1/models/{name}/versions/2"))
    assert after_retaining() == (350_000, "api", None)
    ok(api.post(verdict, json=said | {"solution": 360_000, "amend": True}))
    assert after_retaining() == (360_000, "verdict", 0.7)


def test_what_is_left_once_the_doubtful_were_retained_is_no_random_sample(api, name):
    making.model(api, name, loans(), policy={"review_budget": 0.3}, audit_rate=0.0)
    rows = loans(100, seed=1)
    made = predict_all(api, name, rows, cases=0)
    doubtful = [one["id"] for one in made if one["decision"] == "review"]
    for one in doubtful:
        ok(api.post(f"/v1/reviews/{one}/verdict", json={"verdict": "confirm"}))
    assert retain(api, name, verdicts=True, withhold=0.0)["added"] == len(doubtful)

    report(api, name, made, rows)
    assert retain(api, name, withhold=0.0)["added"] == len(made) - len(doubtful)
    assert None not in {case["chance"] for case in retained(api, name).values()}


def test_calls_at_the_same_time_retain_each_prediction_once(api, name):
    making.model(api, name, houses())
    made = live_through(api, name, houses(100, seed=1))
    with ThreadPoolExecutor(12) as pool:
        # Staggered, so that one arrives in each phase of the first.
        calls = list(pool.map(lambda turn: time.sleep(0.005 * turn) or retain(api, name), range(12)))
    assert [call["version"] for call in calls if call["version"]] == [2]
    assert ok(api.get(f"/v1/case-bases/{name}"))["cases"] == 380
    assert list(retained(api, name)) == [one["id"] for one in made[:80]]


def test_outcomes_pass_as_random_only_if_they_came_regardless_of_doubt(api, name):
    making.model(api, name, loans(), policy={"review_budget": 0.3})

    def chances(seed, has_outcome):
        rows = loans(300, seed)
        pairs = enumerate(zip(predict_all(api, name, rows, cases=0), rows, strict=True))
        made, rows = zip(*(pair for number, pair in pairs if has_outcome(number, pair[0])), strict=True)
        report(api, name, made, rows)
        notes, cases = retain(api, name, withhold=0.0)["notes"], retained(api, name)
        return [cases[one["id"]]["chance"] for one in made], notes

    assert chances(1, lambda number, _: number % 3 == 0) == ([None] * 100, [])
    only_doubtful, notes = chances(2, lambda _, one: one["decision"] == "review")
    assert set(only_doubtful) == {1.0} and "random sample" in notes[0]
    mostly_doubtful, _ = chances(3, lambda number, one: one["decision"] == "review" or number % 4 == 0)
    assert 0.15 < min(mostly_doubtful) < 0.35 and max(mostly_doubtful) == 1
    only_accepted, _ = chances(4, lambda number, one: one["decision"] == "accept" and number % 2)
    assert None not in only_accepted


def test_a_trial_weighs_audits_up_and_says_what_it_does_not_cover(api, name):
    making.model(api, name, loans(), policy={"review_budget": 0.3})

    def tried(seed, every):
        rows = loans(600, seed)
        pairs = list(zip(predict_all(api, name, rows, cases=0), rows, strict=True))
        known = [p for n, p in enumerate(pairs) if p[0]["decision"] == "review" or (every and n % every == 0)]
        report(api, name, *zip(*known, strict=True))
        return trial(api, name, retain(api, name, withhold=0.8)["version"])

    audited = tried(1, every=10)
    [reviewed] = [one["live"]["value"] for one in audited["measures"] if one["name"] == "share_reviewed"]
    assert 0.2 < reviewed < 0.4, "the share among all predictions, and not among those with a truth"
    assert audited["coverage"] > 0.99 and audited["effective_predictions"] < audited["predictions"] / 2
    unaudited = tried(2, every=None)
    assert unaudited["coverage"] < 0.4 and "stand for only" in unaudited["summary"]


def test_a_supplied_answer_a_time_and_a_repeated_query_are_retained_sensibly(api, name):
    def answered(row):
        bad = row["income"] - 1.5 * row["debt"] < 12
        return {
            "answer": "bad" if bad else "good",
            "p_good": 0.2 if bad else 0.9,
            "p_bad": 0.8 if bad else 0.1,
        }

    rows = [
        row | answered(row) | {"day": f"2020-{1 + n // 28 % 12:02}-{1 + n % 28:02}", "branch": f"b{n // 10}"}
        for n, row in enumerate(loans(300))
    ]
    making.register(api, name, rows, time_column="day", group_column="branch")
    columns = {"solution_column": "answer", "probability_columns": {"good": "p_good", "bad": "p_bad"}}
    making.train(api, name, black_box={"kind": "supplied", "trained_on": "none"} | columns)

    def ask(row, extra=None, **options):
        own = answered(row)
        supplied = {"solution": own["answer"], "probabilities": {"good": own["p_good"], "bad": own["p_bad"]}}
        return predict(api, name, row | (extra or {}), **supplied, **options)

    dated, sloppy, *rest = new = loans(52, seed=1)
    made = [
        ask(dated, {"day": "2021-03-04", "branch": "b1"}, reference="twice"),
        ask(sloppy, {"day": "some day", "answer": "nonsense"}),
        *map(ask, rest),
    ]
    shadow = ask(dated, {"day": "2021-03-04", "branch": "b1"}, reference="twice", mode="shadow")
    report(api, name, [*made, shadow], [*new, dated])
    done = retain(api, name, withhold=0.5)
    assert (done["added"], done["withheld"]) == (26, 26)

    cases = retained(api, name)
    assert cases[made[0]["id"]]["cells"] == dated | answered(dated) | {"day": "2021-03-04", "branch": "b1"}
    undated = cases[made[1]["id"]]["cells"]
    asked = ok(api.get(f"/v1/predictions/{made[1]['id']}"))["created"]
    assert undated["day"][:16] == asked[:16] and undated["answer"] == answered(sloppy)["answer"]
    assert features(sloppy).items() <= undated.items()
    assert trial(api, name, 2)["measures"][0]["difference"]["value"] == 0, "the same black box"


def showing(rng, count, accuracy):
    right = rng.random(count) < accuracy
    return Showing(np.full(count, 0.8), rng.random(count) < 0.8, right, right, None)


@given(st.integers(0, 10_000), st.integers(20, 200))
def test_swapping_the_versions_swaps_the_verdict(seed, count):
    rng = np.random.default_rng(seed)
    one, other, weights = (
        showing(rng, count, 0.9),
        showing(rng, count, rng.random()),
        rng.uniform(1, 9, count),
    )
    forth, back = (conclude(measure(*pair, weights), count) for pair in ((one, other), (other, one)))
    assert back == {"better": "worse", "worse": "better"}.get(forth, forth)
    assert conclude(measure(one, one, weights), count) == "no_clear_difference"


def test_intervals_hold_the_true_accuracy_though_audits_are_few_and_heavy():
    rng, held = np.random.default_rng(0), 0
    accuracy, weights = np.r_[np.full(100, 0.6), np.full(8, 0.93)], np.r_[np.ones(100), np.full(8, 50.0)]
    for _ in range(400):
        one = showing(rng, len(weights), accuracy)
        low, high = measure(one, one, weights)[0].new.interval
        held += low <= np.average(accuracy, weights=weights) <= high
    assert held >= 0.95 * 400
