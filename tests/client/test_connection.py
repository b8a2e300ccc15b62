"""Retries and errors, against a transport that plays a script."""

import pickle
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import httpx2
import pytest

from casetwin.client import BadInput, Client, Refused, StillRunning, Unreachable, connection

KEY = {"id": "k", "name": "n", "role": "admin", "models": None, "case_values": True, "revoked": None}
MADE = httpx2.Response(201, json=KEY | {"created": 0, "key": "ct_secret"})
EMPTY = httpx2.Response(200, json={"items": [], "next": None})


def problem(status, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    headers["content-type"] = "application/problem+json"
    return httpx2.Response(status, headers=headers, content=b'{"detail": "The cause."}')


@pytest.fixture
def pauses(monkeypatch):
    pauses = []
    monkeypatch.setattr(connection.time, "sleep", pauses.append)
    return pauses


@pytest.fixture
def scripted(pauses):
    def make(*script, url="http://127.0.0.1:1"):
        sent = []

        def answer(request):
            sent.append(request)
            step = script[min(len(sent), len(script)) - 1]
            if isinstance(step, Exception):
                raise step
            return step

        return Client(url, "key", transport=httpx2.MockTransport(answer)), sent

    return make


@pytest.mark.parametrize("fault", [httpx2.ReadTimeout("slow"), problem(503), httpx2.Response(502)])
def test_what_may_have_been_done_is_repeated_only_if_it_is_harmless(scripted, fault):
    client, sent = scripted(fault, EMPTY)
    assert list(client.keys.list()) == []
    assert len(sent) == 2
    for change in (lambda c: c.keys.create("n", "admin"), lambda c: c.models.delete("m")):
        client, sent = scripted(fault, MADE)
        with pytest.raises((Refused, Unreachable)):
            change(client)
        assert len(sent) == 1


@pytest.mark.parametrize("fault", [httpx2.ConnectError("refused"), problem(429)])
def test_what_was_never_begun_is_sent_again(scripted, fault):
    client, _ = scripted(fault, MADE)
    assert client.keys.create("n", "admin").key == "ct_secret"


def test_a_lost_answer_to_a_change_says_that_it_may_have_happened(scripted):
    with pytest.raises(Unreachable, match="may have been carried out"):
        scripted(httpx2.ReadError("reset"))[0].models.roll_back("m")


def test_tries_are_bounded_spaced_out_and_share_one_idempotency_key(scripted, pauses):
    client, sent = scripted(problem(503))
    for _ in range(2):
        with pytest.raises(Refused):
            client.predict("m", {"x": 1})
    keys = [request.headers["idempotency-key"] for request in sent]
    assert keys == [keys[0]] * 5 + [keys[5]] * 5
    assert keys[0] != keys[5]
    assert pauses[:4] == sorted(set(pauses[:4]))


def test_retry_after_is_honoured_within_reason(scripted, pauses):
    soon = format_datetime(datetime.now(UTC) + timedelta(seconds=59), usegmt=True)
    script = problem(503, retry_after="7"), problem(429, retry_after=soon), problem(503, retry_after="3600")
    with pytest.raises(Refused):
        scripted(*script, EMPTY)[0].check()
    assert len(pauses) == 2
    assert pauses[0] == 7 < pauses[1]


@pytest.mark.parametrize("status", [401, 409, 422, 500, 502, 504])
def test_a_refusal_carries_the_problem_and_is_not_repeated(scripted, status):
    client, sent = scripted(problem(status, x_request_id="r-1"))
    with pytest.raises(Refused) as caught:
        client.predict("m", {})
    error = pickle.loads(pickle.dumps(caught.value))
    assert (str(error), error.status, error.request_id, len(sent)) == ("The cause.", status, "r-1", 1)


@pytest.mark.parametrize(
    "reply",
    [
        httpx2.Response(200, text="<html>"),
        httpx2.Response(200, json={"other": 1}),
        httpx2.Response(200, json=[]),
        httpx2.Response(307, headers={"location": "/elsewhere"}),
    ],
)
def test_another_kind_of_server_is_told_apart(scripted, reply):
    client, sent = scripted(reply)
    calls = (
        lambda: client.models.get("m"),
        lambda: list(client.keys.list()),
        lambda: client.predict("m", {}),
    )
    for call in calls:
        with pytest.raises((Refused, Unreachable), match="Check the address"):
            call()
    assert len(sent) == len(calls)


def test_a_name_cannot_lead_to_another_address(scripted):
    client, sent = scripted(problem(404), url="http://127.0.0.1:1/prefix/")
    for case in ("..", "a/b?c#d"):
        with pytest.raises(Refused):
            client.case_bases.remove("sales", case)
        assert sent[-1].url.path == f"/prefix/v1/case-bases/sales/cases/{case}"
    for name in ("", "sales/cases/1"):
        with pytest.raises(BadInput):
            client.case_bases.delete(name)


def test_a_broken_download_leaves_the_old_file(scripted, tmp_path):
    def half():
        yield b"a,b\n"
        raise httpx2.ReadError("reset")

    (file := tmp_path / "cases.csv").write_text("old")
    with pytest.raises(Unreachable):
        scripted(httpx2.Response(200, content=half()))[0].case_bases.export("sales", file)
    assert [(each, each.read_text()) for each in tmp_path.iterdir()] == [(file, "old")]


def test_a_wait_can_run_out(scripted):
    job = {"id": 1, "kind": "train", "status": "queued", "progress": 0, "error": None}
    with pytest.raises(StillRunning, match="worker"):
        scripted(httpx2.Response(200, json=job))[0].jobs.wait(1, timeout=0)


def test_a_new_key_does_not_print_its_secret(scripted):
    made = scripted(MADE)[0].keys.create("n", "admin")
    assert "ct_secret" not in f"{made} {made!r}"


@pytest.mark.parametrize(
    ("url", "key"),
    [("localhost:1", "k"), ("http://me:secret@127.0.0.1:1", "k"), ("http://127.0.0.1:1", "secret\nkey")],
)
def test_a_bad_address_or_key_is_refused_without_being_repeated(url, key):
    with pytest.raises(BadInput) as caught:
        Client(url, key)
    assert "secret" not in str(caught.value)
