"""Several processes on one database, and a Dask cluster."""

import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from distributed import Client

import making
from casetwin.service import FRESH_SECONDS
from making import predict
from servers import free_port, ok, until

HOUSE = {"area": 120.5, "age": 30, "district": "north"}


def test_changes_reach_replicas_that_started_together(start):
    with ThreadPoolExecutor() as pool:
        one, other = pool.map(lambda arguments: start(*arguments), [(), ("--no-jobs", "--workers", "2")])
    making.model(one.api, "houses", making.houses(100))
    making.train(one.api, "houses")
    key = ok(one.api.post("/v1/keys", json={"name": "caller", "role": "predict"}))

    def seen(secret):
        """The replies of the other replica's processes, once every look-up from before has run out."""
        time.sleep(FRESH_SECONDS)
        path, body = "/v1/models/houses/predict", {"features": HOUSE}
        return [other.client(secret).post(path, json=body) for _ in range(6)]

    assert {(a["version"], a["threshold"]) for a in map(ok, seen(key["key"]))} == {(1, 0.8)}
    ok(one.api.post("/v1/models/houses/promote", json={"version": 2}))
    ok(one.api.put("/v1/models/houses/policy", json={"min_confidence": 0.5}))
    answers = [*map(ok, seen(key["key"]))]
    assert {(a["version"], a["threshold"]) for a in answers} == {(2, 0.5)}

    nearest = answers[0]["explanation"]["cases"][0]["id"]
    ok(one.api.post("/v1/erasures", json={"case_base": "houses", "case": nearest}))
    assert all(nearest not in [c["id"] for c in ok(r)["explanation"]["cases"]] for r in seen(key["key"]))
    ok(one.api.delete(f"/v1/keys/{key['id']}"))
    assert {reply.status_code for reply in seen(key["key"])} == {401}
    ok(one.api.delete("/v1/models/houses?with_predictions=true"))
    assert {reply.status_code for reply in seen(other.key)} == {404}


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, and its two worker processes."""
    port = free_port()
    address = f"tcp://127.0.0.1:{port}"
    local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    commands = [
        ["scheduler", "--port", str(port)],
        *[["worker", address, "--no-nanny", "--nthreads", "2"]] * 2,
    ]
    threads = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    processes = [
        subprocess.Popen(
            [sys.executable, "-m", "dask", *command, *local], cwd=tmp_path, env=os.environ | threads
        )
        for command in commands
    ]
    try:
        with Client(address, timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, processes[1:]
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_a_cluster_gives_the_same_results_though_a_worker_is_killed(api, start, cluster, name):
    client, workers = cluster
    remote = start(dask_scheduler=client.scheduler.address).api
    rows, file = making.houses(3000), making.as_csv(making.houses(45_000, seed=1))
    making.model(api, name, rows, black_box={"algorithm": "random_forest"})

    making.register(remote, name, rows)
    ok(
        remote.post(
            "/v1/models", json={"name": name, "case_base": name, "black_box": {"algorithm": "random_forest"}}
        )
    )
    until(lambda: all(client.processing().values()), 300)
    workers[0].kill()
    assert making.ended(remote, name, 1)["status"] == "ready"
    assert predict(remote, name, HOUSE) | {"id": None} == predict(api, name, HOUSE) | {"id": None}

    def tasks():
        return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)

    before = tasks()
    assert making.score(remote, name, file)[1] == making.score(api, name, file)[1]
    assert tasks() > before
