from sqlalchemy import create_engine, select

import making
from casetwin.storage.schema import metadata
from making import predict
from servers import ok, refused, until

RARE = {"area": 133.7731, "age": 41, "district": "Quiet Lane 7", "price": 331_377}


def anywhere(server, text):
    """Whether any table, or any of SQLite's files, holds the text."""
    engine = create_engine(server.database_url)
    with engine.connect() as db:
        found = any(
            text in repr(tuple(row)) for table in metadata.sorted_tables for row in db.execute(select(table))
        )
    engine.dispose()
    return found or any(text.encode() in file.read_bytes() for file in server.folder.glob("casetwin.db*"))


def ended(api, job):
    return until(lambda: (state := ok(api.get(f"/v1/jobs/{job}")))["ended"] and state)


def test_an_erased_case_leaves_answers_at_once_and_storage_with_the_rebuild(server, api, name):
    making.model(api, name, [*making.houses(100), RARE])
    query = RARE | {"area": 133.8, "district": "north"}
    before = predict(api, name, query, cases=20)
    [case] = [case for case in before["explanation"]["cases"] if case["solution"] == RARE["price"]]
    assert anywhere(server, "Quiet Lane 7")

    erasure = ok(api.post("/v1/erasures", json={"case_base": name, "case": case["id"]}), 202)
    for shown in (predict(api, name, query, cases=20), ok(api.get(f"/v1/predictions/{before['id']}"))):
        assert "133.7731" not in str(shown) and "331377" not in str(shown)
    assert ok(api.get(f"/v1/case-bases/{name}"))["cases"] == 100
    assert [ended(api, job)["status"] for job in erasure["rebuilds"]] == ["done"]
    assert ok(api.get(f"/v1/models/{name}/versions/1"))["facts"]["cases"] == 100
    until(lambda: not anywhere(server, "Quiet Lane 7") and not anywhere(server, "133.7731"), 30)
    assert predict(api, name, query)["version"] == 1
    refused(api.post("/v1/erasures", json={"case_base": name, "case": case["id"]}), 404, "erased already")


def test_an_erased_prediction_goes_with_its_review(server, api, houses, name):
    answer = predict(api, houses, RARE | {"district": f"street {name}"}, reference=name)
    erasure = ok(api.post("/v1/erasures", json={"model": houses, "reference": name}), 202)
    assert erasure == {"cases": 0, "predictions": 1, "rebuilds": []}
    refused(api.get(f"/v1/predictions/{answer['id']}"), 404)
    assert not anywhere(server, f"street {name}") and not anywhere(server, answer["id"])


def test_an_erased_case_does_not_come_back_through_a_repeat_of_its_query(server, api, name):
    making.model(api, name, making.houses(60))
    query = RARE | {"district": f"street {name}"}
    for mode in ("live", "shadow"):
        predict(api, name, query, reference="visit", mode=mode)
    other = predict(api, name, making.houses(1)[0], reference="visit")
    outcomes = [{"reference": "visit", "solution": RARE["price"]}]
    ok(api.post(f"/v1/models/{name}/outcomes", json={"outcomes": outcomes}))
    assert ok(api.post(f"/v1/models/{name}/retain", json={"withhold": 0.0}))["added"] == 2
    making.ended(api, name, 2)

    erasure = ok(api.post("/v1/erasures", json={"case_base": name, "case": "61"}), 202)
    assert ok(api.post(f"/v1/models/{name}/retain", json={"withhold": 0.0}))["added"] == 0
    assert erasure["predictions"] == 2 and api.get(f"/v1/predictions/{other['id']}").is_success
    until(lambda: not anywhere(server, f"street {name}"))


def test_a_reference_finds_its_case_after_the_prediction_is_gone(server, api, name):
    making.model(api, name, making.houses(60))
    reference = f"visit {name}"
    answer = predict(api, name, RARE | {"district": f"street {name}"}, reference=reference)
    ok(api.post(f"/v1/predictions/{answer['id']}/outcome", json={"solution": RARE["price"]}))
    assert ok(api.post(f"/v1/models/{name}/retain", json={"withhold": 0.0}))["added"] == 1
    making.ended(api, name, 2)
    ok(api.delete(f"/v1/models/{name}?with_predictions=true"))

    refused(api.post("/v1/erasures", json={"model": "another", "reference": reference}), 404)
    erasure = ok(api.post("/v1/erasures", json={"model": name, "reference": reference}), 202)
    assert erasure == {"cases": 1, "predictions": 0, "rebuilds": []}
    until(lambda: not anywhere(server, f"street {name}") and not anywhere(server, reference))


def test_a_version_that_cannot_be_rebuilt_is_withdrawn(api, name):
    rows = making.houses(20)
    making.model(api, name, rows)
    answer = predict(api, name, rows[0])
    subject = {"case_base": name, "case": answer["explanation"]["cases"][0]["id"]}
    [job] = ok(api.post("/v1/erasures", json=subject), 202)["rebuilds"]
    assert "withdrawn" in ended(api, job)["error"]
    until(lambda: api.post(f"/v1/models/{name}/predict", json={"features": rows[0]}).status_code == 409)
    assert ok(api.get(f"/v1/predictions/{answer['id']}"))["solution"] == answer["solution"]
    assert ok(api.get(f"/v1/models/{name}"))["live"] is None and api.get("/metrics").is_success


def test_fewer_cases_are_shown_when_erasure_leaves_too_few(start):
    rows, trainer = making.houses(20), start()
    making.model(trainer.api, "few", rows)
    trainer.kill()
    api = start("--no-jobs").api  # so that no rebuild follows
    for case in ("3", "7"):
        ok(api.post("/v1/erasures", json={"case_base": "few", "case": case}), 202)
    items = [{"features": row} for row in rows[:2]]
    for answer in ok(api.post("/v1/models/few/predict/batch", json={"items": items, "cases": 20}))[
        "predictions"
    ]:
        assert {int(case["id"]) for case in answer["explanation"]["cases"]} == set(range(1, 21)) - {3, 7}
        assert ok(api.get(f"/v1/predictions/{answer['id']}"))["explanation"] == answer["explanation"]


def test_erasure_takes_a_value_out_of_the_notes_on_its_file(api, name):
    rows = making.loans(60)
    rows[0]["repaid"] = "sued in 2026"
    assert "sued in 2026" in str(making.register(api, name, rows)["notes"])
    ok(api.post("/v1/erasures", json={"case_base": name, "case": "1"}), 202)
    assert "sued in 2026" not in api.get(f"/v1/case-bases/{name}").text


def test_erasure_takes_a_solution_out_of_recorded_adaptations(server, api, name):
    rows = making.houses(100)
    rows[0]["price"] = 412_345.6789
    making.model(api, name, rows, twin={"reasoner": "ear"})
    answer = predict(api, name, rows[0])
    assert "412345.6789" in str(answer["explanation"]["adaptation"])
    [job] = ok(api.post("/v1/erasures", json={"case_base": name, "case": "1"}), 202)["rebuilds"]
    assert "adaptation" not in ok(api.get(f"/v1/predictions/{answer['id']}"))["explanation"]
    assert ended(api, job)["status"] == "done"
    until(lambda: not anywhere(server, "412345.6789"), 30)


def test_erasing_a_labels_last_case_leaves_earlier_predictions_readable(api, name):
    rows = making.loans(80)
    rows[0]["repaid"] = "absconded"
    making.model(api, name, rows)
    answer = predict(api, name, rows[1], cases=0)
    [job] = ok(api.post("/v1/erasures", json={"case_base": name, "case": "1"}), 202)["rebuilds"]
    assert ended(api, job)["status"] == "done"
    assert answer.items() <= ok(api.get(f"/v1/predictions/{answer['id']}")).items()
    assert predict(api, name, rows[1])["solution"] == answer["solution"]
