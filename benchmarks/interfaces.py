"""Latency and throughput of each kind of model and each interface, on 20,000 made-up cases.

python benchmarks/interfaces.py [--database-url URL] [--only WORD]

`--only` picks the models whose row has that word. The database must be empty.
"""

import argparse
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import polars as pl
import timing
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder
from timing import ok

from casetwin.client import Client
from casetwin_models.notebook import Twinned

CASES, ASKED, BATCH = 20_000, 10_000, 500
SHAPES = {
    "mixed": {},
    "numbers": {"numbers": 9, "categories": 0},
    "classes": {"classes": 5},
    "wide": {"numbers": 200, "categories": 0},
}
LINEAR = {"black_box": {"algorithm": "linear"}}
SUPPLIED = {"kind": "supplied", "solution_column": "answer", "trained_on": "none"}
MODELS = {
    "default": ("mixed", {}),
    "9 numbers": ("numbers", {}),
    "5 classes": ("classes", {}),
    "200 numbers": ("wide", {}),
    **{name: ("mixed", {"black_box": {"algorithm": name}}) for name in ("mlp", "random_forest", "linear")},
    "supplied": ("supplied", {"black_box": SUPPLIED}),
    **{
        name: ("mixed", LINEAR | {"twin": {"reasoner": name}})
        for name in ("nearest", "knn", "confknn", "ear", "confcbr")
    },
    **{
        name: ("mixed", LINEAR | {"method": name})
        for name in ("weighted_average", "fuzzy_preference", "naive", "cbr_confidence")
    },
}


def batches(values):
    return [values[start : start + BATCH] for start in range(0, len(values), BATCH)]


def median(call, times):
    seconds = []
    for number in range(times):
        started = time.perf_counter()
        call(number)
        seconds.append(time.perf_counter() - started)
    return np.median(seconds)


def report(server, title, path, singles, many, *before):
    single = timing.median_seconds(server, path[0], singles)
    batch = timing.median_seconds(server, path[-1], many)
    timing.row(title, *before, f"{single * 1000:.2f} ms", f"{BATCH / batch:,.0f}")


def models(server, frames, only):
    timing.row("Model", "Training", "First request", "One prediction", "Rows a second in batches")
    registered = set()
    for title, (shape, settings) in MODELS.items():
        if only not in title:
            continue
        name, frame = title.replace(" ", "-"), frames[shape]
        if shape not in registered:
            timing.register(server, shape, frame[:CASES])
            registered.add(shape)
        training = timing.train(server, name, shape, **settings)
        rows = frame[CASES:].drop("y").to_dicts()
        items = [{"features": row} | ({"solution": row["answer"]} if "answer" in row else {}) for row in rows]
        paths = f"/v1/models/{name}/predict", f"/v1/models/{name}/predict/batch"
        first = timing.median_seconds(server, paths[0], items[:1], 0)
        many = [{"items": part} for part in batches(items)]
        report(server, title, paths, items, many, f"{training:.1f} s", f"{first:.2f} s")


def interfaces(server, frame):
    timing.row("Interface", "One prediction", "Rows a second in batches")
    rows, names = frame.to_dicts(), frame.columns

    def tensors(part):
        shape = [len(part), 1]
        return {
            "inputs": [
                {"name": n, "shape": shape, "datatype": "BYTES", "data": [r[n] for r in part]} for n in names
            ]
        }

    for title, path, body in (
        ("Open Inference", "/v2/models/default/infer", tensors),
        ("MLflow", "/v1/models/default/invocations", lambda part: {"dataframe_records": part}),
    ):
        report(server, title, [path], [body([row]) for row in rows[:2000]], [*map(body, batches(rows))])

    with Client(server.url, server.key) as client:
        single = median(lambda number: client.predict("default", rows[number]), 500)
        whole = median(lambda _: client.predict_batch("default", frame), 3)
    timing.row("Python client", f"{single * 1000:.2f} ms", f"{len(rows) / whole:,.0f}")
    timing.row("Bulk scoring", "", f"{len(rows) / timing.score(server, 'default', frame):,.0f}")

    def command(*arguments):
        env = server.env | {"CASETWIN_URL": server.url, "CASETWIN_KEY": server.key}
        run = partial(subprocess.run, env=env, capture_output=True, check=True)
        return median(lambda _: run([server.process.args[0], *arguments]), 5)

    query = [f"{name}={value}" for name, value in frame.drop_nulls().row(0, named=True).items()]
    timing.row("Command line", f"{command('predict', 'default', *query) * 1000:.0f} ms", "")
    print(f"casetwin --help: {command('--help'):.2f} s")


def notebook(frame):
    known, asked = frame[:CASES], frame[CASES:].drop("y")
    estimator = make_pipeline(
        make_column_transformer(
            (OrdinalEncoder(), asked.select(pl.col(pl.String)).columns), remainder="passthrough"
        ),
        HistGradientBoostingRegressor(),
    )
    model = Twinned(estimator).fit(known.drop("y"), known["y"])
    single = median(lambda number: model.assess(asked[number : number + 1]), 200)
    whole = median(lambda _: model.assess(asked), 3)
    timing.row("Notebook", f"{single * 1000:.2f} ms", f"{asked.height / whole:,.0f}")


def disturbed(server, frame):
    timing.row("Single predictions during", "Median", "99th percentile", "Slowest")
    items, more = [{"features": row} for row in frame.to_dicts()], timing.cases(100_000, seed=1)
    large = [{"items": items}]
    with ThreadPoolExecutor() as pool:
        for title, work in {
            "nothing else": lambda: time.sleep(3),
            "an upload of 100,000 cases": lambda: timing.register(server, "more", more),
            "their training": lambda: timing.train(server, "more", "more"),
            "batches of 10,000": lambda: timing.median_seconds(
                server, "/v1/models/default/predict/batch", large, 5
            ),
        }.items():
            busy = pool.submit(work)
            # Evenly spaced, as calls from many users are: back to back, a stall would count only once.
            seconds = timing.timed_calls(
                server,
                "/v1/models/default/predict",
                items[:2000],
                lambda _, busy=busy: not busy.done(),
                pause=0.01,
            )
            busy.result()
            timing.row(title, *(f"{value * 1000:.1f} ms" for value in np.quantile(seconds, [0.5, 0.99, 1])))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--database-url")
    parser.add_argument("--only", default="")
    args = parser.parse_args()
    frames = {name: timing.cases(CASES + ASKED, **shape) for name, shape in SHAPES.items()}
    noise = np.random.default_rng(0).normal(size=CASES + ASKED)
    frames["supplied"] = frames["mixed"].with_columns(answer=frames["mixed"]["y"] + noise)
    started = time.perf_counter()
    with timing.serving(args.database_url) as server:
        print(f"Ready after {time.perf_counter() - started:.1f} s")
        models(server, frames, args.only)
        if any(model["name"] == "default" for model in ok(server.api.get("/v1/models"))["items"]):
            interfaces(server, frames["mixed"][CASES:].drop("y"))
            notebook(frames["mixed"])
            disturbed(server, frames["mixed"][CASES:].drop("y"))
