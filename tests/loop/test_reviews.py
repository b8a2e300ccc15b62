import time
from concurrent.futures import ThreadPoolExecutor

import making
from making import houses, loans, predict, predict_all
from servers import ok, refused, until

TELLING = {
    "confidence", "probability", "probabilities", "plausible", "interval", "decision", "threshold",
    "reasons", "audit", "rank", "chance", "indicators", "term",
}  # fmt: skip


def claim(api, model, **options):
    return ok(api.post("/v1/reviews/claim", json={"model": model} | options))


def judge(api, review, verdict="confirm", **fields):
    """`review` is a claim, or a prediction that nobody holds."""
    token = {"claim": review["claim"]} if "claim" in review else {}
    address = f"/v1/reviews/{review.get('prediction_id') or review['id']}/verdict"
    return api.post(address, json={"verdict": verdict} | token | fields)


def counts(api, model):
    [counted] = ok(api.get("/v1/reviews/counts", params={"model": model}))["items"]
    return tuple(counted[status] for status in ("pending", "claimed", "done", "expired"))


def other(label):
    return "good" if label == "bad" else "bad"


def names_in(value):
    if isinstance(value, dict):
        return set(value) | names_in(list(value.values()))
    return set().union(*map(names_in, value)) if isinstance(value, list) else set()


def test_claims_come_least_confident_or_oldest_first_and_are_counted(api, doubting):
    made = predict_all(api, doubting, loans(6, seed=1))
    oldest = claim(api, doubting, order="oldest")
    rest = [claim(api, doubting)["prediction_id"] for _ in range(5)]
    assert oldest["prediction_id"] == made[0]["id"]
    assert rest == [one["id"] for one in sorted(made[1:], key=lambda one: one["confidence"])]
    assert api.post("/v1/reviews/claim", json={"model": doubting}).status_code == 204
    assert counts(api, doubting) == (0, 6, 0, 0)
    listed = ok(api.get("/v1/reviews", params={"model": doubting, "status": "claimed"}))["items"]
    assert [one["prediction_id"] for one in listed] == [one["id"] for one in made]


def test_pages_hold_every_review_once_whatever_its_status(api, doubting):
    made = predict_all(api, doubting, loans(11, seed=1))
    claim(api, doubting)
    for one in made[::3]:
        judge(api, one)
    listed, after = [], {"cursor": ""}
    while after["cursor"] is not None:
        page = ok(api.get("/v1/reviews", params={"model": doubting, "limit": 2} | after))
        listed, after = listed + page["items"], {"cursor": page["next"]}
    assert [one["prediction_id"] for one in listed] == [one["id"] for one in made]
    assert {one["status"] for one in listed} == {"pending", "claimed", "done"}


def test_people_who_share_a_key_never_hold_one_review_and_polling_misses_no_verdict(server, api, doubting):
    made = predict_all(api, doubting, loans(80, seed=1))
    reviewer = server.client_with("review", models=[doubting])

    def work():
        done = []
        while held := ok(reviewer.post("/v1/reviews/claim")):
            done.append(ok(judge(reviewer, held))["prediction_id"])
        return done

    polled, after = [], {}
    with ThreadPoolExecutor(8) as pool:
        working = [pool.submit(work) for _ in range(8)]
        while True:
            finished = all(one.done() for one in working)
            polled += ok(api.get("/v1/verdicts", params={"model": doubting} | after))["items"]
            after = {"cursor": polled[-1]["id"]} if polled else {}
            if finished:
                break
    everything = sorted(one["id"] for one in made)
    assert sorted(judged for one in working for judged in one.result()) == everything
    assert sorted(one["prediction_id"] for one in polled) == everything


def test_a_reviewer_is_blind_until_the_verdict_and_never_sees_private_or_ignored_values(server, api, name):
    rows = [row | {"note": "SECRET-note", "job": f"SECRET-{row['job']}"} for row in loans()]
    making.register(api, name, rows, private="job", ignore="note")
    making.train(api, name, black_box={"algorithm": "linear"}, audit_rate=1.0)
    made = {one["id"]: one for one in predict_all(api, name, rows[:40])}
    assert {one["decision"] for one in made.values()} == {"accept", "review"}
    reviewer = server.client_with("review")

    listed = reviewer.get("/v1/reviews", params={"model": name})
    assert not names_in(listed.json()) & TELLING
    refused(reviewer.get(f"/v1/predictions/{next(iter(made))}"), 403)
    decisions = []
    for client in [reviewer, api] * 20:
        held = claim(client, name)
        assert not names_in(held) & TELLING and held["revealed"] is None
        assert "SECRET" not in str(held) and set(held["features"]) == {"income", "debt"}
        assert held["explanation"]["cases"][0]["features"] and held["explanation"]["summary"]
        ok(judge(client, held))
        revealed = ok(client.get(f"/v1/reviews/{held['prediction_id']}"))["revealed"]
        given = made[held["prediction_id"]]
        assert revealed["confidence"] == given["confidence"]
        assert revealed["audit"] == (given["decision"] == "accept")
        decisions.append(given["decision"])
    assert decisions != sorted(decisions, reverse=True), "audits are mixed in, and do not come last"


def test_a_reviewer_gets_the_cases_that_the_caller_went_without(server, api, pricing, doubting):
    for model, row in (pricing, houses(1, seed=2)[0]), (doubting, loans(1, seed=2)[0]):
        full, bare = predict(api, model, row), predict(api, model, row, cases=0)
        shown = ok(api.get(f"/v1/reviews/{bare['id']}"))["explanation"]
        assert shown == {name: full["explanation"][name] for name in ("summary", "cases", "bracketing")}
        limited = server.client_with("review", case_values=False)
        for one in full, bare:
            case = ok(limited.get(f"/v1/reviews/{one['id']}"))["explanation"]["cases"][0]
            assert case["id"] and case["features"] is None and case["solution"] is None


def test_a_review_can_be_judged_after_its_version_was_withdrawn(api, name):
    rows = houses(20)
    making.model(api, name, rows, policy={"min_confidence": 1.0})
    bare = predict(api, name, rows[0], cases=0)
    ok(api.post("/v1/erasures", json={"case_base": name, "case": "2"}), 202)
    until(lambda: ok(api.get(f"/v1/models/{name}/versions/1"))["status"] == "failed")
    review = claim(api, name)
    assert (review["prediction_id"], review["explanation"]) == (bare["id"], None)


def test_a_released_review_comes_back_and_a_skipped_one_only_to_others(server, api, doubting):
    predict_all(api, doubting, loans(1, seed=1))
    first = claim(api, doubting)
    address = f"/v1/reviews/{first['prediction_id']}"
    refused(api.post(f"{address}/release", json={"claim": "not mine"}), 409, "someone else")
    ok(api.post(f"{address}/release", json={"claim": first["claim"]}), 204)
    ok(api.post(f"{address}/skip", json={"claim": claim(api, doubting)["claim"]}), 204)
    assert claim(api, doubting) is None
    assert claim(server.client_with("review"), doubting)["prediction_id"] == first["prediction_id"]


def test_an_expired_claim_is_refused_and_its_review_is_offered_again(api, doubting):
    predict_all(api, doubting, loans(1, seed=1))
    late = claim(api, doubting, seconds=0.01)
    time.sleep(0.02)
    refused(judge(api, late), 409, "expired", "claim it again")
    renewal = {"claim": late["claim"], "seconds": 0.01}
    ok(api.post(f"/v1/reviews/{late['prediction_id']}/claim", json=renewal))
    until(lambda: counts(api, doubting) == (1, 0, 0, 0))
    second = claim(api, doubting)
    refused(judge(api, late), 409, "expired", "someone else")
    refused(api.post(f"/v1/reviews/{late['prediction_id']}/claim", json=renewal), 409, "claimed")
    refused(judge(api, {"id": late["prediction_id"]}), 409, "claimed")
    ok(judge(api, second))


def test_unclaimed_reviews_expire_and_are_counted(api, doubting):
    made = predict_all(api, doubting, loans(120, seed=1))
    held = claim(api, doubting, order="oldest")
    ok(api.patch(f"/v1/models/{doubting}", json={"review_expiry": 0.01}))
    until(lambda: counts(api, doubting) == (0, 1, 0, 119))
    refused(judge(api, made[1]), 409, "review_expiry")
    ok(judge(api, held))


def test_an_invalid_verdict_is_refused_and_the_claim_stands(api, doubting, pricing):
    predict_all(api, doubting, loans(1, seed=1))
    held = claim(api, doubting)
    refused(judge(api, held, "correct"), 422, "needs `solution`")
    refused(judge(api, held, "confirm", solution="bad"), 422, "only with")
    refused(judge(api, held, "correct", solution="goood"), 422, "`goood`", "`good`", "new_label")
    refused(judge(api, held, "correct", solution=held["solution"]), 422, "confirm")
    refused(judge(api, held, certainty=1.5), 422, "certainty")
    refused(judge(api, held, amend=True), 409, "no verdict")
    assert ok(judge(api, held, "correct", solution="fraud", new_label=True))["right"] is False

    priced = predict(api, pricing, houses(1, seed=3)[0])
    refused(judge(api, priced, "correct", solution="dear"), 422, "number")
    assert ok(judge(api, priced, "correct", solution=priced["solution"] + 5000))["right"] is True


def test_verdicts_are_only_added_and_a_retry_adds_none(server, api, doubting):
    [made] = predict_all(api, doubting, loans(1, seed=1))
    reviewer = server.client_with("review")
    held, fields = claim(reviewer, doubting), {"solution": other(made["solution"]), "comment": "<b>no</b>"}
    first = ok(judge(reviewer, held, "correct", certainty=0.7, **fields))
    assert ok(judge(reviewer, held, "correct", certainty=0.7, **fields)) == first
    assert first["key_id"] != "admin" and first["comment"] == "<b>no</b>" and first["right"] is False
    refused(judge(reviewer, held), 409, "amend")
    refused(judge(server.client_with("review"), made, amend=True), 403, "Another key")
    second = ok(judge(reviewer, made, "cannot_tell", amend=True))
    assert ok(api.get("/v1/verdicts", params={"model": doubting}))["items"] == [first, second]
    assert ok(api.get(f"/v1/predictions/{made['id']}"))["review"] == {"status": "done", "verdict": second}


def test_keys_reach_only_their_models_and_callers_only_their_predictions(server, api, doubting, pricing):
    caller, stranger = server.client_with("predict"), server.client_with("predict")
    made = predict(caller, doubting, loans(1, seed=1)[0])
    elsewhere = server.client_with("review", models=["another"])
    refused(elsewhere.get(f"/v1/reviews/{made['id']}"), 404)
    refused(judge(elsewhere, made), 404)
    refused(elsewhere.post("/v1/reviews/claim", json={"model": doubting}), 403)
    assert ok(elsewhere.post("/v1/reviews/claim")) is None
    refused(judge(caller, made), 403, "review")
    ok(judge(api, made))
    for address in "/v1/reviews", "/v1/verdicts":
        assert [one["prediction_id"] for one in ok(caller.get(address))["items"]] == [made["id"]]
        assert ok(stranger.get(address))["items"] == ok(elsewhere.get(address))["items"] == []
