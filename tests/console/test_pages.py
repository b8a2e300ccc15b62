import json
import re
import shlex
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st
from onnx import TensorProto, helper

import making
from casetwin.console import search
from casetwin.console.tables import pending_files
from casetwin.keys.key import ADMIN
from casetwin.predictions.records import Search
from casetwin.reviews.tables import reviews
from casetwin.web.shapes import Paging
from servers import ok, refused

HOUSE = {"area": 123.25, "age": 61.0625, "district": "north"}


def test_an_unknown_address_is_a_page_for_a_browser_and_a_problem_for_others(api, admin):
    browser = {"Accept": "text/html,*/*"}
    for path in ("/nowhere", "/keys/1/2/3/"):
        page = admin.get(path, headers=browser, follow_redirects=True)
        assert (page.status_code, admin.alert(page)) == (404, "There is no page at this address.")
    for path in ("/keys/", "/docs", "/static/logo.svg", "/static-offline-docs/swagger-ui.css"):
        assert admin.get(path, headers=browser, follow_redirects=True).status_code == 200
    refused(api.get("/nowhere"), 404)
    refused(api.post("/nowhere", headers=browser), 404)
    refused(api.get("/v1/nowhere", headers=browser), 404)
    refused(api.get("/v1/erasures", headers=browser), 405)


def test_a_reviewer_is_blind_until_the_verdict(server, api, visitor, make_key, houses):
    reviewer, prediction = visitor(server, make_key("review")["key"]), making.predict(api, houses, HOUSE)
    path = f"/review/{prediction['id']}"
    assert not re.search("confidence|audit|threshold", reviewer.read(path), re.IGNORECASE)
    reviewer.go(path, verdict="cannot_tell", model=houses)
    assert "confidence was" in reviewer.read(path)


def test_a_reviewer_sees_no_private_value_and_only_what_the_key_allows(
    server, api, visitor, make_key, houses, loans
):
    prediction = making.predict(api, houses, HOUSE)
    path, case = f"/review/{prediction['id']}", prediction["explanation"]["cases"][0]
    shown = visitor(server, make_key("review")["key"]).read(path)
    assert "123.25" in shown and f"{case['solution']:,}" in shown and "61.0625" not in shown
    by_id = visitor(server, make_key("review", case_values=False)["key"]).read(path)
    assert "123.25" in by_id and f"{case['id']} ·" in by_id and f"{case['solution']:,}" not in by_id
    elsewhere = visitor(server, make_key("review", models=[loans])["key"])
    assert elsewhere.get(path).status_code == 404 and houses not in elsewhere.read("/review")


def test_a_predict_key_sees_only_its_own_predictions_and_no_case_to_start_from(
    server, api, visitor, make_key, houses, loans
):
    others = making.predict(api, houses, HOUSE)["id"]
    caller = visitor(server, make_key("predict", models=[houses])["key"])
    assert "harbour" not in caller.read(f"/models/{houses}/try") and loans not in caller.read("/")
    own = caller.go(
        f"/models/{houses}/try", **{"number.area": "90", "number.age": "", "text.district": "north"}
    )
    listed = caller.read("/predictions")
    assert own.partition("=")[2] in listed and others not in listed
    assert caller.get(f"/predictions/{others}").status_code == 404
    assert caller.get(f"/models/{loans}/try").status_code == 403


def test_a_tried_prediction_is_a_shadow_and_its_curl_line_asks_the_same(server, api, admin, houses):
    fields = {"number.area": "90", "number.age": "7", "text.district": "it's $(new)"}
    path = admin.go(f"/models/{houses}/try", **fields)
    tried, page = ok(api.get(f"/v1/predictions/{path.partition('=')[2]}")), admin.read(path)
    assert tried["mode"] == "shadow" and tried["review"] is None and server.key not in page
    _, url, *_, body = shlex.split(re.search(r'<pre id="curl".*?>(.*?)</pre>', page, re.DOTALL)[1])
    assert json.loads(body)["features"] == {"area": 90, "age": 7, "district": "it's $(new)"}
    assert ok(api.post(url, json=json.loads(body)))["solution"] == tried["solution"]


def test_an_expired_claim_costs_nothing_unless_another_has_the_review(
    server, api, service, visitor, admin, houses
):
    def claim_and_linger():
        making.predict(api, houses, HOUSE)
        path = admin.go("/review", model=houses).partition("?")[0]
        with service.db.write() as db:
            held = reviews.c.prediction_id == path.removeprefix("/review/")
            db.execute(reviews.update().where(held).values(claimed_until=time.time() - 1))
        return path

    path = claim_and_linger()
    admin.go(path, verdict="correct", solution="250000", model=houses)
    assert ok(api.get(path.replace("/review", "/v1/reviews")))["verdict"]["solution"] == 250_000

    path = claim_and_linger()
    ok(api.post(path.replace("/review", "/v1/reviews") + "/claim"))
    reply = admin.post(path, verdict="correct", solution="260000", comment="A long thought.", certainty="80")
    assert reply.status_code == 409 and "someone else holds" in admin.alert(reply)
    assert all(kept in reply.text for kept in ('value="260000"', "A long thought.", 'data-key="k" checked'))


def test_a_number_can_be_typed_as_the_page_writes_it(api, admin, houses):
    made = making.predict(api, houses, HOUSE)["id"]
    for page, action in (f"/review/{made}", ""), (f"/predictions/{made}", "/outcome"):
        assert 'name="grouped"' in admin.read(page)
        for unclear in {"solution": "250,000"}, {"solution": "250,5", "grouped": "true"}:
            assert "must be a number" in admin.alert(admin.post(page + action, verdict="correct", **unclear))
        admin.go(page + action, verdict="correct", solution="250,000.5", grouped="true", model=houses)
    known = ok(api.get(f"/v1/predictions/{made}"))
    assert known["review"]["verdict"]["solution"] == known["outcome"]["solution"] == 250_000.5


def test_a_slip_in_a_verdict_is_told_in_the_words_of_the_screen(api, admin, houses):
    path = f"/review/{making.predict(api, houses, HOUSE)['id']}"
    assert "empty its field" in admin.alert(admin.post(path, verdict="confirm", solution="5"))
    assert "Type the right answer" in admin.alert(admin.post(path, verdict="correct"))


def test_only_a_query_unlike_the_cases_is_shown_with_a_warning(api, admin, houses):
    usual, odd = making.predict_all(api, houses, [HOUSE, HOUSE | {"area": 9000}])
    assert "summary note warn" not in admin.read(f"/review/{usual['id']}")
    assert 'summary note warn">Take care' in admin.read(f"/review/{odd['id']}")


def test_of_many_labels_those_on_the_screen_take_one_keystroke(api, admin, name):
    rows = [row | {"repaid": f"band {row['debt'] // 3:.0f}"} for row in making.loans(600)]
    making.model(api, name, rows, policy={"min_confidence": 1.0})
    made = making.predict(api, name, making.loans(1, seed=3)[0])
    keyed = re.findall(r'name="label" value="band%20(\d+)"', admin.read(f"/review/{made['id']}"))
    assert made["explanation"]["bracketing"]["opposing"]["solution"].split()[1] in keyed
    assert made["solution"].split()[1] not in keyed and len(set(keyed)) == len(keyed) <= 5


def test_monitoring_tells_at_once_of_outcomes_that_put_the_promise_in_doubt(api, admin, name):
    making.model(api, name, making.loans())
    made = making.predict_all(api, name, [{"income": 70, "debt": 5, "job": "retired"}] * 60)
    assert "Awaiting outcomes" in admin.read(f"/models/{name}/monitoring")
    truths = ["good"] * 55 + ["bad"] * 5
    rows = [{"id": one["id"], "repaid": truth} for one, truth in zip(made, truths, strict=True)]
    file = {"file": ("truth.csv", making.as_csv([*rows, {"id": "nobody", "repaid": "bad"}]))}
    told = admin.read(admin.go(f"/models/{name}/outcomes", files=file, skip_unknown="true"))
    assert "recorded: 60. Rows that match no prediction: 1." in told
    page = admin.read(f"/models/{name}/monitoring")
    assert "Promise in doubt" in page and "income" in page.partition("<h2>By label")[2], "it has drifted"


def test_two_sessions_of_one_key_never_hold_one_review(server, api, visitor, loans):
    making.predict_all(api, loans, making.loans(2, seed=4))
    first, second = visitor(server, server.key), visitor(server, server.key)
    held = first.go("/review", model=loans)
    assert second.go("/review", model=loans) != held == first.go("/review", model=loans)


def test_a_search_in_stretches_finds_what_the_api_finds(api, service, loans):
    for seed in range(6):
        making.predict_all(api, loans, making.loans(15, seed), mode="shadow")
    whole = ok(api.get("/v1/predictions", params={"model": loans, "max_confidence": 0.8, "limit": 1000}))
    found, pages, cursor = [], 0, None
    while cursor or not pages:
        page = search.page(
            service, ADMIN, Search(loans, max_confidence=0.8), Paging(cursor, 1000), stretch=20
        )
        found, pages, cursor = found + [one.id for one in page.items], pages + 1, page.next
    assert pages > 2 and found and found == [one["id"] for one in whole["items"]]


def test_a_policy_keeps_rules_for_labels(api, admin, name):
    making.model(api, name, making.loans(labels=("good", "bad & late")))
    own = {"rule.bad%20%26%20late": "review_budget", "level.bad%20%26%20late": "7", "rule.good": ""}
    admin.go(f"/models/{name}/policy", rule="max_error_rate", level="15", **own)
    policy = {"max_error_rate": 0.15, "by_label": {"bad & late": {"review_budget": 0.07}}}
    assert ok(api.get(f"/v1/models/{name}"))["policy"] == policy
    assert 'name="level.bad%20%26%20late" value="7"' in admin.read(f"/models/{name}")


def test_the_default_tolerance_is_called_out_until_the_user_gives_one(api, admin, houses):
    assert "look about 90% right" in admin.read(f"/train?case_base={houses}")
    assert "Set your own tolerance" in admin.read(f"/models/{houses}")
    path = admin.go("/train", model=houses, name=houses, tolerance="5", unit="relative")
    version = making.ended(api, houses, int(path.rpartition("/")[2]))
    assert version["recipe"]["tolerance"] == {"relative": 0.05}
    assert version["recipe"]["black_box"]["algorithm"] == "linear"
    assert "Set your own tolerance" not in admin.read(path) and "±5%" in admin.read(path)


def test_a_new_model_never_becomes_a_version_of_another(api, admin, loans):
    before = ok(api.get(f"/v1/models/{loans}"))
    reply = admin.post(
        "/train", name=loans, case_base=loans, kind="builtin", rule="review_budget", level="33"
    )
    assert "already a model" in admin.alert(reply) and 'value="33"' in reply.text
    assert ok(api.get(f"/v1/models/{loans}")) == before


def test_a_supplied_black_box_can_be_trained_and_tried(api, admin, name):
    rows = making.loans()
    for row in rows:
        good = 0.8 if row["income"] > 1.5 * row["debt"] + 12 else 0.3
        row |= {"answer": "good" if good > 0.5 else "bad", "p": good, "q": round(1 - good, 1)}
    making.register(api, name, rows)
    outside = {"solution_column": "answer", "probability_columns": "good=p\r\nbad=q", "trained_on": "none"}
    admin.go("/train", name=name, case_base=name, kind="supplied", algorithm="mlp", **outside)
    assert making.ended(api, name, 1)["status"] == "ready"
    assert "Its probability of bad" in admin.read(f"/models/{name}/try")
    fields = {"number.income": "50", "number.debt": "9", "text.job": "retired", "solution": "bad"}
    path = admin.go(f"/models/{name}/try", **fields, **{"probability.good": "0.3", "probability.bad": "0.7"})
    assert '<b id="answer">bad</b>' in admin.read(path) and '"bad": 0.7' in admin.read(path)

    assert "Nothing was deleted" in admin.alert(admin.post(f"/models/{name}/delete", confirmation="yes"))
    assert "Delete those first" in admin.alert(admin.post(f"/case-bases/{name}/delete"))
    admin.go(f"/models/{name}/delete", confirmation=name)
    admin.go(f"/case-bases/{name}/delete")
    assert api.get(f"/v1/case-bases/{name}").status_code == 404


def test_a_training_can_be_cancelled_and_a_model_without_a_version_has_pages(start, visitor):
    idle = start("--no-jobs")
    making.register(idle.api, "loans", making.loans())
    admin = visitor(idle, idle.key)
    path = admin.go("/train", name="loans", case_base="loans")
    assert "Waiting for a worker" in admin.read(path)
    assert "Cancelled." in admin.read(admin.go(f"{path}/cancel"))
    for tab in ("", "/monitoring", "/try", "/scorings", "/versions", "/settings"):
        assert "Nothing is live" in admin.read(f"/models/loans{tab}")
    assert "No version is ready" in admin.read("/") and "The queue is empty" in admin.read("/review")


def test_a_choice_that_does_not_fit_the_file_is_told_and_kept(api, admin, name):
    path = admin.go("/uploads", files={"file": ("Sales 2026.csv", making.as_csv(making.houses()))})
    assert 'value="sales-2026"' in admin.read(path)
    reply = admin.post(path, register="true", name=name, target="price", **{"type.district": "numeric"})
    assert reply.status_code == 422 and "district" in admin.alert(reply)
    assert all(kept in reply.text for kept in (name, '"price" selected', '"numeric" selected'))
    assert api.get(f"/v1/case-bases/{name}").status_code == 404


def test_a_pending_file_is_its_senders_alone_and_does_not_last(server, service, visitor, make_key, admin):
    first, second = (admin.go("/uploads", files={"file": ("a.csv", b"a,b\n1,2\n")}) for _ in range(2))
    assert visitor(server, make_key("admin")["key"]).get(first).status_code == 404
    admin.go(f"{first}/discard")
    assert admin.get(first).status_code == 404 and admin.get(second).status_code == 200
    with service.db.write() as db:
        db.execute(pending_files.update().values(expires=time.time() - 1))
    assert admin.get(second).status_code == 404


def test_cases_can_be_added_corrected_left_out_and_exported(api, admin, name):
    making.register(api, name, making.houses(50))
    path = f"/case-bases/{name}"
    admin.go(f"{path}/files", files={"file": ("more.csv", making.as_csv(making.houses(5, seed=1)))})
    admin.go(f"{path}/case?id=1", solution="424242")
    admin.go(f"{path}/case?id=2", remove="true")
    exported = admin.get(f"{path}/export").text.splitlines()
    assert len(exported) == 1 + 54 and exported[1].endswith(",424242")


def test_settings_are_entered_in_per_cent_and_hours(api, admin, houses):
    admin.go(f"/models/{houses}/settings", audit_rate="7", review_expiry="48", outcome_delay="")
    model = ok(api.get(f"/v1/models/{houses}"))
    assert (model["audit_rate"], model["review_expiry"], model["outcome_delay"]) == (0.07, 172_800, 0)


def test_a_new_key_is_shown_once_and_has_its_limits(server, admin, houses):
    made = admin.post("/keys", name="a reviewer", role="review", models=houses, ids_only="true").text
    secret = re.search(r'id="secret">(.*?)<', made)[1]
    assert [model["name"] for model in ok(server.client(secret).get("/v1/models"))["items"]] == [houses]
    assert secret not in admin.read("/keys")
    assert "cannot be limited" in admin.alert(admin.post("/keys", name="x", role="admin", models=houses))


ODD = st.sampled_from(
    ["", "0", "-1", "1e999", "nan", "9" * 30, "\0", "%00", "%ff", "0001-01-01", "true", "é"]
)
FORMS = {
    "GET /predictions": "id model reference decision max_confidence since until cursor",
    "GET /models/MODEL/monitoring": "since until bucket version segment",
    "GET /models/MODEL/versions/1": "threshold",
    "GET /models/MODEL/try": "prediction",
    "GET /review": "previous",
    "GET /train": "model case_base",
    "POST /review": "model order",
    "POST /review/ID": "verdict solution label certainty comment new_label amend",
    "POST /predictions/ID/outcome": "solution new_label",
    "POST /models/MODEL/try": "number.area number.age text.district text.%00 solution probability.a",
    "POST /models/MODEL/policy": "rule level rule.a level.a",
    "POST /train": "name kind tolerance unit rule level trained_on probability_columns",
    "POST /train/file": "model_file",
    "POST /uploads": "file",
    "POST /keys": "name role models",
}


@pytest.mark.parametrize("form", FORMS)
def test_no_input_breaks_a_page(api, admin, houses, form):
    method, path = (
        form.replace("MODEL", houses).replace("ID", making.predict(api, houses, HOUSE)["id"]).split()
    )

    @given(st.dictionaries(st.sampled_from(FORMS[form].split()), ODD | st.text(max_size=8)))
    def check(fields):
        reply = admin.post(path, **fields) if method == "POST" else admin.get(path, params=fields)
        assert reply.status_code < 500, fields

    check()


def test_a_model_file_can_be_uploaded_from_the_training_form(admin, houses, name):
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, [None, 1])]
    outputs = [helper.make_tensor_value_info("y", TensorProto.FLOAT, [None, 1])]
    graph = helper.make_graph([helper.make_node("Identity", ["x"], ["y"])], "same", inputs, outputs)
    file = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    files = {"model_file": (f"{name}.onnx", file.SerializeToString())}
    reply = admin.post("/train/file", files=files, case_base=houses, kind="uploaded", tolerance="1234")
    assert admin.alert(reply) is None
    assert f'"{name}" selected' in reply.text and 'value="1234"' in reply.text
