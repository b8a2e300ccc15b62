"""What the speed benchmarks share: a real server, made-up cases and a quick HTTP caller."""

import http.client
import sys
import tempfile
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit

import numpy as np
import orjson
import polars as pl
import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from making import ended
from servers import Server, free_port, ok, until

__all__ = ["free_port", "ok", "until"]


@contextmanager
def serving(database_url=None, *arguments, **settings):
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder), database_url, *arguments, **settings)
        try:
            yield server.start()
        finally:
            server.kill()


def cases(count, numbers=14, categories=6, classes=0, seed=0):
    """Independent features of falling relevance, with 1% of one missing. The target is `y`.

    The last of several classes is rare: one case in 2,000.
    """
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(count, numbers))
    codes = np.column_stack(
        [rng.integers(3 + 4 * at, size=count) for at in range(categories)] or [np.zeros(count)]
    )
    signal = (
        np.sin(2 * x[:, 0])
        + x[:, 1] * x[:, 2] / 2
        + x @ 0.8 ** np.arange(numbers)
        + np.cos(codes[:, :3]).sum(1)
    )
    y = signal + rng.normal(size=count) * (0.2 + 0.4 * np.abs(x[:, 3]))
    columns = {f"n{at}": (50 + 10 * x[:, at]).round(3) for at in range(numbers)}
    columns |= {f"c{at}": "kind " + pl.Series(codes[:, at]).cast(str) for at in range(categories)}
    if classes:
        edges = np.quantile(y, [*np.linspace(0, 1, classes)[1:-1], 0.9995])
        y = "class " + pl.Series(np.searchsorted(edges, y)).cast(str)
    frame = pl.DataFrame(columns | {"y": y if classes else y.round(4)})
    return frame.with_columns(n4=pl.when(pl.Series(rng.random(count) > 0.01)).then("n4"))


def register(server, name, frame, target="y"):
    with tempfile.TemporaryFile() as file:
        frame.write_csv(file)
        file.seek(0)
        started, form = time.perf_counter(), {"name": name, "target": target}
        ok(server.api.post("/v1/case-bases", data=form, files={"file": ("cases.csv", file)}, timeout=600))
    return time.perf_counter() - started


def order(server, name, case_base, **settings):
    ok(server.api.post("/v1/models", json={"name": name, "case_base": case_base} | settings))


def train(server, name, case_base, **settings):
    started = time.perf_counter()
    order(server, name, case_base, **settings)
    state = ended(server.api, name, 1, seconds=1800)
    assert state["status"] == "ready", state["error"]
    return time.perf_counter() - started


def score(server, name, frame):
    with tempfile.TemporaryFile() as file:
        frame.write_csv(file)
        file.seek(0)
        started = time.perf_counter()
        job = ok(server.api.post(f"/v1/models/{name}/scorings", files={"file": ("rows.csv", file)}))["id"]
    until(lambda: ok(server.api.get(f"/v1/jobs/{job}"))["ended"], 1800)
    assert ok(server.api.get(f"/v1/scorings/{job}"))["rows"] == frame.height
    return time.perf_counter() - started


def timed_calls(server, path, bodies, go_on, pause=0):
    """The seconds of each call, made one after another on one connection while `go_on(seconds so far)`."""
    connection = http.client.HTTPConnection(urlsplit(server.url).netloc)
    headers = {"Authorization": f"Bearer {server.key}", "Content-Type": "application/json"}
    encoded, seconds, begun = [orjson.dumps(body) for body in bodies], [], time.perf_counter()
    while go_on((started := time.perf_counter()) - begun) or not seconds:
        connection.request("POST", path, encoded[len(seconds) % len(encoded)], headers)
        reply = connection.getresponse()
        text = reply.read()
        assert reply.status == 200, text
        seconds.append(time.perf_counter() - started)
        if pause:
            time.sleep(pause)
    return np.array(seconds)


def median_seconds(server, path, bodies, seconds=1.0):
    return float(np.median(timed_calls(server, path, bodies, lambda spent: spent < seconds)))


@contextmanager
def peak_memory(server):
    """Gives a list that ends up holding the peak, in GB, of all the server's processes together."""
    peak, done, root = [0.0], threading.Event(), psutil.Process(server.process.pid)

    def watch():
        while not done.wait(0.1):
            with suppress(psutil.NoSuchProcess):
                resident = sum(
                    process.memory_info().rss for process in [root, *root.children(recursive=True)]
                )
                peak[0] = max(peak[0], resident / 2**30)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield peak
    finally:
        done.set()
        watcher.join()


def row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)
