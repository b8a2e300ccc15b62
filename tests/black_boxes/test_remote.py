import itertools
import time

import numpy as np
import pandas as pd
import pytest

import making
from casetwin import outbound
from casetwin.client import Client
from casetwin.problems import BlackBoxFailed, BlackBoxTimedOut, Invalid
from casetwin.scoring.faults import Sifter
from casetwin.settings import Settings
from making import houses, loans
from servers import ok, refused


def remote(peer, protocol="mlflow", **options):
    return {"kind": "remote", "protocol": protocol, "url": peer.url, "trained_on": "none"} | options


def each_row(answer):
    return lambda body: {"predictions": [answer(*row) for row in body["dataframe_split"]["data"]]}


by_area = each_row(lambda area, age, district: 2000 * area)


def risk(income, debt, job=None):
    return float(1 / (1 + np.exp((income - 1.5 * debt - 12) / 4)))


def label(*row):
    return "bad" if risk(*row) > 0.5 else "good"


def test_raw_columns_go_out_in_batches_and_answers_come_back_untouched(fit, peer):
    peer.reply, rows = by_area, houses(50)
    trained = fit(rows, remote(peer, batch_rows=20))
    assert [len(body["dataframe_split"]["data"]) for _, body in peer.calls] == [20, 20, 10]
    assert trained.evidence.answers.solutions.tolist() == [2000 * row["area"] for row in rows]
    assert trained.solutions([{"area": 0.1, "age": None, "district": "new"}]) == [200]
    sent = {"columns": ["area", "age", "district"], "data": [[0.1, None, "new"]]}
    assert peer.calls[-1][1] == {"dataframe_split": sent}


@pytest.mark.parametrize("protocol", ["mlflow", "oip"])
def test_a_missing_text_reaches_a_servers_pandas_as_nan_alone_as_among_others(fit, peer, protocol):
    def reply(body):
        if protocol == "mlflow":
            districts = pd.DataFrame(**body["dataframe_split"])["district"]
        else:
            sent = body["inputs"][2]
            districts = pd.Series(sent["data"], dtype=float if sent["datatype"] == "FP64" else None)
        data = [float(district != district) for district in districts]
        outputs = {"outputs": [{"name": "y", "shape": [len(data)], "data": data}]}
        return {"predictions": data} if protocol == "mlflow" else outputs

    peer.reply, rows = reply, houses(30)
    trained, lacking = fit(rows, remote(peer, protocol)), rows[0] | {"district": None}
    assert trained.solutions([lacking, rows[0]]) == [1, 0]
    assert trained.solutions([lacking]) == [1]


def test_learned_cases_in_other_letter_case_do_not_pass_as_unseen(fit, peer):
    marks = ["train", "Train", "test"]
    peer.reply, rows = by_area, [row | {"split": marks[at % 3]} for at, row in enumerate(houses(90))]
    with pytest.raises(Invalid, match="`Train`, in other letter case"):
        fit(rows, remote(peer, trained_on={"column": "split", "values": ["train"]}))
    trained = fit(rows, remote(peer, trained_on={"column": "split", "values": ["train", "Train"]}))
    assert trained.evidence.rows.tolist() == list(range(2, 90, 3))


def test_the_client_has_a_frames_texts_sent_as_texts(server, name, peer):
    frame = pd.DataFrame(houses(60)).assign(district=["1", "2"] * 30, split=["a", "b"] * 30)
    peer.reply = by_area
    with Client(server.url, server.key) as client:
        box = remote(peer, trained_on={"column": "split", "values": ["a"]})
        client.train(name, frame, "price", black_box=box)
    assert {row[2] for _, body in peer.calls for row in body["dataframe_split"]["data"]} == {"2"}


def test_learned_cases_are_not_put_to_it(fit, peer):
    peer.reply, rows = by_area, [row | {"fold": at % 2} for at, row in enumerate(houses(50))]
    trained = fit(rows, remote(peer, trained_on={"column": "fold", "values": [0]}))
    assert trained.evidence.rows.tolist() == list(range(1, 50, 2))
    assert len(peer.calls[0][1]["dataframe_split"]["data"]) == 25


@pytest.mark.parametrize(
    ("answer", "labels", "has_probabilities"),
    [
        (label, None, False),
        (lambda *row: int(risk(*row) > 0.5), ["good", "bad"], False),
        (risk, ["good", "bad"], True),
        (lambda *row: [1 - risk(*row), risk(*row)], ["good", "bad"], True),
        (lambda *row: [0.0, 10 * risk(*row) - 5], ["good", "bad"], False),
        (lambda *row: {"bad": risk(*row), "good": 1 - risk(*row)}, ["good", "bad"], True),
        (lambda *row: {"label": label(*row), "p": [1 - risk(*row), risk(*row)]}, ["good", "bad"], True),
    ],
)
def test_every_usual_form_of_a_class_is_read_by_label(fit, peer, answer, labels, has_probabilities):
    peer.reply, rows = each_row(answer), loans(60)
    trained = fit(rows, remote(peer, labels=labels))
    assert trained.solutions(rows) == [label(row["income"], row["debt"]) for row in rows]
    probabilities = trained.answer(rows).probabilities
    assert (probabilities is not None) == has_probabilities
    if has_probabilities:
        assert probabilities[:, 0] == pytest.approx([risk(row["income"], row["debt"]) for row in rows])


def test_an_unknown_class_is_a_failure(fit, peer):
    peer.reply, rows = each_row(lambda *row: int(risk(*row) > 0.5)), loans(60)
    with pytest.raises(Invalid, match="Give `labels`"):
        fit(rows, remote(peer))
    trained = fit(rows, remote(peer, labels=["good", "bad"]))
    peer.reply = each_row(lambda *row: 2)
    with pytest.raises(BlackBoxFailed, match="class that this version does not know"):
        trained.answer(rows[:1])


def test_the_inference_protocol_takes_columns_or_a_tensor_and_notices_a_new_model(fit, peer):
    def reply(body, version="1"):
        first = body["inputs"][0]
        data = first["data"][:: first["shape"][1]]
        return {"model_version": version, "outputs": [{"name": "y", "shape": [len(data), 1], "data": data}]}

    peer.reply, rows, query = reply, houses(30), [{"area": 1.5, "age": 2, "district": "north"}]
    assert fit(rows, remote(peer, "oip", datatypes={"age": "INT64"})).solutions(query) == [1.5]
    sent = [(one["name"], one["datatype"], one["data"]) for one in peer.calls[-1][1]["inputs"]]
    assert sent == [("area", "FP64", [1.5]), ("age", "INT64", [2]), ("district", "BYTES", ["north"])]
    trained = fit(rows, remote(peer, "oip", tensor="x", inputs=["age", "area"]))
    assert trained.solutions(query) == [2]
    assert peer.calls[-1][1] == {
        "inputs": [{"name": "x", "datatype": "FP64", "shape": [1, 2], "data": [2, 1.5]}]
    }
    peer.reply = lambda body: reply(body, "2")
    with pytest.raises(BlackBoxFailed, match="model_version"):
        trained.answer(query)


def test_a_bad_reply_is_a_failure_and_only_a_passing_one_is_retried(fit, peer):
    peer.reply, rows = by_area, houses(30)
    trained = fit(rows, remote(peer, timeout_seconds=120))
    for reply, words, calls in [
        ((500, {}), "status 500", 1),
        ((503, {}), "status 503", 3),
        ((307, {}), "Redirects are not followed", 1),
        ((200, iter([b"<html>"])), "not valid JSON", 1),
        ({"predictions": [float("nan")]}, "never answers NaN", 1),
        ({"predictions": [None]}, "finite number", 1),
        ({"predictions": ["12"]}, "finite number", 1),
        ({"predictions": [1, 2]}, "one answer for each", 1),
        ({"predictions": [[1, 2]]}, "several solutions", 1),
        ({"predictions": [{"other": 1}]}, "lacks `predictions`", 1),
        ((200, itertools.repeat(b" " * 2**20)), "reply of more than", 1),
    ]:
        peer.reply, peer.calls = lambda _, reply=reply: reply, []
        with pytest.raises(BlackBoxFailed, match=words):
            trained.answer(rows[:1])
        assert len(peer.calls) == calls
    peer.reply, peer.calls = lambda body: by_area(body) if len(peer.calls) > 1 else (503, {}), []
    assert trained.solutions(rows[:1]) == [2000 * rows[0]["area"]]


def refusing(status):
    """Answers as `by_area`, unless an age is missing."""
    return lambda body: (
        (status, {}) if any(row[1] is None for row in body["dataframe_split"]["data"]) else by_area(body)
    )


def test_a_row_that_the_server_refuses_stops_no_other(api, name, peer):
    peer.reply, rows = by_area, houses(100)
    making.model(api, name, rows, black_box=remote(peer))
    for status, bad in [(400, [7]), (422, [0, 99]), (500, range(70))]:
        peer.reply = refusing(status)
        sent = [row | {"age": None} if at in bad else row for at, row in enumerate(rows)]
        scored = making.score(api, name, making.as_csv(sent))[1]
        assert [at for at, row in enumerate(scored) if f"status {status}" in row["error"]] == list(bad)
        assert all(float(row["solution"]) == 2000 * float(row["area"]) for row in scored if not row["error"])


@pytest.mark.parametrize("answered", [0, 1])
def test_a_server_that_refuses_every_row_is_not_asked_for_each(fit, peer, answered):
    peer.reply, rows = by_area, houses(1000)
    trained = fit(rows[:30], remote(peer))
    sifter, table = Sifter(trained.black_box), trained.table(rows)
    if answered:
        sifter.answer(table, ())
    peer.reply, peer.calls = lambda _: (400, {}), []
    with pytest.raises(BlackBoxFailed, match=r"every row.*status 400"):
        sifter.faults(table, ())
    assert len(peer.calls) < len(rows) / 8


def test_a_reply_that_trickles_times_out(fit, peer):
    peer.reply = lambda _: (time.sleep(0.05) or b" " for _ in itertools.count())
    with pytest.raises(BlackBoxTimedOut, match="timeout_seconds"):
        fit(houses(30), remote(peer, timeout_seconds=0.5))


def test_only_an_allowed_host_is_called_and_never_through_a_proxy(peer, monkeypatch):
    peer.reply, port = lambda _: {}, peer.server_port
    for allowed, url in [
        ([], peer.url),
        ([f"127.0.0.1:{port + 1}"], peer.url),
        (["127.0.0.1"], f"http://localhost:{port}/"),
        (["127.0.0.1"], f"http://user:password@127.0.0.1:{port}/"),
        (["127.0.0.1"], f"ftp://127.0.0.1:{port}/"),
        (["127.0.0.1"], "http://[/"),
    ]:
        with pytest.raises(Invalid) as caught:
            outbound.post(Settings(allowed_hosts=allowed), url, b"{}", {}, seconds=60)
        assert "password" not in str(caught.value)
    assert not peer.calls
    monkeypatch.setenv("ALL_PROXY", f"http://proxy:password@127.0.0.1:{port}")
    monkeypatch.setenv("NO_PROXY", "")
    settings = Settings(allowed_hosts=[f"127.0.0.1:{port}"])
    assert outbound.post(settings, peer.url, b"{}", {}, seconds=60) == (200, b"{}")
    assert "Proxy-Authorization" not in peer.calls[0][0]


def test_the_secret_goes_to_the_model_server_and_nowhere_else(server, api, name, peer):
    token, rows = server.env["CASETWIN_SECRET_REMOTE"], houses(60)
    making.register(api, name, rows)
    order = {"name": name, "case_base": name, "black_box": remote(peer, secret="absent")}
    refused(api.post("/v1/models", json=order), 422, "CASETWIN_SECRET_ABSENT")
    peer.reply = by_area
    making.train(api, name, black_box=remote(peer, secret="remote"))
    assert making.predict(api, name, rows[0])["solution"] == 2000 * rows[0]["area"]
    assert {headers["Authorization"] for headers, _ in peer.calls} == {f"Bearer {token}"}
    peer.reply = lambda _: (401, {"error": f"{token} has expired"})
    failure = api.post(f"/v1/models/{name}/predict", json={"features": making.features(rows[0])})
    refused(failure, 502, "401", "`secret`")
    version = ok(api.get(f"/v1/models/{name}/versions/1"))
    assert token not in failure.text + str(version) + server.log.read_text()
