import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from prometheus_client.parser import text_string_to_metric_families

import making
from casetwin.models import actions as models
from casetwin.monitoring import promise
from servers import ok, refused, until


@pytest.fixture
def judge(service, name):
    def judge(_=None):
        with service.db.read() as db:
            model = models.find(db, name)
        return promise.check(service, model, patience=0)

    return judge


def answers(count, wrong_every, confidence=0.95):
    """So many accepted answers, made just now and in this order."""
    made = []
    for number in range(1, count + 1):
        time.sleep(1e-5)
        made.append({"moment": time.time(), "confidence": confidence, "right": number % wrong_every > 0})
    return made


def alarms(api, name):
    logged = ok(api.get("/v1/events", params={"limit": 1000}))["items"]
    return sum(event["action"] == "promise.broken" and event["subject"] == name for event in logged)


def statuses(judged):
    return {(check.kind, check.label): check.status for check in judged.checks}


def test_one_break_is_one_alarm_however_many_judge_it(api, plant, judge, name):
    making.model(api, name, making.loans())
    plant(name, answers(300, 25))
    assert judge().status == "holding"
    plant(name, answers(100, 2))
    with ThreadPoolExecutor(4) as threads:
        assert {judged.status for judged in threads.map(judge, range(4))} == {"broken"}
    found = judge().broken_at
    plant(name, answers(50, 2))
    assert (judge().broken_at, alarms(api, name)) == (found, 1)

    plant(name, answers(3000, 1000))
    assert (judge().status, judge().broken_at) == ("holding", None)
    plant(name, answers(100, 2))
    assert (judge().status, alarms(api, name)) == ("broken", 2)


def test_a_few_errors_are_doubt_and_no_alarm(api, plant, judge, name):
    making.model(api, name, making.loans())
    plant(name, answers(100, 50) + answers(5, 1))
    assert (judge().status, alarms(api, name)) == ("unknown", 0)
    assert "in doubt" in judge().summary


def test_a_promise_that_the_interval_rules_out_is_not_said_to_hold(api, plant, judge, name):
    making.model(api, name, making.loans(), policy={"max_error_rate": 0.05})
    plant(name, answers(3000, 16, confidence=0.94))
    assert statuses(judge()) == {("calibration", None): "holding", ("policy", None): "unknown"}
    assert "in doubt" in judge().summary and "the policy allows 5.0%" in judge().summary


def test_calibration_can_break_while_the_policy_holds(api, plant, judge, name):
    making.model(api, name, making.loans())
    plant(name, answers(600, 7, confidence=0.99))
    assert statuses(judge()) == {("calibration", None): "broken", ("policy", None): "holding"}
    assert "confidence promised 1.0%" in judge().summary


def test_a_labels_own_rule_is_held_to_the_answers_that_it_accepted(api, plant, judge, name):
    making.model(api, name, making.loans())
    plant(name, answers(600, 10, confidence=0.9))
    policy = {"review_budget": 0.1, "by_label": {"good": {"max_error_rate": 0.02}}}
    ok(api.put(f"/v1/models/{name}/policy", json=policy))
    assert statuses(judge()) == {("calibration", None): "holding", ("policy", "good"): "unknown"}
    plant(name, [one | {"moment": one["moment"] + 2} for one in answers(600, 10, confidence=0.9)])
    assert statuses(judge()) == {("calibration", None): "holding", ("policy", "good"): "broken"}


def scrape(client):
    reply = client.get("/metrics")
    assert reply.headers["content-type"].startswith("text/plain; version=0.0.4"), reply.text
    families = text_string_to_metric_families(reply.text)
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in families
        for sample in family.samples
    }


def test_metrics_need_a_key_and_show_only_its_models(api, server, name):
    making.model(api, name, making.loans(labels=("secret-yes", "secret-no")))
    making.predict_all(api, name, making.loans(20))
    refused(server.client(None).get("/metrics"), 401)
    refused(server.client_with("review").get("/metrics"), 403)
    assert name in server.client_with("predict", models=[name]).get("/metrics").text
    assert scrape(server.client_with("predict", models=["another"])) == {}
    until(lambda: scrape(api)["casetwin_confidence_count", name, "1"] == 20)
    assert "secret" not in api.get("/metrics").text


def test_every_replica_gives_the_same_metrics(start, name):
    first, second = start().api, start("--no-jobs").api
    making.model(first, name, making.loans(), audit_rate=0)
    rows = making.loans(150, seed=1)
    made = making.predict_all(first, name, rows[:100]) + making.predict_all(second, name, rows[100:])
    making.predict(second, name, rows[0], mode="shadow")
    reviewed = sum(answer["decision"] == "review" for answer in made)
    shadows = [
        ("casetwin_predictions_total", decision, "shadow", name, "1") for decision in ("accept", "review")
    ]
    until(lambda: sum(map(scrape(second).get, shadows)) == 1)
    for found in (scrape(first), scrape(second)):
        assert found["casetwin_predictions_total", "review", "live", name, "1"] == reviewed
        assert found["casetwin_predictions_total", "accept", "live", name, "1"] == 150 - reviewed
        assert found["casetwin_confidence_sum", name, "1"] == pytest.approx(
            sum(a["confidence"] for a in made)
        )
        assert found["casetwin_reviews", name, "pending"] == reviewed
        assert found["casetwin_promise", name, "unknown"] == 1
