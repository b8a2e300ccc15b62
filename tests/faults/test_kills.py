"""Processes that are killed or stopped while they work."""

import random
import signal
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count

import httpx2
import psutil

import making
from servers import Process, ok, until

KILLS = 20
DOUBTFUL = {"income": 5000.0, "debt": 1.0, "job": "retired"}


def everything(api, path, **params):
    items, page = [], {"next": None}
    while not items or page["next"]:
        page = ok(
            api.get(path, params=params | {"limit": 1000} | ({"cursor": page["next"]} if items else {}))
        )
        items += page["items"]
        assert items, f"{path} is empty"
    return items


@contextmanager
def under_load(*steps):
    """Repeats each step, numbered, in a thread of its own until the block ends."""
    done = threading.Event()

    def repeat(step):
        for number in count():
            if done.is_set():
                return
            try:
                step(number)
            except httpx2.TransportError:
                time.sleep(0.05)

    with ThreadPoolExecutor(len(steps)) as pool:
        threads = [pool.submit(repeat, step) for step in steps]
        try:
            yield
        finally:
            done.set()
    for thread in threads:
        thread.result()


def test_what_was_acknowledged_survives_twenty_kills(start, record_property):
    first = start()
    making.model(first.api, "loans", making.loans(100))
    first.kill()
    server = start("--no-jobs")
    api, answers, verdicts, incomes = server.api, {}, {}, []

    def asking(caller, size):
        def ask(number):
            name = f"{caller}-{number}"
            body = {"items": [{"features": DOUBTFUL, "reference": f"{name}-{at}"} for at in range(size)]}

            def send():
                with suppress(httpx2.TransportError):
                    return ok(
                        api.post(
                            "/v1/models/loans/predict/batch", json=body, headers={"Idempotency-Key": name}
                        )
                    )

            answers.update({answer["reference"]: answer["id"] for answer in until(send)["predictions"]})

        return ask

    def review(_):
        if item := ok(api.post("/v1/reviews/claim", json={"model": "loans"})):
            verdict = {"verdict": "confirm", "claim": item["claim"]}
            given = ok(api.post(f"/v1/reviews/{item['prediction_id']}/verdict", json=verdict))
            verdicts[item["prediction_id"]] = given["id"]

    def add(number):
        # A writer that was killed holds its case base for a while, so each life has its own.
        name, case = f"cases-{server.process.pid}", DOUBTFUL | {"income": number, "repaid": "good"}
        if api.get(f"/v1/case-bases/{name}").status_code == 404:
            making.register(api, name, making.loans(20))
        elif api.post(f"/v1/case-bases/{name}/cases", json={"cases": [case]}).is_success:
            incomes.append((name, number))

    pauses = random.Random(0)
    with under_load(asking("a", 1), asking("b", 1), asking("c", 25), review, add):
        for _ in range(KILLS):
            before = len(answers), len(verdicts), len(incomes)
            until(lambda then=before: all(map(int.__gt__, (len(answers), len(verdicts), len(incomes)), then)))
            time.sleep(pauses.uniform(0, 0.2))
            server.kill()
            server.start()

    stored = everything(api, "/v1/predictions", model="loans")
    assert sorted((p["reference"], p["id"]) for p in stored) == sorted(answers.items())
    assert sorted(r["prediction_id"] for r in everything(api, "/v1/reviews")) == sorted(answers.values())
    given = everything(api, "/v1/verdicts")
    assert verdicts.items() <= {v["prediction_id"]: v["id"] for v in given}.items()
    assert len(given) == len({verdict["prediction_id"] for verdict in given})
    held = Counter(
        (name, case["cells"]["income"])
        for name in dict(incomes)
        for case in everything(api, f"/v1/case-bases/{name}/cases")
        if case["source"] == "api"
    )
    assert {held[income] for income in incomes} == {1}
    record_property(
        "acknowledged", {"predictions": len(answers), "verdicts": len(verdicts), "cases": len(incomes)}
    )


def test_sigterm_lets_requests_in_hand_finish(start):
    server = start()
    making.model(server.api, "loans", making.loans(100))
    rows = making.loans(10_000)
    with ThreadPoolExecutor() as pool:
        batch = pool.submit(making.predict_all, server.api, "loans", rows)
        until(lambda: ok(server.api.get("/v1/predictions?limit=1"))["items"])
        server.process.send_signal(signal.SIGTERM)
        assert len(batch.result()) == len(rows)
    assert server.process.wait(60) == 0


def test_a_killed_workers_training_finishes_elsewhere_once(start):
    api = start("--no-jobs").api
    making.register(api, "houses", making.houses(20_000))
    ordered = ok(api.post("/v1/models", json={"name": "houses", "case_base": "houses"}), 202)

    def job():
        return ok(api.get(f"/v1/jobs/{ordered['job']}"))

    doomed = start("worker", kind=Process, job_lease_seconds=3)
    until(lambda: job()["status"] == "running")
    doomed.kill()
    start("worker", kind=Process)
    assert making.ended(api, "houses", 1)["status"] == "ready"
    assert (job()["status"], job()["attempt"]) == ("done", 2)
    assert [event["action"] for event in everything(api, "/v1/events")].count("model.promoted") == 1


def test_the_worker_that_serve_started_is_replaced_when_it_dies(start):
    server = start()
    making.model(server.api, "loans", making.loans(60))
    [worker] = [child for child in psutil.Process(server.process.pid).children() if child.children()]
    worker.kill()
    assert making.train(server.api, "loans")["version"] == 2
